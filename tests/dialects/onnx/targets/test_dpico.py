import numpy as np
import pytest

from passlens.debugger.offloading import Verdict, place, rank_causes
from passlens.ir import Outcome
from tests.dialects.onnx.targets.models import (
    branch,
    case,
    failed_rules,
    floats,
    graph_model,
    ints,
    module_of,
    node_id,
    one_node,
    partition_names,
    placed,
    verdict,
    weight,
)

X = [1, 2, 8, 8]
NEAREST = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric"}
TWICE = floats(1, 1, 2, 2)


def conv(expected, shape, kernel, op="Conv", **attributes):
    return case(expected, op, shape, weight(2, 2, *kernel), kernel_shape=kernel, **attributes)


CASES = [
    case("", "Relu", [1, 3, 8, 4096]),
    case("width", "Relu", [1, 3, 8, 4097]),
    case("", "Relu", [1, 3, 5000, 8]),
    case("", "Relu", [1, 100000]),
    conv("", [1, 2, 16, 4096], [8, 1]),
    conv("product", [1, 2, 16, 4096], [9, 1]),
    conv("", [1, 2, 16, 2184], [15, 15]),
    conv("product", [1, 2, 16, 2185], [15, 15]),
    conv("", [1, 2, 32, 32], [5, 5], dilations=[3, 3]),
    conv("extent", [1, 2, 32, 32], [5, 5], dilations=[4, 4]),
    conv("extent kernel_shape", [1, 2, 32, 32], [16, 1]),
    conv("", [1, 2, 32, 32], [3, 3], strides=[7, 7], pads=[7, 7, 7, 7], dilations=[5, 5]),
    conv("pads strides dilations", [1, 2, 32, 32], [3, 3], strides=[1, 8], pads=[0, 0, 0, 8], dilations=[6, 1]),
    conv("", [1, 2, 4096], [15]),
    conv("width", [1, 2, 4097], [3]),
    case("", "Conv", [1, 2, 32, 32], weight(2, 2, 17, 17)),
    case("", "Conv", [1, 1, 2, 2], weight(32768, 1, 1, 1)),
    case("out_channel", "Conv", [1, 1, 2, 2], weight(32769, 1, 1, 1)),
    case("group", "Conv", [1, 2049, 2, 2], weight(2049, 1, 1, 1), group=2049),
    conv("", [1, 2, 8, 4096], [8, 1], "ConvTranspose"),
    conv("product", [1, 2, 8, 4096], [9, 1], "ConvTranspose"),
    conv("", [1, 2, 8, 4096], [15, 1], "ConvTranspose", strides=[2, 1]),
    conv("output_padding", X, [3, 3], "ConvTranspose", strides=[2, 2], output_padding=[0, 1]),
    case("", "MaxPool", [1, 2, 300, 4096], kernel_shape=[255, 2], strides=[255, 1], ceil_mode=1),
    case("kernel_shape", "AveragePool", [1, 2, 300, 8], kernel_shape=[256, 2]),
    case("pads", "MaxPool", [1, 2, 16, 16], kernel_shape=[9, 9], pads=[8, 0, 0, 0]),
    case("rank", "MaxPool", [1, 2, 8], kernel_shape=[2]),
    case("", "GlobalAveragePool", [1, 2, 300, 300]),
    case("rank", "GlobalMaxPool", [1, 2, 8]),
    *(
        case(rule, op, [rows, 512], weight(512, 4))
        for op in ("MatMul", "Gemm")
        for rows, rule in [(1, ""), (2, "rows")]
    ),
    case("rows", "MatMul", [1, 7, 512], weight(512, 4)),
    case("transB", "MatMul", [4, 4], [4, 4]),
    case("", "Gemm", [4, 4], [4, 4], transB=1),
    case("transA", "Gemm", [4, 4], [4, 4], transA=1, transB=1),
    case("constant", "Gemm", weight(4, 4), [4, 4], transB=1),
    case("", "Gemm", [1, 4], weight(4, 4), beta=0.0),
    case("", "Mul", [1, 64, 8, 8], [1, 64, 1, 1]),
    case("broadcast", "Mul", [1, 64, 8, 8], [1, 1, 1, 1]),
    case("broadcast", "Mul", [1, 64, 8, 8], [64, 1, 1]),
    case("", "Mul", [1, 64, 8, 8], weight(64, 1, 1)),
    case("", "Sub", [2, 3, 4], [1, 1, 1]),
    case("broadcast", "Div", [1, 64, 8, 8], [1, 64, 1, 1]),
    case("input_count", "Max", X, X, X),
    case("", "Add", [1, 2, 1, 1], [1, 2, 1, 5000]),
    case("width", "Sum", [1, 2, 1, 1], [1, 2, 1, 5000]),
    case("", "Sum", *[X] * 32),
    case("input_count", "Sum", *[X] * 33),
    case("activation_type", "Softplus", X),
    case("activation_type", "Gelu", X, opset=20),
    case("", "BatchNormalization", X, *[weight(2)] * 4),
    case("", "Softmax", [1, 65536]),
    case("channel", "Softmax", [1, 65537]),
    case("channel", "Softmax", [1, 4097, 1, 1], opset=12),
    case("", "Softmax", [1, 4097, 1, 1], opset=13),
    case("", "Softmax", [1, 2, 5000, 5000], axis=2),
    case("width", "Softmax", [1, 2, 1, 4097]),
    case("axis", "Softmax", X, axis=-4),
    case("width width", "Concat", [1, 1, 1, 5000], [1, 1, 1, 5000], axis=3),
    case("", "Concat", [1, 1, 1, 5000], [1, 1, 1, 5000], axis=-1),
    case("width", "Concat", [1, 1, 16385], [1, 1, 16384], axis=2),
    case("constant", "Concat", X, weight(*X), axis=1),
    case("axis", "Split", [2, 4], outputs=2, opset=13),
    case("", "Split", [2, 2, 2, 2], outputs=2, opset=13, axis=-4),
    case("", "Split", [1, 32], outputs=32, opset=13, axis=1),
    case("uses", "Split", [1, 33], outputs=33, opset=13, axis=1),
    case("", "Slice", [1, 1, 1, 9000], ints(0), ints(1)),
    case("", "Reshape", [1, 1, 1, 65536], ints(1, -1)),
    case("width", "Reshape", [1, 1, 1, 65537], ints(1, -1)),
    case("elements", "Reshape", X, ints(1, 1, 2, 8, 8)),
    case("", "Flatten", [1, 1, 1, 65536], axis=4),
    case("", "Squeeze", [1, 2, 1, 1], ints(2, 3)),
    case("rank", "Squeeze", [1, 2, 1, 1]),
    case("", "Transpose", X, perm=[0, 2, 3, 1]),
    case("", "Transpose", X, perm=[0, 3, 1, 2]),
    case("perm", "Transpose", X, perm=[0, 1, 3, 2]),
    case("perm", "Transpose", X),
    case("", "ReduceMean", [1, 64, 7, 7], axes=[2, 3], keepdims=0, opset=13),
    case("axes", "ReduceMean", [1, 64, 7, 7], axes=[2, 3], keepdims=1, opset=13),
    case("", "ReduceSum", [1, 64, 7, 7], ints(-1)),
    case("", "ReduceMax", [2, 4, 4], ints(2)),
    case("axes", "ReduceMax", [1, 4, 4], ints(2)),
    case("mode", "ReduceL2", [1, 64, 7, 7], ints(3)),
    case("", "ArgMax", X),
    case("", "ArgMax", X, axis=1, select_last_index=0),
    case("axis", "ArgMax", X, axis=0),
    case("", "Resize", X, None, TWICE, nearest_mode="floor", **NEAREST),
    case("nearest_mode", "Resize", X, None, TWICE, **NEAREST),
    case("", "Resize", [1, 1, 2, 5000], None, TWICE, nearest_mode="floor"),
    case("scale", "Resize", X, None, floats(1, 1, 3, 3), nearest_mode="floor"),
    case("nearest_mode", "Upsample", X, TWICE, opset=9),
    case("", "Pow", X, floats(-0.5)),
    case("", "Pow", X, floats(3)),
    case("exponent", "Pow", X, floats(1.5)),
    case("exponent", "Pow", X, np.full(X, 0.3, "float32")),
    case("dtype", "Pow", X, ints(2)),
    case("constant", "Pow", X, X),
    *(case("" if 2 <= size <= 7 else "size", "LRN", X, size=size) for size in (1, 2, 7, 8)),
    *(case("", op, X) for op in ("Exp", "Log", "Abs", "Shape", "HardSigmoid", "Mish", "Softsign", "Hardmax")),
    case("", "Pad", X, ints(0, 0, 1, 1, 0, 0, 1, 1), mode="reflect"),
]


