import numpy as np
import onnx
import pytest

from passlens.debugger.examples import example_named
from tests.dialects.onnx.helpers import model
from tests.support import AWKWARD_NAME, passlens_command, run_process

EXAMPLE = example_named("broken-pass")
BROKEN = [EXAMPLE.path, "--plugin", *EXAMPLE.pipeline["plugins"]]
NET = "(float[2, 300] x) => (float[2, 300] y) {{ a = {}(x) k = Constant<value = float {{0}}>() y = Add(a, k) }}"


def saved(folder, text, name="m.onnx", **options):
    onnx.save(model(text, **options), folder / name)
    return folder / name


def plugin(folder, body):
    (folder / "mine.py").write_text(
        f"from passlens import plugins\n@plugins.model_pass\ndef mine(model):\n    {body}\n"
    )
    return "--plugin", folder / "mine.py", "--passes", "mine"


def test_a_clean_pipeline_gives_status_0():
    done = passlens_command("verify", EXAMPLE.path, "--json")
    assert (done.status, done.err) == (0, "")
    assert (done.json["outcome"], done.json["first_divergence"], done.json["error"]) == ("equal", None, None)


def test_the_example_s_bug_is_found_at_its_step():
    done = run_process("verify", *BROKEN, "--json")
    found = done.json["first_divergence"]
    assert (done.status, done.err) == (1, "")
    assert (found["pass"], found["step"], found["node"], found["output"]) == ("sink-scale", 3, "invert_relu", "mixed")
    assert found["message"] in passlens_command("verify", *BROKEN).out


def test_the_reproducer_shows_the_same_bug(tmp_path):
    done = passlens_command("verify", *BROKEN, "--reproducer", tmp_path / "bug.onnx")
    assert f"Saved {tmp_path / 'bug.onnx'}" in done.out
    assert [node.op_type for node in onnx.load(tmp_path / "bug.onnx").graph.node] == ["Mul", "Relu"]
    again = passlens_command("verify", tmp_path / "bug.onnx", *BROKEN[1:], "--inputs", tmp_path / "bug.npz", "--json")
    assert again.json["first_divergence"]["pass"] == "sink-scale"


def test_the_finding_is_told_although_the_reproducer_cannot_be_saved(tmp_path):
    done = passlens_command("verify", *BROKEN, "--reproducer", tmp_path / "absent" / "bug.onnx")
    assert (done.status, "step 3 of sink-scale (at invert_relu)" in done.out) == (1, True)
    assert "No reproducer was saved. Cannot write" in done.err


def test_amplified_rounding_gives_status_0(tmp_path):
    text = """(float[64, 8] x) => (float[64, 8] y) {
        a = MatMul(x, w) b = Add(a, bias) c = Mul(b, scale) d = Tanh(c) e = Mul(d, huge) y = Sin(e) }"""
    done = passlens_command("verify", saved(tmp_path, text, w=(8, 8), bias=(8,), scale=(8,), huge=1e7), "--json")
    assert (done.status, done.json["outcome"], done.json["first_divergence"]) == (0, "amplified rounding", None)
    assert done.json["amplified_rounding"]["relative_error"] > 0.1


def test_a_failed_pass_gives_status_1(tmp_path):
    done = passlens_command("verify", EXAMPLE.path, *plugin(tmp_path, "raise ValueError('no')"), "--json")
    assert (done.status, done.json["first_divergence"], done.json["error"]["pass"]) == (1, None, "mine")


def test_structural_errors_are_reported_with_their_step(tmp_path):
    options = plugin(tmp_path, "model.graph.node[-1].op_type = 'Not'")
    [error] = passlens_command("verify", EXAMPLE.path, *options, "--json").json["structural_errors"]
    assert (error["pass"], error["step"], error["node"]) == ("mine", 1, "limit")
    done = passlens_command("verify", EXAMPLE.path, *options)
    assert (done.status, "no longer loads" in done.out, "limit is invalid" in done.out) == (1, True, True)


def test_a_folder_of_snapshots_is_verified(tmp_path):
    for number, (op, step) in enumerate([("Identity", 1), ("Dropout", 1), ("Dropout", 2), ("Neg", 2)]):
        proto = model(NET.format(op))
        proto.graph.node[1].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(np.arange(300, dtype="f") * step))
        onnx.save(proto, tmp_path / f"after_{number}.onnx")
    found = passlens_command("verify", tmp_path, "--json").json["first_divergence"]
    assert (found["pass"], found["output"]) == ("after_2", "y")


def test_names_stay_text(tmp_path):
    proto = model("(float[2] x) => (float[2] y) { y = Relu(x) }")
    proto.graph.input[0].name = proto.graph.node[0].input[0] = f"{AWKWARD_NAME}\x1b"
    onnx.save(proto, tmp_path / "m.onnx")
    assert f"{AWKWARD_NAME}\\x1b float32[2]" in passlens_command("verify", tmp_path / "m.onnx").out


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("y = custom.Op(x)", [], "could not run the original"),
        ("y = Reshape(x, three)", [], "Try inputs of your own"),
        ("y = Neg(nowhere)", [], "nothing defines it"),
        ("y = Neg(x)", ["--inputs", "absent.npz"], "Cannot read absent.npz"),
        ("y = Neg(x)", ["--tolerance", "nan"], "finite"),
    ],
)
def test_what_cannot_run_gives_status_2_and_one_message(text, options, words, tmp_path):
    path = saved(tmp_path, f"(float[2] x) => (float[n] y) {{ {text} }}", three=[3])
    done = run_process("verify", path, "--json", *options)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert words in done.err


def test_other_dialects_cannot_be_run():
    done = passlens_command("verify", example_named("fusion-priority").path)
    assert (done.status, "cannot run" in done.err) == (2, True)
