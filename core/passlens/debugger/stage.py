"""Gives views of a trace their states, layouts and scenes, and keeps the recent ones."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from passlens.debugger.messages import View
from passlens.ir import Group, Module, Remark
from passlens.passes import Cursor, Trace
from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.hints import Hints
from passlens.picture.layout import Layout
from passlens.picture.scene import Piece, Side
from passlens.picture.span import Span

NODES_KEPT_LAID_OUT = 150_000
MOST_LAYOUTS = 24


@dataclass(frozen=True)
class Scenery:
    """One view, ready to be drawn."""

    view: View
    layout_number: int
    comparison: Comparison
    remarks: list[Remark]
    """All that has been said up to the state after."""
    _pieces: dict[tuple[Side, int], Piece] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        return self.comparison.layout

    @property
    def span(self) -> Span:
        return self.comparison.layout.span

    def pieces(self, sides: Iterable[Side], indexes: Iterable[int]) -> dict[tuple[Side, int], Piece]:
        keys = list(itertools.product(sides, indexes))
        for side, index in keys:
            if (side, index) not in self._pieces:
                self._pieces[side, index] = self.comparison.piece(index, side)
        return {key: self._pieces[key] for key in keys}


class Stage:
    def __init__(self, original: Module, hints: Hints) -> None:
        self._original = original
        self._hints = hints
        self._cursor: Cursor | None = None
        self._layouts: dict[object, tuple[int, Layout]] = {}
        self._numbers = itertools.count()
        self._latest: tuple[object, Scenery] | None = None

    def state(self, trace: Trace | None, steps: int) -> Module:
        """Valid until the next call."""
        if trace is None or steps == 0:
            return self._original
        self._cursor = self._cursor or Cursor(self._original)
        return self._cursor.seek(trace.steps, steps)

    def scenery(self, trace: Trace | None, view: View) -> Scenery:
        key = (view, len(trace.runs) if trace else 0)
        if self._latest is None or self._latest[0] != key:
            number, layout = self._layout(trace, view)
            remarks = remarks_until(trace, view.end) if trace else []
            problems = Counter(r.node for r in remarks if r.node is not None and r.outcome.is_problem)
            overlays = [Overlay(self.groups(trace, steps), problems) for steps in (view.before, view.after)]
            times = view.before - view.start, view.after - view.start
            self._latest = key, Scenery(view, number, Comparison(layout, *times, (overlays[0], overlays[1])), remarks)
        return self._latest[1]

    def groups(self, trace: Trace | None, steps: int) -> list[Group]:
        return list(self.state(trace, steps).groups)

    def _layout(self, trace: Trace | None, view: View) -> tuple[int, Layout]:
        # A rerun shares the steps that it reuses, so their identity says when a layout still holds.
        bounds = tuple(trace.steps[count - 1] if trace and count else None for count in (view.start, view.end))
        key = (bounds, view.arrangement, view.after if view.arrangement.fold_groups else None)
        found = self._layouts.pop(key, None)
        if found is None:
            room = min(MOST_LAYOUTS, max(1, NODES_KEPT_LAID_OUT // len(self._original.nodes)))
            self._layouts = dict([*self._layouts.items()][-room:])
            groups = self.groups(trace, view.after) if view.arrangement.fold_groups else []
            span = Span(self.state(trace, view.start), trace.steps[view.start : view.end] if trace else ())
            found = next(self._numbers), Layout(span, self._hints, view.arrangement, groups)
        self._layouts[key] = found
        return found


def remarks_until(trace: Trace, steps: int) -> list[Remark]:
    """Those on the input, and those of the passes that end by then."""
    said = (remark for run in trace.runs if run.end_step <= steps for remark in run.remarks)
    return list({(r.pass_name, r.node, r.rule, r.message): r for r in (*trace.notes, *said)}.values())
