"""Every adapter, against the real tool."""

import importlib.util
import subprocess
import sys

import numpy as np
import onnx
import onnxoptimizer
import pytest
from onnx import numpy_helper

import passlens
from passlens import Document, InputError
from passlens.debugger.examples import example_named
from passlens.dialects.onnx.adapters import TOOLS, exchange, tool_passes
from passlens.passes import Registry, Tool
from tests.dialects.onnx.helpers import (
    assert_same_results,
    execute,
    model,
    opened,
    optimize,
    random_feeds,
    rewrite,
    written,
)
from tests.support import corpus_files, passlens_command

CNN = example_named("cnn").path
NAMES = [tool.name for tool in TOOLS]
HEAVY = """(float[1,32,8,8] x) => (float[1,32,8,8] y) {
    i = Identity(x)  p = Pad(i, pads)  c = Conv(p, w)  n = BatchNormalization(c, scale, bias, mean, var)
    d = Conv<pads=[1,1,1,1]>(n, v)  r = Relu(d)  unused = Neg(r)  y = Mul(r, ones)
}"""


def heavy():
    vectors = dict.fromkeys(["scale", "bias", "mean", "var"], (32,))
    weights = {"w": (32, 32, 3, 3), "v": (32, 32, 3, 3), "ones": np.ones((1, 32, 8, 8), np.float32)}
    return model(HEAVY, pads=[0, 0, 1, 1, 0, 0, 1, 1], **vectors, **weights)


def enabled(**options):
    return [entry.name for entry in Document(CNN).configure(**options).passes if entry.enabled]


@pytest.mark.parametrize("tool", NAMES)
@pytest.mark.parametrize("make", [heavy, lambda: onnx.load(CNN)], ids=["heavy", "cnn"])
def test_every_state_of_a_default_list_can_be_written_and_run(tool, make):
    proto = make()
    trace, feeds = rewrite(proto, passes=[f"{tool}:default"]).trace, random_feeds(proto)
    assert trace.steps and all(step.inferred for step in trace.steps)
    wanted = execute(proto, feeds)
    for steps in range(1, len(trace.steps) + 1):
        assert_same_results(execute(written(trace.state(steps)), feeds), wanted)


@pytest.mark.parametrize("make", [heavy, lambda: onnx.load(CNN)], ids=["heavy", "cnn"])
def test_onnxoptimizer_pass_by_pass_gives_what_the_tool_gives(make):
    def contents(proto):
        weights = [numpy_helper.to_array(tensor).tobytes() for tensor in proto.graph.initializer]
        return sorted(node.op_type for node in proto.graph.node), sorted(weights)

    assert contents(rewrite(make(), passes=["onnxoptimizer:default"]).model) == contents(onnxoptimizer.optimize(make()))


@pytest.mark.parametrize(
    ("name", "gone"),
    [
        ("onnxoptimizer:fuse_pad_into_conv", "Pad"),
        ("onnx-ir:IdentityEliminationPass", "Identity"),
        ("onnx-ir:identity-elimination", "Identity"),
        ("onnxscript:fuse_batchnorm_into_conv_rule", "BatchNormalization"),
        ("onnxslim:FusionConvBN", "BatchNormalization"),
        ("onnxsim:eliminate_identity", "Identity"),
        ("onnxruntime:ConvBNFusion", "BatchNormalization"),
        ("onnxruntime:EliminateIdentity", "Identity"),
    ],
)
def test_a_single_pass_does_its_own_work_only(name, gone):
    left = set(optimize(heavy(), passes=[name]).ops.split())
    assert {"Pad", "Identity", "BatchNormalization"} - left == {gone}


@pytest.mark.parametrize("tool", ["onnxoptimizer", "onnx-ir", "onnxscript", "onnxslim"])
def test_passes_outside_the_default_list_run(tool):
    [found] = [each for each in TOOLS if each.name == tool]
    document = opened(heavy())
    # Two cut the model in half, and one fails on any model that has weights.
    unfit = [f"onnxoptimizer:{name}" for name in ("split_init", "split_predict", "lift_lexical_references")]
    for name in found.passes.keys() - {*found.default, *unfit}:
        trace = document.run(document.configure(passes=[name]))
        assert trace.error is None, name
        onnx.checker.check_model(written(trace.result))


