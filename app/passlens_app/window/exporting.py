"""Exporting pictures from the window. The worker composes them and a thread paints them, so the window stays live."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from PySide6.QtCore import QMimeData, QObject, Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMenu

from passlens.debugger.messages import Mode
from passlens.debugger.timeline import ORIGINAL, WHOLE
from passlens.errors import InputError
from passlens_app.theme import theme_named

if TYPE_CHECKING:
    from passlens.picture.sheets.sheet import Sheet
    from passlens_app.exports.dialog import Choices, ExportDialog, Part
    from passlens_app.window.main_window import MainWindow


class Exporting(QObject):
    _finished = Signal(object)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._navigator, self._pipeline = window, window.navigator, window.pipeline
        self.dialog: ExportDialog | None = None
        self._last: Choices | None = None
        self._painting = 0
        self._finished.connect(self._on_finished, Qt.ConnectionType.QueuedConnection)
        self.destroyed.connect(lambda: gc.enable())

    @property
    def is_painting(self) -> bool:
        return self._painting > 0

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=self._has_picture)
        add("export", "&Export a picture…", self.open_dialog, "Ctrl+E", "export")
        add("copy-picture", "Copy the &picture", self.copy_picture, "Ctrl+Shift+E", "copy")

    def _has_picture(self) -> bool:
        return self._window.has_file() and self._navigator.shown is not None

    # Choosing

    def _possible_parts(self) -> list[Part]:
        """The most fitting first."""
        from passlens.picture.sheets.request import Extent
        from passlens_app.exports.dialog import PARTS

        navigator = self._navigator
        position = navigator.shown_position
        has_pass = position != ORIGINAL or bool(navigator.pinned)
        needs = {
            Extent.SUMMARY: has_pass,
            Extent.CHANGES: has_pass,
            Extent.SELECTION: navigator.selection is not None,
        }
        parts = [part for part in PARTS if needs.get(part.extent, True)]
        return [part for part in parts if position.step is not None or part != (Extent.SUMMARY, True)]

    def _first_choices(self) -> Choices:
        from passlens_app.exports.dialog import Choices

        mode = self._navigator.mode
        part, sides = self._possible_parts()[0], (Mode.SIDE_BY_SIDE if mode is Mode.TEXT else mode).value
        return self._last._replace(part=part, sides=sides) if self._last else Choices(part, sides)

    def open_dialog(self) -> None:
        from passlens_app.exports.dialog import ExportDialog

        window, navigator = self._window, self._navigator
        window.player.set_playing(False)
        has_sides = navigator.shown_position != ORIGINAL or bool(navigator.pinned)
        parts, has_notes = set(self._possible_parts()), bool(window.keeper.desk.notes)
        dialog = self.dialog = ExportDialog(
            window, window.look.theme, self._first_choices(), parts, has_sides, has_notes
        )
        dialog.picture_changed.connect(self._preview)
        dialog.save_asked.connect(self._save)
        dialog.copy_asked.connect(self._copy_previewed)
        dialog.finished.connect(self._forget_dialog)
        self._hold_garbage_collection()
        self._preview()
        dialog.open()

    def _forget_dialog(self) -> None:
        self._last, self.dialog = self.dialog.choices if self.dialog else self._last, None
        self._hold_garbage_collection()

    def _hold_garbage_collection(self) -> None:
        """A large sheet is many objects and no garbage. A search through them would freeze the window."""
        if self.dialog or self.is_painting:
            gc.disable()
        else:
            gc.enable()

    def _preview(self) -> None:
        def show(sheet: Sheet | None, message: str = "") -> None:
            if dialog is not None and dialog is self.dialog:
                dialog.show_sheet(sheet, message)

        if dialog := self.dialog:
            show(None, "Drawing…")
            self._ask("export", dialog.choices, show, lambda message: show(None, message))

    def _ask(
        self, channel: str, choices: Choices, then: Callable[[Sheet], object], otherwise: Callable[[str], object]
    ) -> None:
        from passlens.picture.sheets.request import SIDES, Extent, Request

        navigator, extent = self._navigator, choices.part.extent
        shown, timeline, position = navigator.shown, navigator.timeline, navigator.shown_position
        if shown is None:
            return
        view = shown.view
        if timeline and extent is not Extent.VIEW and not view.pinned and view.trace == timeline.summary.trace:
            position = position if choices.part.is_step else replace(position, step=None)
            at = timeline.view(position, view.arrangement)
            view = replace(view, start=at.start, end=at.end, before=at.before, after=at.after)
        view = replace(view, notes=view.notes if choices.with_notes else ())
        region = self._window.graph.camera.region() if extent is Extent.VIEW else None
        request = Request(
            extent, SIDES[choices.sides], navigator.selection, region, also_selected=navigator.selected_nodes[1:]
        )
        is_pinned = navigator.pinned and navigator.mode is not Mode.AFTER
        pinned = f"{navigator.pinned} › {navigator.state_title}" if is_pinned else ""

        def on_error(message: str) -> None:
            otherwise(message or "The pipeline has run again meanwhile. Try once more.")

        self._pipeline.ask(channel, "exporting.sheet", view, position, request, pinned, then=then, otherwise=on_error)

    # Saving and copying

    def _save(self) -> None:
        dialog, file, position = self.dialog, self._pipeline.file, self._navigator.shown_position
        if dialog is None or file is None or (sheet := dialog.preview.sheet) is None:
            return
        choices = dialog.choices
        step = f"-{position.step + 1}" if position.step is not None and choices.part.is_step else ""
        stage = {ORIGINAL: "original", WHOLE: "pipeline"}.get(position, f"{position.name}{step}")
        dialog.accept()
        self._window.files.ask_for_path(
            "Export a picture",
            f"{choices.kind.upper()} pictures (*.{choices.kind})",
            partial(self.write, sheet, choices),
            save_as=f"{file.path.stem}.{stage}.{choices.kind}",
        )

    def write(self, sheet: Sheet, choices: Choices, path: Path) -> None:
        from passlens_app.exports.formats import save_sheet

        self._window.tell(f"Saving {path}…")
        work = partial(save_sheet, sheet, path, theme_named(choices.theme), choices.scale)
        self._in_background(work, lambda _: self._window.files.saved.emit(path))

    def copy_picture(self) -> None:
        """The one that the dialog would start with, as a bitmap."""
        choices = self._first_choices()._replace(kind="png")
        self._ask("", choices, partial(self._copy, choices, None), self._pipeline.failed.emit)

    def _copy_previewed(self) -> None:
        if (dialog := self.dialog) and (sheet := dialog.preview.sheet):
            self._copy(dialog.choices, dialog.choices.scale, sheet)
            dialog.accept()

    def _copy(self, choices: Choices, scale: float | None, sheet: Sheet) -> None:
        from passlens_app.exports.formats import bitmap
        from passlens_app.exports.svg import svg_bytes
        from passlens_app.images import encoded

        theme = theme_named(choices.theme)

        def paint() -> tuple[QImage | None, bytes]:
            if choices.kind == "svg":
                return None, svg_bytes(sheet, theme)
            # Encoded here: Qt would do it on the window's thread, when another program pastes.
            return (image := bitmap(sheet, theme, scale)), encoded(image)

        def put(painted: tuple[QImage | None, bytes]) -> None:
            (image, data), content = painted, QMimeData()
            content.setData("image/svg+xml" if image is None else "image/png", data)
            if image is None:
                content.setText(data.decode())
            else:
                content.setImageData(image)
            QApplication.clipboard().setMimeData(content)
            self._window.tell(f"Copied the picture of {sheet.title}")

        self._in_background(paint, put)

    def _in_background(self, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        def run() -> None:
            outcome: Callable[[], object] = partial(self._pipeline.failed.emit, "The picture could not be painted.")
            try:
                outcome = partial(then, work())
            except InputError as error:
                outcome = partial(self._pipeline.failed.emit, str(error))
            finally:
                with suppress(RuntimeError):  # The window has closed.
                    self._finished.emit(outcome)

        self._painting += 1
        self._hold_garbage_collection()
        # No daemon: a file that is being saved when the window closes is still finished.
        threading.Thread(target=run).start()

    def _on_finished(self, outcome: Callable[[], object]) -> None:
        self._painting -= 1
        self._hold_garbage_collection()
        outcome()
