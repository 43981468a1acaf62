"""Subgraphs, functions, opsets and input shapes."""

import numpy as np
import pytest

from passlens import InputError
from passlens.ir import Outcome
from tests.dialects.onnx.helpers import assert_same_results, execute, model, opened, optimize, rewrite

BRANCHES = """then_branch = a () => (float[2] t) <float[2] k = {1, 2}> { [same] r = Add(x, k) t = Identity(r) },
    else_branch = b () => (float[2] e) { e = Identity(x) }"""


@pytest.mark.parametrize(("condition", "left"), [(np.True_, "Add Neg"), (np.False_, "Neg")])
def test_a_constant_if_becomes_its_branch(condition, left):
    text = f"(float[2] x) => (float[2] y) {{ i = If<{BRANCHES}>(c) [same] y = Neg(i) }}"
    assert optimize(model(text, c=condition)).ops == left


def test_a_branch_that_does_not_fit_the_shapes_is_no_error():
    text = """(float[N,2] x) => (float[?,?] y) {
        s = Shape(x) n = Gather(s, one) c = Equal(n, one) flat = Reshape(x, s)
        y = If<then_branch = a () => (float[] t) { t = Squeeze(flat, one) },
               else_branch = b () => (float[] e) { e = Neg(flat) }>(c) }"""
    result = rewrite(model(text, one=[1]))
    assert (result.ops, result.messages(Outcome.ERROR)) == ("Neg", [])


def test_rules_work_in_a_loop_on_what_it_captures():
    text = """(float[2,2] x) => (float[2,2] y, float[?,2,2] all) {
        outer = Relu(x)
        y, all = Loop<body = b (int64 i, bool go, float[2,2] s) => (bool on, float[2,2] next, float[2,2] seen) {
            on = Identity(go) t = Transpose(w) p = MatMul(s, t) inner = Relu(x) next = Add(p, bias)
            n = Neg(inner) seen = Neg(n) }>(count, , outer) }"""
    assert optimize(model(text, w=(2, 2), bias=(2,), count=3)).ops == "Relu Loop Identity Gemm Identity"


def test_a_carried_value_may_change_its_shape():
    text = """(float[1] x) => (float[?] y, int64[?,1] sizes) {
        y, sizes = Loop<body = b (int64 i, bool go, float[?] s) => (bool on, float[?] next, int64[1] size) {
            on = Identity(go) size = Shape(s) next = Concat<axis=0>(s, s) }>(count, , x) }"""
    optimize(model(text, count=3))


FUNCTIONS = """
    <domain: "local", opset_import: ["" : 17]>
    Leak <slope: float = 0.25, shift> (a, low) => (b) {
        k = Constant<value_float: float = @shift>() [leak] l = LeakyRelu<alpha: float = @slope>(a)
        c = Clip(l, low) b = Add(c, k) }
    <domain: "local", opset_import: ["" : 17, "local" : 1]>
    Twice <slope> (a) => (b) {
        h = local.Leak<slope: float = @slope, shift = 1.0>(a) b = local.Leak<shift = 2.0>(h, ) }"""


def test_functions_are_inlined_with_their_attributes():
    text = """(float[8] x) => (float[8] y) { t = local.Twice<slope=0.5>(x) u = local.Twice(t)
        y = local.Leak<shift=3.0>(u, low) }"""
    result = optimize(model(text + FUNCTIONS, low=-0.1))
    assert result.ops == " ".join(["LeakyRelu Clip Add"] * 5)
    assert not result.model.functions


def test_functions_that_stay_are_still_right():
    text = "(float[8] x) => (float[8] y) { y = local.Twice<slope=0.5>(x) }"
    assert len(optimize(model(text + FUNCTIONS), disable=["inline-functions"]).model.functions) == 2


def test_a_function_with_a_subgraph_is_inlined_twice():
    text = f"""(float[2] x, bool c) => (float[2] y) {{ h = local.Pick(x, c) y = local.Pick(h, c) }}
        <domain: "local", opset_import: ["" : 17]> Pick (x, c) => (y) {{ y = If<{BRANCHES}>(c) }}"""
    result = optimize(model(text), {"x": np.ones(2, np.float32), "c": np.array(True)})
    assert result.ops.split().count("If") == 2


def test_a_function_that_calls_itself_stays():
    text = """(float[2] x) => (float[2] y) { y = local.Again(x) }
        <domain: "local", opset_import: ["local" : 1]> Again (a) => (b) { b = local.Again(a) }"""
    result = rewrite(model(text))
    assert result.declined("calls itself")
    assert result.messages(Outcome.ERROR) == ["The function 'Again' calls itself."]


