"""Depth, width and constants far past what is usual."""

import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import passlens
from passlens.debugger.difference import compare
from passlens.ir import Module
from tests.bad_input.chains import CHAINS, dataset_fan, onnx_fan
from tests.bad_input.opening import use_fully
from tests.support import passlens_command, run_process

HEAD = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[?, ?] y)'
BIG = "big = Constant<value_ints = [2000000, 2000000]>()"
TERABYTES = {
    "filled": f"{BIG} c = ConstantOfShape<value = float[1] {{3}}>(big)",
    "expanded": f"{BIG} one = Constant<value = float[1, 1] {{3}}>() c = Expand(one, big)",
    "tiled": f"{BIG} one = Constant<value = float[1, 2] {{3, 4}}>() c = Tile(one, big)",
    "range": "a = Constant<value_float = 0.0>() b = Constant<value_float = 4e12>() d = Constant<value_float = 1.0>()"
    " r = Range(a, b, d) axes = Constant<value_ints = [0]>() c = Unsqueeze(r, axes)",
    "declared": "c = Constant<value = float[2000000, 2000000] {1, 2}>()",
}


@pytest.mark.parametrize("make", CHAINS)
def test_nothing_recurses_along_a_chain(make, tmp_path):
    trace = use_fully(make(tmp_path, sys.getrecursionlimit() + 200))
    assert trace.error is None and trace.steps


@pytest.mark.parametrize("make", [onnx_fan, dataset_fan])
def test_the_indexes_of_a_wide_node_stay_true_in_both_directions(make, tmp_path):
    trace = passlens.run(make(tmp_path, 300))
    state = trace.result.copy()
    assert len(trace.steps) >= 300
    for number, step in enumerate(reversed(trace.steps)):
        if number % 50 == 0:
            fresh = Module(state.dialect, state.nodes.values(), state.root)
            for node in state.nodes.values():
                assert state.uses(node.value()) == fresh.uses(node.value())
                assert state.use_count(node.id) == fresh.use_count(node.id)
        state.revert(step)
    assert state.nodes == trace.original.nodes


@pytest.mark.parametrize("use", ["y = Add(x, c)", "s = Sqrt(c) t = Transpose(s) y = Mul(x, t)", "y = ReduceSum(c)"])
@pytest.mark.parametrize("kind", TERABYTES)
def test_a_constant_of_terabytes_is_left_alone(kind, use, tmp_path):
    (path := tmp_path / "model.onnxtxt").write_text(f"{HEAD} {{ {TERABYTES[kind]} {use} }}")
    onnx.save(onnx.parser.parse_model(path.read_text()), path := path.with_suffix(".onnx"))
    trace = use_fully(path)
    assert trace.error is None and path.with_name("out.onnx").stat().st_size < 2000
    assert bool(compare(trace.result, passlens.run(path).result)) == (kind == "declared")


@pytest.mark.parametrize("side", [50_000, 2_000_000])
def test_a_huge_sparse_tensor_is_never_filled_in(side, tmp_path):
    for name, number in (("a", 1), ("b", 2)):
        model = onnx.parser.parse_model(f"{HEAD} {{ y = Add(x, c) }}")
        values, indices = numpy_helper.from_array(np.float32([number]), "v"), numpy_helper.from_array(np.int64([5]))
        sparse = helper.make_sparse_tensor(values, indices, [side, side])
        model.graph.node.insert(0, helper.make_node("Constant", [], ["c"], sparse_value=sparse))
        onnx.save(model, tmp_path / f"{name}.onnx")
    assert use_fully(tmp_path / "a.onnx").error is None
    assert [passlens_command("diff", tmp_path / "a.onnx", tmp_path / f"{name}.onnx").status for name in "ab"] == [0, 1]


NESTED = {
    "model.onnxtxt": f"{HEAD} {{" + "y = If(x) <then_branch = t () => (y) {" * 50_000,
    "types.onnxtxt": "<ir_version: 8> g (" + "seq(" * 200_000,
    "model.txtpb": "graph { " + "node { attribute { g { " * 50_000,
    "onednn.json": '{"graph": ' + "[" * 200_000,
    "program.ir": "(" * 200_000,
}


@pytest.mark.parametrize("name", NESTED)
def test_endless_nesting_is_refused(name, tmp_path):
    (tmp_path / name).write_text(NESTED[name])
    outcome = run_process("run", tmp_path / name)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1) and name in outcome.err


def calls(depth, times):
    def function(number):
        callee = f"l.f{number + 1}" if number < depth - 1 else "Relu"
        body = f"t = {callee}(a) b = {callee if times == 2 else 'Neg'}(t)"
        return f'<domain: "l", opset_import: ["": 17, "l": 1]> f{number}(a) => (b) {{ {body} }}'

    head = '<ir_version: 8, opset_import: ["": 17, "l": 1]> g (float[2] x) => (float[2] y) { y = l.f0(x) }'
    return head + "".join(map(function, range(depth)))


@pytest.mark.parametrize(("depth", "times", "reason"), [(40, 2, "over 500,000 nodes"), (150, 1, "over 100 deep")])
def test_functions_that_would_explode_are_not_inlined(depth, times, reason, tmp_path):
    (path := tmp_path / "model.onnxtxt").write_text(calls(depth, times))
    trace = use_fully(path)
    assert trace.result.with_op("l::f0")
    assert any(reason in remark.message for remark in trace.remarks)


ONES, DIGITS = ",".join("1" * 40), "9" * 5000
ODD_SIZES = {
    "axes.onnxtxt": f"{HEAD} {{ k = Constant<value = float[{ONES}] {{1}}>() j = Neg(k) y = Add(x, j) }}",
    "reshaped.onnxtxt": f"{HEAD} {{ k = Constant<value_float = 1.0>() s = Constant<value_ints = [{ONES}]>()"
    " r = Reshape(k, s) j = Neg(r) y = Add(x, j) }",
    "negative.onnxtxt": f"{HEAD} {{ k = Constant<value = float[-1] {{1}}>() y = Add(x, k) }}",
    "surplus.onnxtxt": f"{HEAD} {{ k = Constant<value = float[70] {{{ONES}, {ONES}}}>() y = Mul(x, k) }}",
    "shortage.onnxtxt": f"{HEAD} {{ k = Constant<value = float[70] {{{ONES}}}>() y = Mul(x, k) }}",
    "digits.ir": f"%0 = TupleGetItem((I64(1)), I64({DIGITS}))\n%1 = Mul(%para{DIGITS}_x, I64({DIGITS}))\nReturn(%1)",
    "rows.ir": "%0 = Neg(Tensor(shape=[20000, 2], dtype=Float32, value=\n" + "[1 2]\n" * 20_000 + "))\nReturn(%0)",
}


@pytest.mark.parametrize("name", ODD_SIZES)
def test_odd_sizes_are_shown_and_kept(name, tmp_path):
    (tmp_path / name).write_text(ODD_SIZES[name])
    assert use_fully(tmp_path / name).result.operator_count >= 2
