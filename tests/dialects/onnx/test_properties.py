"""Seeded properties of the pipeline on random graphs. PASSLENS_EXHAUSTIVE=1 takes many more seeds."""

from collections import Counter
from contextlib import suppress

import onnx
import pytest

from passlens.dialects.onnx.analysis import facts_of, infer_types
from passlens.ir import Module, Outcome
from passlens.passes import Cursor, PassContext, why_not
from tests.dialects.onnx.helpers import (
    EXHAUSTIVE,
    assert_same_results,
    execute,
    interface,
    opened,
    rewrite,
    session_of,
    written,
)
from tests.dialects.onnx.random_graphs import RandomGraph

BATCH = 100


def runs_of(graph, proto):
    """Inputs on which the untouched model works, with its results."""
    session, runs = session_of(proto), []
    for feeds in graph.feeds():
        with suppress(Exception):
            runs.append((feeds, session.run(None, feeds)))
    return runs


def check_seed(seed):
    graph = RandomGraph(seed)
    proto = graph.model()
    result = rewrite(proto, enable=["convert-opset"] if seed % 5 == 0 else [])
    assert not result.messages(Outcome.ERROR)
    assert interface(result.model) == interface(proto)
    onnx.checker.check_model(result.model)
    session = session_of(result.model)
    runs = runs_of(graph, proto)
    for feeds, wanted in runs:
        assert_same_results(session.run(None, feeds), wanted)
    return result.fired + Counter(runs=len(runs))


@pytest.mark.parametrize("first", range(0, BATCH * (100 if EXHAUSTIVE else 4), BATCH))
def test_results_are_kept(first):
    fired, failures = Counter(), []
    for seed in range(first, first + BATCH):
        try:
            fired += check_seed(seed)
        except Exception as error:
            failures.append(f"seed {seed}: {' '.join(str(error).split())[:300]}")
    assert not failures, "\n".join(failures)
    assert len(fired) > 20
    assert fired["runs"] > 2 * BATCH


@pytest.mark.parametrize("seed", range(200 if EXHAUSTIVE else 12))
def test_every_state_is_a_model_with_the_same_results(seed):
    graph = RandomGraph(seed)
    proto = graph.model()
    feeds, wanted = runs_of(graph, proto)[0]
    trace = opened(proto).run()
    for count in range(len(trace.steps)):
        assert_same_results(execute(written(trace.state(count)), feeds), wanted)


def story(trace):
    return [(step.rule, step.why, step.matched) for step in trace.steps], trace.remarks, written(trace.result)


@pytest.mark.parametrize("seed", range(300 if EXHAUSTIVE else 20))
def test_a_rerun_after_a_toggle_equals_a_fresh_run(seed):
    graph = RandomGraph(seed)
    proto = graph.model()
    document = opened(proto)
    first = document.run()
    off = graph.pick([run.name for run in first.runs if run.steps] or ["infer-shapes"])
    again = document.run(document.configure(disable=[off]), previous=first)
    assert story(again) == story(rewrite(proto, disable=[off]).trace)
    assert story(document.run(previous=again)) == story(first)
    feeds, wanted = runs_of(graph, proto)[0]
    assert_same_results(execute(written(again.result), feeds), wanted)


@pytest.mark.parametrize("seed", range(300 if EXHAUSTIVE else 20))
def test_facts_kept_up_to_date_equal_fresh_ones(seed):
    graph = RandomGraph(seed)
    trace = opened(graph.model()).run()
    cursor = Cursor(trace.original)
    for count in graph.random.permutation(len(trace.steps) + 1):
        state = cursor.seek(trace.steps, count)
        fresh = Module(state.dialect, state.nodes.values(), state.root, state.extra)
        kept, anew = facts_of(state), facts_of(fresh)
        assert [kept.about(node).outputs for node in state.nodes.values()] == [
            anew.about(node).outputs for node in state.nodes.values()
        ]
        assert infer_types(state) == infer_types(fresh)


@pytest.mark.parametrize("seed", range(300 if EXHAUSTIVE else 20))
def test_the_result_is_a_fixed_point(seed):
    once = rewrite(RandomGraph(seed).model())
    assert rewrite(once.model).ops == once.ops


@pytest.mark.parametrize("seed", range(300 if EXHAUSTIVE else 20))
def test_any_rule_can_be_asked_about_any_node_and_screens_hide_nothing(seed):
    document = opened(RandomGraph(seed).model())
    module, settings = document.module.copy(), document.registry.plan().settings
    for rule in (rule for definition in document.registry.passes for rule in definition.rules):
        is_promising = rule.screen(PassContext("", module, settings)) if rule.screen else bool
        for node in list(module.nodes.values()):
            is_screened_out = node.op in (rule.root_ops or [node.op]) and not is_promising(node)
            decline = why_not(module, rule, node, settings)
            assert not is_screened_out or (decline and not decline.near_miss), (rule.name, node.label, decline)
    assert module.nodes == document.module.nodes
