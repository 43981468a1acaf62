"""A front end's handle on the worker process. It imports little, so the worker can start before anything else."""

import itertools
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from passlens.isolation import Child

EVENT = 0
"""The number of a message that answers no request."""


class Request(NamedTuple):
    number: int
    channel: str
    """A request that is still waiting is dropped when a later one has its channel. Empty for one that must be done."""
    method: str
    """Of the session; or `module.function`, for a function of this package that takes the session first."""
    arguments: tuple[Any, ...]


class Answer(NamedTuple):
    number: int
    value: Any = None
    error: str | None = None
    """Empty for a request that has become pointless."""
    is_progress: bool = False
    """The answer is still to come."""


class Worker:
    def __init__(self) -> None:
        self._child = Child("passlens.debugger.worker")
        self.process = self._child.process
        self._numbers = itertools.count(EVENT + 1)
        self._listener: threading.Thread | None = None
        self._is_stopped = False

    def send(self, channel: str, method: str, *arguments: Any) -> int:
        request = Request(next(self._numbers), channel, method, arguments)
        # The listener reports a dead worker.
        with suppress(OSError, ValueError):
            self._child.requests.write(pickle.dumps(request))
            self._child.requests.flush()
        return request.number

    def listen(self, on_answer: Callable[[Answer], None], on_death: Callable[[], None]) -> None:
        """Both are called from another thread."""

        def receive() -> None:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    on_answer(pickle.load(self._child.answers))
            if not self._is_stopped:
                on_death()

        self._listener = threading.Thread(target=receive, daemon=True)
        self._listener.start()

    def stop(self) -> None:
        self._is_stopped = True
        self._child.stop(self._listener)
