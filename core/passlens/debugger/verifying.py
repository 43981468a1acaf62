"""Whether a pipeline keeps a graph valid and its results the same, and which step is to blame if not.

All of it leaves the trace as it is, and raises `CancelledError` once `is_cancelled` says so.
"""

import dataclasses
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from passlens.debugger.document import PathArgument
from passlens.dialects import SERIES, dialect_named
from passlens.dialects.verifier import Blame, Request, Verdict, Verification
from passlens.errors import InputError
from passlens.ir import Outcome, Remark
from passlens.passes import CancelledError, Cursor, PassRun, Trace

__all__ = [
    "Blame",
    "StructuralError",
    "Verdict",
    "Verification",
    "can_verify",
    "save_reproducer",
    "structural_errors",
    "verification_report",
    "verify",
]

Inputs = PathArgument | Mapping[str, Any] | None
MOST_CHECKS_IN_A_PASS = 64


def can_verify(dialect: str) -> bool:
    """Whether graphs of this dialect can be run."""
    return dialect_named(dialect.removesuffix(SERIES)).verifier() is not None


def verify(
    trace: Trace,
    inputs: Inputs = None,
    seed: int = 0,
    *,
    tolerance: float | None = None,
    every_pass: bool = False,
    on_progress: Callable[[str], None] = lambda text: None,
    is_cancelled: Callable[[], bool] = bool,
) -> Verification:
    """Runs the original and the result, and if they differ, finds the first step that changes the results.

    `inputs` is an `.npz` file or arrays by name; without it they are drawn from `seed`. Unfit ones raise `InputError`.
    """
    trace = _runnable(trace)
    dialect = dialect_named(trace.original.dialect)
    if (verifier := dialect.verifier()) is None:
        return Verification(Verdict.COULD_NOT_RUN, f"Passlens cannot run {dialect.title}, so it has no results.")
    return verifier.verify(trace, Request(_given(inputs), seed, tolerance, every_pass, on_progress, is_cancelled))


def save_reproducer(
    trace: Trace,
    path: PathArgument,
    *,
    step: int | None = None,
    nodes: Collection[int] = (),
    state: int | None = None,
    inputs: Inputs = None,
    seed: int = 0,
    is_cancelled: Callable[[], bool] = bool,
) -> list[Path]:
    """Writes a few nodes as a model, with the values that reach them beside it as `.npz`. Gives the files.

    They are those of `trace.steps[step]`, and then the model after that step is written too; or `nodes`, by id, as
    they are after `state` steps (by default, all).
    """
    trace = _runnable(trace)
    dialect = dialect_named(trace.original.dialect)
    if (verifier := dialect.verifier()) is None:
        raise InputError(f"A reproducer cannot be made of {dialect.title}.")
    if (step is None) == (not nodes):
        raise InputError("A reproducer needs either a step or some nodes.")
    request, count = Request(_given(inputs), seed, is_cancelled=is_cancelled), len(trace.steps)
    if step is not None:
        if not 0 <= step < count:
            raise InputError(f"There is no step with index {step}: the trace has {count:,}.")
        return verifier.save_step(trace, step, Path(path), request)
    if state is not None and not 0 <= state <= count:
        raise InputError(f"There is no state after {state} steps: the trace has {count:,}.")
    return verifier.save_nodes(trace, count if state is None else state, nodes, Path(path), request)


def _runnable(trace: Trace) -> Trace:
    """A series of snapshots is run as its first file, rewritten by the inferred steps."""
    dialect = trace.original.dialect
    is_series = dialect.endswith(SERIES) and can_verify(dialect)
    return dataclasses.replace(trace, original=trace.original.extra.first) if is_series else trace


def _given(inputs: Inputs) -> Path | Mapping[str, Any] | None:
    return inputs if inputs is None or isinstance(inputs, Mapping) else Path(inputs)


class StructuralError(Struct, frozen=True):
    remark: Remark
    """On its node, with the name of the pass. The node exists at the end of that pass."""
    node_label: str
    blame: Blame


