"""The process that owns the trace. It serves one session on its standard input and output, and ends with them."""

import gc
import importlib
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from contextlib import suppress
from typing import Any, BinaryIO

from passlens.debugger.client import EVENT, Answer, Request
from passlens.debugger.document import Document
from passlens.debugger.session import Session, StaleViewError
from passlens.errors import InputError


class _Server:
    def __init__(self, requests: BinaryIO, answers: BinaryIO) -> None:
        self._requests, self._answers = requests, answers
        self._waiting: deque[Request] = deque()
        self._arrived = threading.Condition()
        self._sending = threading.Lock()
        self._session: Session | None = None

    def serve(self) -> None:
        threading.Thread(target=self._receive, daemon=True).start()
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting)
                request = self._waiting.popleft()
            try:
                self._send(Answer(request.number, self._call(request)))
            except StaleViewError:
                self._send(Answer(request.number, error=""))
            except Exception as error:
                if not isinstance(error, InputError):
                    traceback.print_exc()
                self._send(Answer(request.number, error=_message(error)))

    def _call(self, request: Request) -> Any:
        if request.method == "open":
            self._session = Session(Document(request.arguments[0][0], mapped=True), self._report)
            self._session.lay_out_start()
            return self._session.opened()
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


def _message(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"Passlens has a bug: {type(error).__name__}: {error}"


def main() -> None:
    # Whatever a pass or a library prints must not land among the answers.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Building a large graph makes millions of objects and no garbage.
    gc.set_threshold(200_000, 20, 20)
    # Pictures are served while a pipeline runs on another thread.
    sys.setswitchinterval(0.001)
    _Server(requests, answers).serve()


if __name__ == "__main__":
    main()
