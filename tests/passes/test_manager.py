import random

import pytest

from passlens.errors import InputError
from passlens.ir import Outcome
from passlens.passes import Config, Cursor, Failure, Pass, PassError, Status, run_pipeline
from tests.passes.toy_rules import NEUTRAL, idle, ops, random_module, toy_registry
from tests.support import named, toy_module

ONION = "x = input; a = Neg x; b = Copy a; c = Neg b; out = output c"


def test_a_group_repeats_until_nothing_changes():
    module = toy_module(ONION)
    trace = run_pipeline(module, toy_registry(idle("last")).plan())
    assert [(run.name, run.round, run.nodes_after) for run in trace.passes] == [
        ("drop-neg", 1, 3),
        ("drop-add", 1, 2),
        ("drop-neg", 2, 0),
        ("last", 1, 0),
    ]
    assert [ops(state) for state in (module, trace.before("drop-add"), trace.after("drop-add"))] == [
        "Neg Copy Neg"
    ] * 2 + ["Neg Neg"]


def test_the_cap_on_rounds_is_told():
    trace = run_pipeline(toy_module(ONION), toy_registry().plan(Config(settings={"max_rounds": 1})))
    assert [(remark.rule, remark.outcome) for remark in trace.remarks] == [("fixed-point", Outcome.WARNING)]


def test_a_near_miss_that_a_later_round_overcomes_is_not_listed():
    module = toy_module("x = input; a = Neg x; unused = Copy a; b = Neg a; out = output b")
    trace = run_pipeline(module, toy_registry().plan())
    assert trace.runs[0].remarks
    assert (ops(trace.result), trace.remarks) == ("", [])


def test_an_early_stop():
    trace = run_pipeline(
        toy_module(ONION), toy_registry(idle("last"), is_finished=lambda module: not module.operator_count).plan()
    )
    assert trace.statuses == [Status.RAN, Status.RAN, Status.STOPPED_EARLY]
    with pytest.raises(InputError, match="did not run: stopped early"):
        trace.find("last")


@pytest.mark.parametrize("kind", ["exception", "refused"])
def test_a_failing_pass_ends_the_trace_at_its_last_good_step(kind):
    def fail(context):
        node = named(context.module, "a")
        with context.step("good", "", [node]) as edit:
            edit.update(node, op="Abs")
        with context.step("bad", "", [node]) as edit:
            edit.update(node, op="Sin")
            raise PassError(kind, "no", node) if kind == "refused" else ZeroDivisionError("no")

    module, plan = toy_module(ONION), toy_registry(Pass("fail", "", fail, priority=9)).plan()
    trace = run_pipeline(module, plan)
    assert (trace.error.kind, trace.error.node, ops(trace.result)) == (kind, named(module, "a").id, "Abs Copy Neg")
    assert trace.statuses == [Status.FAILED, Status.NOT_REACHED, Status.NOT_REACHED]
    assert [remark.outcome for remark in trace.remarks] == [Outcome.ERROR]
    assert run_pipeline(module, plan, previous=trace).error.kind == kind


def test_a_broken_graph_fails_only_if_a_pass_was_to_run():
    refusal, registry = Failure("read", "cycle", None, "no"), toy_registry()
    assert run_pipeline(toy_module(ONION), registry.plan(), refusal=refusal).error is refusal
    assert run_pipeline(toy_module(ONION), registry.plan(Config(passes=())), refusal=refusal).error is None


def story(trace):
    runs = [(run.name, run.slot, run.round, run.first_step, run.nodes_after, run.remarks) for run in trace.runs]
    return runs, [(step.rule, step.matched) for step in trace.steps], sorted(trace.result.nodes), trace.statuses


@pytest.mark.parametrize("checks", range(0, 30, 3))
def test_a_cancelled_run_keeps_whole_passes_and_can_go_on(checks):
    module, plan, answers = random_module(0), toy_registry().plan(), iter([False] * checks)
    cancelled = run_pipeline(module, plan, is_cancelled=lambda: next(answers, True))
    assert cancelled.cancelled or checks > 10
    assert cancelled.result.nodes == cancelled.state(len(cancelled.steps)).nodes
    assert story(run_pipeline(module, plan, previous=cancelled)) == story(run_pipeline(module, plan))


@pytest.mark.parametrize("seed", range(20))
def test_a_rerun_equals_a_fresh_run_and_a_cursor_follows_both(seed):
    chance, module, registry = random.Random(seed), random_module(seed), toy_registry(idle("last"))
    cursor, trace = Cursor(module), None
    for _ in range(8):
        settings = {NEUTRAL.key: chance.randrange(2), "max_rounds": chance.choice([1, 20])}
        off = [name for name in ("drop-neg", "drop-add", "copy", "last") if chance.random() < 0.25]
        plan = registry.plan(registry.configure(Config(settings=settings), disable=off).moved(chance.randrange(3), 0))
        trace = run_pipeline(module, plan, previous=trace)
        assert story(trace) == story(run_pipeline(module, plan))
        count = chance.randint(0, len(trace.steps))
        assert cursor.seek(trace.steps, count).nodes == trace.state(count).nodes


def test_runs_before_a_change_are_reused():
    module, registry = random_module(1), toy_registry()
    first = run_pipeline(module, registry.plan())
    again = run_pipeline(module, registry.plan(Config(settings={NEUTRAL.key: 1})), previous=first)
    assert first.runs[0].steps
    assert [again.runs[index].steps is first.runs[index].steps for index in (0, 1)] == [True, False]


def test_runs_on_another_module_are_not_reused():
    plan = toy_registry().plan()
    other = run_pipeline(random_module(1), plan)
    assert story(run_pipeline(random_module(2), plan, previous=other)) == story(run_pipeline(random_module(2), plan))
