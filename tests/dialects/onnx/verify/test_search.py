import pickle
import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import passlens
from passlens.debugger.verifying import Verdict, verify
from passlens.dialects.onnx.verify import runtime
from passlens.ir import Port, Role, Type
from passlens.passes import CancelledError
from tests.dialects.onnx.helpers import model, opened
from tests.dialects.onnx.verify.planting import become, blamed, bypass, floats, maker, planted, together, traced, wrap
from tests.support import corpus_files

CHAIN = "(float[n, 4] x) => (float[n, 4] y) { a = Identity(x) b = Neg(a) c = Identity(b) d = Neg(c) y = Tanh(d) }"


def output(edit):
    return edit.module.members(edit.module.root, Role.OUTPUT)[0]


def test_equal_results_take_two_runs():
    found = verify(opened(model(CHAIN)).run())
    assert (found.outcome, found.runs, found.blame) == (Verdict.EQUAL, 2, None)
    assert found.inputs == "seeded inputs (seed 0): x float32[2×4]"


def test_a_divergence_names_its_step_node_output_and_size():
    trace = traced(CHAIN, [bypass("a")], [bypass("c"), become("y", "Relu")])
    found = verify(trace, {"x": floats([0, 0, 0, 20])})
    blame = found.blame
    assert (blame.pass_name, blame.step, blame.step_index, blame.node_label) == ("p2", 2, 2, "y")
    assert (found.output, found.error, found.relative_error) == ("y", 19, 19)
    assert found.message == (
        "After step 2 of p2 (planted at y), output 'y' differs in 1 of 4 entries, by up to 19 (19 times its peak): "
        "at [0, 3] it is 20.0, not 1.0."
    )
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_first_change_is_found_although_a_later_pass_undoes_it():
    harmless = [bypass("a"), bypass("c")]
    assert blamed(traced(CHAIN, [bypass("b")], [bypass("d")], harmless, [become("y", "Relu")])) == ("p1", 1)
    assert blamed(traced(CHAIN, [bypass("b"), bypass("d"), *harmless, become("y", "Relu")])) == ("p1", 1)


def test_a_difference_that_is_gone_at_the_end_is_found_on_request():
    trace = traced(CHAIN, [bypass("b")], [bypass("d")])
    assert verify(trace).outcome is Verdict.EQUAL
    found = verify(trace, every_pass=True)
    assert found.blame.pass_name == "p1"
    assert found.message.endswith("Later steps undo this.")


def test_a_long_pass_is_bisected():
    body = " ".join(f"v{n + 1} = {'Relu' if n == 700 else 'Identity'}(v{n})" for n in range(1100))
    trace = traced(
        f"(float[9] v0) => (float[9] y) {{ {body} y = Neg(v1100) }}", [bypass(f"v{n}") for n in range(1, 999)]
    )
    found = verify(trace)
    assert found.blame.step == 701
    assert found.runs < 20


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda edit: edit.update(output(edit), name="z"), "output 'y' is now called 'z'"),
        (lambda edit: edit.remove(output(edit)), "output 'y' is missing|no longer runs"),
        (become("y", "Transpose"), r"output 'y' is float32\[4×2\], not float32\[2×4\]"),
        (
            together(
                become("y", "Cast", to=11),
                lambda edit: edit.update(maker(edit.module, "y"), outputs=(Port("y"),)),
                lambda edit: edit.update(output(edit), outputs=(Port("y", Type("float64", (None, 4))),)),
            ),
            r"output 'y' is float64\[2×4\]",
        ),
        (become("y", "Unheard"), "no longer loads.*Unheard"),
        (wrap("d", "Reshape", [3, -1]), r"no longer runs\. Reshape fails: (?!.*\.(h|cc):)"),
        (lambda edit: edit.update(maker(edit.module, "x"), name="z"), "no longer has the input 'x'"),
    ],
    ids=["renamed", "missing", "shape", "type", "does not load", "does not run", "input renamed"],
)
def test_a_broken_model_is_blamed_on_its_step(change, words):
    found = verify(traced(CHAIN, [bypass("a"), change, bypass("c")]))
    assert (found.outcome, found.blame.step) == (Verdict.DIVERGES, 2)
    assert re.search(words, found.message), found.message


def test_states_amid_inferred_steps_need_not_run():
    def inferred(*changes):
        return traced(CHAIN, planted("tool", become("a", "Unheard"), become("a", "Identity"), *changes, inferred=True))

    assert blamed(inferred(bypass("c"), bypass("b"))) == ("tool", 4)
    assert blamed(inferred(become("c", "Other"), bypass("a"))) == ("tool", 3)


def test_half_of_an_inferred_rewrite_is_not_blamed():
    bug = wrap("y", "Mul", np.float32(1.001))
    assert blamed(traced(CHAIN, planted("tool", bypass("b"), bypass("d"), bug, inferred=True))) == ("tool", 3)


