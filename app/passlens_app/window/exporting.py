"""Exporting pictures from the window."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Exporting(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)

    def add_actions(self, menu: QMenu) -> None:
        """An action with the key `export` also goes on the toolbar."""
