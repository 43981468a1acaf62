import pytest

from tests.dialects.dataset.pipelines import (
    FUNCTION,
    Compiled,
    batch,
    images,
    mapped,
    node,
    python_transform,
    records,
    repeat,
    stream,
)
from tests.support import named


@pytest.mark.parametrize(
    ("pipeline", "kind"),
    [
        (node("Zip", images()), "invalid_tree"),
        (node("Batch"), "invalid_tree"),
        (node("MnistDataset", images()), "invalid_tree"),
        (repeat(images(), 0), "invalid_parameter"),
        (batch(images(), -2), "invalid_parameter"),
        (node("Skip", images(), count=-1), "invalid_parameter"),
        (node("Shuffle", images(), buffer_size=1), "invalid_parameter"),
        (mapped(images()), "invalid_parameter"),
        (mapped(images(), "Resize", on=["a", "a"]), "invalid_parameter"),
        (node("Project", images(), columns=[]), "invalid_parameter"),
        (node("Rename", images(), input_columns=["a"], output_columns=["b", "c"]), "invalid_parameter"),
        (images(num_parallel_workers=0), "invalid_parameter"),
        (stream(num_shards=2, shard_id=2), "invalid_parameter"),
        (records(num_shards=2, dataset_files=["a"]), "invalid_parameter"),
        (mapped(images(), "Resize", on=["imgae"]), "map_missing_column"),
        (node("Project", mapped(stream(), "Resize", to=["pixels"]), columns=["image"]), "project_missing_column"),
    ],
)
def test_invalid_pipelines(pipeline, kind):
    assert Compiled(pipeline).error == (kind, pipeline["op_type"])


def test_idle_nodes_go_one_by_one():
    result = Compiled(repeat(node("Take", node("Skip", repeat(images(), 2), count=0), count=-1), 1))
    assert (result.outline, len(result.steps("node-removal"))) == ("Top(Repeat(ImageFolder))", 3)


def test_records_are_parsed_after_a_batch_that_now_follows_them():
    result = Compiled(batch(repeat(records(), 1), num_parallel_workers=4))
    assert (result.outline, result["Map (parse)"]["workers"]) == ("Top(Map(Batch(TFRecord)))", 1)
    assert Compiled(records(num_parallel_workers=4))["Map (parse)"]["workers"] == 4
    assert Compiled(records(num_parallel_workers=32))["Map (parse)"]["workers"] == 8


@pytest.mark.parametrize(
    ("keys", "columns"),
    [
        ({"columns_list": ["b"], "schema_columns": ["a", "b"]}, ["b"]),
        ({"columns_list": [], "schema_columns": ["a", "b"]}, ["a", "b"]),
        ({"columns_list": [], "schema_json_string": {"columns": [{"name": "b"}, {"name": "a"}]}}, ["b", "a"]),
    ],
)
def test_the_parsed_columns(keys, columns):
    assert Compiled(records(**keys))["Map (parse)"]["output_columns"] == columns


def test_a_schema_file_is_not_opened():
    result = Compiled(records(columns_list=[], schema_file_path="schema.json"))
    assert result.outline == "Top(TFRecord)"
    assert "schema_columns" in result.remark("TFRecordDataset", "insert-map")[0]


def test_parsing_comes_too_late_for_a_batch_that_needs_columns():
    result = Compiled(batch(records(), per_batch_map="pyfunc", input_columns=["label"]))
    assert (result.error, result.warnings) == (("batch_missing_column", "Batch"), [("Q8", "Batch")])
    padded = Compiled(batch(records(), pad_info=["image"]))
    assert (padded.error, padded.warnings) == (None, [("Q8", "Batch")])


def test_where_epoch_control_goes():
    assert Compiled(node("Transfer", images()), num_epochs=2).outline == "Top(Transfer(EpochCtrl(ImageFolder)))"
    assert Compiled(node("BuildVocab", stream()), num_epochs=2).outline == "Top(BuildVocab(CSV))"
    assert Compiled(images(), num_epochs=0).error[0] == "invalid_parameter"


def test_one_pair_is_fused_in_a_map_and_only_on_request():
    crop = {"tensor_op_name": "RandomResizedCrop", "tensor_op_params": {"size": [8]}}
    pipeline = mapped(images(), "Decode", crop, "Decode", crop)
    assert Compiled(pipeline)["Map"]["num_ops"] == 4
    fused, *rest = named(Compiled(pipeline, optimize=True).trace.result, "Map").attrs["operations"]
    assert (fused, len(rest)) == ({**crop, "tensor_op_name": "RandomCropDecodeResize"}, 2)


def resumed(pipeline, step=5, **settings):
    return Compiled(pipeline, **{"num_epochs": 3, "dataset_size": 4, "init_step": step, **settings})


def test_the_skip_sinks_into_the_sampler():
    result = resumed(batch(mapped(images(), "Resize"), 3), step=6)
    sampler = result["ImageFolderDataset"]["sampler"]
    assert (sampler["start_index"], sampler["child_sampler"][0]["sampler_name"]) == (6, "RandomSampler")
    assert result.steps("skip-pushdown") == ["push-skip", "push-skip", "skip-in-sampler"]


