"""Small widgets and layouts. They keep users' text as text."""

import html
import re
from collections.abc import Callable
from itertools import pairwise

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QFocusEvent, QPainter, QPaintEvent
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


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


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
    """Letters are the window's shortcuts, so one that is none must not move to another line."""

    def keyboardSearch(self, search: str) -> None:
        pass


def tool_button(action: QAction, with_text: bool = False) -> QToolButton:
    """Its action is in a menu, so Tab need not stop at it."""
    button = QToolButton()
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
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


def chain_tabs(*parts: QWidget) -> None:
    """Makes Tab go through these, and what is in them, in order. Qt puts new widgets last in the window."""
    widgets = dict.fromkeys(widget for part in parts for widget in (part, *part.findChildren(QWidget)))
    stops = [
        widget
        for widget in widgets
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and widget.focusProxy() is None
        and widget.window() is parts[0].window()
    ]
    for first, second in pairwise(stops):
        QWidget.setTabOrder(first, second)


def pass_focus_on(container: QWidget, target: Callable[[], QWidget]) -> None:
    """Going to the container goes to the target. A focus proxy would also be a second stop for Tab, and so a trap."""
    container.installEventFilter(_FocusPasser(container, target))


class _FocusPasser(QObject):
    def __init__(self, container: QWidget, target: Callable[[], QWidget]) -> None:
        super().__init__(container)
        self._target = target

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.gotFocus():
            self._target().setFocus(event.reason())
        return False
