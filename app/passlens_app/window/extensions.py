"""Other people's passes in the window: plugins, which reload on save, other optimizers, and what they print."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer
from PySide6.QtGui import QAction, QFontDatabase
from PySide6.QtWidgets import QApplication, QMenu, QPlainTextEdit

from passlens.debugger.messages import PassRow, ToolRow
from passlens_app.window.picker import Choice

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

SAVE_SETTLE_MS = 120
"""An editor may save in several writes, or by replacing the file."""


class Extensions(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline = window, window.pipeline
        self._files: list[str] = []
        self.withheld: tuple[str, ...] = ()
        """The plugins that a workspace names, until the user lets them run."""
        self.log = QPlainTextEdit(readOnly=True, placeholderText="What plugins and other optimizers print shows here.")
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        window.tables.add(self.log, "Log")
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=SAVE_SETTLE_MS)
        self._watcher.fileChanged.connect(lambda: self._settle.start())
        self._settle.timeout.connect(self.reload)
        self._pipeline.summary_changed.connect(self._on_summary)
        self._pipeline.opened.connect(self._on_opened)

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=lambda: self._pipeline.summary)
        add("add-tool", "&Add another optimizer’s passes…", self.choose_tool)
        add("remove-pass", "Remove this pass from the list", self._remove_pass, when=self._added_pass)
        add("add-plugin", "Load a pl&ugin…", self._choose_plugin)
        add("remove-plugins", "Unload the plugins", partial(self._load, ()), when=lambda: self._pipeline.plugins)

    def _on_summary(self) -> None:
        summary = self._pipeline.summary
        if summary is None:
            return
        if summary.log != self.log.toPlainText():
            self.log.setPlainText(summary.log)
        self._files = [str(path) for path in summary.plugin_files]
        self._watch()

    # Plugins

    def _watch(self) -> None:
        watched = set(self._watcher.files())
        if stale := watched.difference(self._files):
            self._watcher.removePaths(list(stale))
        if new := [name for name in self._files if name not in watched and Path(name).exists()]:
            self._watcher.addPaths(new)

    def _choose_plugin(self) -> None:
        self._window.files.ask_for_path(
            "Load a plugin", "Python (*.py)", lambda path: self._load((*self._pipeline.plugins, path))
        )

    def _load(self, plugins: tuple[Path | str, ...]) -> None:
        self._pipeline.configure({"config": self._pipeline.config, "plugins": list(plugins)})

    def reload(self) -> None:
        if not (self._window.isVisible() and self._window.has_file()):
            return
        self._watch()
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

    # Other optimizers

    def choose_tool(self) -> None:
        def offer(tools: list[ToolRow]) -> None:
            choices: list[Choice] = [
                (
                    f"{tool.name}: {tool.title}",
                    tool.install_command and f"not installed: {tool.install_command}",
                    partial(self._open_tool, tool),
                )
                for tool in tools
            ]
            self._window.picker.pick(
                "Choose an optimizer" if tools else "No other optimizer reads this kind of graph", choices
            )

        self._pipeline.ask("", "tools", then=offer)

    def _open_tool(self, tool: ToolRow) -> None:
        def offer(passes: list[tuple[str, str]]) -> None:
            choices: list[Choice] = [(name, summary, partial(self._add_pass, name)) for name, summary in passes]
            self._window.picker.pick("Choose a pass. It goes after the one that you are on, or else last", choices)

        if tool.install_command:
            QApplication.clipboard().setText(tool.install_command)
            self._window.tell(f"Copied: {tool.install_command}")
        else:
            self._pipeline.start_job(f"Starting {tool.name}", "jobs.tool_passes", tool.name, then=offer)

    def _add_pass(self, name: str) -> None:
        config, row = self._pipeline.config, self._window.navigator.row
        if config is not None:
            entry = self._pipeline.entry_of(row)
            self._pipeline.run(config.with_passes([name], None if entry is None else entry + 1))

    def _added_pass(self) -> PassRow | None:
        row = self._window.navigator.row
        return row if row and row.entry is not None and ":" in row.name else None

    def _remove_pass(self) -> None:
        if (row := self._added_pass()) and self._pipeline.config:
            self._pipeline.run(self._pipeline.config.without_passes([row.name]))