def test_a_function_of_another_opset_stays():
    text = """(float[2,2,2] x) => (float[2,2,2] y) { y = local.Old(x) }
        <domain: "local", opset_import: ["" : 11]> Old (a) => (b) { b = Softmax(a) }"""
    assert rewrite(model(text)).declined("another version")


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (9, "u = Upsample<mode='linear'>(x, scales) y = Clip<min=0.0>(u)"),
        (9, "y = Upsample(x, scales)"),
        (7, "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)"),
        (10, "y = Resize<mode='linear'>(x, scales)"),
        (10, "y = Resize(x, scales)"),
        (10, "y = Resize(x, shrink)"),
        (9, "s = Slice<starts=[1], ends=[3], axes=[2]>(x) y = Pad<pads=[0,0,1,1,0,0,0,0], value=2.0>(s)"),
        (11, "y = Softmax<axis=2>(x)"),
        (11, "y = LogSoftmax(x)"),
        (11, "y = Hardmax<axis=2>(x)"),
        (11, "r = ReduceSum<axes=[1], keepdims=0>(x) u = Unsqueeze<axes=[0]>(r) y = ReduceMean<axes=[2]>(u)"),
        (11, "a, b = Split<axis=1>(x) y = Add(a, b)"),
    ],
)
def test_opset_conversion_keeps_results(opset, body):
    text = f"(float[N,2,3,5] x) => (float[?,?,?,?] y) {{ {body} }}".replace("'", '"')
    proto = model(text, opset, 4, scales=[1, 1, 2.5, 3.0], shrink=[1, 1, 0.7, 0.7])
    assert optimize(proto, enable=["convert-opset"]).model.opset_import[0].version == 20


def test_conversion_reaches_into_subgraphs_and_goes_down():
    text = """(float[2,2] x, bool c) => (float[1,2] y) {
        y = If<then_branch = a () => (float[1,2] t) { t = ReduceMean(x, axes) },
               else_branch = b () => (float[1,2] e) { e = ReduceMax(x, axes) }>(c) }"""
    options = {"enable": ["convert-opset"], "settings": {"convert-opset.target": 16}}
    assert optimize(model(text, 18, axes=[0]), **options).model.opset_import[0].version == 16


def test_a_conversion_that_cannot_be_made_fails_on_its_node():
    document = opened(model("(float[2] x) => (float[2] y) { y = Gelu(x) }", 20))
    trace = document.run(document.configure(passes=["convert-opset"], settings={"convert-opset.target": 17}))
    assert (trace.error.kind, trace.result[trace.error.node].op, trace.steps) == ("cannot_convert", "Gelu", [])


SHAPED = """(float[N,M,4] x, float[N,1,1] z, seq(float[]) list) => (float[N,M,4] y) <float[1,M,4] r> {
    r = Relu(x) y = Add(r, z) }"""


def sizes_of(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


@pytest.mark.parametrize("passes", [None, []])
def test_a_shape_reaches_inputs_with_the_same_names_and_stale_types(passes):
    result = rewrite(model(SHAPED), shapes={"x": (2, 3, 4)}, passes=passes)
    graph = result.model.graph
    assert [sizes_of(info) for info in (*graph.input[:2], *graph.value_info, *graph.output)] == [
        [2, 3, 4],
        [2, 1, 1],
        [2, 3, 4],
        [2, 3, 4],
    ]
    feeds = {"x": np.ones((2, 3, 4), np.float32), "z": np.ones((2, 1, 1), np.float32), "list": []}
    assert_same_results(execute(result.model, feeds), execute(model(SHAPED), feeds))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"lsit": (1,)}, "Did you mean 'list'"),
        ({"x": (1, 2)}, "has 3 axes"),
        ({"x": (1, 2, 5)}, "axis 2 is fixed at 4"),
        ({"list": (1,)}, "not a tensor"),
        ({"x": (-1, 2, 4)}, "input_shapes"),
    ],
)
def test_bad_shapes(shapes, message):
    with pytest.raises(InputError, match=message):
        rewrite(model(SHAPED), shapes=shapes)


def test_a_function_brings_the_domains_that_it_uses():
    text = """(float[2] x) => (float[2] y) { y = local.Outer(x) }
        <domain: "local", opset_import: ["inner" : 1]> Outer (a) => (b) { b = inner.Inner(a) }
        <domain: "inner", opset_import: ["" : 17]> Inner (a) => (b) { b = Neg(a) }"""
    assert rewrite(model(text)).ops == "Neg"
