"""A widget for each kind of setting."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QLineEdit, QWidget

from passlens.debugger.messages import SettingRow
from passlens_app.window.widgets import ElidedLabel, menu_text, panel, pass_focus_on, stack

EDITOR_WIDTH = 130
Change = Callable[[Any], object]


class ChoiceBox(QComboBox):
    """The wheel scrolls the panel that it is in, and does not rerun the pipeline on the way."""

    def __init__(self, choices: tuple[str, ...], current: str, change: Change) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.addItems(choices)
        self.setCurrentText(current)
        self.textActivated.connect(change)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class NumberBox(QDoubleSpinBox):
    def __init__(self, value: float, change: Change) -> None:
        super().__init__(minimum=-1000, maximum=1000, value=value)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setKeyboardTracking(False)
        self.valueChanged.connect(change)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TableEditor(QWidget):
    """For a setting that maps names to values: a line for each, and one to add another."""

    def __init__(self, title: str, table: dict[str, Any], change: Change) -> None:
        super().__init__()
        self._table, self._change = table, change
        self.lines = {name: _line(value, partial(self._set, name)) for name, value in table.items()}
        self.new = _line("", self._add)
        self.new.setPlaceholderText("Add: name = value")
        pass_focus_on(self, lambda: self.new)
        rows = (labelled(name, line) for name, line in self.lines.items())
        self.setLayout(stack(ElidedLabel(title, "muted"), *rows, self.new, spacing=4))

    def _add(self, text: str) -> None:
        name, _, value = text.partition("=")
        if value.strip():
            self._set(name.strip(), value)

    def _set(self, name: str, text: str) -> None:
        if text.strip():
            self._change(self._table | {name: _value(text.strip())})
        else:
            self._change({other: value for other, value in self._table.items() if other != name})


def editor_for(setting: SettingRow, change: Change) -> QWidget:
    if isinstance(setting.default, bool):
        box = QCheckBox(menu_text(setting.title))
        box.setChecked(setting.value)
        box.toggled.connect(change)
        return box
    if setting.choices:
        return ChoiceBox(setting.choices, str(setting.value), change)
    if isinstance(setting.value, dict):
        return TableEditor(setting.title, setting.value, change)
    return _line(setting.value, lambda text: change(text or setting.default))


def labelled(name: str, editor: QWidget) -> QWidget:
    editor.setAccessibleName(name)
    if isinstance(editor, QCheckBox | TableEditor):
        return editor
    editor.setFixedWidth(EDITOR_WIDTH)
    return panel(stack(ElidedLabel(name), None, editor, across=True, spacing=4))


def _line(value: Any, change: Callable[[str], object]) -> QLineEdit:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    line = QLineEdit(text)
    line.setCursorPosition(0)
    line.editingFinished.connect(lambda: change(line.text()) if line.text() != text else None)
    return line


def _value(text: str) -> Any:
    """JSON, or else a bare word."""
    try:
        return json.loads(text)
    except ValueError:
        return text
