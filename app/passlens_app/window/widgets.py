"""Small widgets and layouts. They keep users' text as text."""

import html
import re

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QSizePolicy, QToolButton, QTreeWidget, QWidget

TOOLTIP_COLUMNS = 90


def tooltip(text: str) -> str:
    """Qt would take anything that looks like a tag for one, and would then wrap it to a narrow column."""
    lines = (line for paragraph in text.splitlines() for line in _wrapped(paragraph))
    wrapped = html.escape("\n".join(lines))
    return f"<p style='white-space: pre'>{wrapped}</p>" if text else ""


def _wrapped(line: str) -> list[str]:
    if len(line) <= TOOLTIP_COLUMNS:
        return [line]
    import textwrap

    return textwrap.wrap(line, TOOLTIP_COLUMNS)


def menu_text(text: str) -> str:
    return text.replace("&", "&&")


def label(text: str = "", style: str = "", wrap: bool = False) -> QLabel:
    """`style` is an object name that the style sheet knows."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setObjectName(style)
    widget.setWordWrap(wrap)
    # A long name may break after its separators, and must not widen the panel that it is in.
    widget.setText(re.sub(r"([_/.])(?=\w)", "\\1\u200b", text) if wrap else text)
    widget.setMinimumWidth(1 if wrap else 0)
    return widget


class ElidedLabel(QLabel):
    """One line that gives way to its neighbours. The tooltip has all of it."""

    def __init__(self, text: str = "", style: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(10, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, text)


class Tree(QTreeWidget):
    """It shares the keyboard with the window's single-key shortcuts: Home is its own, and letters are not."""

    def keyboardSearch(self, search: str) -> None:
        pass

    def event(self, event: QEvent) -> bool:
        is_home = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Home and not event.modifiers()
        if is_home and event.type() is QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)


def tool_button(action: QAction, with_text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setIconSize(QSize(18, 18))
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    if with_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def stack(
    *parts: QWidget | QBoxLayout | None, across: bool = False, margins: tuple[int, int] = (0, 0), spacing: int = 0
) -> QBoxLayout:
    """A row or a column. None is a stretch."""
    layout = QBoxLayout(QBoxLayout.Direction.LeftToRight if across else QBoxLayout.Direction.TopToBottom)
    layout.setContentsMargins(*margins, *margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def panel(layout: QBoxLayout, style: str = "panel") -> QWidget:
    widget = QWidget()
    widget.setObjectName(style)
    widget.setLayout(layout)
    return widget


def clear(layout: QBoxLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
