"""The rules and settings of the chosen pass, or the settings of the whole pipeline."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QScrollArea, QWidget

from passlens.debugger.messages import PassRow, RuleRow, SettingRow
from passlens_app.window.navigator import Navigator
from passlens_app.window.setting_editors import NumberBox, editor_for, labelled
from passlens_app.window.widgets import ElidedLabel, chain_tabs, label, menu_text, panel, stack, tooltip


class PassSettings(QScrollArea):
    def __init__(self, navigator: Navigator, pass_list: QWidget) -> None:
        super().__init__()
        self._pass_list = pass_list
        self._navigator, self._pipeline = navigator, navigator.pipeline
        self._shown: object = None
        self.editors: dict[str, QWidget] = {}
        """By the key of the setting or the name of the rule."""
        self.setObjectName("passSettings")
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        navigator.moved.connect(self._refresh)
        self._pipeline.summary_changed.connect(self._refresh)
        self._pipeline.failed.connect(self._forget_edits)

    def sizeHint(self) -> QSize:
        return QSize(260, 190)

    def _forget_edits(self) -> None:
        self._shown = None

    def _refresh(self) -> None:
        timeline, row = self._navigator.timeline, self._navigator.row
        if timeline is None:
            return
        settings = (
            tuple({each.key: each for each in (*row.filters, *row.settings)}.values())
            if row
            else timeline.summary.settings
        )
        state = (settings, row and (row.name, row.entry, row.rules, row.priority))
        if state == self._shown:
            return
        widget = self.window().focusWidget()
        focused = next((key for key, editor in self.editors.items() if widget and editor.isAncestorOf(widget)), None)
        self._shown, self.editors = state, {}
        parts: list[QWidget] = [ElidedLabel(row.name if row else "Pipeline settings", "strong")]
        parts.append(label(row.summary if row else "Choose a pass for its own settings and rules.", "muted", wrap=True))
        parts += [self._setting(setting) for setting in settings]
        if row and row.entry is not None:
            parts += [self._priority(row)] if timeline.summary.is_ranked else []
            if len(row.rules) > 1 or any(not rule.enabled for rule in row.rules):
                parts += [label("RULES", "section"), *(self._rule(row, rule) for rule in row.rules)]
        if (old := self.takeWidget()) is not None:
            old.deleteLater()
        self.setWidget(page := panel(stack(*parts, None, margins=(12, 10), spacing=6)))
        chain_tabs(self._pass_list, page)
        if focused is not None:
            self.editors.get(focused, self._pass_list).setFocus()

    def _setting(self, setting: SettingRow) -> QWidget:
        editor = editor_for(setting, lambda value: self._pipeline.change_settings({setting.key: value}))
        self.editors[setting.key] = editor
        widget = labelled(setting.title, editor)
        widget.setToolTip(tooltip(f"{setting.help}\n--set {setting.key}=…"))
        return widget

    def _priority(self, row: PassRow) -> QWidget:
        editor = NumberBox(row.priority, lambda priority: self._pipeline.change_pass(row, priority=priority))
        self.editors["priority"] = editor
        return labelled("priority", editor)

    def _rule(self, row: PassRow, rule: RuleRow) -> QWidget:
        def switch() -> None:
            boxes = ((other.name, self.editors[other.name]) for other in row.rules)
            off = tuple(name for name, box in boxes if isinstance(box, QCheckBox) and not box.isChecked())
            self._pipeline.change_pass(row, disabled_rules=off)

        box = self.editors[rule.name] = QCheckBox(menu_text(rule.name))
        box.setChecked(rule.enabled)
        box.setToolTip(tooltip(rule.summary))
        box.setMinimumWidth(40)
        box.toggled.connect(switch)
        return box
