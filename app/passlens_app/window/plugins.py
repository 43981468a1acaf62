"""Plugins in the window: they reload when they are saved, and what they print goes to the log."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QFontDatabase
from PySide6.QtWidgets import QMenu, QPlainTextEdit

from passlens_app.window.watch import Watch

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Plugins(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline = window, window.pipeline
        self.withheld: tuple[str, ...] = ()
        """The plugins that a workspace names, until the user lets them run."""
        self.log = QPlainTextEdit(readOnly=True, placeholderText="What plugins and other optimizers print shows here.")
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        window.tables.add(self.log, "Log")
        self._watch = Watch(self)
        self._watch.changed.connect(self.reload)
        self._pipeline.summary_changed.connect(self._on_summary)
        self._pipeline.opened.connect(self._on_opened)

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=lambda: self._pipeline.summary)
        add("add-plugin", "Load a pl&ugin…", self._choose_plugin)
        add("remove-plugins", "Unload the plugins", partial(self._load, ()), when=lambda: self._pipeline.plugins)

    def _on_summary(self) -> None:
        summary = self._pipeline.summary
        if summary is None:
            return
        if summary.log != self.log.toPlainText():
            self.log.setPlainText(summary.log)
        self._watch.follow(summary.plugin_files)

    def _choose_plugin(self) -> None:
        self._window.files.ask_for_path(
            "Load a plugin", "Python (*.py)", lambda path: self._load((*self._pipeline.plugins, path))
        )

    def _load(self, plugins: tuple[Path | str, ...]) -> None:
        self._pipeline.configure({"config": self._pipeline.config, "plugins": list(plugins)})

    def reload(self) -> None:
        if not (self._window.isVisible() and self._window.has_file()):
            return
        self._window.banner.hide()
        self._window.tell("A plugin was saved: the pipeline runs again with its new code.")
        if self._pipeline.can_answer and not self._pipeline.is_running:
            self._load(self._pipeline.plugins)
        else:
            # The old code may be what hangs, or what took the worker down.
            self._pipeline.reload()

    def _on_opened(self, again: bool) -> None:
        launch = self._pipeline.launch
        if again or launch is None:
            return
        workspace = launch.workspace
        self.withheld = workspace.plugins if workspace and not launch.pipeline.get("plugins") else ()
        if workspace is None or not self.withheld:
            return

        def trust() -> None:
            self.withheld = ()
            self._pipeline.configure({"config": workspace.config, "plugins": list(workspace.plugins)})
            self._window.navigator.return_to(launch)

        run = QAction("Run this code", self)
        run.triggered.connect(trust)
        message = f"This workspace names code, which has not been run: {', '.join(self.withheld)}"
        self._window.banner.tell(message, run, "warning")
