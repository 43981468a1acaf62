"""Gives views of a trace their states, layouts, placements and scenes, and keeps the recent ones."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from passlens.debugger.messages import Offload, View
from passlens.debugger.report import every_node
from passlens.ir import Module, Node, Remark, Step
from passlens.passes import Cursor, Trace
from passlens.passes.lineage import Lineage
from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.hints import Hints
from passlens.picture.layout import Layout
from passlens.picture.scene import Piece, Side
from passlens.picture.span import Span

if TYPE_CHECKING:
    from passlens.debugger.offloading import Placement

NODES_KEPT = 150_000
"""In all the layouts that are kept; and likewise in the placements."""
MOST_KEPT = 24

T = TypeVar("T")
_layout_numbers = itertools.count()


@dataclass(frozen=True)
class Scenery:
    """One view, ready to be drawn and asked about."""

    stage: Stage
    trace: Trace | None
    view: View
    layout_number: int
    comparison: Comparison
    remarks: list[Remark]
    """All that has been said up to the end of the view's pass."""
    placements: tuple[Placement, Placement] | None
    """Before and after, where a target is chosen."""
    _pieces: dict[tuple[Side, int], Piece] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        return self.comparison.layout

    @property
    def span(self) -> Span:
        return self.comparison.layout.span

    def state(self, steps: int) -> Module:
        """Valid until another is asked for."""
        return self.stage.state(self.trace, steps)

    def pieces(self, sides: Iterable[Side], indexes: Iterable[int]) -> dict[tuple[Side, int], Piece]:
        keys = list(itertools.product(sides, indexes))
        for side, index in keys:
            if (side, index) not in self._pieces:
                self._pieces[side, index] = self.comparison.piece(index, side)
        return {key: self._pieces[key] for key in keys}


class Stage:
    """For the traces of one original. A rerun shares the steps that it reuses, so a state is known by its last step."""

    def __init__(self, original: Module, hints: Hints) -> None:
        self._original = original
        self._hints = hints
        self._cursor: Cursor | None = None
        self._room = min(MOST_KEPT, max(2, NODES_KEPT // len(original.nodes)))
        self._layouts: dict[object, tuple[int, Layout]] = {}
        self._placements: dict[object, Placement] = {}
        self._lineages: dict[object, tuple[Lineage, dict[int, Node]]] = {}
        self._sceneries: dict[object, Scenery] = {}

    def state(self, trace: Trace | None, steps: int, to_edit: bool = False) -> Module:
        """Valid until the next call. One that is asked for `to_edit` must be put back as it was."""
        if steps == 0 and not to_edit:
            return self._original
        self._cursor = self._cursor or Cursor(self._original)
        return self._cursor.seek(trace.steps if trace else (), steps)

    def lineage(self, trace: Trace) -> tuple[Lineage, dict[int, Node]]:
        """With every node of the trace."""
        key = _last_step(trace, len(trace.steps))
        return _kept(self._lineages, 1, key, lambda: (Lineage(self._original, trace.steps), every_node(trace)))

    def placement(self, trace: Trace | None, steps: int, offload: Offload) -> Placement:
        from passlens.debugger.offloading import place

        def anew() -> Placement:
            return place(self.state(trace, steps), offload.target, offload.what_if)

        return _kept(self._placements, self._room, (_last_step(trace, steps), offload), anew)

    def scenery(self, trace: Trace | None, view: View) -> Scenery:
        return _kept(self._sceneries, 1, (view, trace), lambda: self._scenery(trace, view))

    def undrawn(self, trace: Trace | None, view: View) -> Scenery:
        """With no card in its layout: for those who draw only excerpts, at a fraction of the cost."""
        return self._scenery(trace, view, only=())

    def _scenery(self, trace: Trace | None, view: View, only: tuple[()] | None = None) -> Scenery:
        remarks = remarks_until(trace, view.end) if trace else []
        placements = None
        if view.offload:
            placements = (
                self.placement(trace, view.before, view.offload),
                self.placement(trace, view.after, view.offload),
            )
        before, after = (
            self._overlay(trace, steps, remarks, placements and placements[side])
            for side, steps in enumerate((view.before, view.after))
        )
        grouped_as = (view.after, view.offload) if view.arrangement.fold_groups else None
        key = (_last_step(trace, view.start), _last_step(trace, view.end), view.ends_only, view.arrangement, grouped_as)

        def lay_out() -> tuple[int, Layout]:
            span = Span(
                self.state(trace, view.start), trace.steps[view.start : view.end] if trace else (), view.ends_only
            )
            return next(_layout_numbers), Layout(span, self._hints, view.arrangement, after.groups, only)

        number, layout = _kept(self._layouts, self._room, key, lay_out) if only is None else lay_out()
        pinned = (
            (note.node.find_in(layout.span.latest), number, note.text) for number, note in enumerate(view.notes, 1)
        )
        notes = [(node.id, number, text) for node, number, text in pinned if node is not None]
        comparison = Comparison(layout, view.before - view.start, view.after - view.start, (before, after), notes)
        return Scenery(self, trace, view, number, comparison, remarks, placements)

    def _overlay(self, trace: Trace | None, steps: int, remarks: list[Remark], placement: Placement | None) -> Overlay:
        if placement is None:
            return Overlay.of(list(self.state(trace, steps).groups), remarks)
        return Overlay.of(placement.regions, [*remarks, *placement.problems])


def _last_step(trace: Trace | None, steps: int) -> Step | None:
    return trace.steps[steps - 1] if trace and steps else None


def _kept(cache: dict[object, T], room: int, key: object, make: Callable[[], T]) -> T:
    """The least recently used make way first, before the new one is made."""
    if key in cache:
        cache[key] = cache.pop(key)
    else:
        for old in list(cache)[: max(len(cache) + 1 - room, 0)]:
            del cache[old]
        cache[key] = make()
    return cache[key]


def remarks_until(trace: Trace, steps: int) -> list[Remark]:
    """Those on the input, and those of the passes that end by then."""
    return replace(trace, runs=[run for run in trace.runs if run.end_step <= steps]).remarks
