"""Makes actions, so that each is in a menu, in the command palette and on its shortcut."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from passlens_app.window.look import Look


class Actions(QObject):
    def __init__(self, window: QMainWindow, look: Look) -> None:
        super().__init__(window)
        self._window, self._look = window, look
        self._by_key: dict[str, QAction] = {}
        self._icons: dict[QAction, str] = {}
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self._states: dict[QAction, Callable[[], bool]] = {}
        self._menus: list[tuple[str, QMenu]] = []
        look.changed.connect(self._recolour)

    def __getitem__(self, key: str) -> QAction:
        return self._by_key[key]

    def menu(
        self,
        title: str,
        parent: QMenu | None = None,
        key: str = "",
        icon: str = "",
        when: Callable[[], object] | None = None,
    ) -> QMenu:
        menu = (parent or self._window.menuBar()).addMenu(title)
        self._menus.append((title, menu))
        if key:
            self._by_key[key] = menu.menuAction()
        if icon:
            self.set_icon(menu.menuAction(), icon)
        if when:
            self._conditions[menu.menuAction()] = when
        return menu

    def add(
        self,
        menu: QMenu,
        key: str,
        text: str,
        act: Callable[..., Any],
        shortcuts: str = "",
        icon: str = "",
        *,
        when: Callable[[], object] | None = None,
        checked: Callable[[], bool] | None = None,
    ) -> QAction:
        """`shortcuts` are split at spaces. With `checked`, the action is a switch, and `act` is given its new state."""
        action = self._by_key[key] = QAction(text, self)
        action.setShortcuts([QKeySequence(keys) for keys in shortcuts.split()])
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(action.iconText() + (f"  ({keys})" if keys else ""))
        action.triggered.connect((lambda on: act(on)) if checked else lambda: act())
        if checked:
            action.setCheckable(True)
            action.setIconVisibleInMenu(False)
            action.triggered.connect(self.refresh)
            self._states[action] = checked
        if when:
            self._conditions[action] = when
        if icon:
            self.set_icon(action, icon)
        menu.addAction(action)
        return action

    def set_icon(self, action: QAction, name: str) -> None:
        self._icons[action] = name
        action.setIcon(self._look.icon(name))

    def refresh(self) -> None:
        for action, holds in self._conditions.items():
            action.setEnabled(bool(holds()))
        for action, is_on in self._states.items():
            action.setChecked(is_on())

    def listed(self) -> Iterator[tuple[str, QAction]]:
        """Each action, with the title of its menu."""
        submenus = {menu.menuAction() for _, menu in self._menus}
        for title, menu in self._menus:
            if menu.menuAction().isEnabled():
                menu.aboutToShow.emit()
                yield from ((title, action) for action in menu.actions() if action.text() and action not in submenus)

    def choices(self) -> list[tuple[str, str, Callable[[], object]]]:
        """For the command palette."""
        return [
            (
                re.sub(r"&(.)", r"\1", f"{menu}: {text}"),
                remark or action.shortcut().toString(QKeySequence.SequenceFormat.NativeText),
                action.trigger,
            )
            for menu, action in self.listed()
            if action.isEnabled() and action.isVisible()
            for text, _, remark in [action.text().partition("\t")]
        ]

    def _recolour(self) -> None:
        for action, name in self._icons.items():
            action.setIcon(self._look.icon(name))
