import json

import pytest

import passlens
from passlens.schema import parse_json
from tests.dialects.dataset.pipelines import Compiled, batch, images, mapped, node, open_pipeline, records, repeat
from tests.support import passlens_command

OLD_MODULE = "mindspore.dataset.vision.c_transforms"
RELEASE_1_0 = node(
    "RepeatDataset",
    node(
        "MapDataset",
        node(
            "TFRecordDataset", columns_list=["image"], shuffle="global", num_shards=None, num_samples=None, cache=None
        ),
        input_columns=["image"],
        output_columns=None,
        operations=[
            {"tensor_op_name": "Normalize", "tensor_op_module": "mindspore.dataset.vision.py_transforms"},
            {"tensor_op_name": "Rescale", "tensor_op_module": OLD_MODULE, "rescale": 2, "shift": 0},
            {"tensor_op_name": "HWC2CHW", "tensor_op_module": OLD_MODULE},
        ],
    ),
    count=None,
)
UNKNOWN = node("Warp", {"op_type": "LakeDataset", "count": "many", "näme": [1.5, None]}, operations=7)
AUTOTUNE = {"remark": "tuned", "tree": batch(images()), "summary": ["Batch"]}


def saved(module, folder):
    passlens.save(module, folder / "out.json")
    return json.loads((folder / "out.json").read_text())


@pytest.mark.parametrize("pipeline", [RELEASE_1_0, UNKNOWN, AUTOTUNE, {**images(), "run_settings": {"num_epochs": 3}}])
def test_reading_and_writing_loses_nothing(pipeline, tmp_path):
    assert json.dumps(saved(open_pipeline(pipeline).module, tmp_path)) == json.dumps(pipeline)


def test_the_oldest_spelling_means_the_same():
    result = Compiled(RELEASE_1_0, auto_offload=True)
    assert result.outline == "Top(Repeat(Map(TFRecord)))"
    assert result.offloaded == [["Rescale", "HWC2CHW"]]
    assert result["TFRecordDataset"]["total_repeats"] == -1
    assert "older" in result.remark("TFRecordDataset", "release")[0]
    assert Compiled(RELEASE_1_0, release="v2.10").outline == "Top(Repeat(Map(Map(TFRecord))))"


def test_unknown_kinds_and_the_autotune_wrapper_go_through_the_passes(tmp_path):
    assert Compiled(UNKNOWN).outline == "Top(Warp(Lake))"
    assert [remark.message[:6] for remark in open_pipeline(UNKNOWN).remarks] == ["'Warp'"]
    written = saved(Compiled(AUTOTUNE).trace.result, tmp_path)
    assert (written["remark"], written["tree"]["op_type"]) == ("tuned", "Top")


def test_a_written_result_keeps_its_offload_list_and_compiles_to_itself(tmp_path):
    pipeline = batch(mapped(mapped(images(cache=True), "Decode", "Rescale"), "HwcToChw"))
    for each in (pipeline, batch(records(cache=True))):
        settings = {"auto_offload": True, "num_epochs": 3, "init_step": 1, "dataset_size": 4}
        first = Compiled(each, **settings)
        written = saved(first.trace.result, tmp_path)
        assert written.get("offload_list", []) == first.report["offload"]
        assert "Rescale" not in json.dumps(written["children"])
        again = Compiled(written, **settings)
        assert (again.outline, again.offloaded) == (first.outline, first.offloaded)
        assert saved(again.trace.result, tmp_path) == written


def test_the_settings_that_a_file_records_are_defaults():
    pipeline = {**mapped(images(), "Rescale"), "run_settings": {"auto_offload": True}}
    assert Compiled(pipeline).offloaded == [["Rescale"]]
    assert Compiled(pipeline, auto_offload=False).offloaded == []


DEEPEST = 1500


@pytest.fixture(autouse=True)
def a_limit_that_is_quick_to_reach(monkeypatch):
    monkeypatch.setattr("passlens.dialects.dataset.reader.DEEPEST", DEEPEST)


def nested(depth):
    return '{"op_type": "Repeat", "count": 2, "children": [' * (depth - 1) + json.dumps(images()) + "]}" * (depth - 1)


def test_the_deepest_pipeline_runs_and_is_written(tmp_path):
    (tmp_path / "deep.json").write_text(nested(DEEPEST))
    outcome = passlens_command("run", tmp_path / "deep.json", "--json", "-o", tmp_path / "out.json")
    report = parse_json(outcome.out, "the report", levels=2 * DEEPEST)
    assert (outcome.status, report["nodes_after"]) == (0, DEEPEST + 2)
    assert passlens_command("run", tmp_path / "out.json").status == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (nested(DEEPEST + 1), "over 1,500 nodes deep"),
        (nested(20_000), "nested too deeply"),
        ('{"op_type": "A", "x": ' + "[" * 99 + "]" * 99 + "}", "a value of A is nested over 40"),
        ([images()], "must hold one JSON object"),
        ({"op_type": 3}, "at the root node: a node needs an 'op_type'"),
        ({"op_type": "Zip", "children": {}}, "'children' of Zip must be a list"),
        (node("Zip", images(), batch(7)), "at children[1].children[0]: a node must be a JSON object"),
        ({"tree": repeat(images(), "2")}, "at tree: 'count' of Repeat: Expected `int | null`, got `str`"),
        (mapped(images(), 5), "'operations[0]' of Map"),
        (mapped(images(), "Rescale", offload="yes"), "'offload' of Map"),
        ({**images(), "run_settings": {"num_epoch": 1}}, "at run_settings: Unknown setting 'num_epoch'"),
        ({**images(), "offload_list": [images()]}, "at offload_list[0]: expected a Map"),
    ],
    ids=range(12),
)
def test_bad_input_gets_one_message(content, message, tmp_path):
    (tmp_path / "bad.json").write_text(content if isinstance(content, str) else json.dumps(content))
    outcome = passlens_command("run", tmp_path / "bad.json")
    assert outcome.status == 2
    assert "bad.json" in outcome.err
    assert message in outcome.err


def test_a_byte_order_mark_and_an_upper_case_suffix_change_nothing(tmp_path):
    (tmp_path / "P.JSON").write_text(json.dumps(batch(images()), indent=1), encoding="utf-8-sig", newline="\r\n")
    assert passlens_command("run", tmp_path / "P.JSON", "--json").json["nodes_before"] == 2
