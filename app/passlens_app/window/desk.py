"""The user's target, what-ifs, breakpoints and notes, and undoing changes to them and to the passes."""

from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from passlens.debugger.workspace import Desk
from passlens.passes import Config
from passlens_app.window.pipeline import Pipeline

Edit = tuple[Desk, Desk] | tuple[Config, Config]
"""Before and after."""


class DeskKeeper(QObject):
    changed = Signal()

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        self._pipeline = pipeline
        self.desk = Desk()
        self.target_revision = 0
        self._done: list[Edit] = []
        self._undone: list[Edit] = []
        pipeline.opened.connect(self._on_opened)
        pipeline.config_edited.connect(lambda before, after: self._record((before, after)))

    def _on_opened(self, again: bool) -> None:
        launch = self._pipeline.launch
        if not again and launch is not None:
            # The first picture does not wait for a target. It is set once it is known to load.
            self.desk, self._done, self._undone = replace(launch.desk, target=""), [], []

    def change(self, undoable: bool = True, **fields: Any) -> None:
        before, self.desk = self.desk, replace(self.desk, **fields)
        if undoable and self.desk != before:
            self._record((before, self.desk))
        self.changed.emit()

    def _record(self, edit: Edit) -> None:
        self._done.append(edit)
        self._undone.clear()

    def can_undo(self) -> bool:
        return bool(self._done) and self._pipeline.file is not None

    def can_redo(self) -> bool:
        return bool(self._undone) and self._pipeline.file is not None

    def undo(self) -> None:
        self._undone.append(edit := self._done.pop())
        self._restore(edit[0])

    def redo(self) -> None:
        self._done.append(edit := self._undone.pop())
        self._restore(edit[1])

    def _restore(self, state: Desk | Config) -> None:
        if isinstance(state, Config):
            self._pipeline.run(state, is_edit=False)
        else:
            self.desk = state
            self.changed.emit()
