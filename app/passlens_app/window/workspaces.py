"""Opening files, saving the window's state as a workspace, and never dropping a note on the way."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from passlens.debugger.messages import OPENABLE_SUFFIXES, Note
from passlens.debugger.workspace import SUFFIX, Input, MissingInputError, Place, Workspace
from passlens.errors import InputError
from passlens.files import is_among
from passlens.passes import Config
from passlens_app.launch import Launch
from passlens_app.window.banner import offer

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

Button = QMessageBox.StandardButton
_GRAPHS = f"Graphs and workspaces ({' '.join(f'*{suffix}' for suffix in (*OPENABLE_SUFFIXES, SUFFIX))});;All files (*)"


class Workspaces(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline, self._keeper = window, window.pipeline, window.keeper
        self.path: Path | None = None
        self._saved_notes: tuple[Note, ...] = ()
        self._inputs: tuple[Input, ...] = ()
        """With the hashes that they had when they were read."""
        self._is_leaving = False
        self._pipeline.opened.connect(self._on_opened)
        self._keeper.changed.connect(self._entitle)

    @property
    def has_unsaved_notes(self) -> bool:
        return self._window.has_file() and self._keeper.desk.notes != self._saved_notes

    # Opening

    def open(self, *paths: Path, moved_input: Path | None = None) -> None:
        if self.may_leave(partial(self.open, *paths, moved_input=moved_input)):
            try:
                self._pipeline.open(Launch.of_paths(paths, moved_input=moved_input))
            except MissingInputError as error:
                ask = partial(self._window.files.ask_for_path, "Locate the input", _GRAPHS)
                locate = offer("Locate it…", lambda: ask(lambda path: self.open(*paths, moved_input=path)))
                self._window.banner.tell(str(error), locate)
            except InputError as error:
                self._window.banner.tell(str(error))

    def open_example(self, name: str) -> None:
        if self.may_leave(partial(self.open_example, name)):
            self._pipeline.open(Launch.of_example(name))

    def choose_file(self) -> None:
        self._window.files.ask_for_path("Open a graph", _GRAPHS, self.open)

    def choose_folder(self) -> None:
        self._window.files.ask_for_path("Open a folder of dumps or snapshots", "", self.open, folder=True)

    def choose_other(self) -> None:
        if launch := self._pipeline.launch:
            self._window.files.ask_for_path("Compare with", _GRAPHS, partial(self.open, launch.paths[0]))

    def _on_opened(self, again: bool) -> None:
        launch = self._pipeline.launch
        assert launch is not None
        self._inputs = tuple(Input(str(path.absolute())) for path in launch.paths)
        if not again:
            self.path, self._saved_notes = launch.workspace_path, launch.desk.notes
        if launch.workspace is not None:
            self._pipeline.ask("", "changed_inputs", launch.workspace, then=self._tell_of_changes)
        self._entitle()

    def _tell_of_changes(self, changed: list[Path]) -> None:
        if not changed:
            return
        message = f"{changed[0]} has changed since this workspace was saved. The Notes tab has every note."
        if self._window.plugins.withheld:
            self._window.plugins.ask_to_run(message)
        else:
            self._window.banner.tell(message)

    def _entitle(self) -> None:
        if launch := self._pipeline.launch:
            name = self.path.name if self.path else " › ".join(path.absolute().name for path in launch.paths)
            self._window.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – Passlens")
            self._window.setWindowModified(self.has_unsaved_notes)

    def may_leave(self, then: Callable[[], object]) -> bool:
        """If not, it asks about the unsaved notes, and calls `then` once the user has decided."""
        if self._is_leaving or not self.has_unsaved_notes:
            return True

        def leave() -> None:
            self._is_leaving = True
            try:
                then()
            finally:
                self._is_leaving = False

        buttons = Button.Save | Button.Discard | Button.Cancel
        box = QMessageBox(
            QMessageBox.Icon.Question, "Passlens", "Save your notes in a workspace first?", buttons, self._window
        )
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.button(Button.Save).clicked.connect(lambda: self.save(leave))
        box.button(Button.Discard).clicked.connect(leave)
        box.open()
        return False

    # Saving

    def current(self) -> Workspace:
        navigator, graph = self._window.navigator, self._window.graph
        place = Place(
            navigator.position, navigator.mode, navigator.arrangement, navigator.selection, zoom=graph.camera.zoom
        )
        if anchor := graph.anchor():
            place = replace(place, anchor=anchor[0], offset=anchor[1])
        return Workspace(
            inputs=self._inputs,
            plugins=tuple(dict.fromkeys([*self._window.plugins.withheld, *map(str, self._pipeline.plugins)])),
            config=self._pipeline.config or Config(),
            desk=self._keeper.desk,
            view=place,
        )

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self.path is None:
            self.save_as(then)
        else:
            self._write(self.path, then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        name = (self.path or Path(self._inputs[0].path)).stem + SUFFIX
        write = partial(self._write, then=then)
        self._window.files.ask_for_path("Save the workspace", f"Workspaces (*{SUFFIX})", write, save_as=name)

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        """At once and in this process, so that notes are safe whatever the worker is doing. The hashes follow."""
        workspace = self.current()

        def write(path: Path) -> None:
            if is_among(path, workspace.paths):
                raise InputError(f"{path} is the workspace's input. Choose another name.")
            workspace.write(path)
            self.path, self._saved_notes = path, workspace.desk.notes
            self._entitle()
            self._window.files.add_recent(path)
            if workspace.inputs[0].sha256 or not self._pipeline.can_answer:
                (then or bool)()
            else:
                self._pipeline.ask(
                    "", "hashed", workspace.inputs, then=add_hashes, otherwise=lambda _: (then or bool)()
                )

        def add_hashes(inputs: tuple[Input, ...]) -> None:
            self._inputs = inputs
            self._write(path, then)

        self._window.files.writer(write)(path)

    def copy_command(self) -> None:
        from passlens_app.command_text import command_for

        navigator, workspace = self._window.navigator, self.current()

        def copy(workspace: Workspace, defaults: Config) -> None:
            QApplication.clipboard().setText(command := command_for(workspace, defaults))
            self._window.tell(f"Copied: {command}")

        def go_on(found: list[tuple[int, int | None] | None]) -> None:
            # A node stays selected in states that do not have it, and there `--select` would be refused.
            is_here = all(place is not None and place[1] is None for place in found)
            view = workspace.view if is_here else replace(workspace.view, selection=None)
            self._pipeline.ask("", "default_config", then=partial(copy, replace(workspace, view=view)))

        if navigator.shown and navigator.selection:
            self._pipeline.ask("", "find_nodes", navigator.shown.view, [navigator.selection], then=go_on)
        else:
            go_on([])
