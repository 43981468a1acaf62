import random
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import passlens
from passlens.debugger.offloading import Verdict, WhatIf, find_target, place, rank_causes
from tests.dialects.onnx.targets.models import (
    FIXED_SHAPES,
    case,
    failed_rules,
    floats,
    graph_model,
    ints,
    module_of,
    one_node,
    partition_names,
    placed,
    usability_groups,
    verdict,
    weight,
)
from tests.support import benchmark_model

X = [1, 2, 8, 8]
PADS = ints(0, 0, 1, 1, 0, 0, 1, 1)
NEAREST = {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
ZERO, SIX = np.array(0, "float32"), np.array(6, "float32")
SCALE, ORIGIN = np.array(0.5, "float32"), np.array(3, "uint8")

CASES = {
    "nnapi": [
        case("static", "Relu", ["N", 2]),
        case("dtype", "Add", ("int64", [2]), ("int64", [2])),
        case("", "Conv", X, weight(2, 2, 3, 3)),
        case("rank", "Conv", [1, 2, 8], weight(2, 2, 3)),
        case("constant", "Conv", X, [2, 2, 3, 3]),
        case("dilations", "Conv", [1, 4, 8, 8], weight(2, 2, 3, 3), group=2, dilations=[2, 2]),
        case("", "Pad", X, PADS),
        case("mode", "Pad", X, PADS, mode="reflect"),
        case("values", "Pad", X, -PADS),
        case("opset", "Pad", X, pads=list(PADS), opset=10),
        case("", "Clip", X, ZERO, SIX),
        case("bounds", "Clip", X, ZERO),
        case("mode", "DepthToSpace", [1, 4, 2, 2], blocksize=2, mode="CRD"),
        case("", "Gather", X, ("int32", [1])),
        case("constant", "Gather", X, ("int64", [1])),
        case("constant", "Gemm", [2, 2], [2, 2]),
        case("", "Gemm", [2, 2], [2, 2], transB=1),
        case("bias", "Gemm", [2, 2], weight(2, 2), weight(2, 2)),
        case("", "MatMul", X, X),
        case("rank", "MatMul", X, weight(8, 8)),
        case("ceil_mode", "MaxPool", X, kernel_shape=[2, 2], ceil_mode=1),
        case("", "Resize", X, None, floats(1, 1, 2, 2), **NEAREST),
        case("scales", "Resize", X, None, floats(1, 1, 0.3, 0.3), mode="linear"),
        case("", "Split", [4], ints(2, 2), outputs=2),
        case("split", "Split", [4], ints(1, 3), outputs=2),
        case("partition", "Reshape", X, ints(-1)),
        case("", "DequantizeLinear", ("uint8", X), SCALE, ORIGIN),
        case("dtype", "DequantizeLinear", ("int8", X), SCALE),
        case("constant", "QuantizeLinear", X, [], ORIGIN),
        case("source", "Transpose", ("uint8", X)),
    ],
    "coreml": [
        case("", "Relu", ["N", 2]),
        case("rank", "Relu", ("float32", None)),
        case("rank", "Relu", [1] * 6),
        case("empty", "Relu", [0]),
        case("dtype", "Relu", ("float64", X)),
        case("", "ArgMax", X),
        case("", "Conv", [1, 2, 8], [2, 2, 3]),
        case("constant", "Conv", X, weight(2, 2, 3, 3), [2]),
        case("dims dims", "Conv", [1, 2, 16385], weight(2, 2, 1)),
        case("output_padding", "ConvTranspose", X, weight(2, 2, 3, 3), strides=[2, 2], output_padding=[1, 1]),
        case("pads", "ConvTranspose", X, weight(2, 2, 3, 3), pads=[0, 0, 1, 1]),
        case("auto_pad", "ConvTranspose", X, weight(2, 2, 3, 3), auto_pad="SAME_UPPER"),
        case("rank", "AveragePool", [1, 2, 8], kernel_shape=[2]),
        case("static", "DepthToSpace", ["N", 4, 2, 2], blocksize=2, mode="CRD"),
        case("batch_dims", "GatherND", [2, 2], ints(0, 1).reshape(2, 1), batch_dims=1),
        case("constant alpha", "Gemm", [2, 2], [2, 2], alpha=2.0),
        case("align_corners", "GridSample", X, [1, 4, 4, 2], padding_mode="reflection"),
        case("dtype", "Pow", X, ints(2)),
        case("rank", "MatMul", [8], [8, 8]),
        case("slope", "PRelu", X, weight(8)),
        case("static", "Reshape", ["N", 2], ints(-1)),
        case("", "Resize", X, None, floats(1, 1, 0.5, 0.5), mode="linear"),
        case("scales", "Resize", X, None, floats(1, 1, 1.5, 1.5), **NEAREST),
        case("axes", "Resize", X, None, None, ints(1, 4, 8, 8), **NEAREST),
        case("constant", "Slice", X, ("int64", [1]), ints(1)),
        case("elements", "Slice", X, ints(1), ints(1)),
        case("dtype dtype", "Where", ("bool", [2]), ("int64", [2]), ("int64", [2])),
        case("source", "Cast", X, to=6),
        case("", "GatherND", ("bool", [2, "N"]), ints(0)),
        case("constant", "GatherND", [2, 2], ("int64", [1])),
        case("static", "GatherND", ["N", 2], ints(0)),
        case("", "Tile", ("int32", [2]), ("int64", [1])),
        case("values", "Tile", [2], ints(0)),
        case("", "Split", [4], outputs=2, split=[1, 3], opset=11),
        case("split", "Split", [4], outputs=2, split=[0, 4], opset=11),
        case("axis", "Split", ["N"], outputs=2, opset=13),
        case("", "com.microsoft::FusedConv", X, weight(2, 2, 3, 3), activation="Relu"),
        case("present", "com.microsoft::FusedConv", X, weight(2, 2, 1, 1), weight(2), X, activation="Relu"),
    ],
    "coreml-neuralnetwork": [
        case("dtype", "Relu", ("float16", X)),
        case("constant", "Conv", X, [2, 2, 3, 3]),
        case("axis", "Concat", X, X, axis=2),
        case("rank", "Gather", X, np.array(0)),
        case("", "Pad", X, PADS, ZERO),
        case("present", "Pad", X, PADS),
        case("pads", "Pad", X, ints(0, 1, 0, 0, 0, 0, 0, 0), ZERO),
        case("sizes", "Resize", X, None, None, ints(1, 2, 12, 12), **NEAREST),
        case("end", "Shape", X, end=2),
        case("opset", "Split", [4], outputs=2, split=[1, 3], opset=11),
    ],
}


@pytest.mark.parametrize(("target", "given"), [(target, each) for target, cases in CASES.items() for each in cases])
def test_conditions(target, given):
    expected, op, operands, attributes = given
    placement = one_node(target, op, *operands, **attributes)
    assert failed_rules(placement) == expected
    assert verdict(placement).is_offloaded == (not expected)


def test_conditions_can_be_switched_off():
    lines, inputs = [("n", "Pad", "x pads", {"mode": "reflect"})], {"x": ["N", 2, 8, 8], "pads": PADS}
    assert verdict(placed("nnapi", lines, inputs)) is Verdict.REJECTED
    assert verdict(placed("nnapi", lines, inputs, conditions=False)) is Verdict.OFFLOADED


def quantized(op, operands):
    return [
        ("dw", "DequantizeLinear", "w scale origin"),
        ("r", "Relu", "x"),
        ("e", "Erf", "r"),
        ("q", "QuantizeLinear", "e scale origin"),
        ("dx", "DequantizeLinear", "q scale origin"),
        ("n", op, operands),
        ("y", "QuantizeLinear", "n scale origin"),
    ]


def test_nnapi_takes_or_refuses_a_quantized_group_whole():
    inputs = {"x": X, "w": weight(2, 2, 1, 1, dtype="uint8"), "scale": SCALE, "origin": ORIGIN}
    assert partition_names(placed("nnapi", quantized("Conv", "dx dw"), inputs)) == ["r", "q dx dw n y"]
    assert partition_names(placed("nnapi", quantized("Sub", "dx dw"), inputs)) == ["r", "q"]


QUANTIZED = {
    "x": ("uint8", [2, 2]),
    "w": weight(2, 2, dtype="int8"),
    "scale": SCALE,
    "origin": ORIGIN,
    "nought": np.array(0, "uint8"),
    "scales": floats(1, 2),
    "other": np.array(0.25, "float32"),
    "bias": weight(2, dtype="int32"),
    "narrow_bias": weight(2, dtype="uint8"),
    "halves": ints(1, 1),
    "zero": ZERO,
    "six": SIX,
    "fine": np.array(6 / 255, "float32"),
}


@pytest.mark.parametrize(
    ("body", "offloaded"),
    [
        # Quantizing from a zero point of 0 does the work of Relu, which then belongs to the group.
        ("n=Sub:d,d r=Relu:n y=Q:r,scale,nought", ""),
        ("n=Sub:d,d r=Relu:n y=Q:r,scale,origin", "d n r y"),
        ("n=Sub:d,d r=Clip:n,zero,six y=Q:r,fine,nought", ""),
        ("n=Sub:d,d r=Clip:n,zero,six y=Q:r,scale,nought", "d n r y"),
        ("n=Add:d,d r=Relu:n y=Q:r,scale,nought", "d n r y"),
        # An operator that only moves entries is grouped only under one scale and a given zero point.
        ("n=Flatten:d y=Q:n,scale,origin", ""),
        ("n=Flatten:d y=Q:n,other,origin", "d n y"),
        ("e=DQ:x,scale n=Flatten:e y=Q:n,scale", "d e n y"),
        ("n=ArgMax:d", ""),
        ("n=Less:d,d", ""),
        ("n+m=Split:d,halves z=Q:m,scale,origin y=Q:n,scale,origin", ""),
        # An int8 weight may have a scale for each channel, but not in a MatMul.
        ("e=DQ:w,scales n=Gemm:d,e y=Q:n,scale,origin", "d e n y"),
        ("e=DQ:w,scales n=MatMul:d,e y=Q:n,scale,origin", ""),
        ("e=DQ:w,scale b=DQ:bias,scale n=Gemm:d,e,b y=Q:n,scale,origin", "b d e n y"),
        ("e=DQ:w,scale b=DQ:narrow_bias,scale n=Gemm:d,e,b y=Q:n,scale,origin", "b d y"),
        # Each group has its own copy of a shared weight, which alone would be refused.
        ("e=DQ:w,scale m=MatMul:d,e z=Q:m,scale,origin n=MatMul:d,e y=Q:n,scale,origin", "d e m n y z"),
    ],
)
def test_which_nodes_make_a_quantized_group(body, offloaded):
    placement = placed_quantized(body)
    assert sorted(" ".join(partition_names(placement)).split()) == offloaded.split()


def placed_quantized(body):
    names, lines = {"Q": "QuantizeLinear", "DQ": "DequantizeLinear"}, []
    for line in f"d=DQ:x,scale,origin {body}".split():
        results, op, operands = re.split("[=:]", line)
        lines.append((results.replace("+", " "), names.get(op, op), operands.replace(",", " ")))
    return placed("nnapi", lines, QUANTIZED)


def test_nnapi_fails_on_a_gemm_whose_result_alone_is_not_quantized():
    assert verdict(placed_quantized("e=DQ:w,scale n=Gemm:d,e")) is Verdict.FATAL


def test_fixing_the_shapes_comes_first_where_they_stop_most_nodes():
    lines = [("k", "Erf", "s"), ("a", "Relu", "x"), ("b", "Erf", "a"), ("c", "Relu", "b"), ("n", "Add", "c k")]
    causes = [gain.cause for gain in rank_causes(placed("nnapi", lines, {"x": ["N", 2], "s": [2]}))]
    assert causes == ["Shapes must be fixed", "Erf: not supported"]


def test_nnapi_stops_at_non_max_suppression():
    lines = [
        ("k", "NonMaxSuppression", "boxes scores"),
        ("f", "Size", "k"),
        ("c", "Cast", "f", {"to": 1}),
        ("n", "Abs", "c"),
    ]
    assert failed_rules(placed("nnapi", lines, {"boxes": [1, 2, 4], "scores": [1, 1, 2]})) == ["stop"]


def test_a_neural_network_takes_a_cast_only_after_an_arg_max():
    lines = [("m", "ArgMax", "x"), ("n", "Cast", "m", {"to": 6})]
    assert partition_names(placed("coreml-neuralnetwork", lines, {"x": X})) == ["m n"]
    assert partition_names(placed("coreml-neuralnetwork", lines, {"x": X}, nodes_off=("m",))) == []


@pytest.mark.parametrize(
    ("target", "listing"),
    [
        ("nnapi", "nnapi_supported"),
        ("coreml", "coreml_supported_mlprogram"),
        ("coreml-neuralnetwork", "coreml_supported_neuralnetwork"),
    ],
)
def test_the_operators_are_those_that_the_runtime_lists(target, listing):
    import onnxruntime

    # Two of the targets model 1.24.1, whose lists for them are the same.
    if onnxruntime.__version__ != "1.32.0":
        pytest.skip("another version of ONNX Runtime is installed")
    text = (Path(onnxruntime.__file__).parent / f"tools/mobile_helpers/{listing}_ops.md").read_text()
    listed = re.findall(r"^\|(ai\.onnx|com\.microsoft)[:.](\w+)\|", text.replace("Argmax", "ArgMax"), re.MULTILINE)
    expected = {op if domain == "ai.onnx" else f"{domain}::{op}" for domain, op in listed}
    assert set(find_target("onnx", target).checkers) == expected


def assert_agreement(module, model, target):
    ours = partition_names(place(module, target, WhatIf(conditions=False)))
    assert sorted(sorted(each.split()) for each in ours) == sorted(map(sorted, usability_groups(model, target)))


@pytest.mark.parametrize("seed", range(20))
def test_partitions_of_random_graphs_are_the_usability_checkers(seed):
    chance, lines = random.Random(seed), []
    for n in range(1, 40):
        op = chance.choice(["Add", "Mul", "Mod"])
        lines.append((f"v{n}", op, " ".join(f"v{chance.randrange(max(n - 6, 0), n)}" for _ in range(2))))
    model = graph_model(lines, {"v0": X})
    assert_agreement(module_of(model), model, "nnapi")


@pytest.mark.parametrize("name", FIXED_SHAPES)
def test_benchmark_models_are_cut_as_by_the_usability_checker(name):
    path = benchmark_model(name)
    module, model = passlens.Document(path, mapped=True).module, onnx.load(path)
    for target in ("coreml", "nnapi"):
        assert_agreement(module, model, target)
