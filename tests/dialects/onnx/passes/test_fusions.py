import numpy as np
import pytest

from passlens.ir import Outcome
from tests.dialects.onnx.helpers import model, optimize, rewrite

NORM = "y = BatchNormalization<epsilon=0.02>(t, scale, shift, mean, var)"
STATISTICS = dict.fromkeys(["scale", "shift", "mean", "var"], (6,))


@pytest.mark.parametrize(
    ("layer", "weight"),
    [
        ("Conv(x, w)", (6, 4, 3, 3)),
        ("Conv<group=2>(x, w, b)", (6, 2, 3, 3)),
        ("ConvTranspose(x, w, b)", (4, 6, 3, 3)),
        ("ConvTranspose<group=2, strides=[2,2]>(x, w)", (4, 3, 3, 3)),
    ],
)
@pytest.mark.parametrize("after", [NORM, "y = Mul(c, t)", "y = Add(t, c)", "d = Div(t, c) y = Sub(d, c)"])
def test_channels_are_scaled_in_the_weights(layer, weight, after):
    text = f"(float[N,4,6,6] x) => (float[N,6,?,?] y) {{ t = {layer} {after} }}"
    result = optimize(model(text, w=weight, b=(6,), c=(6, 1, 1), **STATISTICS))
    assert result.ops in ("Conv", "ConvTranspose")


@pytest.mark.parametrize("bias", [(6,), (3, 1), ()])
@pytest.mark.parametrize(("attrs", "weight"), [("alpha=0.5, beta=2.0", (4, 6)), ("transB=1, beta=0.0", (6, 4))])
def test_batch_norm_goes_into_gemm(attrs, weight, bias):
    text = f"(float[3,4] x) => (float[3,6] y) {{ t = Gemm<{attrs}>(x, w, b) {NORM} }}"
    assert optimize(model(text, w=weight, b=np.full(bias, 0.7, np.float32), **STATISTICS)).ops == "Gemm"


def test_the_fused_conv_is_the_same_node():
    text = f"(float[1,4,6,6] x) => (float[1,6,4,4] y) {{ t = Conv(x, w) {NORM} }}"
    trace = optimize(model(text, w=(6, 4, 3, 3), **STATISTICS), passes=["fuse-conv-bn"]).trace
    [step] = trace.steps
    assert [trace.original[node].op for node in step.matched] == ["BatchNormalization", "Conv"]
    assert trace.result[step.matched[1]].op == "Conv"
    assert len(step.removed) == 6


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"t = Conv(x, w) {NORM.replace('y =', 'n =')} y = Add(n, t)", "other readers"),
        (f"v = Mul(w, k) t = Conv(x, v) {NORM}", "weight is not a constant"),
        ("t = Conv(x, w) y = Mul(t, scale)", "not one number per channel"),
        ("t = Conv(x, w) y = Mul(t, infinite)", "not be finite"),
    ],
)
def test_scaling_declines(body, reason):
    text = f"(float[1,4,8,8] x, float k) => (float[1,6,6,6] y) {{ {body} }}"
    assert optimize(model(text, w=(6, 4, 3, 3), infinite=float("inf"), **STATISTICS)).declined(reason)


@pytest.mark.parametrize(("factor", "left"), [(2, "Conv"), (6e4, "Conv Mul"), (1e-7, "Conv Mul")])
def test_half_weights_neither_overflow_nor_vanish(factor, left):
    weight = np.random.default_rng(0).uniform(1.1, 2, (2, 1, 1)).astype(np.float16)
    text = "(float16[1,1,3] x) => (float16[1,2,3] y) { t = Conv(x, w) y = Mul(t, c) }"
    assert optimize(model(text, w=weight, c=np.float16(factor))).ops == left


