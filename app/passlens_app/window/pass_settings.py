"""The rules and settings of the chosen pass, or the settings of the whole pipeline."""

import json
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QLineEdit, QScrollArea, QWidget

from passlens.debugger.messages import PassRow, RuleRow, SettingRow
from passlens_app.window.look import ElidedLabel, label, menu_text, panel, stack, tooltip
from passlens_app.window.navigator import Navigator


class PassSettings(QScrollArea):
    def __init__(self, navigator: Navigator) -> None:
        super().__init__()
        self._navigator, self._pipeline = navigator, navigator.pipeline
        self._shown: object = None
        self.editors: dict[str, QWidget] = {}
        """By the key of the setting or the name of the rule."""
        self.setObjectName("passSettings")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        navigator.moved.connect(self._refresh)
        self._pipeline.summary_changed.connect(self._refresh)
        self._pipeline.failed.connect(self._forget_edits)

    def sizeHint(self) -> QSize:
        return QSize(260, 210)

    def _forget_edits(self) -> None:
        self._shown = None

    def _refresh(self) -> None:
        timeline = self._navigator.timeline
        if timeline is None:
            return
        row = timeline.row(self._navigator.position)
        settings = row.settings if row else timeline.summary.settings
        state = (settings, row and (row.name, row.entry, row.rules, row.priority))
        if state == self._shown:
            return
        focused = next((key for key, editor in self.editors.items() if editor.hasFocus()), None)
        self._shown, self.editors = state, {}
        parts: list[QWidget] = [ElidedLabel(row.name if row else "Pipeline settings", "strong")]
        parts.append(label(row.summary if row else "Choose a pass for its own settings and rules.", "muted", wrap=True))
        parts += [self._setting(setting) for setting in settings]
        if row and row.entry is not None:
            parts += [self._priority(row, row.entry)] if timeline.summary.is_ranked else []
            if len(row.rules) > 1 or any(not rule.enabled for rule in row.rules):
                parts += [label("RULES", "section"), *(self._rule(row, row.entry, rule) for rule in row.rules)]
        if (old := self.takeWidget()) is not None:
            old.deleteLater()
        self.setWidget(panel(stack(*parts, None, margins=(12, 10), spacing=6)))
        if focused in self.editors:
            self.editors[focused].setFocus()

    def _setting(self, setting: SettingRow) -> QWidget:
        name = setting.key.rpartition(".")[2].replace("_", " ")

        def change(value: Any) -> None:
            self._pipeline.change_settings({setting.key: value})

        editor: QWidget
        if isinstance(setting.default, bool):
            editor = QCheckBox(menu_text(name))
            editor.setChecked(setting.value)
            editor.toggled.connect(change)
        elif setting.choices:
            editor = QComboBox()
            editor.addItems(setting.choices)
            editor.setCurrentText(str(setting.value))
            editor.textActivated.connect(change)
        else:
            text = setting.value if isinstance(setting.value, str) else json.dumps(setting.value, ensure_ascii=False)
            line = editor = QLineEdit(text)
            line.setCursorPosition(0)
            line.editingFinished.connect(
                lambda: change(line.text() or setting.default) if line.text() != text else None
            )
        self.editors[setting.key] = editor
        widget = editor if isinstance(editor, QCheckBox) else _labelled(name, editor)
        widget.setToolTip(tooltip(f"{setting.help}\n--set {setting.key}=…"))
        return widget

    def _priority(self, row: PassRow, entry: int) -> QWidget:
        editor = self.editors["priority"] = QDoubleSpinBox(minimum=-1000, maximum=1000, value=row.priority)
        editor.setKeyboardTracking(False)
        editor.valueChanged.connect(lambda priority: self._pipeline.change_entry(entry, priority=priority))
        return _labelled("priority", editor)

    def _rule(self, row: PassRow, entry: int, rule: RuleRow) -> QWidget:
        def switch() -> None:
            boxes = ((other.name, self.editors[other.name]) for other in row.rules)
            off = tuple(name for name, box in boxes if isinstance(box, QCheckBox) and not box.isChecked())
            self._pipeline.change_entry(entry, disabled_rules=off)

        box = self.editors[rule.name] = QCheckBox(menu_text(rule.name))
        box.setChecked(rule.enabled)
        box.setToolTip(tooltip(rule.summary))
        box.setMinimumWidth(40)
        box.toggled.connect(switch)
        return box


def _labelled(name: str, editor: QWidget) -> QWidget:
    editor.setAccessibleName(name)
    editor.setFixedWidth(120)
    return panel(stack(ElidedLabel(name), None, editor, across=True, spacing=4))