def structural_errors(trace: Trace, is_cancelled: Callable[[], bool] = bool) -> list[StructuralError]:
    """The errors that the dialect finds after a pass and did not find before it, in the order of their steps."""
    with closing(_Checker(_runnable(trace), is_cancelled)) as checker:
        found = [error for run in trace.runs if run.steps for error in checker.brought_by(run)]
    return sorted(found, key=lambda error: error.blame.step_index)


class _Checker:
    def __init__(self, trace: Trace, is_cancelled: Callable[[], bool]) -> None:
        self._trace, self._is_cancelled = trace, is_cancelled
        self._check = dialect_named(trace.original.dialect).check
        self._cursor = Cursor(trace.original)
        self._errors: dict[int, dict[Hashable, Remark]] = {}

    def close(self) -> None:
        self._cursor.module.forget_derived()

    def brought_by(self, run: PassRun) -> Iterator[StructuralError]:
        before, after = self._errors_at(run.first_step), self._errors_at(run.end_step)
        new = {key: remark for key, remark in after.items() if key not in before}
        if not new:
            return
        # A faulty node that a pass copies, as inlining does, is not the pass's fault.
        added, known = {node.id for step in run.steps for node in step.added}, {old.message for old in before.values()}
        new = {key: each for key, each in new.items() if each.node not in added or each.message not in known}
        nodes = self._cursor.seek(self._trace.steps, run.end_step).nodes
        labels = {key: nodes[each.node].label for key, each in new.items() if each.node in nodes}
        for key, index in self._steps_of(run, new):
            remark = replace(new[key], pass_name=run.name)
            yield StructuralError(remark, labels.get(key, ""), Blame.of(self._trace, index))

    def _steps_of(self, run: PassRun, new: dict[Hashable, Remark]) -> Iterator[tuple[Hashable, int]]:
        """Bisects for all errors at once. Past a limit, an error goes to the last step in question to edit its node."""
        pending, checks = [(run.first_step, run.end_step, list(new))], 0
        while pending:
            first, end, keys = pending.pop()
            if keys and end - first > 1 and checks < MOST_CHECKS_IN_A_PASS:
                middle, checks = (first + end) // 2, checks + 1
                errors = self._errors_at(middle)
                pending.append((middle, end, [key for key in keys if key not in errors]))
                pending.append((first, middle, [key for key in keys if key in errors]))
            elif keys:
                steps = enumerate(self._trace.steps[first:end], first)
                editors: dict[int | None, int] = {n.id: index for index, step in steps for _, n in step.edits if n}
                yield from ((key, editors.get(new[key].node, end - 1)) for key in keys)

    def _errors_at(self, state: int) -> dict[Hashable, Remark]:
        if state not in self._errors:
            if self._is_cancelled():
                raise CancelledError
            # A message may change as values are renamed, so on a node it does not tell errors apart.
            self._errors[state] = {
                (remark.node, remark.rule, remark.message if remark.node is None else remark.cause): remark
                for remark in self._check(self._cursor.seek(self._trace.steps, state))
                if remark.outcome is Outcome.ERROR
            }
        return self._errors[state]


def verification_report(verification: Verification, errors: Collection[StructuralError] = ()) -> dict[str, Any]:
    """The plain data of `verify --json`."""
    found = verification.blame and {
        **_blame_report(verification.blame),
        "output": verification.output,
        "error": verification.error,
        "relative_error": verification.relative_error,
        "message": verification.message,
    }
    return {
        "outcome": verification.outcome.value,
        "message": verification.message,
        "inputs": verification.inputs,
        "first_divergence": found if verification.outcome is Verdict.DIVERGES else None,
        "amplified_rounding": found if verification.outcome is Verdict.AMPLIFIED_ROUNDING else None,
        "structural_errors": [
            {**_blame_report(error.blame), "node": error.node_label or None, "message": error.remark.message}
            for error in errors
        ],
        "runs": verification.runs,
    }


def _blame_report(blame: Blame) -> dict[str, Any]:
    return {
        "pass": blame.pass_name,
        "round": blame.round,
        "step": blame.step,
        "step_index": blame.step_index,
        "rule": blame.rule,
        "node": blame.node_label or None,
    }