@pytest.mark.parametrize(("channels", "left"), [(4, "Conv Conv Add"), (400, "Conv Mul Conv Add")])
def test_a_shared_weight_is_copied_only_if_small(channels, left):
    text = f"""(float[1,{channels},3,3] x, float[1,{channels},3,3] z) => (float[1,6,1,1] y) {{
        t = Conv(x, w) m = Mul(t, c) u = Conv(z, w) y = Add(m, u) }}"""
    assert optimize(model(text, w=(6, channels, 3, 3), c=(6, 1, 1))).ops == left


@pytest.mark.parametrize(
    ("x", "bias", "y", "left"),
    [
        ("N,4", "5", "N,5", "Gemm"),
        ("N,4", "N,5", "N,5", "MatMul Add"),
        ("3,4", "M,1", "3,5", "Gemm"),
        ("1,4", "3,5", "3,5", "MatMul Add"),
        ("2,3,4", "5", "2,3,5", "MatMul Add"),
        ("4", "5", "5", "MatMul Add"),
    ],
)
def test_matmul_and_add(x, bias, y, left):
    text = f"(float[{x}] x, float[{bias}] c) => (float[{y}] y) {{ p = MatMul(x, w) b = Relu(c) y = Add(b, p) }}"
    assert optimize(model(text, w=(4, 5))).ops.replace("Relu", "").split() == left.split()


def test_integer_products_stay():
    text = "(int32[2,2] x) => (int32[2,2] y) { p = MatMul(x, x) y = Add(p, x) }"
    assert optimize(model(text)).declined("floats only")


def test_transposes_go_into_gemm():
    text = """(float[4,3] x, float[5,4] w) => (float[3,5] y) { a = Transpose(x) b = Transpose(w)
        p = Gemm<beta=3.0>(a, b) y = Add(p, c) }"""
    assert optimize(model(text, c=(5,))).ops == "Gemm"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("p = Pad(x, pads) y = Conv<pads=[1,0,0,2]>(p, w)", ""),
        ("p = Pad(x, pads) y = Conv<auto_pad='VALID'>(p, w)", ""),
        ("p = Pad(x, two, , axes) y = Conv(p, w)", ""),
        ("p = Pad(x, pads) y = AveragePool<kernel_shape=[3,3]>(p)", ""),
        ("p = Pad(x, pads, lowest) y = MaxPool<kernel_shape=[3,3]>(p)", ""),
        ("r = Relu(x) p = Pad(r, pads) y = MaxPool<kernel_shape=[3,3]>(p)", ""),
        ("p = Pad(x, pads) y = MaxPool<kernel_shape=[3,3]>(p)", "could be the maximum"),
        ("p = Pad(x, pads, one) y = Conv(p, w)", "another number"),
        ("p = Pad<mode='reflect'>(x, pads) y = Conv(p, w)", "own entries"),
        ("p = Pad(x, pads) y = Conv<auto_pad='SAME_UPPER'>(p, w)", "chooses its own"),
        ("p = Pad(x, pads) y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(p)", "does not count"),
        ("p = Pad(x, pads) y = AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(p)", "ceil_mode"),
        ("p = Pad(x, pads) y = AveragePool<kernel_shape=[2,2]>(p)", "smaller than its kernel"),
    ],
)
def test_pads(body, reason):
    constants = {"pads": [0, 0, 1, 2, 0, 0, 0, 1], "two": [1, 2], "axes": [-1], "one": 1.0, "lowest": -np.inf}
    text = f"(float[1,2,5,5] x) => (float[1,?,?,?] y) {{ {body} }}".replace("'", '"')
    result = optimize(model(text, 18, w=(3, 2, 3, 3), **constants))
    assert result.declined(reason) if reason else "Pad" not in result.ops


NUMBERS = {"two": 2.0, "eps": 0.01, "one": 1.0, "half": 0.5, "three": 3.0, "six": 6.0, "zero": 0.0, "root": 2**0.5}
NUMBERS |= {"cubic": 0.044715, "slope": (2 / np.pi) ** 0.5, "last": [-1], "first": [0], "both": [1, 2]}


