"""Positions in a trace, and the moves between them."""

from collections.abc import Iterable

from passlens.debugger.breakpoints import Breakpoint
from passlens.debugger.messages import PassRow, Position, Summary, View
from passlens.errors import InputError, unknown_name
from passlens.passes import Status
from passlens.picture.arrangement import Arrangement

ORIGINAL = Position()
WHOLE = Position("*")
"""The original beside the result."""


def position_of(row: PassRow, step: int | None = None) -> Position:
    return Position(row.name, row.repeat, step)


WHOLE_NAME = "all"
_RAN = (Status.RAN, Status.FAILED)


class Timeline:
    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self._active = [row for row in summary.rows if row.steps]

    def row(self, position: Position) -> PassRow | None:
        """The position's row, or the nearest one of its pass."""
        rows = [row for row in self.summary.rows if row.name == position.name]
        return rows[min(position.repeat, len(rows) - 1)] if rows else None

    def settled(self, position: Position) -> Position | None:
        """The nearest position that exists; None while the pipeline has yet to get there."""
        row = self.row(position)
        if row is None:
            return ORIGINAL if position != WHOLE else None if self.summary.running else WHOLE
        if self.summary.running:
            rows = self.summary.rows
            if position.repeat > row.repeat or any(r.status is Status.PENDING for r in rows[: rows.index(row) + 1]):
                return None
        return position_of(row, min(position.step, row.steps - 1) if position.step is not None and row.steps else None)

    def named(self, name: str, step: int | None = None) -> Position:
        """For `--pass` and `--step`, which counts from 1. `all` is `WHOLE`.

        A bare name is the first run of the pass that did something, and `NAME#2` its second run.
        """
        row = next((each for each in self._active if each.name == name), None) or self.row(Position(name))
        if row is None and name == WHOLE_NAME:
            return WHOLE if step is None else self.after_steps(step)
        row = row or next((each for each in self.summary.rows if f"{each.name}#{each.repeat + 1}" == name), None)
        if row is None:
            raise unknown_name("pass", name, (row.name for row in self.summary.rows))
        if row.status not in _RAN:
            raise InputError(f"The pass '{name}' did not run: {row.status.value}.")
        if step is not None and not 1 <= step <= row.steps:
            raise InputError(f"The pass '{name}' has no step {step}: it made {row.steps:,}.")
        return position_of(row, None if step is None else step - 1)

    def view(self, position: Position, arrangement: Arrangement) -> View:
        row = self.row(position)
        start = row.first_step if row else 0
        end = start + row.steps if row else self.summary.steps if position == WHOLE else 0
        before, after = (start, end) if position.step is None else (start + position.step, start + position.step + 1)
        return View(self.summary.trace, start, end, before, after, arrangement, ends_only=position == WHOLE)

    def after_steps(self, count: int) -> Position:
        """The step that leads to the state after `count` steps."""
        for row in self._active:
            if row.first_step < count <= row.first_step + row.steps:
                return position_of(row, count - row.first_step - 1)
        return ORIGINAL if count <= 0 else WHOLE

    def next_step(self, position: Position) -> Position:
        """From a whole pass, this goes into it."""
        view = self.view(position, Arrangement())
        return (
            WHOLE if position == WHOLE else self.after_steps((view.start if position.step is None else view.after) + 1)
        )

    def previous_step(self, position: Position) -> Position:
        view = self.view(position, Arrangement())
        return self.after_steps(view.end if position == WHOLE else view.before)

    def next_stop(
        self, position: Position, points: Iterable[Breakpoint], steps: Iterable[tuple[int, Breakpoint]], forward: bool
    ) -> tuple[Position, Breakpoint] | None:
        """The nearest position that meets a breakpoint. `steps` are the indexes of the steps that do."""
        rows = self.summary.rows
        places = {(row.name, row.repeat): place for place, row in enumerate(rows)}

        def order(at: Position) -> tuple[int, int]:
            place = places.get((at.name, at.repeat), len(rows) if at == WHOLE else -1)
            return place, -1 if at.step is None else at.step

        on_passes = {point.name: point for point in points if point.on == "pass"}
        stops = [
            (position_of(row), on_passes[row.name]) for row in rows if row.name in on_passes and row.status in _RAN
        ]
        stops += [(self.after_steps(index + 1), point) for index, point in steps]
        ahead = [
            stop
            for stop in stops
            if order(stop[0]) != order(position) and (order(stop[0]) > order(position)) == forward
        ]
        return (min if forward else max)(ahead, key=lambda stop: order(stop[0]), default=None)

    def next_pass(self, position: Position) -> Position:
        end = self.view(position, Arrangement()).end
        return next((position_of(row) for row in self._active if row.first_step >= end), WHOLE)

    def previous_pass(self, position: Position) -> Position:
        view = self.view(position, Arrangement())
        start = view.end if position == WHOLE else view.start
        return next((position_of(row) for row in reversed(self._active) if row.first_step < start), ORIGINAL)
