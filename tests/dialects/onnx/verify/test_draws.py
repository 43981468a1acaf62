"""Random operators draw alike in all states."""

import numpy as np
import pytest

from passlens.debugger.verifying import Verdict, verify
from tests.dialects.onnx.helpers import model, opened
from tests.dialects.onnx.verify.planting import blamed, bypass, constant, maker, traced

TWICE = "(float[8] x) => (float[8] y) {{ i = Identity(x) a = {0}(i) b = {0}(i) d = Sub(a, b) y = Neg(d) }}"
FUNCTIONS = """
    <domain: "local", opset_import: ["" : 17, "local" : 1]>
    Outer (p) => (q) { m = local.F(p) n = local.F(p) q = Sub(m, n) }
    <domain: "local", opset_import: ["" : 17]>
    F (p) => (q) { r = RandomNormalLike(p) s = RandomNormalLike(p) q = Div(r, s) }"""
DROPOUT = TWICE.replace("(i)", "(i, ratio, on)").format("Dropout")


@pytest.mark.parametrize(
    "proto",
    [
        model(TWICE.format("RandomNormalLike")),
        model(TWICE.format("RandomUniformLike")),
        model(TWICE.format("local.Outer") + FUNCTIONS),
        model(DROPOUT, ratio=0.5, on=np.array(True)),
    ],
    ids=["normal", "uniform", "in functions", "dropout"],
)
def test_draws_survive_the_pipeline_and_a_merge_is_caught(proto):
    trace = opened(proto).run()
    assert trace.steps
    assert verify(trace, every_pass=True).outcome is Verdict.EQUAL
    assert blamed(traced(proto, [bypass("i"), bypass("b", to="a")])) == ("p1", 2)


def test_a_draw_keeps_its_numbers_when_it_is_moved_or_made_anew():
    def remake(edit):
        for name, order in (("b", -2), ("a", -1)):
            old = maker(edit.module, name)
            new = edit.add(old.op, old.inputs, beside=old, outputs=old.outputs, order=order)
            edit.redirect(old.value(), new.value())
            edit.remove(old)

    assert verify(traced(TWICE.format("RandomNormalLike"), [remake])).outcome is Verdict.EQUAL


def test_folding_a_draw_is_caught():
    def fold(edit):
        node = maker(edit.module, "a")
        edit.redirect(node.value(), constant(edit, node, np.random.default_rng(0).standard_normal(8, np.float32)))
        edit.remove(node)

    assert blamed(traced(TWICE.format("RandomNormalLike"), [fold])) == ("p1", 1)


def test_splitting_a_draw_in_two_is_caught():
    def split(edit):
        node = maker(edit.module, "a")
        edit.set_input(maker(edit.module, "y"), 1, edit.add(node.op, node.inputs, beside=node).value())

    assert blamed(traced("(float[8] x) => (float[8] y) { a = RandomNormalLike(x) y = Sub(a, a) }", [split])) == (
        "p1",
        1,
    )


def test_draws_with_one_seed_of_their_own_may_be_merged():
    trace = traced(TWICE.format("RandomNormalLike<seed = 5.0>"), [bypass("b", to="a")])
    assert verify(trace).outcome is Verdict.EQUAL
