"""Tables that lead to nodes: findings by cause, groups, and operator counts."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QFocusEvent, QKeySequence, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from passlens.debugger.messages import Finding, GroupRow, Hit
from passlens.ir import Outcome
from passlens.wording import signed
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import Tree, capitalized, tooltip

MOST_LINES = 2000
_OUTCOME_ICONS = {
    Outcome.ERROR: "x-circle",
    Outcome.FAILED: "x-circle",
    Outcome.WARNING: "warning",
    Outcome.DECLINED: "prohibit",
}
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Line(QTreeWidgetItem):
    """`hits` become its children when it is opened. A click goes to the first."""

    def __init__(
        self,
        texts: Sequence[str],
        hits: Sequence[Hit] = (),
        opens: bool = False,
        remove: Callable[[], object] | None = None,
    ) -> None:
        super().__init__([" ".join(text.splitlines()) for text in texts])
        self.hits, self.remove = hits, remove
        for column, text in enumerate(texts):
            self.setToolTip(column, tooltip(text))
        if opens:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class Table(Tree):
    def __init__(self, navigator: Navigator, look: Look, columns: dict[str, int], when_empty: str) -> None:
        """`columns` gives each heading its width: 0 to take what is left, and negative for figures."""
        super().__init__()
        self.navigator, self.look, self.when_empty = navigator, look, when_empty
        self.lines: list[Line] = []
        self._figures = [column for column, width in enumerate(columns.values()) if width < 0]
        self.setHeaderLabels(list(columns))
        self.setUniformRowHeights(True)
        self.header().setStretchLastSection(False)
        for column, width in enumerate(columns.values()):
            if width:
                self.setColumnWidth(column, abs(width))
            else:
                self.header().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        for column in self._figures:
            self.headerItem().setTextAlignment(column, _RIGHT)
        self.itemExpanded.connect(self._open)
        self.itemClicked.connect(self._go)
        self.itemActivated.connect(self._go)

    def fill(self, lines: Sequence[Line]) -> None:
        for line in lines:
            for column in self._figures:
                line.setTextAlignment(column, _RIGHT)
        current, scrolled = self.currentItem(), self.verticalScrollBar().value()
        top = current and (current.parent() or current)
        name, row = (top.text(0), self.indexOfTopLevelItem(top)) if top else ("", -1)
        inner = top.indexOfChild(current) if top and current else -1
        opened = {line.text(0) for line in self.lines if line.isExpanded()}
        self.clear()
        self.lines = list(lines)
        self.addTopLevelItems(list(lines))
        # Going to a line's node often fills the table anew. The keyboard must not lose its place by that.
        for line in lines:
            if line.text(0) in opened:
                self._open(line)
                line.setExpanded(True)
        if lines and (top is not None or self.hasFocus()):
            near = lines[min(max(row, 0), len(lines) - 1)]
            line = next((each for each in (near, *lines) if each.text(0) == name), near)
            self.setCurrentItem(line.child(inner) or line)
            self.verticalScrollBar().setValue(scrolled)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() is not Qt.FocusReason.MouseFocusReason and (line := self.currentItem()):
            line.setSelected(True)

    def _open(self, line: Line) -> None:
        if not line.childCount():
            for hit in line.hits:
                line.addChild(child := Line([f"{hit.title}:  {hit.text}"], [hit]))
                child.setFirstColumnSpanned(True)

    def _go(self, line: Line) -> None:
        hit = line.hits[0] if line.hits else None
        if hit is not None and hit.node is not None:
            if hit.position is None:
                self.navigator.reveal(hit.node)
            else:
                self.navigator.go(hit.position, hit.node)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.topLevelItemCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.look.theme["muted"])
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(24, 0, -24, 0), flags, self.when_empty)


class RemovableTable(Table):
    """The Delete key, or the menu, removes a line."""

    def __init__(self, navigator: Navigator, look: Look, columns: dict[str, int], when_empty: str) -> None:
        super().__init__(navigator, look, columns, when_empty)
        remove = QAction("Remove", self)
        remove.setShortcut(QKeySequence.StandardKey.Delete)
        remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        remove.triggered.connect(self._remove)
        self.addAction(remove)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setRootIsDecorated(False)

    def _remove(self) -> None:
        if isinstance(line := self.currentItem(), Line) and line.remove:
            line.remove()


class FindingsTable(Table):
    counted_changed = Signal()

    def __init__(self, navigator: Navigator, look: Look) -> None:
        columns = {"Cause": 0, "Outcome": 90, "From": 190, "Nodes": -60}
        super().__init__(navigator, look, columns, "No errors, warnings or near misses.")
        self.findings: list[Finding] = []
        self._asked: object = None
        navigator.pipeline.summary_changed.connect(self.refresh)
        navigator.shown_changed.connect(self.refresh)
        look.changed.connect(self._draw)

    def refresh(self) -> None:
        summary, shown = self.navigator.pipeline.summary, self.navigator.shown
        view = shown.view if shown and shown.view.offload else None
        if summary is not None and (summary, view) != self._asked:
            self._asked = summary, view
            self.navigator.pipeline.ask("findings", "findings", summary.trace, view, then=self._show)

    def _show(self, findings: list[Finding]) -> None:
        if findings != self.findings:
            self.findings = findings
            self._draw()
            self.counted_changed.emit()

    def _draw(self) -> None:
        lines = []
        for finding in self.findings[:MOST_LINES]:
            texts = [
                capitalized(finding.cause),
                finding.outcome.value,
                finding.source,
                f"{finding.count:,}",
            ]
            lines.append(line := Line(texts, finding.hits, opens=True))
            colour = self.look.theme.outcome(finding.outcome)
            line.setIcon(0, self.look.icon(_OUTCOME_ICONS.get(finding.outcome, "info"), colour))
            line.setForeground(1, colour)
        self.fill(lines)


class ViewTable(Table):
    """A table of the view that is shown. It asks the worker only while it can be seen."""

    method = ""

    def __init__(self, navigator: Navigator, look: Look, columns: dict[str, int], when_empty: str) -> None:
        super().__init__(navigator, look, columns, when_empty)
        self._rows: object = None
        navigator.shown_changed.connect(self._refresh)
        look.changed.connect(self._redraw)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _redraw(self) -> None:
        self._rows = None
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible() and (shown := self.navigator.shown) is not None:
            self.navigator.pipeline.ask(self.method, self.method, shown.view, then=self._show)

    def _show(self, rows: list[Any]) -> None:
        if rows != self._rows:
            self._rows = rows
            self.fill([self.line_for(row) for row in rows[:MOST_LINES]])

    def line_for(self, row: Any) -> Line:
        raise NotImplementedError


class GroupsTable(ViewTable):
    method = "groups"

    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__(
            navigator,
            look,
            {"Partition": 240, "Why": 0, "Crossing": -90, "Nodes": -60},
            "This state has no partitions.",
        )

    def line_for(self, row: GroupRow) -> Line:
        line = Line([row.label, row.reason, row.crossing, f"{row.size:,}"], row.hits, opens=True)
        line.setIcon(0, self.look.icon("square-fill", self.look.theme.tint(row.tint)))
        return line


class CountsTable(ViewTable):
    method = "operator_counts"

    def __init__(self, navigator: Navigator, look: Look) -> None:
        columns = {"Operator": 240, "Before": -80, "After": -80, "Change": -80, "": 0}
        super().__init__(navigator, look, columns, "This graph has no operators.")
        self.setRootIsDecorated(False)

    def line_for(self, row: tuple[str, int, int]) -> Line:
        op, before, after = row
        line = Line([op, f"{before:,}", f"{after:,}", signed(after - before) if after != before else ""])
        line.setForeground(3, self.look.theme["added" if after > before else "removed"])
        return line
