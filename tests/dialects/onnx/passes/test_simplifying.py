"""Dead code, duplicates, operators that do nothing, and chains."""

import numpy as np
import pytest

from tests.dialects.onnx.helpers import execute, model, optimize, random_feeds, rewrite

END = 2**63 - 1
CONSTANTS = {
    "i0": [0],
    "i1": [1],
    "i2": [2],
    "i3": [3],
    "back": [-1],
    "end": [END],
    "start": [-END],
    "keep": [0, 0, 0],
    "flat": [-1, 4],
    "rows": [-1, 2],
    "copy": [0, -1],
    "ones": [1, 1, 1],
    "both": [0, 2],
    "wide": [2, 1, 1, 1],
    "no_pads": [0] * 6,
    "zero": 0.0,
    "minus_zero": -0.0,
    "one": 1.0,
    "tiny": 1e-12,
    "yes": np.True_,
    "no": np.False_,
    "one_row": np.ones(4, np.float32),
    "deep_one": np.ones((1, 1, 1, 1), np.float32),
    "shift": [0, 0, 1, 0, 0, -1],
}


@pytest.mark.parametrize(
    ("body", "rank", "left"),
    [
        ("dead = Neg(x) deader = Abs(dead) r = Identity(x)", 3, ""),
        ("r = Dropout(x)", 3, ""),
        ("r, mask = Dropout(x, zero, no)", 3, ""),
        ("d, mask = Dropout(x) r = Where(mask, d, one)", 3, "Dropout Where"),
        ("r = Cast<to=1>(x)", 3, ""),
        ("r = CastLike(x, one)", 3, ""),
        ("r = Reshape(x, keep)", 3, ""),
        ("r = Expand(x, ones)", 3, ""),
        ("r = Tile(x, ones)", 3, ""),
        ("s = Shape(x) r = Expand(x, s)", 3, ""),
        ("r = Slice(x, i0, end)", 3, ""),
        ("r = Slice(x, i0, i3)", 3, "Slice"),
        ("r = Slice(x, back, start, i2, back)", 3, "Slice"),
        ("r = Transpose<perm=[0,1,2]>(x)", 3, ""),
        ("r = Pad(x, no_pads)", 3, ""),
        ("r = Pad(x, shift)", 3, "Pad"),
        ("r = Concat<axis=1>(x)", 3, ""),
        ("t = Transpose(x) r = Transpose(t)", 3, ""),
        ("t = Transpose<perm=[1,0,2]>(x) r = Transpose<perm=[0,2,1]>(t)", 3, "Transpose"),
        ("t = Transpose(x) r = Transpose<perm=[0,2,1]>(t)", 3, "Transpose"),
        ("t = Reshape(x, flat) r = Reshape(t, rows)", 2, "Reshape"),
        ("t = Unsqueeze(x, i1) r = Squeeze(t, i1)", 3, ""),
        ("t = Unsqueeze(x, both) u = Abs(t) v = Squeeze(u, i0) r = Squeeze(v, i1)", 3, "Unsqueeze Abs Squeeze"),
        ("t = Unsqueeze(x, i1) r = Unsqueeze(t, i0)", 5, "Unsqueeze"),
        ("t = Unsqueeze(x, back) r = Unsqueeze(t, i2)", 5, "Unsqueeze"),
        ("t = Unsqueeze(x, i0) r = Flatten<axis=3>(t)", 2, "Reshape"),
        ("t = Expand(x, wide) r = Expand(t, wide)", 4, "Expand"),
        ("t = Slice(x, i1, end, i0) r = Slice(t, i1, i3, i2)", 3, "Slice"),
        ("t = Slice(x, i1, end, i0) r = Slice(t, i1, i3, i0)", 3, "Slice"),
        ("t = Slice(x, i1, end, i0) r = Slice(t, back, end, i0)", 3, "Slice Slice"),
        ("t = Slice(x, back, start, i2, back) r = Slice(t, i1, end, i2, i2)", 3, "Slice"),
        ("t = Concat<axis=2>(x, x) r = Concat<axis=-1>(t, x)", 3, "Concat"),
        ("t = Concat<axis=1>(x, x) r = Concat<axis=2>(t, t)", 3, "Concat Concat"),
        ("t = Slice(x, i0, i0, i2) r = Concat<axis=2>(t, x)", 3, ""),
        ("t = Cast<to=11>(x) r = Cast<to=1>(t)", 3, ""),
        ("t = Cast<to=10>(x) r = Cast<to=1>(t)", 3, "Cast Cast"),
        ("t = Cast<to=7>(x) r = Cast<to=1>(t)", 3, "Cast Cast"),
        ("b = Cast<to=9>(x) t = Cast<to=7>(b) r = Cast<to=1>(t)", 3, "Cast Cast"),
        ("r = Add(minus_zero, x)", 3, ""),
        ("r = Add(zero, x)", 3, "Add"),
        ("r = Sub(zero, x)", 3, "Sub"),
        ("r = Add(x, tiny)", 3, "Add"),
        ("r = Mul(x, one_row)", 3, ""),
        ("r = Mul(x, deep_one)", 4, "Mul"),
        ("r = Mul(x, zero)", 3, "Mul"),
        ("t = Div(x, one) r = Pow(t, one)", 3, ""),
        ("t = Neg(x) r = Neg(t)", 3, ""),
        ("t = Relu(x) r = Relu(t)", 3, "Relu"),
        ("r = Where(yes, x, zero)", 3, ""),
        ("r = Where(no, x, zero)", 3, "Where"),
        ("b = Less(x, one) n = Not(b) r = Where(n, x, zero)", 3, "Less Where"),
        ("a = LeakyRelu(x) b = LeakyRelu<alpha=0.01>(x) r = Add(a, b)", 3, "LeakyRelu Add"),
        ("a = LeakyRelu(x) b = LeakyRelu<alpha=0.5>(x) r = Add(a, b)", 3, "LeakyRelu LeakyRelu Add"),
    ],
)
def test_what_is_left(body, rank, left):
    proto = model(f"(float[N,3,4] x) => (float[{','.join('?' * rank)}] y) {{ {body} y = Tanh(r) }}", **CONSTANTS)
    assert optimize(proto, sizes=[{"N": size} for size in (0, 1, 5)]).ops == f"{left} Tanh".strip()


