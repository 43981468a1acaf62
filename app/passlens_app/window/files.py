"""Saving from the window, file dialogs, recent files, and noticing that the open file has changed."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, QSize, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QHeaderView, QToolButton, QWidget

from passlens.debugger.timeline import ORIGINAL, WHOLE
from passlens.errors import InputError
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.watch import Watch
from passlens_resources import EXAMPLES

MOST_RECENT = 12
NARROWEST_COLUMN = 90
DIALOG_SIZE = QSize(820, 480)
_DIALOG_ICONS = {
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
    "newFolderButton": "folder-plus",
    "listModeButton": "squares-four",
    "detailModeButton": "list",
}
_CONFIG_FILTER = "Pass configs (*.json)"


class Files(QObject):
    saved = Signal(Path)

    def __init__(self, window: QWidget, navigator: Navigator, look: Look, settings: QSettings) -> None:
        super().__init__(window)
        self._window, self._navigator, self._pipeline, self._settings = window, navigator, navigator.pipeline, settings
        self._look = look
        self.watch = Watch(self)
        """Of the files that are open."""
        self._pipeline.opened.connect(self._remember)

    @property
    def recent(self) -> list[Path]:
        names = self._settings.value("recent", [], list)
        return [Path(name) for name in names] if isinstance(names, list) else []

    def forget_recent(self) -> None:
        self._settings.remove("recent")

    def _remember(self) -> None:
        launch = self._pipeline.launch
        assert launch is not None
        # What was saved before this reading is no news.
        self.watch.follow([])
        self.watch.follow(launch.paths)
        self.add_recent(launch.workspace_path or launch.paths[0])

    def add_recent(self, path: Path) -> None:
        path = path.absolute()
        if not path.is_relative_to(EXAMPLES):
            self._settings.setValue("recent", [str(each) for each in dict.fromkeys([path, *self.recent])][:MOST_RECENT])

    def save_graph(self, before: bool = False) -> None:
        file, position = self._pipeline.file, self._navigator.shown_position
        if file is None:
            return
        stage = {ORIGINAL: "copy", WHOLE: "copy" if before else "result"}.get(position)
        step = "" if position.step is None else f"-{position.step + 1}"
        stage = stage or f"{'before' if before else 'after'}-{position.name}{step}"
        suffix = file.path.suffix if file.path.suffix.lower() in file.save_suffixes else file.save_suffixes[0]
        self.ask_for_path(
            "Save the graph",
            f"Graphs ({' '.join(f'*{each}' for each in file.save_suffixes)})",
            lambda path: self._navigator.save(path, before, lambda _: self.saved.emit(path)),
            save_as=f"{file.path.stem}.{stage}{suffix}",
        )

    def load_config(self) -> None:
        self.ask_for_path("Load a pass config", _CONFIG_FILTER, self._pipeline.load_config)

    def save_config(self) -> None:
        if (config := self._pipeline.config) is not None:
            self.ask_for_path("Save the pass config", _CONFIG_FILTER, self.writer(config.write), save_as="passes.json")

    def export_config(self, title: str) -> None:
        def export(path: Path) -> None:
            self._pipeline.ask(
                "", "export_config", title, self._pipeline.config, path, then=lambda _: self.saved.emit(path)
            )

        name = re.search(r"[\w.-]+\.json", title)
        self.ask_for_path(title, _CONFIG_FILTER, export, save_as=name[0] if name else "passes.json")

    def writer(self, write: Callable[[Path], object]) -> Callable[[Path], None]:
        """`write`, with its outcome told to the user."""

        def write_and_tell(path: Path) -> None:
            try:
                write(path)
            except InputError as error:
                self._pipeline.failed.emit(str(error))
            else:
                self.saved.emit(path)

        return write_and_tell

    def ask_for_path(
        self, title: str, filters: str, then: Callable[[Path], object], save_as: str = "", folder: bool = False
    ) -> None:
        dialog = QFileDialog(self._window, title, str(self.recent[0].parent if self.recent else Path.cwd()), filters)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if save_as:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(Path(save_as).suffix)
            dialog.selectFile("".join("_" if character in '\\/:*?"<>|' else character for character in save_as))
        else:
            dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(lambda name: then(Path(name)))
        dialog.resize(DIALOG_SIZE.boundedTo(self._window.size()))
        dialog.open()
        # Where Qt draws the dialog itself, it cuts sizes short, and its black arrows do not show on the dark theme.
        for header in dialog.findChildren(QHeaderView):
            header.setMinimumSectionSize(NARROWEST_COLUMN)
        for button in dialog.findChildren(QToolButton):
            if icon := _DIALOG_ICONS.get(button.objectName()):
                button.setIcon(self._look.icon(icon))
