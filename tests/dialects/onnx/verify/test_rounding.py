"""Small real bugs are blamed, and rounding never is."""

import numpy as np
import pytest

from passlens import Document
from passlens.debugger.verifying import Verdict, structural_errors, verify
from passlens.ir import ArrayTensor
from tests.dialects.onnx.helpers import EXHAUSTIVE, opened
from tests.dialects.onnx.random_graphs import RandomGraph
from tests.dialects.onnx.verify.planting import become, blamed, bypass, floats, maker, small_bug, together, traced, wrap
from tests.support import benchmark_model

GELU = "{0}1 = Div({1}, root) {0}2 = Erf({0}1) {0}3 = Add({0}2, one) {0}4 = Mul({1}, {0}3) {0} = Mul({0}4, half)"
NUMBERS = {"root": 2**0.5, "one": 1.0, "half": 0.5, "huge": 1e7}
CHAOS = f"""(float[64, 8] x) => (float[64, 8] y) {{
    {GELU.format("g", "x")} t = Tanh(g) {GELU.format("h", "t")} u = Tanh(h) a = Mul(u, huge) y = Sin(a) }}"""


def reassociated(name, dtype=np.float32):
    return together(wrap(name, "Div", dtype(3)), wrap(name, "Mul", dtype(3)))


def test_amplified_rounding_is_told_apart():
    found = verify(traced(CHAOS, "fuse-activation", [reassociated("u")], opset=20, **NUMBERS))
    assert found.outcome is Verdict.AMPLIFIED_ROUNDING
    assert found.relative_error > 0.1
    assert "amplifies rounding" in found.message


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_small_bug_is_found_among_amplified_rounding(place):
    changes = [reassociated("x"), reassociated("u")]
    changes.insert(place, wrap("t", "Mul", np.float32(1.0002)))
    assert blamed(traced(CHAOS, [reassociated("h")], changes, opset=20, **NUMBERS)) == ("p2", place + 1)


@pytest.mark.parametrize("opset", [9, 17, 23])
@pytest.mark.parametrize(
    "reader",
    [
        "y = Floor(a)",
        "y = Sub(a, x)",
        "d = Sub(a, x) y = Sqrt(d)",
        "k = Greater(a, x) n = NonZero(k) y = Cast<to = 1>(n)",
    ],
    ids=["step", "cancellation", "NaN", "shape"],
)
def test_a_reader_that_amplifies_rounding_is_no_bug(reader, opset):
    text = f"(float[1, n] x) => (float[p, q] y) {{ a = Identity(x) {reader} }}"
    change = together(wrap("a", "Mul", np.float32(41)), wrap("a", "Div", np.float32(41)))
    found = verify(traced(text, [change], opset=opset), {"x": np.arange(500, dtype=np.float32)[None]})
    assert found.outcome is Verdict.AMPLIFIED_ROUNDING, found.message


def test_rounding_in_a_branch_or_a_function_is_no_bug():
    text = """(float[99] x) => (float[99] y) <bool c = {1}> { f = local.F(x) g = If(c) <
            then_branch = t () => (float[99] r) { a = Tanh(f) r = Neg(a) },
            else_branch = e () => (float[99] s) { s = Neg(f) }>
            b = Mul(g, huge) y = Sin(b) }
        <domain: "local", opset_import: ["" : 17]> F (p) => (q) { m = Tanh(p) q = Neg(m) }"""
    for name in "am":
        assert verify(traced(text, [reassociated(name)], huge=1e7)).outcome is Verdict.AMPLIFIED_ROUNDING
        assert blamed(traced(text, [wrap(name, "Mul", np.float32(1.001))], huge=1e7)) == ("p1", 1)


def test_values_may_change_between_the_nodes_of_a_step():
    text = (
        "(float[99] x) => (float[99] y) { a = Neg(x) b = Tanh(a) c = Tanh(b) d = Neg(c) e = Mul(d, huge) y = Sin(e) }"
    )
    change = together(bypass("a"), reassociated("d"), bypass("d"))
    assert verify(traced(text, [change], huge=1e7)).outcome is Verdict.AMPLIFIED_ROUNDING


