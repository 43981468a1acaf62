import random

import pytest

from passlens.dialects.anf.model import return_of
from passlens.dialects.anf.writer import program_text
from passlens.ir import Role
from passlens.ir.matching import match
from passlens.ir.module import post_order
from tests.dialects.anf.programs import WEIGHTS, KeyLostError, RandomProgram, evaluate, findings, read, rewritten

INPUTS = [(1, 5), (4, -3)]


def results(module):
    return [evaluate(module, inputs, WEIGHTS) for inputs in INPUTS]


def unreachable(module):
    def successors(node):
        return [return_of(module, node).id] if module[node].role is Role.GRAPH else module[node].references()

    reached = set(post_order([module.root], successors))
    return [node for node in module.nodes.values() if node.id not in reached and node.role is not Role.INPUT]


@pytest.mark.parametrize("seed", range(60))
def test_the_default_order_keeps_results_at_every_step(seed):
    trace = rewritten(RandomProgram(random.Random(seed)).text)
    expected, state = results(trace.original), trace.original.copy()
    for step in trace.steps:
        state.apply(step)
        assert results(state) == expected, step.why
    assert not state.with_op("make_ref", "get_ref_key", "get_ref_value")
    assert not unreachable(state)
    assert "ordering-hazard" not in findings(trace)
    again = read(program_text(state))
    assert again.remarks == () and match(state, again.module).is_same


@pytest.mark.parametrize("seed", range(30))
def test_make_ref_elimination_first_loses_the_key_and_says_so(seed):
    text = RandomProgram(random.Random(seed)).text
    trace = rewritten(text, ["make_ref_eliminate", "a_1", "a_2", "b_1", "b_2"])
    assert "ordering-hazard" in findings(trace)
    with pytest.raises(KeyLostError):
        results(trace.result)
