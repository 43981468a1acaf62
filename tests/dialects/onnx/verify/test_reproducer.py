import numpy as np
import onnx
import pytest

import passlens
from passlens import InputError
from passlens.debugger.verifying import Verdict, save_reproducer, verify
from tests.dialects.onnx.helpers import execute, model, opened
from tests.dialects.onnx.random_graphs import RandomGraph
from tests.dialects.onnx.verify.planting import become, bypass, floats, maker, traced

NET = """(float[n, 40] x) => (float[n, 40] y) {
    a = MatMul(x, secret) b = Tanh(a) c = MatMul(b, w) d = Relu(c) e = Neg(d) f = Exp(e) y = Add(f, x) }"""
WEIGHTS = {"secret": (40, 40), "w": (40, 40)}


def loaded(paths):
    *models, inputs = paths
    for path in models:
        onnx.checker.check_model(path, full_check=True)
    with np.load(inputs) as feeds:
        return [onnx.load(path) for path in models], dict(feeds)


def ops(proto):
    return " ".join(node.op_type for node in proto.graph.node)


def test_a_step_is_saved_before_and_after_with_captured_inputs(tmp_path):
    x = np.ones((1, 40), np.float32)
    proto = model(NET, **WEIGHTS)
    paths = save_reproducer(traced(proto, [bypass("d")]), tmp_path / "bug.onnx", step=0, inputs={"x": x})
    assert [path.name for path in paths] == ["bug.onnx", "bug.after.onnx", "bug.npz"]
    (before, after), feeds = loaded(paths)
    assert (ops(before), ops(after)) == ("Relu Neg", "Neg")
    secret, w = map(onnx.numpy_helper.to_array, proto.graph.initializer)
    np.testing.assert_allclose(feeds["c"], np.tanh(x @ secret) @ w, atol=1e-4)
    assert not np.allclose(execute(before, feeds), execute(after, feeds))
    assert verify(traced(before, [bypass("d")]), paths[-1]).outcome is Verdict.DIVERGES


def test_a_selection_takes_only_its_own_weights(tmp_path):
    proto = model(NET, **WEIGHTS)
    proto.doc_string = "secret"
    trace = traced(proto)
    paths = save_reproducer(trace, tmp_path / "part.onnx", nodes=[maker(trace.result, name).id for name in "cdy"])
    [part], feeds = loaded(paths)
    assert (ops(part), sorted(feeds), [each.name for each in part.graph.output]) == (
        "MatMul Relu Add",
        list("bfx"),
        list("dy"),
    )
    assert b"secret" not in paths[0].read_bytes()
    assert execute(part, feeds)[1].shape == (2, 40)


def test_it_grows_until_the_difference_shows(tmp_path):
    text = "(float[2] x) => (float[2] y) { a = Abs(x) b = Neg(a) c = Neg(b) d = Reciprocal(c) y = Tanh(d) }"
    paths = save_reproducer(traced(text, [bypass("a")]), tmp_path / "r.onnx", step=0, inputs={"x": floats(-0.0, 1)})
    assert ops(loaded(paths)[0][0]) == "Abs Neg Neg Reciprocal"


def test_a_node_in_a_branch_brings_its_owner_and_functions(tmp_path):
    text = """(float[2] x) => (float[2] y) <bool c = {1}> { h = Exp(x) g = If(c) <
            then_branch = t () => (float[2] r) { r = local.F(h) }, else_branch = e () => (float[2] s) { s = Neg(h) }>
            y = Tanh(g) }
        <domain: "local", opset_import: ["" : 17]> F (p) => (q) { q = Sin(p) }"""
    paths = save_reproducer(traced(text, [become("q", "Cos")]), tmp_path / "r.onnx", step=0)
    (before, after), feeds = loaded(paths)
    assert ops(before) == "If"
    np.testing.assert_allclose(execute(after, feeds)[0], np.cos(feeds["h"]), atol=1e-6)


def test_values_are_made_up_where_the_model_does_not_run(tmp_path):
    trace = traced("(float[3] x) => (float[3] y) <float[3] a> { a = custom.Op(x) y = Relu(a) }")
    [part], feeds = loaded(save_reproducer(trace, tmp_path / "r.onnx", nodes=[maker(trace.result, "y").id]))
    assert execute(part, feeds)[0].shape == (3,)


@pytest.mark.parametrize("seed", range(2))
def test_any_step_gives_valid_models_that_agree(seed, tmp_path):
    graph = RandomGraph(seed)
    trace, inputs = opened(graph.model()).run(), next(graph.feeds())
    steps = [index for index, step in enumerate(trace.steps) if step.matched and step.rule != "remove-unused"]
    assert steps
    for index in steps[:3]:
        (before, after), feeds = loaded(save_reproducer(trace, tmp_path / "r.onnx", step=index, inputs=inputs))
        for old, new in zip(execute(before, feeds), execute(after, feeds), strict=True):
            np.testing.assert_allclose(old, new, rtol=1e-4, atol=1e-4)


def test_bad_requests_are_refused_and_inputs_never_overwritten(tmp_path):
    onnx.save(model(NET, **WEIGHTS), tmp_path / "net.onnx")
    trace = passlens.run(tmp_path / "net.onnx")
    node, out = maker(trace.result, "d").id, tmp_path / "r.onnx"
    for path, options, words in [
        (tmp_path / "net.onnx", {"nodes": [node]}, "would overwrite"),
        (out, {"nodes": [node], "inputs": tmp_path / "r.npz"}, "would overwrite"),
        (tmp_path / "r.npz", {"nodes": [node]}, "End it in"),
        (out, {}, "either a step or"),
        (out, {"step": 99}, "no step"),
        (out, {"step": 0}, "only names or types"),
        (out, {"nodes": [999]}, "no node"),
        (out, {"nodes": [maker(trace.result, "w").id]}, "at least one operator"),
    ]:
        with pytest.raises(InputError, match=words):
            save_reproducer(trace, path, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["net.onnx"]