@pytest.mark.parametrize(("expected", "op", "operands", "attributes"), CASES)
def test_checkers(expected, op, operands, attributes):
    placement = one_node("dpico", op, *operands, **attributes)
    assert failed_rules(placement) == expected
    assert verdict(placement) is (Verdict.REJECTED if expected else Verdict.OFFLOADED)


OUTCOMES = {
    Verdict.GATED: [
        case("G2", "Relu", []),
        case("G2", "Relu", [2]),
        case("G2", "Relu", [1, 1, 2, 2, 2]),
        case("G2 constant G4", "Reshape", X, ("int64", [2])),
        case("G4", "Relu", ("float32", None)),
        case("G4", "Slice", X, ("int64", [1]), ints(4), ints(2)),
        case("G5", "Cast", X, to=6),
    ],
    Verdict.NO_CHECKER: [
        *(case("operator", op, X) for op in ("HardSwish", "Erf", "LogSoftmax", "Selu", "ArgMin")),
        case("operator", "Conv", [1, 2, 4, 4, 4], weight(2, 2, 1, 1, 1)),
    ],
    Verdict.FAILS_IMPORT: [
        case("import", "IsNaN", X),
        case("import", "Gemm", [1, 4], weight(4, 4), alpha=2.0),
        case("import", "Gemm", [1, 4], weight(4, 4), weight(4), beta=0.0),
        case("import", "AveragePool", X, kernel_shape=[2, 2], auto_pad="SAME_LOWER"),
        case("import", "MaxPool", X, kernel_shape=[2, 2], dilations=[2, 2]),
    ],
    Verdict.FATAL: [case("mapper", "RoiAlign", X, [1, 4], ("int64", [1]))],
    Verdict.REMOVED: [
        case("removed", "Identity", X),
        case("removed", "Dropout", X),
        case("removed", "Transpose", X, perm=[0, 1, 2, 3]),
        case("removed", "Pad", X, ints(*[0] * 8)),
        case("removed", "ConstantOfShape", ints(2, 2)),
    ],
}


