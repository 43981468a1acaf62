import pytest

from tests.dialects.dataset.pipelines import Compiled, batch, images, mapped, node, python_transform, stream


def test_the_longest_supported_tail_is_split_off_step_by_step():
    result = Compiled(mapped(images(), "Rescale", "Resize", "Normalize", "HwcToChw", offload=True))
    assert result.offloaded == [["Normalize", "HwcToChw"]]
    assert "offload" not in result.report["offload"][0]
    assert result["Map"]["num_ops"] == 2
    assert result.steps("node-offload") == ["split-map", "offload-map", "device-list"]
    assert [result.remark("Map", f"operation {place}")[0] for place in (1, 2, 3)] == [
        "Rescale stays on the host: it is supported, but Resize comes after it and is not.",
        "Resize stays on the host: the device has no such operation.",
        "Normalize runs on the device.",
    ]


def test_a_blocked_map_names_the_map_that_is_to_blame():
    pipeline = mapped(mapped(mapped(images(), "Rescale"), "HwcToChw"), python_transform("RandomErasing"))
    result = Compiled(pipeline, auto_offload=True)
    assert result.offloaded == []
    assert result.remark("Map 1", "offload") == (
        "Stays on the host: a later map on column 'image', Map 3, ends in RandomErasing (Python), "
        "which cannot be offloaded.",
        ["Map 3"],
    )
    assert result.remark("Map 1", "operation 1")[1] == ["Map 3"]


@pytest.mark.parametrize(
    ("keys", "auto", "moves"),
    [({}, False, False), ({}, True, True), ({"offload": True}, False, True), ({"offload": False}, True, False)],
)
def test_the_flag_wins_over_auto_offload(keys, auto, moves):
    assert bool(Compiled(mapped(images(), "Rescale", **keys), auto_offload=auto).offloaded) is moves


def test_columns_are_closed_one_by_one_and_the_list_is_root_first():
    pipeline = mapped(mapped(mapped(mapped(images(), "Rescale"), "TypeCast", on=["label"]), "Resize"), "HwcToChw")
    assert Compiled(pipeline, auto_offload=True).offloaded == [["HwcToChw"], ["TypeCast"]]


def test_python_code_with_a_supported_name_and_renaming_maps_stay():
    assert Compiled(mapped(images(), python_transform("Normalize")), auto_offload=True).offloaded == []
    assert Compiled(mapped(images(), "Rescale", to=["pixels"]), auto_offload=True).offloaded == []


def test_a_cache_leaves_with_its_map():
    result = Compiled(mapped(images(), "Rescale", offload=True, cache=True))
    assert (result.outline, result.warnings) == ("Top(ImageFolder)", [("Q4", "Map")])


MOVED = mapped(stream(), "Rescale", offload=True)


@pytest.mark.parametrize(
    ("pipeline", "is_harmed", "error"),
    [
        (node("Filter", MOVED, input_columns=["image"]), True, None),
        (node("Filter", MOVED, input_columns=["label"]), False, None),
        (mapped(MOVED, "Resize", on=[]), True, None),
        (batch(MOVED, per_batch_map="pyfunc", input_columns=["image"]), True, None),
        (batch(MOVED), False, None),
        (node("Project", MOVED, columns=["image"]), False, None),
        (node("Project", MOVED, columns=["label"]), True, "offload_missing_column"),
        (node("Rename", MOVED, input_columns=["image"], output_columns=["x"]), True, "offload_missing_column"),
        (node("Zip", mapped(stream(), "Resize"), MOVED), True, None),
        (node("Zip", MOVED, stream()), False, "offload_multi_branch"),
        (mapped(stream(), "TypeCast", on=["a", "b"], offload=True), False, "offload_multi_column"),
    ],
)
def test_what_offloading_passes_over(pipeline, is_harmed, error):
    result = Compiled(pipeline)
    assert [bug for bug, _ in result.warnings] == ["Q6"] * is_harmed
    assert (result.error and result.error[0]) == error
    assert None not in (result.report["tree"], result.report["offload"])


def test_a_cache_merge_is_no_branch():
    assert Compiled(mapped(images(cache=True), "Rescale", offload=True)).error is None


def test_the_nearest_harmed_step_of_its_own_branch_is_named():
    def project(child, *columns):
        return node("Project", child, columns=list(columns))

    labels = mapped(stream(), "TypeCast", on=["label"], offload=True)
    both = node("Zip", node("Filter", MOVED, input_columns=[]), labels)
    result = Compiled(node("Filter", project(project(both, "image", "label"), "image"), input_columns=["label"]))
    assert result.remark("Map 1", "Q6-blind-offload")[1] == ["Filter 1"]
    assert result.remark("Map 2", "Q6-blind-offload")[1] == ["Project 2"]


def test_maps_keep_their_order_on_the_device_and_each_has_one_warning():
    pipeline = stream()
    for _ in range(100):
        pipeline = node("Filter", mapped(pipeline, "Rescale"), input_columns=["image"])
    trace = Compiled(pipeline, auto_offload=True).trace
    [device] = trace.result.groups
    assert [trace.result[each].label for each in device.nodes] == [f"Map {place}" for place in range(1, 101)]
    assert [len(each.related) for each in trace.remarks if each.outcome.is_problem] == [1] * 100
