import numpy as np
import pytest

from tests.dialects.onnx.helpers import assert_same_results, execute, model, optimize, random_feeds, rewrite

ANY_SIZES = ({}, {"N": 0}, {"N": 1, "M": 0}, {"N": 0, "M": 0}, {"N": 2, "M": 5})


def test_a_chain_of_constants_becomes_one():
    text = "(float[3,2] x) => (float[3,2] y) { t = Transpose(w) s = Sqrt(var) m = Mul(t, s) y = Add(x, m) }"
    result = optimize(model(text, w=(2, 3), var=(2,)))
    assert result.ops == "Add"
    assert len(result.model.graph.initializer) == 1


@pytest.mark.parametrize(
    ("op", "a", "b"),
    [
        ("Div", [-7, 7, -7, 7], [2, -2, -2, 2]),
        ("Mod", [-7, 7, -7, 7], [2, -2, -2, 2]),
        ("Mod<fmod=1>", [-7, 7, -7, 7], [2, -2, -2, 2]),
        ("Pow", [2, -3, 2, 1], [10, 3, -1, 0]),
        ("Mul", [2**62, 3, 0, -1], [4, 3, 5, 2**62]),
        ("Gather", [5, 6, 7, 8], [-1, 0, -4, 2]),
    ],
)
def test_integers_are_computed_as_the_runtime_does(op, a, b):
    assert optimize(model(f"() => (int64[4] y) {{ y = {op}(a, b) }}", a=a, b=b)).ops == ""


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("y = Div(one, zero)", "divided by zero"),
        ("y = Gather(one, one)", "would fail when run"),
        ("y = Cast<to=7>(huge)", "does not fit the type"),
    ],
)
def test_what_is_undefined_is_left_to_the_runtime(body, reason):
    result = rewrite(model(f"() => (int64[1] y) {{ {body} }}", one=[1], zero=[0], huge=[1e30]))
    assert result.ops
    assert result.declined(reason)


def test_softmax_keeps_the_meaning_of_its_opset():
    for opset in (11, 13):
        assert optimize(model("() => (float[2,3,4] y) { y = Softmax<axis=1>(w) }", opset, w=(2, 3, 4))).ops == ""


@pytest.mark.parametrize(
    "body",
    ["y = Tile(small, repeats)", "t = Transpose(w) y = Add(t, w)", "y = Cast<to=1>(half)", "y = Mul(column, row)"],
)
def test_the_file_does_not_grow(body):
    weights = {"small": (2, 2), "repeats": [100, 100], "w": (200, 200), "column": (200, 1), "row": (1, 200)}
    weights["half"] = np.arange(40000).reshape(200, 200).astype(np.float16)
    proto = model(f"() => (float[200,200] y) {{ {body} }}", **weights)
    assert optimize(proto).declined("would grow")
    assert optimize(proto, settings={"max_growth": 10**6}).ops == ""


def test_filled_constants_stay_a_value_and_a_shape():
    text = """(float[1] x) => (float[?,?] y, float[?,?] z) {
        filled = ConstantOfShape<value = float[1] {2}>(shape) t = Transpose(filled) m = Mul(t, three) y = Add(x, m)
        rows = Expand(row, shape) n = Neg(rows) z = Add(x, n) }"""
    huge = rewrite(model(text, shape=[10**6, 4], three=3.0, row=(4,)))
    assert huge.ops == "ConstantOfShape Add Expand Add"
    assert huge.model.ByteSize() < 1000
    optimize(model(text, shape=[500, 4], three=3.0, row=(4,)))


def test_a_vast_range_is_not_computed():
    for kind, number in (("int64", int), ("float", float)):
        proto = model(f"() => ({kind}[?] y) {{ y = Range(a, b, c) }}", a=number(0), b=number(10**13), c=number(1))
        assert rewrite(proto).declined("would grow")


def test_quantized_weights_and_their_marks_stay():
    text = """(float[2,3] x) => (float[2,3] y) {
        q = QuantizeLinear(w, s, z) a = DequantizeLinear(q, s, z) b = DequantizeLinear(q, s, z)
        p = MatMul(x, a) r = Add(p, bias) y = MatMul(r, b) }"""
    result = optimize(model(text, w=(3, 3), s=0.1, z=np.int8(0), bias=(3,)))
    assert result.ops == "QuantizeLinear DequantizeLinear DequantizeLinear MatMul Add MatMul"


