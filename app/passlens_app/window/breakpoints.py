"""Setting breakpoints and running to them. Their table also lists the steps that are skipped."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from passlens.debugger.breakpoints import Breakpoint
from passlens.debugger.messages import View
from passlens.debugger.timeline import ORIGINAL, WHOLE
from passlens.passes.config import Skip
from passlens_app.window.tables import Line, RemovableTable

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Breakpoints(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._navigator = window, window.navigator
        self._keeper, self._pipeline = window.keeper, window.pipeline
        columns = {"Breakpoints and skipped steps": 0}
        self.table = RemovableTable(window.navigator, window.look, columns, "Set breakpoints in the Debug menu.")
        window.tables.add(self.table, "Breakpoints")
        for signal in (self._keeper.changed, self._pipeline.summary_changed):
            signal.connect(self._list)

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=self._window.has_file)
        add("continue", "&Continue", partial(self.run_to_breakpoint, True), "F5", "fast-forward")
        add("reverse", "&Reverse-continue", partial(self.run_to_breakpoint, False), "Shift+F5", "rewind")
        menu.addSeparator()
        for on, text, keys in (
            ("pass", "Break on this &pass", "Ctrl+F9"),
            ("rule", "Break on this step’s r&ule", ""),
            ("node", "Break when this &node changes", "F9"),
            ("operator", "Break on this &operator", ""),
        ):
            here = partial(self._breakpoint_here, on)
            add(f"break-{on}", text, partial(self._toggle, here), keys, when=here, checked=partial(self._is_set, here))
        add("break-any", "Break on &any pass, rule or operator…", self._choose_breakpoint, "Shift+F9")
        add(
            "break-none",
            "Remove all breakpoints",
            partial(self._keeper.change, breakpoints=()),
            when=lambda: self._keeper.desk.breakpoints,
        )

    def _breakpoint_here(self, on: str) -> Breakpoint | None:
        position, shown, node = self._navigator.shown_position, self._navigator.shown, self._window.inspector.inspection
        if not self._window.has_file():
            return None
        if on == "pass":
            return None if position in (ORIGINAL, WHOLE) else Breakpoint("pass", position.name)
        if on == "rule":
            return Breakpoint("rule", shown.step.rule) if shown and shown.step else None
        if node is None or not self._window.has_node():
            return None
        if on == "node":
            return Breakpoint("node", node.name, node.node)
        return Breakpoint("operator", node.op) if node.op else None

    def _is_set(self, here: Callable[[], Breakpoint | None]) -> bool:
        return here() in self._keeper.desk.breakpoints

    def _toggle(self, here: Callable[[], Breakpoint | None], wanted: bool) -> None:
        if point := here():
            self.set_breakpoint(point, wanted)

    def set_breakpoint(self, point: Breakpoint, wanted: bool = True) -> None:
        others = tuple(other for other in self._keeper.desk.breakpoints if other != point)
        self._keeper.change(breakpoints=(*others, point) if wanted else others)
        self._window.tell(f"{'Stops' if wanted else 'No longer stops'} when {point.description}. F5 continues.")

    def _choose_breakpoint(self) -> None:
        def offer(points: list[Breakpoint]) -> None:
            self._window.picker.pick(
                "Break on a pass, a rule or an operator",
                [(p.name, p.on, partial(self.set_breakpoint, p)) for p in points],
            )

        if summary := self._pipeline.summary:
            self._pipeline.ask("", "possible_breakpoints", View(summary.trace), then=offer)

    def run_to_breakpoint(self, forward: bool) -> None:
        timeline, points = self._navigator.timeline, self._keeper.desk.breakpoints

        def go(steps: list[tuple[int, Breakpoint]]) -> None:
            assert timeline is not None
            if stop := timeline.next_stop(self._navigator.position, points, steps, forward):
                self._navigator.select(None)
                self._navigator.go(stop[0])
                self._window.tell(f"Stopped: {stop[1].description}.")
            else:
                self._navigator.go(WHOLE if forward else ORIGINAL)
                self._window.tell("No breakpoint is met on the way." if points else "There are no breakpoints.")

        if timeline is not None:
            self._pipeline.ask("stops", "stops", View(timeline.summary.trace), points, then=go)

    def _list(self) -> None:
        config, red = self._pipeline.config, self._window.look.theme["error"]
        lines = []
        for point in self._keeper.desk.breakpoints:
            lines.append(
                line := Line([f"Stop when {point.description}"], remove=partial(self.set_breakpoint, point, False))
            )
            line.setIcon(0, self._window.look.icon("circle-fill", red))
        for skip in config.skips if config else ():
            lines.append(line := Line([f"Skip {skip}"], remove=partial(self._unskip, skip)))
            line.setIcon(0, self._window.look.icon("prohibit"))
        self.table.fill(lines)

    def _unskip(self, skip: Skip) -> None:
        if config := self._pipeline.config:
            self._pipeline.run(replace(config, skips=tuple(other for other in config.skips if other != skip)))
