"""What a run of a pipeline leaves behind, and a cursor that visits any state of it."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.errors import InputError, unknown_name
from passlens.ir import Module, Outcome, Remark, Step

if TYPE_CHECKING:
    from passlens.passes.registry import Plan


class Status(enum.Enum):
    PENDING = "pending"
    RAN = "ran"
    FAILED = "failed"
    DISABLED = "disabled"
    FILTERED = "filtered"
    STOPPED_EARLY = "stopped early"
    NOT_REACHED = "not reached"


@dataclass(frozen=True)
class Failure:
    pass_name: str
    kind: str
    node: int | None
    message: str
    traceback: str = ""


@dataclass(frozen=True, eq=False)
class PassRun:
    name: str
    slot: int
    """Its index in the plan's slots."""
    round: int
    """From 1, in a repeated group."""
    first_step: int
    """How many steps of the trace come before it."""
    steps: tuple[Step, ...]
    remarks: tuple[Remark, ...]
    nodes_before: int
    nodes_after: int
    seconds: float
    depends_on: tuple[object, Mapping[Any, Any]]
    """The code and the settings that it used: a later run may reuse it while they are the same."""
    output: str = ""
    """What a plugin or another optimizer printed meanwhile."""

    @property
    def end_step(self) -> int:
        return self.first_step + len(self.steps)


@dataclass(eq=False)
class Trace:
    original: Module
    plan: Plan
    result: Module
    """The state after the last good step."""
    statuses: list[Status]
    """One for each slot of the plan."""
    runs: list[PassRun] = field(default_factory=list)
    """Every run, the idle ones of later rounds included."""
    steps: list[Step] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    """Remarks that come from no pass: those on the input, and the manager's own."""
    error: Failure | None = None
    cancelled: bool = False
    source: Path | None = None
    """The file or folder that the original was read from."""
    source_time: int = 0
    """When that had last been changed, in nanoseconds."""
    plugins: tuple[Path | str, ...] = ()
    """As `Document.plugins` was."""

    @property
    def passes(self) -> list[PassRun]:
        """The runs worth listing: each pass once, and again for each later round in which it did something."""
        failed = self.runs[-1] if self.error and self.runs else None
        return [run for run in self.runs if run.round == 1 or run.steps or run is failed]

    @property
    def remarks(self) -> list[Remark]:
        """Each once. A near miss that a later round of its pass no longer met is left out."""
        last_runs = {run.slot: run for run in self.runs}
        of_runs = (
            remark
            for run in self.runs
            for remark in run.remarks
            if remark.outcome is not Outcome.DECLINED or run is last_runs[run.slot]
        )
        return list(
            {(each.pass_name, each.node, each.rule, each.message): each for each in (*self.notes, *of_runs)}.values()
        )

    def find(self, name: str) -> PassRun:
        """The first run of the pass with this name."""
        for run in self.runs:
            if run.name == name:
                return run
        for slot, status in zip(self.plan.slots, self.statuses, strict=True):
            if slot.name == name:
                raise InputError(f"The pass '{name}' did not run: {status.value}.")
        raise unknown_name("pass", name, (slot.name for slot in self.plan.slots))

    def run_of(self, step_index: int) -> PassRun | None:
        """The run that made the step; None for a step that no run made."""
        return next((run for run in self.runs if step_index < run.end_step), None)

    def state(self, steps: int) -> Module:
        """A new module: the state after that many steps."""
        return Cursor(self.original).seek(self.steps, steps)

    def before(self, name: str) -> Module:
        return self.state(self.find(name).first_step)

    def after(self, name: str) -> Module:
        return self.state(self.find(name).end_step)


class Cursor:
    """One module that moves back and forth, at the cost of the steps in between."""

    def __init__(self, original: Module) -> None:
        self.module = original.copy()
        self._applied: list[Step] = []

    def seek(self, steps: Sequence[Step], count: int) -> Module:
        """Moves to the state after `steps[:count]`. The steps may be those of another run on the same original."""
        applied = self._applied
        while applied and (len(applied) > count or applied[-1] is not steps[len(applied) - 1]):
            self.module.revert(applied.pop())
        for step in steps[len(applied) : count]:
            self.module.apply(step)
            applied.append(step)
        return self.module
