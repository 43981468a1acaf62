"""Notes that users pin to nodes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QInputDialog, QPlainTextEdit

from passlens.debugger.messages import Hit, NodeName, Note
from passlens_app.window.tables import Line, RemovableTable

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Notes(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._keeper, self._navigator = window, window.keeper, window.navigator
        self._listed: object = None
        self.table = RemovableTable(window.navigator, window.look, {"Note": 0, "On": 300}, "Select a node and press M.")
        window.tables.add(self.table, "Notes")
        window.navigator.shown_changed.connect(self._list)

    def edit(self) -> None:
        inspection = self._window.inspector.inspection
        if inspection is None:
            return
        name = NodeName(inspection.name, inspection.node)
        named = [note for note in self._keeper.desk.notes if note.node.label == name.label]
        # An id that differs is another node's only if the inspector shows no note here.
        old = next((note for note in named if note.node == name or "Notes" in dict(inspection.sections)), None)
        dialog = QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        dialog.setWindowTitle(f"Note on {name.label}")
        dialog.setLabelText("It shows beside the node, here and in exports. Leave it empty to remove it.")
        dialog.setTextValue(old.text if old else "")
        dialog.textValueSelected.connect(
            lambda text: self._replace(old, Note(name, text.strip()) if text.strip() else None)
        )
        dialog.setOkButtonText("Save  (Ctrl+Enter)")
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), dialog, dialog.accept)
        for editor in dialog.findChildren(QPlainTextEdit):
            editor.setTabChangesFocus(True)
            editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        dialog.open()

    def _replace(self, old: Note | None, new: Note | None) -> None:
        notes: list[Note | None] = [*self._keeper.desk.notes]
        notes = [new if note == old else note for note in notes] if old else [*notes, new]
        self._keeper.change(notes=tuple(note for note in notes if note))

    def _list(self) -> None:
        shown, timeline = self._navigator.shown, self._navigator.timeline
        if shown is None or timeline is None or not (shown.view.notes or self._listed):
            return
        notes = shown.view.notes

        def fill(found: list[tuple[int, int | None] | None]) -> None:
            if (notes, found) != self._listed:
                self._listed = notes, found
                lines = []
                for number, (note, where) in enumerate(zip(notes, found, strict=True), 1):
                    label = note.node.label if where else f"{note.node.label} (no such node now)"
                    position = timeline.after_steps(where[1]) if where and where[1] is not None else None
                    hits = [Hit(where[0], label, "", position)] if where else []
                    lines.append(
                        Line([f"{number}  {note.text}", label], hits, remove=partial(self._replace, note, None))
                    )
                self.table.fill(lines)

        self._window.pipeline.ask("notes", "find_nodes", shown.view, [note.node for note in notes], then=fill)
