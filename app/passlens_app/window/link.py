"""The window's end of the line to a worker."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from passlens.debugger.client import EVENT, Answer, Worker

Callback = Callable[[Any], object]


class Link(QObject):
    """Callbacks run on the window's thread. Of several requests on one channel, only the last is answered."""

    reported = Signal(object)
    failed = Signal(str)
    progressed = Signal(str)
    died = Signal()
    busy_changed = Signal()
    _answered = Signal(object)
    _ended = Signal()

    def __init__(self, worker: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = worker
        self._waiting: dict[int, tuple[str, Callback | None, Callable[[str], object] | None]] = {}
        self.is_closed = False
        self._answered.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._ended.connect(self._on_ended, Qt.ConnectionType.QueuedConnection)
        worker.listen(self._answered.emit, self._ended.emit)

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def ask(
        self,
        channel: str,
        method: str,
        *arguments: Any,
        then: Callback | None = None,
        otherwise: Callable[[str], object] | None = None,
    ) -> None:
        if not self.is_closed:
            self.expect(self.worker.send(channel, method, *arguments), channel, then, otherwise)

    def expect(
        self, number: int, channel: str, then: Callback | None, otherwise: Callable[[str], object] | None
    ) -> None:
        if channel:
            self._waiting = {other: entry for other, entry in self._waiting.items() if entry[0] != channel}
        self._waiting[number] = (channel, then, otherwise)
        self.busy_changed.emit()

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self._waiting.clear()
            self.worker.stop()

    def _deliver(self, answer: Answer) -> None:
        if self.is_closed:
            return
        if answer.number == EVENT:
            self.reported.emit(answer)
        elif answer.is_progress:
            self.progressed.emit(answer.value)
        elif (entry := self._waiting.pop(answer.number, None)) is not None:
            _, then, otherwise = entry
            if answer.error is None:
                if then:
                    then(answer.value)
            elif otherwise:
                otherwise(answer.error)
            elif answer.error:
                self.failed.emit(answer.error)
            self.busy_changed.emit()

    def _on_ended(self) -> None:
        if not self.is_closed:
            self.close()
            self.died.emit()