def test_a_transpose_may_move_past_nodes_that_amplify_rounding():
    text = """(float[9, 20] x) => (float[9, 20] y) {
        a = Transpose(x) b = Tanh(a) c = Mul(b, huge) d = Sin(c) e = Transpose(d) y = Neg(e) }"""
    change = together(bypass("a"), reassociated("b"), bypass("e"))
    assert verify(traced(text, [change], huge=1e7)).outcome is Verdict.AMPLIFIED_ROUNDING


@pytest.mark.parametrize("small", [0, 1e-14], ids=["NaN", "finite"])
def test_a_dropped_epsilon_is_a_bug(small):
    text = "(float[3] x) => (float[3] y) { a = Add(x, tiny) b = Identity(a) r = Sqrt(b) y = Div(x, r) }"
    found = verify(traced(text, [bypass("a")], tiny=1e-12), {"x": floats(small, small, small if small else 4)})
    assert found.outcome is Verdict.DIVERGES
    assert ("it is NaN, not 0.0" in found.message) == (not small)


def test_the_sign_of_a_zero_is_followed_to_the_infinity():
    def negate(edit):
        edit.update(maker(edit.module, "zero"), attrs={"value": ArrayTensor(floats(-0.0))})

    text = "(float[4] x) => (float[4] y) { a = Mul(x, zero) b = Neg(a) c = Neg(b) y = Reciprocal(c) }"
    found = verify(traced(text, [negate], zero=[0.0]), {"x": floats(1, 2, 3, 4)})
    assert (found.outcome, found.error) == (Verdict.DIVERGES, np.inf)
    assert "it is -inf, not inf" in found.message


@pytest.mark.parametrize(
    ("name", "dtype", "bug"), [("double", np.float64, 1e-9), ("float", np.float32, 1e-4), ("float16", np.float16, 3e-2)]
)
def test_tolerance_follows_the_type(name, dtype, bug):
    text = f"({name}[99] x) => ({name}[99] y) {{ a = Neg(x) y = Abs(a) }}"
    assert verify(traced(text, [reassociated("a", dtype)])).outcome is Verdict.EQUAL
    trace = traced(text, [wrap("a", "Mul", dtype(1 + bug))])
    assert blamed(trace) == ("p1", 1)
    assert verify(trace, tolerance=2 * bug).outcome is Verdict.EQUAL


def test_a_huge_entry_hides_no_error_in_the_others():
    trace = traced("(float[4] x) => (float[4] y) { y = Neg(x) }", [wrap("y", "Add", np.float32(0.01))])
    assert blamed(trace, {"x": floats(3e38, 1, 2, 3)}) == ("p1", 1)


def test_a_comparison_that_changes_at_equality_is_a_bug():
    trace = traced("(float[2] x) => (bool[2] y) { y = Greater(x, one) }", [become("y", "GreaterOrEqual")], one=1.0)
    assert blamed(trace, {"x": floats(1, 2)}) == ("p1", 1)


def test_a_changed_opset_may_change_nodes_that_no_step_touched():
    def bump(edit):
        root = edit.module[edit.module.root]
        edit.update(root, attrs={**root.attrs, "opsets": {"": 13}})

    trace = traced("(float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax(x) }", [bump], opset=11)
    assert blamed(trace) == ("p1", 1)


@pytest.mark.parametrize("seed", range(500) if EXHAUSTIVE else [0, 1, 2, 3, 13])
def test_with_no_tolerance_the_default_pipeline_is_still_not_blamed(seed):
    graph = RandomGraph(seed)
    trace = opened(graph.model()).run()
    found = verify(trace, next(graph.feeds()), tolerance=0, every_pass=True)
    assert found.outcome in (Verdict.EQUAL, Verdict.AMPLIFIED_ROUNDING), found.message
    assert structural_errors(trace) == []


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("minilm", Verdict.EQUAL), ("piper", Verdict.EQUAL), ("kokoro", Verdict.AMPLIFIED_ROUNDING)],
)
def test_exported_models_are_clean_and_a_planted_bug_is_found(name, outcome):
    if name == "kokoro" and not EXHAUSTIVE:
        pytest.skip("it takes a minute; set PASSLENS_EXHAUSTIVE=1")
    document = Document(benchmark_model(name))
    trace = document.run()
    assert (verify(trace).outcome, structural_errors(trace)) == (outcome, [])
    document.registry.register(small_bug(trace.result), after="fuse-scale-shift")
    assert blamed(document.run()) == ("bug", 2)