def test_an_overridable_initializer_is_no_constant():
    proto = model("(float[2] w) => (float[2] y) { y = Neg(w) }", w=(2,))
    assert optimize(proto, {"w": np.ones(2, np.float32)}).declined("overridden")
    proto.ir_version, proto.opset_import[0].version = 3, 8
    assert optimize(proto).ops == ""


def test_dropout_in_training_is_random():
    text = "() => (float[50] y) { a = Dropout(w, ratio, on) b = Dropout(w, ratio, on) y = Sub(a, b) }"
    assert rewrite(model(text, w=(50,), ratio=0.5, on=np.True_)).ops == "Dropout Dropout Sub"


@pytest.mark.parametrize(("size", "left"), [(4, ""), (9000, "Range")])
def test_a_runtime_still_loads_a_range_of_lists(size, left):
    proto = model("(float[N] x) => (int64[?] y) { n = Shape(x) y = Range(zero, n, one) }", zero=0, one=1)
    result = rewrite(proto, shapes={"x": [size]})
    assert result.ops == left
    assert execute(result.model, random_feeds(proto, N=size))[0].tolist() == list(range(size))


def test_fixed_sizes_fold_and_others_stay():
    text = """(float[N,4] x) => (int64 fixed, int64 open) {
        s = Shape(x) fixed = Gather(s, one) open = Gather(s, zero) }"""
    assert optimize(model(text, zero=0, one=1), sizes=ANY_SIZES).ops == "Shape Gather"


def test_a_computed_target_becomes_a_constant():
    text = """(float[N,M,6] x) => (float[?,?,2,3] y) {
        s = Shape(x) n = Gather(s, zero) m = Gather(s, one) un = Unsqueeze(n, axes) um = Unsqueeze(m, axes)
        target = Concat<axis=0>(un, um, rest) y = Reshape(x, target) }"""
    assert optimize(model(text, zero=0, one=1, axes=[0], rest=[2, 3]), sizes=ANY_SIZES).ops == "Reshape"


def test_minus_one_is_not_put_beside_a_size_that_may_be_zero():
    text = """(float[N,M,2] x) => (float[?,?] y) {
        s = Shape(x) n = Gather(s, zero) m = Gather(s, one) twice = Add(m, m)
        target = Concat<axis=0>(n, twice) y = Reshape(x, target) }"""
    assert "Concat" in optimize(model(text, zero=[0], one=[1]), sizes=ANY_SIZES).ops


def test_a_shared_name_does_not_prove_equal_sizes():
    proto = model("(float[N] a, float[N] b) => (int64[1] y) { s = Shape(a) t = Shape(b) y = Sub(s, t) }")
    optimize(proto, {"a": np.ones(2, np.float32), "b": np.ones(5, np.float32)})


def test_a_stale_declaration_is_not_folded():
    proto = model("(float[N,2] x) => (int64[2] y) <float[1,2] r> { r = Relu(x) y = Shape(r) }")
    assert execute(rewrite(proto).model, random_feeds(proto, N=5))[0].tolist() == [5, 2]


def test_shapes_of_equally_shaped_values_are_taken_once():
    text = """(float[N,M] x) => (float[?,?] y) {
        r = Relu(x) s = Shape(x) t = Shape(r) a = ConstantOfShape(s) b = Expand(one, t) y = Sum(a, b, r) }"""
    assert optimize(model(text, one=1.0), sizes=ANY_SIZES).ops.count("Shape") == 2


@pytest.mark.parametrize(
    "body",
    [
        "t = PRelu(narrow, w) y = Shape(t)",
        "t = MaxPool<kernel_shape=[2], strides=[2], ceil_mode=7>(w) y = Shape(t)",
        "t = MaxPool<kernel_shape=[1], strides=[3], ceil_mode=1>(w) y = Shape(t)",
        "t = ConvTranspose<output_shape=[4]>(w, narrow) y = Shape(t)",
        "t, i = TopK<largest=0, sorted=0>(w, three) y = Reshape(i, three)",
    ],
)
def test_the_runtime_is_followed_where_onnx_says_otherwise(body):
    weights = {"w": (1, 1, 5), "narrow": (1, 1, 1), "three": [3]}
    proto = model(f"() => (int64[3] y) {{ {body} }}", **weights)
    assert_same_results(execute(rewrite(proto).model, {}), execute(proto, {}))
