"""Which part of the window has the keyboard, and the order in which it goes round."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMenu, QWidget

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Focus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def add_actions(self, menu: QMenu) -> None:
        window = self._window
        add = partial(window.commands.add, menu, when=window.has_file)
        add("focus-graph", "Go to the &graph", partial(self.go_to, window.graph), "Alt+0")
        for number, name in enumerate(window.docks.by_name, 1):
            add(f"focus-{name}", f"Go to the &{name}", partial(self.go_to_dock, name), f"Alt+{number}")
        add("focus-next", "Go to the &next panel", partial(self._go_round, 1), "F6")
        add("focus-previous", "Go to the previous panel", partial(self._go_round, -1), "Shift+F6")
        tables = window.commands.menu("Show a t&able", menu, when=window.has_file)
        add = partial(window.commands.add, tables, when=window.has_file)
        add("next-table", "Next", partial(self._turn_table, 1), "Ctrl+Tab Ctrl+PgDown")
        add("previous-table", "Previous", partial(self._turn_table, -1), "Ctrl+Shift+Tab Ctrl+PgUp")
        tables.addSeparator()
        for index in range(window.tables.count()):
            title, is_there = window.tables.tabText(index), partial(window.tables.isTabVisible, index)
            add(f"table-{title.lower()}", title, partial(self._go_to_table, index), when=is_there)

    def go_to(self, part: QWidget) -> None:
        part.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def go_to_dock(self, name: str) -> None:
        dock = self._window.docks[name]
        dock.show()
        dock.raise_()
        if content := dock.widget():
            self.go_to(content)

    def show_dock(self, name: str, is_shown: bool) -> None:
        if is_shown:
            self.go_to_dock(name)
        else:
            self.leave(self._window.docks[name])
            self._window.docks[name].hide()

    def leave(self, part: QWidget) -> None:
        """Before it is hidden. Qt would hand the keyboard to whatever comes next."""
        if self._is_in(part):
            self.go_to(self._window.graph)

    def _is_in(self, part: QWidget) -> bool:
        focused = self._window.focusWidget()
        return focused is not None and part.isAncestorOf(focused)

    def _go_to_table(self, index: int) -> None:
        self._window.tables.setCurrentIndex(index)
        self.go_to_dock("tables")

    def _turn_table(self, by: int) -> None:
        tables = self._window.tables
        indexes = [index for index in range(tables.count()) if tables.isTabVisible(index)]
        self._go_to_table(indexes[(indexes.index(tables.currentIndex()) + by) % len(indexes)])

    def _go_round(self, by: int) -> None:
        window = self._window
        passes, inspector, tables = (dock.widget() for dock in window.docks.by_name.values())
        parts = [part for part in (passes, window.banner, window.graph, inspector, tables) if part and part.isVisible()]
        here = next((place for place, part in enumerate(parts) if self._is_in(part)), parts.index(window.graph))
        self.go_to(parts[(here + by) % len(parts)])