@pytest.mark.parametrize(("expected", "given"), [(key, each) for key, cases in OUTCOMES.items() for each in cases])
def test_other_outcomes(expected, given):
    rules, op, operands, attributes = given
    placement = one_node("dpico", op, *operands, **attributes)
    assert (verdict(placement), failed_rules(placement)) == (expected, rules)
    is_refused = any(remark.outcome is Outcome.ERROR for remark in placement.model_remarks)
    assert is_refused == (expected in (Verdict.FAILS_IMPORT, Verdict.FATAL))
    assert is_refused == any(gain.is_fatal for gain in rank_causes(placement))


@pytest.mark.parametrize(
    "given",
    [
        case("negative", "Concat", [1, 1, 1, 5000], [1, 1, 1, 5000], axis=-1),
        case("negative", "Split", [2, 2, 2, 2], outputs=2, opset=13, axis=-4),
        case("never", "MaxPool", [1, 2, 300, 4096], kernel_shape=[9, 2]),
        case("skipped", "ArgMax", X),
        case("skipped", "Resize", X, None, TWICE, nearest_mode="floor"),
        case("always", "Upsample", X, TWICE, opset=9),
        case("batch", "ReduceMax", [1, 4, 4], ints(2)),
        case("constant", "Div", X, weight(2, 1, 1)),
        case("second", "Add", [1, 2, 1, 1], [1, 2, 1, 5000]),
        case("Lstm", "LSTM", [2, 1, 3], weight(1, 8, 3), weight(1, 8, 2), hidden_size=2),
        case("flipped", "Transpose", [1, 4, 4, 4], perm=[0, 2, 3, 1]),
    ],
)
def test_quirks_are_noted(given):
    [word], op, operands, attributes = given
    placement = one_node("dpico", op, *operands, **attributes)
    [note] = [each for each in placement.remarks(node_id(placement)) if each.outcome is Outcome.NOTE]
    assert word in note.message


