"""Offload in the window: choosing a target, what to fix first, and what-ifs."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtCore import QFileSystemWatcher, QObject, Qt
from PySide6.QtWidgets import QPushButton, QToolBar, QToolButton

from passlens.debugger.messages import Fix, Offload, Position, View
from passlens.debugger.timeline import ORIGINAL, WHOLE, position_of
from passlens.offload.verdict import AS_IT_IS, WhatIf
from passlens_app.window.look import ElidedLabel, Look, menu_text, panel, stack, tooltip
from passlens_app.window.navigator import Navigator
from passlens_app.window.shape_dialog import ShapeDialog
from passlens_app.window.tables import Line, ViewTable

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

MOST_NODES_COUNTED_PER_PASS = 20_000


class FixesTable(ViewTable):
    method = "fixes"

    def __init__(self, navigator: Navigator, look: Look) -> None:
        columns = {"What to fix first": 0, "Nodes": -56, "Without it": 0}
        super().__init__(navigator, look, columns, "Choose a target in the Offload menu.")

    def line_for(self, row: Fix) -> Line:
        line = Line([row.cause[:1].upper() + row.cause[1:], f"{row.count:,}", row.effect], row.hits, opens=True)
        line.setData(0, Qt.ItemDataRole.UserRole, row)
        return line


class Offloading(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._keeper, self._pipeline = window, window.keeper, window.pipeline
        self._titles: dict[str, str] = {}
        self._counted_for: object = None
        self._is_new_file = False
        self.fixes = FixesTable(window.navigator, window.look)
        self.figures, self.basis = ElidedLabel(), ElidedLabel(style="muted")
        self.try_button, self.shapes_button, self.reset_button = buttons = [
            QPushButton(text, autoDefault=True)
            for text in ("Try without this cause", "Fix input shapes…", "Clear what-ifs")
        ]
        top = stack(stack(self.figures, self.basis), *buttons, across=True, margins=(8, 5), spacing=6)
        top.setStretch(0, 1)
        self.page = panel(stack(top, self.fixes))
        self.page.setFocusProxy(self.fixes)
        window.tables.add(self.page, "Offload")
        self._button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(lambda: self.choose(self._keeper.desk.target, undoable=False))
        self.try_button.clicked.connect(self._try_fix)
        self.shapes_button.clicked.connect(self.fix_shapes)
        self.reset_button.clicked.connect(self.clear_what_ifs)
        self.fixes.currentItemChanged.connect(self._refresh)
        self._pipeline.opened.connect(self._on_opened)
        self._pipeline.configured.connect(self._on_configured)
        for signal in (window.navigator.shown_changed, self._keeper.changed):
            signal.connect(self._refresh)
        window.navigator.shown_changed.connect(self._count_partitions)

    def add_menu(self) -> None:
        commands = self._window.commands
        menu = commands.menu("&Offload")
        self._targets = commands.menu("&Target", menu, icon="cpu")
        self._targets.aboutToShow.connect(self._list_targets)
        add = partial(commands.add, menu)
        add("shapes", "Fix input &shapes…", self.fix_shapes, when=lambda: self._titles and self._pipeline.summary)
        add(
            "conditions",
            "Check &conditions, not only operators",
            lambda on: self._suppose(conditions=on),
            when=self._has_target,
            checked=lambda: self._keeper.desk.what_if.conditions,
        )
        menu.addSeparator()
        for what, text in (("node", "this node"), ("operator", "all nodes of this operator")):
            for side, on in (("on", True), ("off", False)):
                add(
                    f"force-{what}-{side}",
                    f"Force {text} {side} the device",
                    partial(self._force, what, on),
                    when=lambda: self._has_target() and self._window.has_node(),
                    checked=partial(self._is_forced, what, side),
                )
        add(
            "clear-what-ifs", "Clear &what-ifs", self.clear_what_ifs, when=lambda: self._keeper.desk.what_if != AS_IT_IS
        )

    def add_to_toolbar(self, bar: QToolBar) -> None:
        self._button.setDefaultAction(self._targets.menuAction())
        self._button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.addWidget(self._button)

    # The target

    def _has_target(self) -> bool:
        return self._window.has_file() and bool(self._keeper.desk.target)

    def _on_opened(self, again: bool) -> None:
        self._titles, self._counted_for = {}, None
        self._window.pass_list.show_partitions({})
        self._is_new_file = not again

    def _on_configured(self, is_first: bool) -> None:
        self._pipeline.ask("", "targets", then=self._on_targets)
        launch, is_new_file, self._is_new_file = self._pipeline.launch, self._is_new_file, False
        if is_new_file and launch is not None and launch.desk.target:
            self.choose(launch.desk.target, undoable=False, is_launch=launch.workspace is None)
        elif self._has_target() and not is_first:
            self.choose(self._keeper.desk.target, undoable=False)

    def _on_targets(self, titles: dict[str, str]) -> None:
        self._titles = titles
        self._targets.menuAction().setEnabled(bool(titles))
        self._window.tables.setTabVisible(self._window.tables.indexOf(self.page), bool(titles))

    def _list_targets(self) -> None:
        current, menu = self._keeper.desk.target, self._targets
        choices = {"": "None"} | {name: f"{title}\t{name}" for name, title in self._titles.items()}
        menu.clear()
        for name, text in (choices | {current: choices.get(current, Path(current).name)}).items():
            action = menu.addAction(menu_text(text), partial(self.choose, name))
            action.setCheckable(True)
            action.setChecked(name == current)
        menu.addSeparator()
        ask = partial(self._window.files.ask_for_path, "Choose a target file", "Target files (*.toml)")
        menu.addAction("From a file…", lambda: ask(lambda path: self.choose(str(path))))
        menu.addAction("Look for this machine’s devices…", self._probe)

    def _probe(self) -> None:
        def offer(titles: dict[str, str]) -> None:
            self._on_targets(titles)
            choices = [(title, name, partial(self.choose, name)) for name, title in titles.items()]
            self._window.picker.pick("Choose a target", choices)

        self._pipeline.start_job("Looking for devices", "jobs.probe_targets", then=offer)

    def choose(self, name: str, undoable: bool = True, is_launch: bool = False) -> None:
        def take(_: object = None) -> None:
            is_new = name != self._keeper.desk.target
            self._keeper.target_revision += 1
            self._keeper.change(undoable, target=name)
            if self._watcher.files():
                self._watcher.removePaths(self._watcher.files())
            if name not in self._titles and Path(name).is_file():
                self._watcher.addPath(name)
            if name and is_new:
                self._window.show_table(self.page)

        if name:
            tell = self._pipeline.refused if is_launch else self._pipeline.failed
            self._pipeline.ask("target", "check_target", name, then=take, otherwise=tell.emit)
        else:
            take()

    def _refresh(self) -> None:
        shown, desk = self._window.navigator.shown, self._keeper.desk
        offload = shown.offload if shown else None
        self._targets.menuAction().setIconText(menu_text(Path(desk.target).stem[:16]) or "Target")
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
        self.try_button.setVisible(self._chosen_fix() is not None)

    def _count_partitions(self) -> None:
        """After each pass that did something; one at a time, so that pictures are not kept waiting."""
        shown, summary = self._window.navigator.shown, self._pipeline.summary
        offload = shown.view.offload if shown else None
        if summary is None or summary.running or (summary.trace, offload) == self._counted_for:
            return
        had_counts, self._counted_for = self._counted_for is not None, (summary.trace, offload)
        if offload and summary.nodes_before <= MOST_NODES_COUNTED_PER_PASS:
            ends = [(position_of(row), row.first_step + row.steps) for row in summary.rows if row.steps]
            self._count_next(summary.trace, offload, [(ORIGINAL, 0), *ends], {})
        elif had_counts:
            self._window.pass_list.show_partitions({})

    def _count_next(
        self, trace: int, offload: Offload, ends: list[tuple[Position, int]], counts: dict[Position, int]
    ) -> None:
        if (trace, offload) != self._counted_for:
            return
        if len(counts) == len(ends):
            self._window.pass_list.show_partitions(counts)
            return
        position, steps = ends[len(counts)]
        view = View(trace, steps, steps, steps, steps, offload=offload)
        self._pipeline.ask(
            "count",
            "partition_count",
            view,
            then=lambda count: self._count_next(trace, offload, ends, counts | {position: count}),
        )

    # What-ifs

    def _suppose(self, what_if: WhatIf | None = None, **fields: Any) -> None:
        self._keeper.change(what_if=replace(what_if or self._keeper.desk.what_if, **fields))

    def clear_what_ifs(self) -> None:
        self._suppose(AS_IT_IS)

    def _chosen_fix(self) -> Fix | None:
        line = self.fixes.currentItem()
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
