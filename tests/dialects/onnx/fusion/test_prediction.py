import pytest

from passlens.debugger.document import Document
from passlens.dialects.onnx.fusion import FUSION_PASS, NAME, fusion_report
from passlens.errors import InputError
from passlens.passes import Config, PassEntry, Registry, run_pipeline
from tests.support import passlens_command

CONSTANTS = """float[2,2,1,1] w = {1,2,3,4}, float[2] c = {1,2}, float[4] row = {1,2,3,4}, float two = {2},
    float three = {3}, int64[2] flat = {8,4}, int64[1] last = {-1}, float[4] doubled = {1,1,2,2}, int8 zero = {0},
    int8[2,2,1,1] w8 = {1,2,3,4}, float[4,4] m = {1,2,3,4,1,2,3,4,1,2,3,4,1,2,3,4}"""
RESIDUAL = "conv = Conv(x, w); pool = MaxPool<kernel_shape=[1,1]>(x); add = Add(conv, pool); y = Relu(add)"


def model(folder, body, outputs="y", opset=21):
    results = ", ".join(f"float[] {name}" for name in outputs.split())
    head = f'<ir_version: 10, opset_import: ["" : {opset}]> main (float[1,2,4,4] x, float s, bool b) => ({results})'
    (folder / "model.onnxtxt").write_text(f"{head} <{CONSTANTS}> {{\n{body.replace(';', chr(10))}\n}}")
    return folder / "model.onnxtxt"


def predicted(path, **settings):
    config = Config(passes=(PassEntry(NAME),), settings={f"{NAME}.{key}": value for key, value in settings.items()})
    trace = run_pipeline(Document(path).module, Registry("onnx", [FUSION_PASS]).plan(config))
    assert trace.error is None
    return {" ".join(each["nodes"]): each["supported"] and each["pass"] for each in fusion_report(trace)["partitions"]}


def checked(path, *options):
    return passlens_command("check", path, "--target", "onednn", "--passes", "none", "--json", *options).json


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("a = Conv(x, w, c); n = BatchNormalization(a, c, c, c, c); y = Clip(n, two, three)", "fp_conv_post_ops"),
        ("a = ConvTranspose(x, w); y = HardSigmoid(a)", "fp_convtranspose_post_ops"),
        ("a = Gemm<transB=1>(m, m, row); p = Pow(a, two); y = Gelu(p)", "fp_matmul_post_ops"),
        ("a = MatMul(x, x); d = Div(a, s); p = Softmax(d); y = MatMul(p, x)", "float_sdp_fusion"),
        ("a = GlobalAveragePool(x); y = Sum(a, s)", "fp_pool_post_ops"),
        ("a = ReduceMean(x); y = Sqrt(a)", "fp_reduction_post_ops"),
        ("a = LayerNormalization(x, row); y = LeakyRelu(a)", "layernorm_post_ops_fusion_cpu"),
        ("a = InstanceNormalization(x, c, c); y = Max(a, s)", "groupnorm_post_ops_fusion"),
        ('a = Resize(x, "", doubled); y = Elu(a)', "fp_interpolate_post_ops"),
        ("a = Reshape(x, flat); t = Transpose(a); y = Unsqueeze(t, last)", "shuffle_fusion"),
        ("a = MatMul(x, m); y = Where(b, s, a)", "fp_matmul_post_ops"),
        (
            "d = DequantizeLinear(w8, two); k = DequantizeLinear(w8, two, zero); y = Conv(d, k)",
            "x8x8x_conv_post_ops",
        ),
    ],
)
def test_a_model_is_one_partition(tmp_path, body, name):
    assert list(predicted(model(tmp_path, body)).values()) == [name]


@pytest.mark.parametrize(
    ("body", "opset", "words"),
    [
        ("y = Erf(x)", 21, "has no op for Erf"),
        ("y = Gemm<alpha=2.0>(m, m)", 21, "alpha and beta must be 1"),
        ("y = Clip(x, s)", 21, "bounds must be constant"),
        ("y = Pow(x, three)", 21, "no pass takes a Pow"),
        ("y = Max(x, x, x)", 21, "number of inputs is 3"),
        ("y = Softmax(x)", 12, "axis must be the last"),
        ("y = Cast<to=1>(flat)", 21, "is s64"),
        ("y = LayerNormalization<axis=2>(x, m)", 21, "more than the last axis"),
        ("y = AveragePool<kernel_shape=[3,3], ceil_mode=1, count_include_pad=1>(x)", 21, "rounds up"),
        ('y = Resize<mode="cubic">(x, "", doubled)', 21, "mode is 'cubic'"),
    ],
)
def test_check_says_why_a_node_is_unsupported(tmp_path, body, opset, words):
    [node] = checked(model(tmp_path, body, opset=opset))["nodes"]
    assert not node["offloaded"]
    assert words in node["reasons"][0]["message"]


def test_an_output_ends_a_chain(tmp_path):
    path = model(tmp_path, "a = MatMul(x, m); y = Relu(a)", "a y")
    assert predicted(path) == {"a": "fp_matmul_post_ops", "y": "eltwise_fwd_pass"}


def test_dropout_outside_training_is_left_out(tmp_path):
    assert predicted(model(tmp_path, "a = MatMul(x, m); d = Dropout(a); y = Relu(d)")) == {"a y": "fp_matmul_post_ops"}


def test_nothing_fuses_across_the_border_of_a_branch(tmp_path):
    branches = "then_branch = t () => (float[] p) { r = Abs(a) p = Add(r, s) }, "
    branches += "else_branch = e () => (float[] q) { q = Neg(x) }"
    path = model(tmp_path, f"a = MatMul(x, m); y = If<{branches}>(b)")
    assert predicted(path) == {"a": "fp_matmul_post_ops", "r p": "fp_eltwise_binary", "q": False, "y": False}


def test_settings_reach_the_librarys_passes(tmp_path):
    path = model(tmp_path, RESIDUAL)
    assert list(predicted(path)) == ["conv", "pool add y"]
    assert list(predicted(path, priorities={"fp_conv_post_ops": 10})) == ["pool", "conv add y"]
    assert list(predicted(path, disabled=["fp_pool_post_ops"])) == ["pool", "conv add y"]
    assert len(predicted(path, policy="debug")) == 4
    with pytest.raises(InputError, match="fp_conv_post_ops"):
        predicted(path, priorities={"fp_conv_postops": 10})


def test_check_is_a_prediction_that_says_why_a_node_did_not_fuse(tmp_path):
    report = checked(model(tmp_path, RESIDUAL), "--all")
    assert report["prediction"].startswith("Prediction")
    assert [each["nodes"] for each in report["partitions"]] == [["conv"], ["pool", "add", "y"]]
    assert any("claimed first (by fp_pool_post_ops)" in rule["message"] for rule in report["nodes"][0]["rules"])


def test_a_what_if_partitions_anew(tmp_path):
    report = checked(model(tmp_path, RESIDUAL + "; z = Erf(y)", "z"), "--force-off", "pool", "--force-on", "z")
    assert [each["nodes"] for each in report["partitions"]] == [["conv", "add", "y"], ["z"]]
