"""A box that drops over the window to type in and pick from: the search, and the command palette."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget
from shiboken6 import isValid

from passlens.debugger.messages import Hit
from passlens.wording import counted, shortened
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import label, stack

WIDTH, HEIGHT, TOP = 780, 390, 70
LONGEST_TITLE = 400
Choice = tuple[str, str, Callable[[], object]]
"""A title, a remark beside it, and what choosing it does."""

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
_TAB_KEYS = {Qt.Key.Key_Tab: Qt.Key.Key_Down, Qt.Key.Key_Backtab: Qt.Key.Key_Up}
_BY_MOUSE = (Qt.FocusReason.MouseFocusReason, Qt.FocusReason.PopupFocusReason)


class Picker(QFrame):
    def __init__(self, window: QWidget, look: Look, home: QWidget, placeholder: str) -> None:
        """The keyboard goes back to where it was, or to `home` if that has gone."""
        super().__init__(window)
        self._look, self._home = look, home
        self.choices: Sequence[Choice] = ()
        self._came_from = home
        self.query = QLineEdit(placeholderText=placeholder)
        self.list = QTreeWidget(columnCount=2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setMaximumSectionSize(340)
        self.footer, self.whole_title = label(style="muted"), label(wrap=True)
        self.whole_title.hide()
        self.setObjectName("picker")
        self.setLayout(stack(self.query, self.list, self.whole_title, self.footer, margins=(8, 8), spacing=6))
        self.hide()
        self.query.installEventFilter(self)
        self.query.textChanged.connect(self.look_up)
        self.list.itemClicked.connect(self.choose)
        self.list.currentItemChanged.connect(self._spell_out)

    def _spell_out(self, item: QTreeWidgetItem | None) -> None:
        """The current title, if its line is too short for it."""
        title = item.text(0) if item else ""
        self.whole_title.setText(shortened(title, LONGEST_TITLE))
        self.whole_title.setVisible(self.fontMetrics().horizontalAdvance(title) > self.list.columnWidth(0) - 12)

    def look_up(self, text: str) -> None:
        raise NotImplementedError

    def pop_up(self) -> None:
        window = self.parentWidget()
        assert window is not None
        width = min(WIDTH, window.width() - 40)
        focused = window.focusWidget() or self._home
        other = focused.parentWidget()
        self._came_from = other._came_from if isinstance(other, Picker) else focused
        self.setGeometry((window.width() - width) // 2, TOP, width, min(HEIGHT, window.height() - 2 * TOP))
        self.show()
        self.raise_()
        self.query.setFocus()
        self.query.selectAll()
        self.look_up(self.query.text())

    def offer(self, choices: Sequence[Choice], footer: str) -> None:
        self.choices = choices
        self.list.clear()
        for title, remark, _ in choices:
            item = QTreeWidgetItem(self.list, [title, remark])
            item.setForeground(1, self._look.theme["muted"])
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        self.footer.setText(footer)

    def choose(self) -> None:
        row = self.list.currentIndex().row()
        if row >= 0:
            self._put_away()
            self.choices[row][2]()

    def _put_away(self) -> None:
        (self._came_from if isValid(self._came_from) and self._came_from.isVisible() else self._home).setFocus()
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            if event.reason() is Qt.FocusReason.ActiveWindowFocusReason:
                self._put_away()
            elif not (self.underMouse() and event.reason() in _BY_MOUSE):
                self.hide()
        elif isinstance(event, QKeyEvent) and event.type() is QEvent.Type.ShortcutOverride:
            if event.key() in (*_LIST_KEYS, Qt.Key.Key_Escape):
                event.accept()
        elif isinstance(event, QKeyEvent) and event.type() is QEvent.Type.KeyPress:
            if event.key() in _LIST_KEYS:
                QApplication.sendEvent(self.list, event)
            elif key := _TAB_KEYS.get(Qt.Key(event.key())):
                QApplication.sendEvent(self.list, QKeyEvent(event.type(), key, Qt.KeyboardModifier.NoModifier))
            elif event.key() == Qt.Key.Key_Escape:
                self._put_away()
            elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                self.choose()
            else:
                return False
            return True
        return False


class NodeSearch(Picker):
    def __init__(self, window: QWidget, look: Look, home: QWidget, navigator: Navigator) -> None:
        super().__init__(window, look, home, "Find a node by name, operator, attribute or shape")
        self._navigator = navigator
        self._is_waiting = self._chosen_early = False
        navigator.pipeline.opened.connect(self._forget)

    def _forget(self) -> None:
        """The matches were nodes of another reading."""
        self._is_waiting = self._chosen_early = False
        self.offer((), "")

    def look_up(self, text: str) -> None:
        if (shown := self._navigator.shown) is not None:
            self._is_waiting = True
            self._navigator.pipeline.ask("search", "search", shown.view, text, then=self._show)

    def _show(self, found: tuple[int, list[Hit]]) -> None:
        total, hits = found
        listed = f", the first {len(hits)} listed" if total > len(hits) else ""
        footer = f"{counted(total, 'match', 'matches')}{listed}. F3 goes to the next."
        if not total:
            footer = (
                "No match. " if self.query.text() else ""
            ) + "Try: conv   op:Add   name:layer.2   attr:axis=1   shape:1x64"
        reveal = self._navigator.reveal
        self.offer([(hit.title, hit.text, partial(reveal, hit.node)) for hit in hits if hit.node is not None], footer)
        self._is_waiting = False
        if self._chosen_early:
            self.choose()

    def choose(self) -> None:
        """Enter may come before the answer to what was typed."""
        self._chosen_early = self._is_waiting
        if not self._is_waiting:
            super().choose()

    def step(self, by: int) -> None:
        if self.choices:
            row = (self.list.currentIndex().row() + by) % len(self.choices)
            self.list.setCurrentIndex(self.list.model().index(row, 0))
            self.choices[row][2]()


class ListPicker(Picker):
    """Narrows a list down to the lines that have every word typed."""

    def __init__(self, window: QWidget, look: Look, home: QWidget) -> None:
        super().__init__(window, look, home, "")
        self._all: Sequence[Choice] = ()

    def pick(self, placeholder: str, choices: Sequence[Choice]) -> None:
        self._all = choices
        self.query.setPlaceholderText(placeholder)
        self.query.clear()
        self.pop_up()

    def look_up(self, text: str) -> None:
        words = text.casefold().split()
        choices = [
            choice for choice in self._all if all(word in f"{choice[0]} {choice[1]}".casefold() for word in words)
        ]
        self.offer(choices, counted(len(choices), "choice") if choices else "Nothing matches.")
