"""Runs a plan on a module."""

import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby, islice

from passlens.errors import InputError
from passlens.ir import Module, Outcome, Remark
from passlens.isolation import RemoteError
from passlens.passes.config import Skip
from passlens.passes.passes import CancelledError, PassContext, PassError
from passlens.passes.registry import MAX_ROUNDS, Plan, Slot
from passlens.passes.trace import Failure, PassRun, Status, Trace


def run_pipeline(
    module: Module,
    plan: Plan,
    *,
    notes: Iterable[Remark] = (),
    refusal: Failure | None = None,
    previous: Trace | None = None,
    on_progress: Callable[[Trace], None] = lambda trace: None,
    is_cancelled: Callable[[], bool] = bool,
) -> Trace:
    """Leaves `module` as it is. The runs of `previous` are reused up to the first pass that the new plan changes.

    With a `refusal`, the graph is too broken to rewrite: no pass runs, and if any was to, the trace fails with it.
    """
    trace = Trace(module, plan, module.copy(), [slot.status for slot in plan.slots], notes=list(notes))
    if refusal and Status.PENDING in trace.statuses:
        trace.error = refusal
    else:
        reusable = previous.runs if previous and previous.original is module else []
        reusable = reusable[:-1] if previous and previous.error else reusable
        try:
            _Manager(trace, reusable, on_progress, is_cancelled).run()
        except CancelledError:
            trace.cancelled = True
    unreached = Status.NOT_REACHED if trace.error or trace.cancelled else Status.STOPPED_EARLY
    trace.statuses = [unreached if status is Status.PENDING else status for status in trace.statuses]
    return trace


class _Manager:
    def __init__(
        self,
        trace: Trace,
        reusable: list[PassRun],
        on_progress: Callable[[Trace], None],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._trace = trace
        self._plan = trace.plan
        self._reusable = reusable
        self._on_progress = on_progress
        self._is_cancelled = is_cancelled

    def run(self) -> None:
        slots = self._plan.slots
        pending = (index for index, slot in enumerate(slots) if slot.status is Status.PENDING)
        for group, indexes in groupby(pending, key=lambda index: slots[index].definition.repeat_group):
            members = list(indexes)
            goes_on = self._repeat(group, members) if group else all(self._take(index, 1) for index in members)
            if not goes_on:
                return

    def _repeat(self, group: str, members: list[int]) -> bool:
        idle_in_a_row = 0
        most_rounds = self._plan.settings[MAX_ROUNDS]
        for round_number in range(1, most_rounds + 1):
            for index in members:
                if not self._take(index, round_number):
                    return False
                idle_in_a_row = 0 if self._trace.runs[-1].steps else idle_in_a_row + 1
                if idle_in_a_row == len(members):
                    return True
            if (again := [index for index in members if not self._plan.slots[index].definition.once]) != members:
                members, idle_in_a_row = again, 0
            if not members:
                return True
        message = f"The group '{group}' was still changing the graph in round {most_rounds}, its last (max_rounds)."
        self._trace.notes.append(Remark(None, "fixed-point", Outcome.WARNING, message, limit=most_rounds))
        return True

    def _take(self, index: int, round_number: int) -> bool:
        """Runs or replays one pass, and says whether the pipeline goes on."""
        trace = self._trace
        if self._plan.is_finished(trace.result):
            return False
        if self._is_cancelled():
            raise CancelledError
        run = self._replay(index, round_number) or self._execute(index, round_number)
        trace.steps += run.steps
        trace.runs.append(run)
        trace.statuses[index] = Status.FAILED if trace.error else Status.RAN
        self._on_progress(trace)
        return trace.error is None

    def _replay(self, index: int, round_number: int) -> PassRun | None:
        slot, place = self._plan.slots[index], len(self._trace.runs)
        if place < len(self._reusable):
            run = self._reusable[place]
            code, settings = run.depends_on
            if code == self._code(slot) and all(self._plan.settings[key] == value for key, value in settings.items()):
                for step in run.steps:
                    self._trace.result.apply(step)
                return replace(run, slot=index, round=round_number)
        self._reusable = []
        return None

    def _execute(self, index: int, round_number: int) -> PassRun:
        trace, slot = self._trace, self._plan.slots[index]
        module = trace.result
        context = PassContext(slot.name, module, self._plan.settings, slot.rules, self._is_cancelled, self._skips(slot))
        later = islice(self._plan.slots, index + 1, None)
        context.following = (each.name for each in later if each.status is Status.PENDING)
        nodes_before, start = module.operator_count, time.perf_counter()
        try:
            slot.definition.run(context)
        except (CancelledError, InputError):
            for step in reversed(context.steps):
                module.revert(step)
            raise
        except PassError as error:
            trace.error = Failure(slot.name, error.kind, error.node.id if error.node else None, str(error))
        except RemoteError as error:
            trace.error = Failure(slot.name, error.kind, context.current_node, str(error), error.traceback)
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            trace.error = Failure(slot.name, "exception", context.current_node, message, traceback.format_exc())
        if failure := trace.error:
            context.remark(Remark(failure.node, failure.kind, Outcome.ERROR, failure.message))
        near_misses = (remark for (node, _), remark in context.declines.items() if node in module)
        return PassRun(
            slot.name,
            index,
            round_number,
            len(trace.steps),
            tuple(context.steps),
            (*context.remarks, *near_misses),
            nodes_before,
            module.operator_count,
            time.perf_counter() - start,
            (self._code(slot), context.settings_read),
            context.output,
        )

    def _code(self, slot: Slot) -> object:
        if (version := slot.definition.version) is not None:
            return slot.name, version, [rule.name for rule in slot.rules], self._skips(slot)
        return slot.name, slot.definition.run, slot.rules, self._skips(slot)

    def _skips(self, slot: Slot) -> tuple[Skip, ...]:
        return tuple(skip for skip in self._plan.config.skips if skip.pass_name == slot.name)
