import random

import pytest

from passlens.ir import Role
from passlens.ir.matching import match
from passlens.passes import Registry, run_pipeline
from passlens.passes.snapshots import snapshot_pass
from tests.benchmarks.matching import scrambled
from tests.ir.test_matching import random_module
from tests.support import toy_module


def followed(old, new):
    trace = run_pipeline(old, Registry("toy", [snapshot_pass("next", "", lambda context: new)]).plan())
    assert trace.error is None
    matching = match(trace.result, new)
    assert matching.is_same and not matching.changes
    for count in range(len(trace.steps) + 1):
        state = trace.state(count)
        place = {node.id: index for index, node in enumerate(state.topological(state.root))}
        assert all(place[value.node] < place[node] for node in place for value in state[node].inputs)
    assert all(step.inferred for step in trace.steps)
    return trace


def sentences(old, new):
    return [step.why for step in followed(toy_module(old), toy_module(new)).steps]


def test_renaming_takes_no_step():
    assert sentences("x = input; a = Neg x; o = output a", "x = input; b = Neg x; o = output b") == []


def test_a_renamed_output_of_the_main_graph_does():
    assert sentences("x = input; o = output x", "x = input; p = output x") == ["Renames inputs or outputs."]


def test_each_region_is_a_step_even_when_they_share_a_constant():
    old = "x = input; k = const 0; a = Add x k; b = Relu a; c = Tanh b; d = Add c k; e = Neg d; o = output e"
    new = "x = input; b = Relu x; c = Tanh b; e = Neg c; o = output e"
    assert sentences(old, new) == ["Removes Add.", "Removes Add."]


def test_a_changed_weight_goes_with_the_node_that_was_folded_into_it():
    old = "x = input; w = const 1; c = Conv x w; n = Norm c; r = Relu n; o = output r"
    new = "x = input; w = const 2; c = Conv x w; r = Relu c; o = output r"
    assert sentences(old, new) == ["Removes Norm; changes the constant w."]


def test_operators_that_change_places_make_no_cycle():
    followed(
        toy_module("x = input; a = A x; m = M a; n = N m; b = B n; o = output b"),
        toy_module("x = input; b = B x; m = M b; n = N m; a = A n; o = output a"),
    )


def test_inputs_end_in_the_order_of_the_snapshot():
    old = toy_module("x = input; y = input; a = Sub x y; o = output a")
    result = followed(old, toy_module("k = const 1; y = input; z = input; x = input; a = Sub x y; o = output a")).result
    assert [node.name for node in result.members(result.root, Role.INPUT)] == ["y", "z", "x"]


@pytest.mark.parametrize("seed", range(60))
def test_any_module_can_become_any_other(seed):
    old = random_module(random.Random(seed), 30)
    new = random_module(random.Random(seed + seed % 2), 20 + seed % 20)
    followed(old, scrambled(new, seed)[0] if seed % 3 else new)
