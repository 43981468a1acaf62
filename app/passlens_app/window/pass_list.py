"""The passes, each with its check box, its effect and, when opened, its steps."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QDrag, QDropEvent, QMouseEvent
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from passlens.debugger.messages import PassRow, Position, StepRow, Summary, View
from passlens.debugger.timeline import ORIGINAL, WHOLE, position_of
from passlens.passes import Status
from passlens.wording import counted, duration, signed
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.pass_entry import PLAIN, Entry, EntryPainter
from passlens_app.window.widgets import Tree, tooltip

STEPS_IN_PAGE = 200
CHECK_BOX_WIDTH = 22
NAME = 0

_WORDS = {
    Status.PENDING: "…",
    Status.DISABLED: "off",
    Status.FILTERED: "filtered",
    Status.STOPPED_EARLY: "stopped",
    Status.NOT_REACHED: "not run",
    Status.FAILED: "failed",
}


class PassList(Tree):
    listed = Signal(int)
    """With the number of passes that are hidden."""

    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator, self._pipeline, self._look = navigator, navigator.pipeline, look
        self.entries: dict[Position, Entry] = {}
        self.hides_idle = False
        self._partitions: dict[Position, int] = {}
        self._sections: dict[tuple[str, ...], Entry] = {}
        self.setItemDelegate(EntryPainter(self))
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setAccessibleName("Passes")
        self.setDragDropMode(QTreeWidget.DragDropMode.InternalMove)
        self.currentItemChanged.connect(self._on_current)
        self.itemChanged.connect(self._on_checked)
        self.itemExpanded.connect(self._fill)
        self._pipeline.summary_changed.connect(self._rebuild)
        self._pipeline.opened.connect(self._on_opened)
        look.changed.connect(self._rebuild)
        navigator.keeper.changed.connect(self._rebuild)
        navigator.moved.connect(self._follow)

    def hide_idle(self, hidden: bool) -> None:
        self.hides_idle = hidden
        self._rebuild()

    def show_partitions(self, counts: dict[Position, int]) -> None:
        """They take the place of the times, so that one sees which pass made or lost a partition."""
        self._partitions = counts
        self._rebuild()

    # Building

    def _on_opened(self, again: bool) -> None:
        if not again:
            self.entries, self._sections = {}, {}
            self._rebuild()

    def _rebuild(self) -> None:
        summary, scrolled = self._pipeline.summary, self.verticalScrollBar().value()
        opened = [position for position, entry in self.entries.items() if entry.isExpanded()]
        closed = {path for path, entry in self._sections.items() if not entry.isExpanded()}
        hidden, current = 0, self.currentItem()
        was_in_view = current is not None and self.viewport().rect().contains(self.visualItemRect(current).center())
        with QSignalBlocker(self):
            self.entries, self._sections = {}, {}
            self.clear()
            file = self._pipeline.file
            self._add_end(ORIGINAL, "Original", "file", f"{file.nodes:,}" if file else "")
            if summary is not None:
                hidden = self._add_passes(summary)
                self._add_end(WHOLE, "Result", "flag", "…" if summary.running else f"{summary.nodes_after:,}")
            for path, entry in self._sections.items():
                entry.setExpanded(path not in closed)
        counts = [(self.entries[at], count) for at, count in self._partitions.items() if at in self.entries]
        for place, (entry, count) in enumerate(counts):
            differs = place == 0 or count != counts[place - 1][1]
            entry.time = counted(count, "part"), self._look.theme["accent" if differs else "muted"]
        for position in opened:
            if position in self.entries:
                self.entries[position].setExpanded(True)
        self._follow(scroll=False)
        self.listed.emit(hidden)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        if was_in_view and not self.underMouse():
            self.scrollTo(self.currentIndex())

    def _add_end(self, position: Position, text: str, icon: str, nodes: str) -> None:
        entry = self.entries[position] = Entry(text, position)
        entry.setIcon(NAME, self._look.icon(icon))
        entry.effect = nodes, self._look.theme["text"]
        entry.time = "nodes", self._look.theme["muted"]
        self.addTopLevelItem(entry)

    def _add_passes(self, summary: Summary) -> int:
        """Returns how many are hidden."""
        current = self._navigator.position
        previous: tuple[str, ...] = ()
        hidden, is_ranked = 0, summary.is_ranked
        parents: list[QTreeWidgetItem] = [self.invisibleRootItem()]
        for row in summary.rows:
            is_idle = not row.steps and not row.remarks and row.status not in (Status.DISABLED, Status.FAILED)
            if self.hides_idle and is_idle and (row.name, row.repeat) != (current.name, current.repeat):
                hidden += 1
                continue
            section = (*row.section, f"round {row.round}") if row.round > 1 else row.section
            shared = next(
                (n for n, (a, b) in enumerate(zip(section, previous, strict=False)) if a != b),
                min(len(section), len(previous)),
            )
            del parents[shared + 1 :]
            for depth in range(shared, len(section)):
                heading = self._sections[(*section[: depth + 1], row.name)] = Entry(section[depth], None)
                heading.setForeground(NAME, self._look.theme["muted"])
                parents[-1].addChild(heading)
                parents.append(heading)
            parents[-1].addChild(self._pass_entry(row, is_ranked))
            previous = section
        return hidden

    def _pass_entry(self, row: PassRow, is_ranked: bool) -> Entry:
        theme = self._look.theme
        text = f"{row.priority:g} · {row.short_name}" if is_ranked and row.entry is not None else row.short_name
        entry = self.entries[position_of(row)] = Entry(text, position_of(row), row, range(row.steps))
        if row.entry is not None and row.round == 1:
            entry.setFlags(PLAIN | Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsDragEnabled)
            is_on = self._pipeline.is_enabled(row)
            entry.setCheckState(NAME, Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked)
        if any(point.on == "pass" and point.name == row.name for point in self._navigator.keeper.desk.breakpoints):
            entry.setIcon(NAME, self._look.icon("circle-fill", theme["error"]))
        if row.problems:
            entry.setIcon(
                NAME, self._look.icon("warning", theme["error" if row.status is Status.FAILED else "warning"])
            )
        entry.setForeground(NAME, theme["text" if row.steps or row.problems else "muted"])
        if row.status in _WORDS:
            entry.time = _WORDS[row.status], self._look.theme["error" if row.status is Status.FAILED else "muted"]
        else:
            entry.effect = _effect(row), self._look.theme["text" if row.node_change or row.groups else "muted"]
            entry.time = duration(row.seconds), self._look.theme["muted"]
        entry.setToolTip(NAME, tooltip(f"{row.name}: {_outcome(row)}\n{row.summary}"))
        return entry

    def _fill(self, entry: Entry) -> None:
        """Steps are listed when they are first looked at, and in pages where there are many."""
        row, steps, summary = entry.row, entry.steps, self._pipeline.summary
        if row is None or summary is None or entry.childCount() or not steps:
            return
        with QSignalBlocker(self):
            if len(steps) > STEPS_IN_PAGE:
                pages = (steps[start : start + STEPS_IN_PAGE] for start in range(0, len(steps), STEPS_IN_PAGE))
                entry.addChildren(
                    [Entry(f"steps {page[0] + 1:,} to {page[-1] + 1:,}", None, row, page) for page in pages]
                )
            else:
                entry.addChildren([Entry(f"{step + 1:,}", position_of(row, step)) for step in steps])
                view = View(summary.trace, end=summary.steps)
                name_steps = partial(self._name_steps, entry, self.entries)
                self._pipeline.ask("", "steps", view, row.first_step + steps[0], len(steps), then=name_steps)

    def _name_steps(self, parent: Entry, built_with: dict[Position, Entry], steps: list[StepRow]) -> None:
        if built_with is self.entries:
            for child, number, step in zip(parent.children(), parent.steps, steps, strict=False):
                subject = "/".join(step.subject.split("/")[-2:])
                child.setText(NAME, f"{number + 1:,}   {subject}")
                child.setToolTip(NAME, tooltip(f"{step.rule} at {step.subject}\n{step.why}"))

    # Keeping in step with the navigator

    def _follow(self, scroll: bool = True) -> None:
        position = self._navigator.position
        entry = self.entries.get(Position(position.name, position.repeat))
        while entry and position.step is not None and entry.isExpanded():
            inner = (child for child in entry.children() if position.step in child.steps or child.position == position)
            entry = next(inner, None)
            if entry and entry.steps and scroll:
                entry.setExpanded(True)
        if entry is not None and entry is not self.currentItem():
            with QSignalBlocker(self):
                self.setAutoScroll(scroll)
                self.setCurrentItem(entry)
                self.setAutoScroll(True)

    def _on_current(self, entry: QTreeWidgetItem | None) -> None:
        if isinstance(entry, Entry) and entry.position is not None and entry.position != self._navigator.position:
            self._navigator.go(entry.position)

    def _on_checked(self, entry: Entry) -> None:
        if entry.row and entry.flags() & Qt.ItemFlag.ItemIsUserCheckable:
            is_on = entry.checkState(NAME) is Qt.CheckState.Checked
            if is_on != self._pipeline.is_enabled(entry.row):
                self._pipeline.change_pass(entry.row, enabled=is_on)

    def _box_under(self, event: QMouseEvent) -> Entry | None:
        entry = self.itemAt(event.position().toPoint())
        if isinstance(entry, Entry) and entry.flags() & Qt.ItemFlag.ItemIsUserCheckable:
            left = self.visualRect(self.indexFromItem(entry, NAME)).left()
            return entry if left <= event.position().x() < left + CHECK_BOX_WIDTH else None
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click on a check box leaves the user on the pass that they are looking at."""
        if (entry := self._box_under(event)) is None:
            super().mousePressEvent(event)
        else:
            is_on = entry.checkState(NAME) is Qt.CheckState.Checked
            entry.setCheckState(NAME, Qt.CheckState.Unchecked if is_on else Qt.CheckState.Checked)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        (self.mousePressEvent if self._box_under(event) else super().mouseDoubleClickEvent)(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._box_under(event) is None:
            super().mouseReleaseEvent(event)

    # Reordering

    def startDrag(self, actions: Qt.DropAction) -> None:
        """With no picture of the row, which would hide the line that shows where it will land."""
        drag = QDrag(self)
        drag.setMimeData(self.mimeData(self.selectedItems()))
        drag.exec(Qt.DropAction.MoveAction)

    def dropEvent(self, event: QDropEvent) -> None:
        """The list is rebuilt from the new config, so Qt must not move or delete the row itself."""
        y = event.position().y()
        others = (e for e in self.entries.values() if e.row and e.row.round == 1 and self.visualItemRect(e).isValid())
        above = [
            e.row.entry for e in others if e.row and e.row.entry is not None and self.visualItemRect(e).center().y() < y
        ]
        row, last_above = self._navigator.row, max(above, default=-1)
        if row is not None and row.entry is not None:
            self._pipeline.move_pass(row, last_above + (last_above < row.entry) - row.entry)
        event.setDropAction(Qt.DropAction.IgnoreAction)
        event.accept()
        self.setState(QTreeWidget.State.NoState)


def _effect(row: PassRow) -> str:
    if row.node_change:
        return signed(row.node_change)
    return counted(row.groups, "group") if row.groups else "±0" * bool(row.steps)


def _outcome(row: PassRow) -> str:
    if row.steps:
        return f"{counted(row.steps, 'step')}, {signed(row.node_change)} nodes"
    words = {Status.RAN: "changed nothing", Status.FILTERED: f"filtered out by {row.filter_text}"}
    return words.get(row.status, row.status.value)
