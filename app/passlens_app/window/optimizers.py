"""Adds the passes of other optimizers to the pipeline, and takes them out again."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QMenu

from passlens.debugger.messages import PassRow, ToolRow
from passlens_app.window.picker import Choice

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Optimizers(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline = window, window.pipeline

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=lambda: self._pipeline.summary)
        add("add-tool", "&Add another optimizer’s passes…", self.choose_tool)
        add("remove-pass", "Remove this pass from the list", self._remove_pass, when=self._added_pass)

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