def test_onnxsim_has_its_own_optimizers_and_blames_each_for_its_own_work():
    proto = model("(float[2,3,8] x) => (float[2,3,8] y) { m = MatMul(x, w) y = Add(m, b) }", w=(8, 8), b=(8,))
    trace = optimize(proto, passes=["onnxsim:default"]).trace
    assert not trace.find("onnxsim:fuse_gelu").steps
    fusing = [run.name for run in trace.runs if any(node.op == "Gemm" for step in run.steps for node in step.added)]
    assert fusing == ["onnxsim:fuse_matmul_add_bias_into_gemm_batched"]


def test_one_optimizer_of_onnxruntime_can_be_switched_off():
    result = optimize(heavy(), passes=["onnxruntime:extended"], disable=["onnxruntime:ConvBNFusion"])
    assert {"BatchNormalization", "FusedConv"} <= set(result.ops.split())


@pytest.mark.parametrize(
    "options",
    [
        ["verify", "--passes", "onnxruntime:default"],
        ["check", "--passes", "none", "--target", "onnxruntime:CPUExecutionProvider"],
        ["run", "--passes", "onnxsim:default"],
    ],
)
def test_no_advice_of_a_tool_reaches_standard_error(options, tmp_path):
    proto = heavy()
    proto.graph.initializer.append(numpy_helper.from_array(np.ones(2), "unread"))
    onnx.save(proto, tmp_path / "model.onnx")
    done = passlens_command(options[0], tmp_path / "model.onnx", *options[1:])
    assert (done.status, done.err) == (0, "")


@pytest.mark.parametrize("tool", ["onnxoptimizer", "onnxsim"])
def test_trying_passes_together_gives_each_its_own_steps(tool, monkeypatch):
    def steps():
        trace = rewrite(heavy(), passes=[f"{tool}:default"]).trace
        return [(run.name, step.why) for run in trace.runs for step in run.steps if step.matched]

    together = steps()
    monkeypatch.setattr(tool_passes, "takewhile", lambda *arguments: ())
    assert steps() == together
    assert len({name for name, _ in together}) > 3


def test_a_pass_that_only_renames_is_followed():
    result = optimize(heavy(), passes=["onnxoptimizer:set_unique_name_for_nodes"])
    assert len(result.trace.steps) == 1 and all(node.name for node in result.model.graph.node)


def test_tools_mix_with_each_other_and_with_ours():
    passes = ["onnxscript:fuse_batchnorm_into_conv_rule", "fuse-pad", "onnxslim:default", "onnxruntime:extended"]
    assert optimize(heavy(), passes=[*passes, "eliminate-dead-code"]).ops.split()[:2] == ["Conv", "FusedConv"]


def test_a_new_constant_node_with_large_data_is_written():
    text = "(float[8,64] x) => (float[8,64] y) { n = Neg(w) y = Add(x, n) }"
    assert "Neg" not in optimize(model(text, w=(8, 64)), passes=["onnxscript:fold_constants"]).ops


def test_a_rewired_node_keeps_attributes_that_no_schema_explains():
    proto = model("(float[2] x) => (float[2] y) { i = Identity(x) y = custom.Mine(i) }")
    attributes = proto.graph.node[1].attribute
    attributes.add(name="empty", type=onnx.AttributeProto.INTS)
    attributes.add(name="blob", type=onnx.AttributeProto.STRING, s=b"\xff\x00")
    [node] = rewrite(proto, passes=["onnxoptimizer:eliminate_identity"]).model.graph.node
    assert node.attribute == attributes


def test_a_filled_constant_of_ours_is_not_blamed_on_the_tool():
    text = """(float[64,64] x) => (float[64,64] y) {
        c = ConstantOfShape<value=float[1]{2}>(s)  i = Identity(x)  y = Add(i, c)
    }"""
    trace = optimize(model(text, s=[64, 64]), passes=["fold-constants", "onnxoptimizer:eliminate_identity"]).trace
    assert trace.find("fold-constants").steps
    assert [step.why for step in trace.runs[-1].steps] == ["Removes Identity."]


@pytest.mark.parametrize("tool", NAMES)
def test_subgraphs_functions_and_old_ir_versions(tool):
    function = '<domain: "local", opset_import: ["" : 17]> twice (a) => (b) { i = Identity(a) b = Add(i, i) }'
    branches = onnx.parser.parse_model(example_named("branches").path.read_text())
    feeds = {"x": np.ones((2, 4), np.float32), "wide": np.array(False), "rounds": np.array(2)}
    old = model("(float[2] x, float[2] w) => (float[2] y) { i = Identity(x) n = Neg(w) y = Add(i, n) }", 8, 3, w=(2,))
    calling = model("(float[2] x) => (float[2] y) { i = Identity(x) y = local.twice(i) }" + function)
    for proto, given in ((branches, feeds), (old, None), (calling, None)):
        given = given or random_feeds(proto)
        result = rewrite(proto, passes=[f"{tool}:default"]).model
        assert_same_results(execute(result, given), execute(proto, given))


