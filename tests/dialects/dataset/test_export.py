"""Needs the real MindSpore, which is no dependency of Passlens."""

import json
import socket
import warnings

import numpy as np
import pytest

from passlens import run
from passlens.dialects.dataset.dialect import DIALECT
from passlens.dialects.dataset.export import export_pipeline
from tests.dialects.dataset.pipelines import outline

with warnings.catch_warnings(action="ignore"):
    ds = pytest.importorskip("mindspore.dataset", reason="MindSpore is not installed")

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = [(np.zeros((8, 8, 3), np.uint8), np.array(1, np.int32))] * 4


def generated(**options):
    return ds.GeneratorDataset(ROWS, ["image", "label"], python_multiprocessing=False, **options)


def test_the_offload_list_is_the_one_that_mindspore_makes(tmp_path):
    steps = [ds.vision.Resize(4), ds.vision.Rescale(2.0, 0.0), ds.vision.HWC2CHW()]
    live = generated().map(steps, "image", offload=True).map(ds.transforms.TypeCast(np.int64), "label").batch(2)
    export_pipeline(live, tmp_path / "live.json", num_epochs=3)
    report = DIALECT.report(run(tmp_path / "live.json"))
    assert outline(report["tree"]) == "Top(EpochCtrl(Batch(Map(Map(Generator)))))"
    iterator = live.create_tuple_iterator(num_epochs=3)
    assert report["offload"] == json.loads(iterator._iterator.GetOffload())


def test_the_facts_of_sources_and_batches(tmp_path):
    schema = ds.Schema()
    schema.add_column("image", "uint8", [2])
    (tmp_path / "schema.json").write_text(schema.to_json())
    with socket.create_server(("127.0.0.1", 0)) as unused:
        cache = ds.DatasetCache(1, hostname="127.0.0.1", port=unused.getsockname()[1])
        exported = export_pipeline(ds.RandomDataset(6, str(tmp_path / "schema.json"), cache=cache).batch(lambda _: 2))
    [source] = exported["children"]
    assert exported["batch_size_function"]
    assert (source["cache"], source["total_rows"], source["schema_columns"]) == (True, 6, ["image"])


def test_a_batch_sampler_adds_a_batch():
    exported = export_pipeline(generated(batch_sampler=[[0, 1], [2, 3]]).map(ds.vision.HWC2CHW(), offload=False))
    assert (outline(exported), exported["offload"]) == ("Map(Batch(Generator))", False)
    assert exported["children"][0]["children"][0]["schema_columns"] == ["image", "label"]


def test_the_columns_of_a_bucket_batch():
    assert export_pipeline(generated().bucket_batch_by_length(["image"], [5], [2, 2]))["bucket_columns"] == ["image"]


def test_the_pipeline_still_works_afterwards():
    live = generated().map([ds.vision.ToPIL(), ds.transforms.RandomOrder([ds.vision.Grayscale()])], "image")
    assert export_pipeline(live) == export_pipeline(live)
    assert len(list(live.create_tuple_iterator(num_epochs=1, output_numpy=True))) == len(ROWS)