@pytest.mark.parametrize(
    ("pipeline", "settings", "inner", "count"),
    [
        (batch(stream()), {}, "Batch(Skip(CSV))", 2),
        (batch(repeat(images(), 2)), {}, "Batch(Skip(Repeat(ImageFolder)))", 2),
        (batch(node("GeneratorDataset", random_access=False)), {}, "Batch(Skip(Generator))", 2),
        (batch(images(), batch_size_function=True), {}, "Skip(Batch(ImageFolder))", 1),
        (batch(node("Shuffle", images(), buffer_size=4)), {}, "Skip(Batch(Shuffle(ImageFolder)))", 5),
        (batch(images()), {"fast_recovery": False}, "Skip(Batch(ImageFolder))", 5),
    ],
)
def test_where_the_skip_stops(pipeline, settings, inner, count):
    result = resumed(pipeline, **settings)
    assert (result.outline, result["Skip (resume)"]["count"]) == (f"Top(EpochCtrl({inner}))", count)


def test_the_limits_of_resuming():
    assert resumed(stream(), step=4).outline == "Top(EpochCtrl(CSV))"
    assert (
        resumed(stream(), step=12).error[0] == resumed(stream(), num_epochs=-1).error[0] == "resume_step_out_of_range"
    )
    assert resumed(stream(), dataset_size=-1).error[0] == "resume_without_size"
    assert resumed(images(num_parallel_workers=1), auto_num_workers=True)["ImageFolderDataset"]["workers"] == 1


@pytest.mark.parametrize(("threads", "shards", "workers"), [(2, 1, 1), (16, 1, 6), (16, 2, 3), (16, 99, 1), (96, 1, 8)])
def test_threads_are_shared(threads, shards, workers):
    result = Compiled(batch(mapped(stream(num_shards=shards), "Resize")), auto_num_workers=True, cpu_threads=threads)
    assert [result[name]["workers"] for name in ("Batch", "Map", "CSVDataset")] == [workers] * 3


def test_a_lone_generator_has_no_workers_to_share():
    assert Compiled(node("GeneratorDataset"), auto_num_workers=True).error[0] == "auto_workers_without_nodes"


def test_a_generator_is_linked_only_under_an_endless_count():
    pipeline = repeat(node("GeneratorDataset"), 2)
    assert Compiled(pipeline, num_epochs=3).steps("generator-node") == []
    module = Compiled(pipeline, num_epochs=-1).trace.result
    targets = [named(module, name).attrs["reset_ancestor"] for name in ("GeneratorDataset", "Repeat")]
    assert targets == ["Repeat", "EpochCtrl"]


def test_total_repeats():
    result = Compiled(repeat(mapped(repeat(stream(), 2), "Resize", cache=True), 3), num_epochs=5)
    names = ("EpochCtrl", "Repeat 2", "Cache", "Map", "CSVDataset")
    assert [result[name]["total_repeats"] for name in names] == [5, 15, 15, 1, 2]
    endless = Compiled(repeat(stream(), -1), num_epochs=-1)
    assert [endless[name]["total_repeats"] for name in ("EpochCtrl", "Repeat", "CSVDataset")] == [1, -1, -1]


def test_the_other_modes():
    pipeline = mapped(batch(images()), "Rescale", cache=True, offload=True)
    debugged = Compiled(pipeline, mode="debug", num_epochs=2)
    assert (debugged.outline, debugged.offloaded) == ("Top(EpochCtrl(Map(Batch(ImageFolder))))", [])
    queried = Compiled(mapped(images(), "Resize", callback=[{}]), mode="getter")
    assert named(queried.trace.result, "Map").attrs["callback"] == []


def test_debug_mode_puts_hooks_around_operations_once():
    pipeline = mapped(images(), "Resize", FUNCTION, python_transform("ToPIL"), "Rescale")
    operations = named(Compiled(pipeline, mode="debug").trace.result, "Map").attrs["operations"]
    hook = "PrintMetaDataHook"
    assert [each["tensor_op_name"] for each in operations] == [hook, "Resize", "Compose", "Rescale", hook]
    inner = [each["tensor_op_name"] for each in operations[2]["tensor_op_params"]["transforms"]]
    assert inner == [hook, "<lambda>", hook, "ToPIL", hook]
    assert Compiled(mapped(images(), *operations), mode="debug")["Map"]["num_ops"] == 5


def test_debug_mode_places_the_parser_before_it_drops_idle_nodes():
    pipeline = batch(repeat(records(), 1))
    assert Compiled(pipeline).outline == "Top(Map(Batch(TFRecord)))"
    assert Compiled(pipeline, mode="debug").outline == "Top(Batch(Map(TFRecord)))"


@pytest.mark.parametrize("kind", ["CoNLL2000Node", "UDPOSNode"])
def test_sources_that_mindspore_names_node(kind):
    result = Compiled(stream(kind, cache=True))
    assert (result.outline, result.document.remarks) == (f"Top(Cache({kind}))", [])
