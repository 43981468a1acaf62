"""The two states as text, one node to a line."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QApplication, QListView, QStyledItemDelegate, QStyleOptionViewItem

from passlens.debugger.messages import Line, Mode
from passlens_app.theme import MARKS, blend
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class _Lines(QAbstractListModel):
    def __init__(self, look: Look, parent: QListView) -> None:
        super().__init__(parent)
        self._look = look
        self.lines: list[Line] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.lines)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        line, theme = self.lines[index.row()], self._look.theme
        if role == Qt.ItemDataRole.DisplayRole:
            # A figure space is as wide as the marks.
            return f" {MARKS.get(line.change, chr(0x2007))}  {line.text}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(line.text)
        if role == Qt.ItemDataRole.ForegroundRole:
            return theme["accent" if line.node is None else "text" if line.change in MARKS else "muted"]
        return None


class TextDiff(QListView):
    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator = navigator
        self._is_following = False
        self._model = _Lines(look, self)
        self.setModel(self._model)
        self.setItemDelegate(_TintedLines(self._model, look, self))
        self.setUniformItemSizes(True)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Text diff")
        self.selectionModel().currentChanged.connect(self._on_current)
        navigator.shown_changed.connect(self._refresh)

    @property
    def lines(self) -> list[Line]:
        return self._model.lines

    def _refresh(self) -> None:
        navigator = self._navigator
        if navigator.mode is Mode.TEXT and navigator.shown:
            navigator.pipeline.ask("text", "text_diff", navigator.shown.view, then=self._set_lines)

    def _set_lines(self, lines: list[Line]) -> None:
        if lines != self._model.lines:
            self._model.beginResetModel()
            self._model.lines = lines
            self._model.endResetModel()
        subject = self._navigator.subject
        rows = [row for row, line in enumerate(lines) if line.node == subject] if subject is not None else []
        if rows and self.currentIndex().row() not in rows:
            # The arrow keys go on from here. It selects no node, or the next step would not be followed.
            self._is_following = True
            self.setCurrentIndex(self._model.index(rows[0]))
            self._is_following = False
            self.scrollTo(self.currentIndex(), QListView.ScrollHint.PositionAtCenter)

    def keyboardSearch(self, search: str) -> None:
        """Letters are the window's shortcuts."""

    def _on_current(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_following and (node := self.lines[index.row()].node) is not None:
            self._navigator.select(node)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            lines = (self.lines[row] for row in sorted(index.row() for index in self.selectedIndexes()))
            marks = {mark: sign.replace("−", "-") for mark, sign in MARKS.items()}
            QApplication.clipboard().setText("\n".join(f"{marks.get(line.change, ' ')} {line.text}" for line in lines))
        else:
            super().keyPressEvent(event)


class _TintedLines(QStyledItemDelegate):
    """The style sheet overrides a model's backgrounds, so they are painted here."""

    def __init__(self, model: _Lines, look: Look, parent: QListView) -> None:
        super().__init__(parent)
        self._model, self._look = model, look

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        change, theme = self._model.lines[index.row()].change, self._look.theme
        if change in MARKS:
            painter.fillRect(option.rect, blend(theme["panel"], theme.change(change), 0.15))
        super().paint(painter, option, index)
