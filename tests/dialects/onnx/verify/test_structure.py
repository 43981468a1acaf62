"""Errors that a pass brings are blamed on their steps."""

import pytest

from passlens.debugger.verifying import structural_errors
from passlens.passes import CancelledError
from tests.dialects.onnx.helpers import model, opened
from tests.dialects.onnx.verify.planting import become, bypass, maker, traced

NET = "(float[2] x) => (float[2] y) { a = Identity(x) b = Neg(a) c = Identity(b) d = Neg(c) y = Tanh(d) }"


def found(trace):
    return [(error.blame.pass_name, error.blame.step, error.node_label) for error in structural_errors(trace)]


def test_each_error_is_on_its_node_and_its_step():
    trace = traced(NET, [bypass("a")], [become("b", "Not"), bypass("c"), become("y", "Tanh", axis=1)])
    assert found(trace) == [("p2", 1, "b"), ("p2", 3, "y")]
    remark = structural_errors(trace)[0].remark
    assert (remark.node, remark.pass_name) == (maker(trace.result, "b").id, "p2")


def test_an_error_that_a_later_pass_repairs_is_still_told():
    assert found(traced(NET, [become("b", "Not")], [become("b", "Neg")])) == [("p1", 1, "b")]
    assert found(traced(NET, [become("b", "Not"), become("b", "Neg")])) == []


def test_the_step_to_blame_need_not_touch_the_node():
    trace = traced(NET, [bypass("a"), become("b", "IsNaN"), become("y", "Sin")])
    assert found(trace) == [("p1", 2, "d")]


def test_errors_of_the_file_are_no_pass_s_fault():
    text = """(float[2] x) => (float[2] y) { a = Identity(x) b = Tanh<axis = 1>(a) y = local.F(b) }
        <domain: "local", opset_import: ["" : 17]> F (p) => (q) { q = Sin<axis = 1>(p) }"""
    trace = opened(model(text)).run()
    assert trace.steps
    assert trace.notes
    assert found(trace) == []


def test_hundreds_of_errors_each_find_their_step():
    body = " ".join(f"v{n + 1} = Tanh(v{n})" for n in range(200))
    changes = [become(f"v{n}", "Tanh", axis=1) for n in range(1, 201)]
    trace = traced(f"(float[2] v0) => (float[2] v200) {{ {body} }}", changes)
    assert found(trace) == [("p1", n, f"v{n}") for n in range(1, 201)]


def test_it_can_be_cancelled():
    with pytest.raises(CancelledError):
        structural_errors(traced(NET, [bypass("a")]), lambda: True)
