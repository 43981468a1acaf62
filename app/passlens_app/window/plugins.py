"""Plugins in the window: they reload when they are saved, and what they print goes to the log."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QMenu, QPlainTextEdit

from passlens.debugger.timeline import position_of
from passlens.files import is_among
from passlens_app.launch import Launch
from passlens_app.window.banner import offer
from passlens_app.window.watch import Watch

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Plugins(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline = window, window.pipeline
        self.withheld: tuple[str, ...] = ()
        """The plugins that a workspace names, until the user lets them run."""
        self._chosen: Path | None = None
        """The latest that the user chose, until it has loaded. Its next save may mend it."""
        self._known_passes: set[str] = set()
        self._launch: Launch | None = None
        self.log = QPlainTextEdit(readOnly=True, placeholderText="What plugins and other optimizers print shows here.")
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.log.setTabChangesFocus(True)
        window.tables.add(self.log, "Log")
        self._watch = Watch(self)
        self._watch.changed.connect(self.reload)
        self._pipeline.summary_changed.connect(self._on_summary)
        self._pipeline.opened.connect(self._on_opened)

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=lambda: self._pipeline.summary)
        add("add-plugin", "Load a pl&ugin…", self._choose)
        add("workspace-plugins", "Load the &workspace’s plugins…", self.ask_to_run, when=self._has_withheld)
        add("remove-plugins", "Unload the plugins", self._unload, when=lambda: self._pipeline.summary and self._wanted)

    @property
    def _wanted(self) -> list[Path | str]:
        chosen = [self._chosen] if self._chosen and not self._has_loaded(self._chosen) else []
        return [*self._pipeline.plugins, *chosen]

    def _has_loaded(self, path: Path) -> bool:
        return is_among(path, map(Path, self._pipeline.plugins))

    def _on_summary(self) -> None:
        summary = self._pipeline.summary
        if summary is None:
            return
        if summary.log != self.log.toPlainText():
            self.log.setPlainText(summary.log)
        if self._chosen and self._has_loaded(self._chosen) and not summary.running:
            self._chosen = None
            if row := next((row for row in summary.rows if row.name not in self._known_passes), None):
                self._window.navigator.go(position_of(row))
        self._watch.follow([*summary.plugin_files, *filter(None, [self._chosen])])

    def _choose(self) -> None:
        def load(path: Path) -> None:
            summary, self._chosen = self._pipeline.summary, path
            self._known_passes = {row.name for row in summary.rows} if summary else set()
            self._watch.follow([*(summary.plugin_files if summary else ()), path])
            self._window.banner.dismiss()
            self._load(self._wanted)

        self._window.files.ask_for_path("Load a plugin", "Python (*.py)", load)

    def _unload(self) -> None:
        self._chosen = None
        self._load([])

    def _load(self, plugins: list[Path | str]) -> None:
        self._pipeline.configure({"config": self._pipeline.config, "plugins": plugins})

    def reload(self) -> None:
        if not (self._window.isVisible() and self._window.has_file()):
            return
        self._window.banner.dismiss()
        self._window.tell("A plugin was saved: the pipeline runs again with its new code.")
        if self._pipeline.can_answer and not self._pipeline.is_running:
            self._load(self._wanted)
        else:
            # The old code may be what hangs, or what took the worker down.
            self._pipeline.reload(plugins=self._wanted)

    # Those of a workspace

    def _on_opened(self, again: bool) -> None:
        launch = self._pipeline.launch
        if again or launch is None:
            return
        self._launch, self._chosen = launch, None
        self.withheld = launch.workspace.plugins if launch.workspace and not launch.pipeline.get("plugins") else ()
        if self.withheld:
            self.ask_to_run()

    def _has_withheld(self) -> bool:
        return self._window.has_file() and bool(self.withheld)

    def ask_to_run(self, preface: str = "") -> None:
        message = f"{preface} This workspace names code, which has not been run: {', '.join(self.withheld)}"
        self._window.banner.tell(message.lstrip(), offer("Run this code", self._run_withheld), "warning")

    def _run_withheld(self) -> None:
        if self._launch and (workspace := self._launch.workspace):
            self.withheld = ()
            self._pipeline.configure({"config": workspace.config, "plugins": list(workspace.plugins)})
            self._window.navigator.return_to(self._launch)
