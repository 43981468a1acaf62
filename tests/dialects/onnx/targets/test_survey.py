from pathlib import Path

import onnx
import pytest

import passlens
from passlens.debugger.examples import example_named
from passlens.debugger.offloading import Verdict, check_report, place, rank_causes
from passlens.dialects.onnx.targets.costs import byte_count
from passlens.ir import Type
from tests.dialects.onnx.targets.models import FIXED_SHAPES, TARGETS, case, one_node, weight
from tests.support import benchmark_model

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("light_*.onnx"))


@pytest.mark.parametrize(
    ("expected", "given"),
    [
        (6 * 6 * 6 * 2 * 9, case("", "Conv", [1, 4, 8, 8], weight(6, 2, 3, 3), group=2)),
        (4 * 8 * 8 * 6 * 9, case("", "ConvTranspose", [1, 4, 8, 8], weight(4, 6, 3, 3))),
        (2 * 3 * 4 * 5, case("", "MatMul", [2, 3, 4], weight(4, 5))),
        (3 * 4 * 5, case("", "Gemm", [4, 3], weight(4, 5), transA=1)),
        (7 * 8 * (3 + 2), case("", "LSTM", [7, 1, 3], weight(1, 8, 3), weight(1, 8, 2), hidden_size=2)),
        (2 * 3 * 4 * 5, case("", "Einsum", [2, 3, 4], [2, 4, 5], equation="...ij,...jk->...ik")),
        (2 * 3 * 5 * (4 + 6), case("", "Attention", [1, 2, 3, 4], [1, 2, 5, 4], [1, 2, 5, 6], opset=23)),
        (0, case("", "Relu", [4])),
    ],
)
def test_multiply_adds(expected, given):
    _, op, operands, attributes = given
    summary = one_node("nnapi", op, *operands, **attributes).summary
    assert (summary.multiply_adds, summary.uncounted_nodes) == (expected, 0)


def test_a_share_of_unknown_work_is_unknown():
    summary = one_node("coreml", "MatMul", ["N", 4], weight(4, 5)).summary
    assert (summary.multiply_add_share, summary.uncounted_nodes, summary.unsized_tensors) == (None, 1, 2)


@pytest.mark.parametrize(
    ("dtype", "shape", "expected"),
    [("float16", (2, 3), 12), ("int64", (), 8), ("int4", (3,), 2), ("float32", ("N",), None), ("string", (1,), None)],
)
def test_bytes(dtype, shape, expected):
    assert byte_count(Type(dtype, shape)) == expected


def assert_explained(module):
    for target in TARGETS:
        placement = place(module, target)
        report = check_report(placement, rank_causes(placement))
        assert all(node["offloaded"] or node["reasons"] for node in report["nodes"])
        members = [node for group in placement.partitions for node in group.nodes]
        assert sorted(members) == sorted(node for node, each in placement.verdicts.items() if each.is_offloaded)


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_every_node_of_the_light_networks_is_explained(path):
    trace = passlens.run(path)
    assert_explained(trace.original)
    assert_explained(trace.result)
    assert all(place(trace.result, target).summary.node_share > 0.5 for target in ("dpico", "nnapi"))


@pytest.mark.parametrize("name", FIXED_SHAPES)
def test_every_node_of_the_benchmark_models_is_explained(name):
    trace = passlens.run(benchmark_model(name), passes=[], shapes=FIXED_SHAPES[name])
    assert_explained(trace.original)
    assert_explained(trace.result)
    assert not place(trace.original, "dpico").partitions
    assert place(trace.result, "dpico").partitions


def test_the_example_has_several_failures_and_a_pass_that_cuts_it():
    example = example_named("npu-segments")
    trace = passlens.run(example.path)
    before, after = (place(state(example.show_pass), example.target) for state in (trace.before, trace.after))
    assert (before.summary.partitions, after.summary.partitions) == (4, 7)
    assert {node.op for node in after.nodes if after.verdicts[node.id] is Verdict.REJECTED} == {
        "Conv",
        "ReduceMean",
        "Resize",
    }
    assert str(rank_causes(after)[0]) == "HardSwish: not supported (3 nodes): 7 partitions become 4, +3 offloaded"