def test_many_states_that_do_not_run_are_not_all_tried():
    idle = [become("c", "Identity")] * 500
    changes = [become("a", "Unheard"), *idle, together(become("a", "Identity"), bypass("b"))]
    found = verify(traced(CHAIN, planted("tool", *changes, inferred=True)))
    assert "step 1 of tool (planted at a) and the next 501" in found.message
    assert found.runs < 90


def test_an_original_that_does_not_run_is_never_equal():
    found = verify(opened(model("(float[2] x) => (float[2] y) { y = custom.Op(x) }")).run())
    assert (found.outcome, found.runs) == (Verdict.COULD_NOT_RUN, 1)
    assert "custom:Op" in found.message
    assert "model.onnx" not in found.message


def test_a_model_that_never_ends_is_blamed(monkeypatch):
    monkeypatch.setattr("passlens.dialects.onnx.verify.bench.LEAST_SECONDS_ALLOWED", 1)
    monkeypatch.setattr("passlens.dialects.onnx.verify.bench.SLOWDOWN_ALLOWED", 0)
    text = """(float[2] x) => (float[2] y) <bool go = {1}> {
        y = Loop("", go, x) <body = b (int64 i, bool on, float[2] s) => (bool more, float[2] t) {
            more = Not(on) t = Neg(s) }> }"""
    assert "does not finish" in verify(traced(text, [become("more", "Identity")])).message


def test_cancelling_stops_it_and_leaves_no_files(tmp_path, monkeypatch):
    trace, told = traced(CHAIN, [bypass("b")]), []
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(CancelledError):
        verify(trace, on_progress=told.append, is_cancelled=lambda: len(told) > 1)
    assert told == ["Running the original", "Running the result"]
    assert not list(tmp_path.iterdir())


def test_external_weights_are_written_once(tmp_path, monkeypatch):
    text = "(float[2, 64] x) => (float[128] y) { a = MatMul(x, w) b = Identity(a) c = Relu(b) y = Reshape(c, flat) }"
    path = tmp_path / "m.onnx"
    onnx.save(model(text, w=(64, 64), flat=[-1]), path, save_as_external_data=True, size_threshold=0)
    document = passlens.Document(path)
    document.registry.register(planted("bug", bypass("b"), bypass("c")))
    sizes, close = [], runtime.Runtime.close
    monkeypatch.setattr(
        runtime.Runtime,
        "close",
        lambda self: (sizes.append((self._folder / runtime.WEIGHTS).stat().st_size), close(self)),
    )
    assert blamed(document.run(document.configure(passes=["bug"]))) == ("bug", 2)
    assert sizes == [64 * 64 * 4]


def test_large_constants_in_branches_and_functions_are_found():
    proto = model(
        """(float[600] x, bool c) => (float[600] y) { a = local.F(x) y = If(c) <
            then_branch = t () => (float[600] r) { k = Constant<value = float {0}>() r = Add(a, k) },
            else_branch = e () => (float[600] s) { s = Neg(a) }> }
        <domain: "local", opset_import: ["" : 17]> F (p) => (q) { m = Constant<value = float {0}>() q = Mul(p, m) }"""
    )
    for holder in (proto.functions[0].node[0], proto.graph.node[1].attribute[0].g.node[0]):
        holder.attribute[0].t.CopyFrom(numpy_helper.from_array(np.arange(600, dtype=np.float32)))
    feeds = {"x": np.ones(600, np.float32), "c": np.array(True)}
    assert verify(opened(proto).run(), feeds).outcome is Verdict.EQUAL
    assert blamed(traced(proto, [become("r", "Sub")]), feeds) == ("p1", 1)
    assert blamed(traced(proto, [become("q", "Add")]), feeds) == ("p1", 1)


@pytest.mark.parametrize(
    "text",
    [
        "(bfloat16[9] x) => (bfloat16[9] y) { a = Cast<to = 1>(x) b = Abs(a) y = Cast<to = 16>(b) }",
        "(float[9] x) => (string[9] y) { b = Abs(x) y = Cast<to = 8>(b) }",
        "(int64[9] x) => (int64[9] y) <int64 big = {4611686018427387904}> { b = Abs(x) y = Add(b, big) }",
        """(seq(float[9]) x) => (seq(float[9]) y) {
            a = ConcatFromSequence<axis = 0>(x) b = Abs(a) y = SequenceConstruct(b) }""",
    ],
    ids=["bfloat16", "string", "large integers", "sequence"],
)
def test_values_of_other_types_are_compared(text):
    assert verify(traced(text, [wrap("b", "Identity")])).outcome is Verdict.EQUAL
    assert blamed(traced(text, [bypass("b")])) == ("p1", 1)


@pytest.mark.parametrize("path", corpus_files("onnx/*.onnx"))
def test_the_default_pipeline_is_clean_on_the_traps(path):
    assert verify(passlens.run(path), path.with_suffix(".npz")).outcome is Verdict.EQUAL
