"""Plays the steps one after another."""

from PySide6.QtCore import QObject, QTimer, Signal

from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline
from passlens_app.window.navigator import Navigator

STEP_MS = 700


class Player(QObject):
    changed = Signal()

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator)
        self._navigator = navigator
        self.timer = QTimer(self, interval=STEP_MS)
        self.timer.timeout.connect(self._advance)
        navigator.pipeline.opened.connect(lambda: self.set_playing(False))

    @property
    def is_playing(self) -> bool:
        return self.timer.isActive()

    def set_playing(self, playing: bool) -> None:
        if playing:
            if self._navigator.position == WHOLE:
                self._navigator.position = ORIGINAL
            self.timer.start()
            self._navigator.move(Timeline.next_step)
        else:
            self.timer.stop()
        self.changed.emit()

    def _advance(self) -> None:
        if self._navigator.position == WHOLE:
            self.set_playing(False)
        elif self._navigator.is_settled:
            self._navigator.move(Timeline.next_step)
