"""The actions that have a button."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QSizePolicy, QToolBar, QWidget

from passlens.debugger.messages import Mode
from passlens_app.window.widgets import tool_button

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


def make_toolbar(window: MainWindow) -> QToolBar:
    commands = window.commands
    bar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18))
    bar.setObjectName("toolbar")
    bar.toggleViewAction().setVisible(False)
    bar.addActions([commands["open"], commands["save-workspace"]])
    bar.addSeparator()
    for mode in Mode:
        bar.addWidget(tool_button(commands[mode.value], with_text=True))
    bar.addSeparator()
    bar.addWidget(tool_button(commands["changes_only"], with_text=True))
    bar.addActions([commands["previous-change"], commands["next-change"]])
    bar.addSeparator()
    bar.addWidget(tool_button(commands["fold-scopes"]))
    bar.addActions([commands["horizontal"], commands["fit"]])
    bar.addSeparator()
    bar.addWidget(tool_button(commands["target"], with_text=True))
    bar.addWidget(tool_button(commands["verify"], with_text=True))
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    bar.addWidget(gap)
    bar.addAction(commands["export"])
    find = tool_button(commands["find"], with_text=True)
    find.setObjectName("search")
    bar.addWidget(find)
    bar.addAction(commands["palette"])
    return bar
