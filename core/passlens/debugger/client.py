"""A front end's handle on the worker process. It imports little, so the worker can start before anything else."""

import itertools
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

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


class Worker:
    def __init__(self) -> None:
        # -P keeps the working directory, which may be a stranger's download, off the import path.
        command = [sys.executable, "-P", "-m", "passlens.debugger.worker"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._numbers = itertools.count(EVENT + 1)
        self._listener: threading.Thread | None = None
        self._is_stopped = False

    def send(self, channel: str, method: str, *arguments: Any) -> int:
        request = Request(next(self._numbers), channel, method, arguments)
        assert self.process.stdin is not None
        # The listener reports a dead worker.
        with suppress(OSError, ValueError):
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
        return request.number

    def listen(self, on_answer: Callable[[Answer], None], on_death: Callable[[], None]) -> None:
        """Both are called from another thread."""

        def receive() -> None:
            assert self.process.stdout is not None
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    on_answer(pickle.load(self.process.stdout))
            if not self._is_stopped:
                on_death()

        self._listener = threading.Thread(target=receive, daemon=True)
        self._listener.start()

    def stop(self) -> None:
        self._is_stopped = True
        self.process.kill()
        self.process.wait()
        if self._listener is not None:
            self._listener.join()
        for pipe in (self.process.stdin, self.process.stdout):
            assert pipe is not None
            with suppress(OSError):
                pipe.close()
