"""Counts the partitions after each pass, for the pass list."""

from PySide6.QtCore import QObject

from passlens.debugger.messages import Offload, Position, View
from passlens.debugger.timeline import ORIGINAL, position_of
from passlens_app.window.navigator import Navigator
from passlens_app.window.pass_list import PassList

MOST_NODES_COUNTED_PER_PASS = 20_000


class PartitionCounts(QObject):
    def __init__(self, navigator: Navigator, pass_list: PassList) -> None:
        super().__init__(pass_list)
        self._navigator, self._pipeline, self._pass_list = navigator, navigator.pipeline, pass_list
        self._counted_for: object = None
        self._pipeline.opened.connect(self._forget)
        navigator.shown_changed.connect(self._count_partitions)

    def _forget(self) -> None:
        self._counted_for = None
        self._pass_list.show_partitions({})

    def _count_partitions(self) -> None:
        """After each pass that did something; one at a time, so that pictures are not kept waiting."""
        shown, summary = self._navigator.shown, self._pipeline.summary
        offload = shown.view.offload if shown else None
        if summary is None or summary.running or (summary.trace, offload) == self._counted_for:
            return
        had_counts, self._counted_for = self._counted_for is not None, (summary.trace, offload)
        if offload and summary.nodes_before <= MOST_NODES_COUNTED_PER_PASS:
            ends = [(position_of(row), row.first_step + row.steps) for row in summary.rows if row.steps]
            self._count_next(summary.trace, offload, [(ORIGINAL, 0), *ends], {})
        elif had_counts:
            self._pass_list.show_partitions({})

    def _count_next(
        self, trace: int, offload: Offload, ends: list[tuple[Position, int]], counts: dict[Position, int]
    ) -> None:
        if (trace, offload) != self._counted_for:
            return
        if len(counts) == len(ends):
            self._pass_list.show_partitions(counts)
            return
        position, steps = ends[len(counts)]
        view = View(trace, steps, steps, steps, steps, offload=offload)
        self._pipeline.ask(
            "count",
            "partition_count",
            view,
            then=lambda count: self._count_next(trace, offload, ends, counts | {position: count}),
        )
