"""Choosing the target. One that comes from a file is read again when that is saved."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from passlens_app.window.watch import Watch
from passlens_app.window.widgets import menu_text

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Targets(QObject):
    def __init__(self, window: MainWindow, page: QWidget) -> None:
        """`page` is the table that tells what a target makes of the graph."""
        super().__init__(window)
        self._window, self._keeper, self._pipeline, self._page = window, window.keeper, window.pipeline, page
        self.titles: dict[str, str] = {}
        self._is_new_file = False
        self._watch = Watch(self)
        self._watch.changed.connect(self._read_again)
        self._pipeline.opened.connect(self._on_opened)
        self._pipeline.configured.connect(self._on_configured)
        self._keeper.changed.connect(self._follow_desk)

    @property
    def is_chosen(self) -> bool:
        return self._window.has_file() and bool(self._keeper.desk.target)

    def add_menu(self, parent: QMenu) -> None:
        self._menu = self._window.commands.menu(
            "&Target", parent, "target", "cpu", when=lambda: self._window.has_file() and self.titles
        )
        self._menu.aboutToShow.connect(self._list_targets)

    def _on_opened(self, again: bool) -> None:
        self.titles, self._is_new_file = {}, not again
        self._follow_desk()

    def _follow_desk(self) -> None:
        name = self._keeper.desk.target
        self._menu.menuAction().setIconText(menu_text(Path(name).stem[:16]) or "Target")
        self._watch.follow([Path(name)] if name.lower().endswith(".toml") else [])

    def _read_again(self) -> None:
        if self.is_chosen:
            self._window.banner.dismiss()
            self.choose(self._keeper.desk.target, undoable=False)

    def _on_configured(self, is_first: bool) -> None:
        self._pipeline.ask("", "targets", then=self._on_targets)
        launch, is_new_file, self._is_new_file = self._pipeline.launch, self._is_new_file, False
        if is_new_file and launch is not None and launch.desk.target:
            self.choose(launch.desk.target, undoable=False, is_launch=launch.workspace is None)
        elif self.is_chosen and not is_first:
            self.choose(self._keeper.desk.target, undoable=False)

    def _on_targets(self, titles: dict[str, str]) -> None:
        self.titles = titles
        self._window.tables.setTabVisible(self._window.tables.indexOf(self._page), bool(titles))

    def _list_targets(self) -> None:
        current, menu = self._keeper.desk.target, self._menu
        choices = {"": "None"} | {name: f"{title}\t{name}" for name, title in self.titles.items()}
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
            if name and is_new:
                self._window.show_table(self._page)

        if name:
            tell = self._pipeline.refused if is_launch else self._pipeline.failed
            self._pipeline.ask("target", "check_target", name, then=take, otherwise=tell.emit)
        else:
            take()