def test_a_dynamic_model_is_refused_once():
    placement = placed("dpico", [("a", "Relu", "x"), ("b", "Erf", "a")], {"x": ["N", 2, 8, 8], "y": X})
    assert set(placement.verdicts.values()) == {Verdict.GATED}
    [problem] = placement.problems
    assert (problem.node, problem.value) == (None, ("x",))
    assert [node.name for node in placement.dynamic_inputs] == ["x"]
    assert rank_causes(placement) == []


@pytest.mark.parametrize(("operands", "expected"), [("B C", ["A B", "D"]), ("C B", ["A", "B D"])])
def test_segments_follow_the_order_of_operands(operands, expected):
    lines = [("A", "Relu", "x"), ("B", "Abs", "A"), ("C", "Erf", "A"), ("D", "Add", operands)]
    placement = placed("dpico", lines, {"x": X})
    assert partition_names(placement) == expected
    assert placement.partitions[0].details["ended_by"] == "C"


def test_unconnected_neighbours_share_a_segment_whose_graph_inputs_come_first():
    lines = [("c", "Erf", "x"), ("a", "Add", "c y"), ("b", "Relu", "x"), ("unused", "Erf", "x")]
    placement = placed("dpico", lines, {"x": X, "y": X}, "a b")
    assert partition_names(placement) == ["a b"]
    assert [tensor["name"] for tensor in placement.partitions[0].details["inputs"]] == ["x", "y", "c"]
    assert verdict(placement, "unused") is Verdict.REMOVED


def test_removed_and_folded_nodes_cut_nothing():
    lines = [
        ("a", "Relu", "x"),
        ("i", "Identity", "a"),
        ("k", "Erf", "w"),
        ("m", "Div", "i k"),
        ("c", "Cast", "m", {"to": 6}),
    ]
    placement = placed("dpico", lines, {"x": X, "w": weight(2, 1, 1)})
    assert partition_names(placement) == ["a m c"]
    assert placement.summary.crossing_bytes == 2 * 128 * 4
    assert node_id(placement, "i") in placement.regions[0].nodes


def test_casts_follow_their_producer_also_in_a_ranking():
    lines = [("e", "Erf", "x"), ("c", "Cast", "e", {"to": 10}), ("d", "Cast", "c", {"to": 1})]
    placement = placed("dpico", lines, {"x": X})
    assert failed_rules(placement, "d") == ["G5"]
    best = rank_causes(placement)[0]
    assert (best.cause, best.after.offloaded_nodes) == ("Erf: not supported", 3)


@pytest.mark.parametrize(("count", "outcome"), [(64, Outcome.PASSED), (65, Outcome.ERROR)])
def test_cpu_segments_are_counted_without_the_last(count, outcome):
    lines = [(f"v{n + 1}", "Relu" if n % 2 else "Erf", f"v{n}") for n in range(2 * count + 1)]
    [remark] = placed("dpico", lines, {"v0": X}).model_remarks
    assert (remark.value, remark.limit, remark.outcome) == (count, 64, outcome)


def test_each_branch_has_its_own_segments():
    branches = {
        "then_branch": branch("t", ("p", "Erf", "a"), ("q", "Relu", "p")),
        "else_branch": branch("e", ("r", "Abs", "a")),
    }
    placement = placed("dpico", [("a", "Relu", "x"), ("if", "If", "c", branches)], {"x": X, "c": ("bool", [1])})
    assert sorted(partition_names(placement)) == ["a", "q", "r"]
    assert placement.model_remarks[0].value == 1


def test_an_initializer_that_is_also_an_input_is_a_weight():
    model = graph_model([("n", "Reshape", "x s")], {"x": X, "s": ints(1, 128)})
    model.graph.input.extend(graph_model([("n", "Abs", "s")], {"s": ("int64", [2])}).graph.input)
    module = module_of(model)
    nodes = module.nodes.copy()
    assert verdict(place(module, "dpico")) is Verdict.OFFLOADED
    assert failed_rules(place(module, "nnapi")) == ["constant"]
    assert module.nodes == nodes