def mean(result, operand, opset, axes="last"):
    spelled = f"ReduceMean({operand}, {axes})" if opset >= 18 else f"ReduceMean<axes={NUMBERS[axes]}>({operand})"
    return f"{result} = {spelled}"


def layer_norm(opset, axes="last"):
    return f"""{mean("m", "x", opset, axes)} d = Sub(x, m) q = Pow(d, two) {mean("v", "q", opset, axes)}
        e = Add(v, eps) s = Sqrt(e) n = Div(d, s)"""


GELU = "d = Div(x, root) e = Erf(d) a = Add(e, one)"
RMS = f"q = Mul(x, x) {mean('v', 'q', 23)} e = Add(eps, v) s = Sqrt(e)"


@pytest.mark.parametrize(
    ("opset", "body", "left"),
    [
        (17, f"{layer_norm(17)} g = Mul(n, gain) y = Add(g, bias)", "LayerNormalization"),
        (18, f"{layer_norm(18)} y = Add(bias, n)", "LayerNormalization"),
        (18, f"{layer_norm(18, 'both')} y = Mul(n, gain)", "LayerNormalization Mul"),
        (18, f"{layer_norm(18)} y = Mul(n, column)", "LayerNormalization Mul"),
        (23, f"{RMS} n = Div(x, s) y = Mul(gain, n)", "RMSNormalization"),
        (23, f"{RMS} r = Div(one, s) y = Mul(x, r)", "RMSNormalization"),
        (20, f"{GELU} p = Mul(x, a) y = Mul(p, half)", "Gelu"),
        (20, f"{GELU} p = Mul(half, x) y = Mul(a, p)", "Gelu"),
        (20, f"{GELU} p = Div(a, two) y = Mul(x, p)", "Gelu"),
        (
            20,
            """c = Pow(x, three) k = Mul(cubic, c) u = Add(x, k) v = Mul(u, slope) t = Tanh(v)
            a = Add(t, one) p = Mul(x, half) y = Mul(p, a)""",
            "Gelu",
        ),
        (14, "g = HardSigmoid<alpha=0.16666667>(x) y = Mul(g, x)", "HardSwish"),
        (14, "a = Add(x, three) c = Clip(a, zero, six) p = Mul(x, c) y = Div(p, six)", "HardSwish"),
        (16, f"{layer_norm(16)} y = Neg(n)", "the opset has no LayerNormalization"),
        (18, f"{layer_norm(18, 'first')} y = Neg(n)", "last axes"),
        (18, f"{layer_norm(18)} y = Add(n, m)", "other readers"),
        (19, f"{GELU} p = Mul(x, a) y = Mul(p, half)", "the opset has no Gelu"),
        (20, f"{GELU} p = Mul(x, a) y = Mul(p, three)", "a constant differs"),
        (14, "g = HardSigmoid(x) y = Mul(g, x)", "alpha 1/6"),
    ],
)
def test_spelled_out_operators(opset, body, left):
    text = f"(float[N,3,4] x) => (float[N,3,4] y) {{ {body} }}"
    result = optimize(model(text, opset, gain=(4,), bias=(1, 1, 4), column=(3, 1), **NUMBERS))
    assert result.ops == left or (result.declined(left) and len(result.ops.split()) > 1)


def test_ordinary_nodes_are_no_near_misses():
    text = """(float[1,2,4] x) => (float[1,2,4] y) { c = Conv(x, w) a = Add(c, x) m = Mul(a, a)
        t = Div(m, two) y = Add(t, two) }"""
    assert rewrite(model(text, w=(2, 2, 1), two=2.0)).messages(Outcome.DECLINED) == []


def test_a_quantized_layer_gets_no_float_bias():
    text = "(float[1,1,3] x) => (float[1,2,3] y) { d = DequantizeLinear(w, s) t = Conv(x, d) y = Add(t, c) }"
    assert optimize(model(text, w=np.ones((2, 1, 1), np.int8), s=0.5, c=(2, 1))).declined("quantized")