def signs(proto, feeds):
    return np.signbit(execute(proto, feeds)[0]).tolist()


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("y = Add(x, zero)", "Add"),
        ("y = Sub(x, minus_zero)", "Sub"),
        ("s = Add(x, minus_zero) y = Neg(s)", "Neg"),
        ("s = Sub(x, zero) y = Neg(s)", "Neg"),
        ("s = Add(x, zero) y = Tanh(s)", "Add Tanh"),
        ("s = Add(x, zero) r = Reciprocal(s) y = Exp(r)", "Add Reciprocal Exp"),
        ("s = Add(x, zero) y = Exp(s)", "Exp"),
        ("s = Add(x, zero) y = Add(s, tiny)", "Add"),
        ("s = Add(x, zero) y = Add(s, zero)", "Add Add"),
        ("s = Add(x, zero) i = Cast<to=7>(s) y = Cast<to=1>(i)", "Cast Cast"),
        ("a = Abs(x) y = Add(a, zero)", "Abs"),
        ("i = Cast<to=7>(x) f = Cast<to=1>(i) y = Add(f, zero)", "Cast Cast"),
    ],
)
def test_the_sign_of_zero_is_kept_where_it_can_be_seen(body, left):
    proto = model(f"(float[2] x) => (float[2] y) {{ {body} }}", **CONSTANTS)
    feeds = {"x": np.array([-0.0, 0.0], np.float32)}
    result = optimize(proto, feeds)
    assert result.ops == left
    assert signs(result.model, feeds) == signs(proto, feeds)


