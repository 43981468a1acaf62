"""Offload in the window: what to fix first, and what-ifs."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QPushButton

from passlens.debugger.messages import Fix, View
from passlens.debugger.timeline import ORIGINAL, WHOLE
from passlens.offload.verdict import AS_IT_IS, WhatIf
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.shape_dialog import ShapeDialog
from passlens_app.window.tables import Line, ViewTable
from passlens_app.window.targets import Targets
from passlens_app.window.widgets import ElidedLabel, capitalized, panel, pass_focus_on, stack, tooltip

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

BUTTON_HEIGHT = 24
"""Buttons come and go, and the table under them holds still."""


class FixesTable(ViewTable):
    method = "fixes"

    def __init__(self, navigator: Navigator, look: Look) -> None:
        columns = {"What to fix first": 0, "Nodes": -56, "Without it": 0}
        super().__init__(navigator, look, columns, "Choose a target in the Offload menu.")

    def line_for(self, row: Fix) -> Line:
        line = Line([capitalized(row.cause), f"{row.count:,}", row.effect], row.hits, opens=True)
        line.setData(0, Qt.ItemDataRole.UserRole, row)
        return line


class Offloading(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._keeper, self._pipeline = window, window.keeper, window.pipeline
        self.fixes = FixesTable(window.navigator, window.look)
        self.figures, self.basis = ElidedLabel(), ElidedLabel(style="muted")
        self.try_button, self.shapes_button, self.reset_button = buttons = [
            QPushButton(text, autoDefault=True)
            for text in ("Try without this cause  (I)", "Fix input shapes…  (S)", "Clear what-ifs")
        ]
        row = stack(self.basis, *buttons, across=True, spacing=6)
        row.setStretch(0, 1)
        row.addStrut(BUTTON_HEIGHT)
        self.page = panel(stack(stack(self.figures, row, margins=(8, 4)), self.fixes), "offload")
        pass_focus_on(self.page, lambda: self.fixes)
        window.tables.add(self.page, "Offload")
        self.targets = Targets(window, self.page)
        self.try_button.clicked.connect(self._try_fix)
        self.shapes_button.clicked.connect(self.fix_shapes)
        self.reset_button.clicked.connect(self.clear_what_ifs)
        self.fixes.currentItemChanged.connect(self._refresh)
        self.fixes.currentItemChanged.connect(window.commands.refresh)
        for signal in (window.navigator.shown_changed, self._keeper.changed):
            signal.connect(self._refresh)

    def add_menu(self) -> None:
        commands = self._window.commands
        menu = commands.menu("&Offload")
        self.targets.add_menu(menu)
        add = partial(commands.add, menu)
        add(
            "shapes",
            "Fix input &shapes…",
            self.fix_shapes,
            "S",
            when=lambda: self.targets.titles and self._pipeline.summary,
        )
        add(
            "conditions",
            "Check &conditions, not only operators",
            lambda on: self._suppose(conditions=on),
            when=lambda: self.targets.is_chosen,
            checked=lambda: self._keeper.desk.what_if.conditions,
        )
        menu.addSeparator()
        add("try-fix", "Try w&ithout the chosen cause", self._try_fix, "I", when=self._chosen_fix)
        for what, text in (("node", "this node"), ("operator", "all nodes of this operator")):
            for side, on in (("on", True), ("off", False)):
                add(
                    f"force-{what}-{side}",
                    f"Force {text} {side} the device",
                    partial(self._force, what, on),
                    when=lambda: self.targets.is_chosen and self._window.has_node(),
                    checked=partial(self._is_forced, what, side),
                )
        add(
            "clear-what-ifs", "Clear &what-ifs", self.clear_what_ifs, when=lambda: self._keeper.desk.what_if != AS_IT_IS
        )

    def _refresh(self) -> None:
        shown, desk = self._window.navigator.shown, self._keeper.desk
        offload = shown.offload if shown else None
        self.figures.setText(offload.figures if offload else "No target is chosen.")
        advice = "Some input sizes are not fixed: start there. " if offload and offload.has_dynamic_inputs else ""
        self.basis.setText(" ".join(offload.problems or [f"{advice}{offload.label}."]) if offload else "")
        if offload:
            self.basis.setToolTip(tooltip("\n".join([*offload.problems, f"{offload.label}. {offload.caveat}"])))
        self.fixes.when_empty = (
            " ".join(offload.problems) or "Nothing keeps a node off the device."
            if offload
            else "Choose a target in the Offload menu."
        )
        self.shapes_button.setVisible(bool(offload and offload.has_dynamic_inputs))
        self.reset_button.setVisible(desk.what_if != AS_IT_IS)
        self.try_button.setVisible(self.fixes.currentItem() is not None)

    # What-ifs

    def _suppose(self, what_if: WhatIf | None = None, **fields: Any) -> None:
        self._keeper.change(what_if=replace(what_if or self._keeper.desk.what_if, **fields))

    def clear_what_ifs(self) -> None:
        self._suppose(AS_IT_IS)

    def _chosen_fix(self) -> Fix | None:
        line = self.fixes.currentItem() if self.targets.is_chosen and self.fixes.isVisible() else None
        fix = line and (line.parent() or line).data(0, Qt.ItemDataRole.UserRole)
        return fix if isinstance(fix, Fix) else None

    def _try_fix(self) -> None:
        if fix := self._chosen_fix():
            self._suppose(fix.what_if)

    def _subject(self, what: str) -> str:
        inspection = self._window.inspector.inspection
        return "" if inspection is None else inspection.name if what == "node" else inspection.op

    def _is_forced(self, what: str, side: str) -> bool:
        return self._subject(what) in getattr(self._keeper.desk.what_if, f"{what}s_{side}")

    def _force(self, what: str, on: bool, is_wanted: bool) -> None:
        self._suppose(
            self._keeper.desk.what_if.forcing(on if is_wanted else None, **{f"{what}s": [self._subject(what)]})
        )

    def fix_shapes(self) -> None:
        def apply(shapes: dict[str, tuple[int, ...]]) -> None:
            self._pipeline.ask("", "shape_settings", shapes, then=rerun)

        def rerun(settings: dict[str, Any]) -> None:
            self._pipeline.change_settings(settings)
            if self._window.navigator.position == ORIGINAL:
                # A pass sets the shapes, so the original would look as if nothing had happened.
                self._window.navigator.go(WHOLE)

        if (summary := self._pipeline.summary) is not None:
            self._pipeline.ask(
                "", "inputs", View(summary.trace), then=lambda inputs: ShapeDialog(self._window, inputs, apply).open()
            )
