import pytest

from passlens import InputError
from passlens.dialects.dataset.dialect import DIALECT
from tests.dialects.dataset.pipelines import Compiled, batch, images, mapped, node
from tests.support import named

PIPELINE = batch(mapped(images(cache={"port": 50052}), "Rescale"))


def options(result, name):
    module = result.trace.result
    return {each.label: each for each in DIALECT.node_options(module, named(module, name), result.trace.plan.settings)}


def test_choices_add_up_and_can_be_taken_back():
    plain = Compiled(PIPELINE)
    assert {label: each.current for label, each in options(plain, "Map").items()} == {
        "Offload flag": "unset",
        "Cache": "off",
    }
    offloaded = Compiled(PIPELINE, **options(plain, "Map")["Offload flag"].choices["True"])
    assert offloaded.offloaded == [["Rescale"]]
    assert offloaded.steps("unserialized") == ["set-facts"]
    assert options(offloaded, "Map")["Offload flag"].current == "True"
    uncached = Compiled(PIPELINE, **options(offloaded, "ImageFolderDataset")["Cache"].choices["off"])
    assert (uncached.outline, uncached.offloaded) == ("Top(Batch(ImageFolder))", [["Rescale"]])
    back = Compiled(PIPELINE, **options(uncached, "ImageFolderDataset")["Cache"].choices["on"])
    assert options(back, "Map")["Offload flag"].choices["unset"] == {"unserialized": []}


def test_a_flag_in_the_file_can_be_unset():
    pipeline = mapped(images(), "Rescale", offload=True)
    assert Compiled(pipeline, **options(Compiled(pipeline), "Map")["Offload flag"].choices["unset"]).offloaded == []


def test_only_the_users_maps_and_cacheable_sources_have_choices():
    result = Compiled(batch(node("GeneratorDataset")))
    assert [options(result, name) for name in ("Top", "Batch", "GeneratorDataset")] == [{}, {}, {}]


def test_a_path_must_lead_to_a_node():
    with pytest.raises(InputError, match=r"no node at the path \[0, 1\]"):
        Compiled(PIPELINE, unserialized=[{"path": [0, 1], "cache": True}])