@pytest.mark.parametrize(
    "call",
    [
        "Celu(c)",
        "Selu(c)",
        "Clip(c, zero)",
        "Clip(c, minus_zero)",
        "PRelu(c, c)",
        "ReduceSum(c, i0)",
    ],
)
def test_folding_keeps_the_sign_of_zero(call):
    proto = model(f"() => (float[?, 2] y) {{ y = {call} }}", c=[[-0.0, 0.0], [-0.0, 0.0]], **CONSTANTS)
    assert signs(optimize(proto).model, {}) == signs(proto, {})


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = Identity(x) b = Identity(x)", "Identity Identity"),
        ("r = Relu(x) a = Identity(r) b = Identity(r)", "Relu Identity"),
        ("a = Relu(x) b = Relu(x)", "Relu Identity"),
        ("a = Relu(x) b = Mul(a, one)", "Relu Identity"),
        ("a = Neg(w) b = Neg(w)", ""),
    ],
)
def test_outputs_keep_their_names_and_the_count_is_true(body, left):
    result = optimize(model(f"(float[2] x) => (float[2] a, float[2] b) {{ {body} }}", one=1.0, w=(2,)))
    assert result.ops == left
    assert result.trace.result.operator_count == len(left.split())


def test_nodes_with_different_outputs_are_not_merged():
    text = """(float[1,1,4] x) => (float[1,1,3] y, int64[1,1,3] i) {
        a = MaxPool<kernel_shape=[2]>(x) b, i = MaxPool<kernel_shape=[2]>(x) y = Add(a, b) }"""
    optimize(model(text))


@pytest.mark.parametrize("size", [2, 5000])
def test_constants_are_merged_by_their_bits(size):
    zeros = np.zeros(size, np.float32)
    other = np.append(zeros[1:], np.float32(-0.0))
    text = f"(float[{size}] x) => (float[?] y) {{ y = Concat<axis=0>(x, a, b, c) }}"
    result = optimize(model(text, a=zeros, b=other, c=zeros))
    assert list(result.model.graph.node[0].input) == ["x", "a", "b", "a"]


def test_unknown_and_invalid_nodes_are_left_alone():
    text = """(float[2] x) => (float[2] y) {
        unused = custom.Log(x) a = custom.Draw(w) b = custom.Draw(w) broken = Identity(x, x)
        odd = Neg<colour=1>(w) y = Sum(a, b, broken, odd) }"""
    assert rewrite(model(text, w=(2,))).ops == "Log Draw Draw Identity Neg Sum"


def test_a_step_takes_away_what_it_left_unused():
    text = "(float[N,3] x) => (float[N,3] y) { s = Shape(x) r = Reshape(x, s) y = Relu(r) }"
    [step] = rewrite(model(text), passes=["eliminate-no-ops"]).trace.steps
    assert sorted(node.op for node in step.removed) == ["Reshape", "Shape"]


def test_a_squeeze_with_an_empty_list_of_axes_stays():
    proto = model("(float[1,2] x) => (int64[?] y) { s = Squeeze(x, none) y = Shape(s) }", none=np.zeros(0, np.int64))
    optimize(proto)


@pytest.mark.parametrize("target", [[0, -1], [0, 0, -1], [-1, 2], [0, -1, 2]])
def test_sizes_after_a_reshape_hold_for_empty_tensors(target):
    proto = model(
        "(float[N,M,4] x) => (int64 y) { r = Reshape(x, target) s = Shape(r) y = Gather(s, at) }",
        target=target,
        at=target.index(-1),
    )
    for sizes in ({"N": 0}, {"M": 0}, {"N": 0, "M": 0}):
        try:
            execute(proto, random_feeds(proto, **sizes))
        except Exception:
            continue
        optimize(proto, sizes=[sizes])
    optimize(proto)
