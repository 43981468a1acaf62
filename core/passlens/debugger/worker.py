"""The process that owns the trace. It serves one session on its standard input and output, and ends with them."""

import importlib
import os
import pickle
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from passlens.debugger.client import EVENT, Answer, Request
from passlens.debugger.document import Document
from passlens.debugger.jobs import Job
from passlens.debugger.session import Session, StaleViewError
from passlens.errors import InputError
from passlens.isolation import expect_large_graphs, take_over_streams
from passlens.passes import CancelledError


class _Server:
    def __init__(self, requests: BinaryIO, answers: BinaryIO) -> None:
        self._requests, self._answers = requests, answers
        self._waiting: deque[Request] = deque()
        self._arrived = threading.Condition()
        self._sending = threading.Lock()
        self._session: Session | None = None
        self._stop_job = threading.Event()

    def serve(self) -> None:
        threading.Thread(target=self._receive, daemon=True).start()
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting)
                request = self._waiting.popleft()
            self._answer(request, partial(self._call, request))

    def _answer(self, request: Request, work: Callable[[], object]) -> None:
        try:
            result = work()
            if isinstance(result, Job):
                self._start(request, result)
            else:
                self._send(Answer(request.number, result))
        except (StaleViewError, CancelledError):
            self._send(Answer(request.number, error=""))
        except Exception as error:
            if not isinstance(error, InputError):
                traceback.print_exc()
            self._send(Answer(request.number, error=_message(error)))

    def _start(self, request: Request, job: Job) -> None:
        """One at a time: a new job cancels the one before."""
        self._stop_job.set()
        self._stop_job = threading.Event()
        work = partial(
            job.work, lambda text: self._send(Answer(request.number, text, is_progress=True)), self._stop_job.is_set
        )
        threading.Thread(target=self._answer, args=(request, work), daemon=True).start()

    def _call(self, request: Request) -> Any:
        if request.method == "open":
            self._session = Session(_open(request.arguments[0]), self._report)
            self._session.lay_out_start()
            return self._session.opened()
        if request.method in ("cancel", "run"):
            self._stop_job.set()
        if self._session is None:
            raise StaleViewError
        module, _, name = request.method.rpartition(".")
        if module:
            return getattr(importlib.import_module(f"passlens.debugger.{module}"), name)(
                self._session, *request.arguments
            )
        return getattr(self._session, name)(*request.arguments)

    def _report(self, event: object) -> None:
        self._send(Answer(EVENT, error=_message(event)) if isinstance(event, Exception) else Answer(EVENT, event))

    def _send(self, answer: Answer) -> None:
        data = pickle.dumps(answer)
        with self._sending, suppress(OSError):
            self._answers.write(data)
            self._answers.flush()

    def _receive(self) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                request: Request = pickle.load(self._requests)
                with self._arrived:
                    if request.channel:
                        self._waiting = deque(other for other in self._waiting if other.channel != request.channel)
                    self._waiting.append(request)
                    self._arrived.notify()
        os._exit(0)


def _open(paths: list[Path]) -> Document:
    if len(paths) == 1:
        return Document(paths[0], mapped=True)
    from passlens.debugger.difference import Pair

    return Pair(paths[0], paths[1], mapped=True)


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"Passlens has a bug: {type(error).__name__}: {error}"


def main() -> None:
    requests, answers = take_over_streams()
    expect_large_graphs()
    # Pictures are served while a pipeline runs on another thread.
    sys.setswitchinterval(0.001)
    _Server(requests, answers).serve()


if __name__ == "__main__":
    main()
