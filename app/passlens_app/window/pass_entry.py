"""One line of the pass list."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTreeWidget, QTreeWidgetItem

from passlens.debugger.messages import PassRow, Position

PLAIN = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
TIME_WIDTH = 52
PADDING = 6


class Entry(QTreeWidgetItem):
    """A pass, a heading, a page of steps or a step."""

    def __init__(
        self, text: str, position: Position | None, row: PassRow | None = None, steps: range = range(0)
    ) -> None:
        super().__init__([text])
        self.position, self.row, self.steps = position, row, steps
        self.effect: tuple[str, QColor] | None = None
        self.time: tuple[str, QColor] | None = None
        self.setFlags(PLAIN)
        if steps:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)

    def children(self) -> list["Entry"]:
        return [child for index in range(self.childCount()) if isinstance(child := self.child(index), Entry)]


class EntryPainter(QStyledItemDelegate):
    """Draws the figures at the right. The name gets all the room that they leave, which columns could not give it."""

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree

    def _figures(self, index: QModelIndex | QPersistentModelIndex) -> list[tuple[str, QColor, int]]:
        """Each with its distance from the right edge."""
        entry = self._tree.itemFromIndex(index)
        if not isinstance(entry, Entry):
            return []
        time_width = max(
            TIME_WIDTH, self._tree.fontMetrics().horizontalAdvance(entry.time[0]) + PADDING if entry.time else 0
        )
        figures = [(entry.time, PADDING), (entry.effect, PADDING + time_width)]
        return [(*figure, inset) for figure, inset in figures if figure and figure[0]]

    def initStyleOption(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> None:
        super().initStyleOption(option, index)
        metrics, features = option.fontMetrics, QStyleOptionViewItem.ViewItemFeature
        if figures := self._figures(index):
            before = 22 * sum(
                bool(option.features & part) for part in (features.HasCheckIndicator, features.HasDecoration)
            )
            after = max(inset + metrics.horizontalAdvance(text) for text, _, inset in figures)
            room = option.rect.width() - before - after - PADDING
            option.text = metrics.elidedText(option.text, Qt.TextElideMode.ElideMiddle, room)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        for text, colour, inset in self._figures(index):
            painter.setPen(colour)
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(option.rect.adjusted(0, 0, -inset, 0), right, text)