@pytest.mark.parametrize("tool", NAMES)
def test_external_data_stays_external(tool, tmp_path):
    (tmp_path / "out").mkdir()
    source, result, feeds = tmp_path / "in.onnx", tmp_path / "out/m.onnx", random_feeds(heavy())
    onnx.save(heavy(), source, save_as_external_data=True, size_threshold=0)
    passlens.save(passlens.run(source, passes=[f"{tool}:default"]).result, result)
    assert result.stat().st_size < 10_000
    assert_same_results(onnx_results(result, feeds), execute(heavy(), feeds))


def onnx_results(path, feeds):
    return execute(onnx.load(path), feeds)


def test_a_model_that_is_too_large_is_refused_clearly(monkeypatch):
    monkeypatch.setattr(exchange, "PROTOBUF_LIMIT", 1000)
    assert passlens.run(CNN, passes=["onnxoptimizer:nop"]).error.kind == "too_large"
    assert passlens.run(CNN, passes=["onnx-ir:default"]).error is None


def test_a_weight_crosses_over_once(monkeypatch):
    sent, batches = [], exchange._batches
    monkeypatch.setattr(exchange, "_batches", lambda weights: sent.extend(weights) or batches(weights))
    rewrite(heavy(), passes=["onnxscript:default", "onnxoptimizer:default"])
    assert len(sent) == 3


def test_default_expands_wherever_names_are_taken():
    default = [f"onnxoptimizer:{name}" for name in onnxoptimizer.get_fuse_and_elimination_passes()]
    assert enabled(passes=["onnxoptimizer:default"]) == default
    assert enabled(config='{"passes": [{"name": "onnxoptimizer:default"}]}') == default
    assert enabled(enable=["onnxoptimizer:default"], disable=default[:1]) == enabled() + default[1:]
    assert (
        enabled(passes=["onnxoptimizer:default"], disable=["onnxoptimizer:default"], enable=default[:1]) == default[:1]
    )
    with pytest.raises(InputError, match="Did you mean 'onnxoptimizer:eliminate_identity'"):
        enabled(passes=["onnxoptimizer:eliminate_identiti"])


def test_passes_are_added_to_a_config_and_removed():
    document = Document(CNN)
    usual = document.configure()
    config = document.configure(config=usual.with_passes(["onnxruntime:default"], at=0))
    added = [entry.name for entry in config.passes[:4]]
    assert added == [f"onnxruntime:{level}" for level in ("basic", "extended", "layout", "all")]
    assert config.without_passes(added) == usual


def test_a_missing_tool_is_listed_with_its_install_command(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "onnx_ir" else find(name))
    assert "pip install onnx-ir" in passlens_command("passes").out
    assert [tool["name"] for tool in passlens_command("passes", "--json").json["tools"] if not tool["installed"]] == [
        "onnx-ir"
    ]
    with pytest.raises(InputError, match="Install it with: pip install onnx-ir"):
        Registry("onnx", tools=lambda: [Tool("onnx-ir", "", list)]).configure(passes=["onnx-ir:default"])


def test_the_passes_of_a_tool_are_listed():
    assert "onnxruntime:ConstantFolding" in passlens_command("passes", "--tool", "onnxruntime").out


def test_opening_and_running_a_model_starts_no_tool():
    script = (
        "import subprocess, sys, passlens; from passlens.debugger import offloading; subprocess.Popen = None\n"
        "passlens.run(sys.argv[1]); offloading.target_titles('onnx')\n"
        "assert not {name.replace('-', '_') for name in sys.argv[2:]} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, CNN, *NAMES], check=True)


BUGS = {
    "pad_maxpool": "onnxoptimizer:fuse_pad_into_pool",
    "reshape_zero_copies": "onnxoptimizer:eliminate_consecutive_idempotent_ops",
    "signed_zero": "onnxoptimizer:eliminate_common_subexpression",
    "tiny_epsilon": "onnxscript:add_0_rule",
}


@pytest.mark.parametrize("path", [case for name in BUGS for case in corpus_files(f"onnx/{name}.onnx")])
def test_verify_blames_the_right_pass_for_real_bugs(path):
    passes = BUGS[path.stem].partition(":")[0] + ":default"
    done = passlens_command("verify", path, "--inputs", path.with_suffix(".npz"), "--passes", passes, "--json")
    assert (done.status, done.json["first_divergence"]["pass"]) == (1, BUGS[path.stem])
