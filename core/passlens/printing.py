"""Takes in what other people's code prints in this process, from Python or C, and repeats it on standard error."""

import io
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from passlens.isolation import read_log

TICK_SECONDS = 0.1


@dataclass
class Preferences:
    echoes: bool = True
    log: Path | None = None
    """Where to hold text until it is repeated, so that it outlasts a crash."""


PREFERENCES = Preferences()
# One for good, since a logging handler may keep it.
_STREAM = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)


class _Diversion:
    """The standard streams belong to the process, so captures that overlap share one of these."""

    def __init__(self) -> None:
        path = PREFERENCES.log
        self.log = path.open("a+b", buffering=0) if path else tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.users = 0
        self._repeated = self.size
        _flush()
        self._streams, self._descriptors = (sys.stdout, sys.stderr), (os.dup(1), os.dup(2))
        self.errors = sys.stderr
        with suppress(AttributeError, OSError, ValueError):
            if sys.stderr.fileno() == 2:
                self.errors = open(self._descriptors[1], "w", errors="backslashreplace", closefd=False)  # noqa: SIM115
        for descriptor in (1, 2):
            os.dup2(self.log.fileno(), descriptor)
        sys.stdout = sys.stderr = _STREAM

    @property
    def size(self) -> int:
        return os.fstat(self.log.fileno()).st_size

    def repeat(self) -> None:
        start, self._repeated = self._repeated, self.size
        if start < self._repeated:
            echo(read_log(self.log, start, self._repeated))

    def end(self) -> None:
        sys.stdout, sys.stderr = self._streams
        for descriptor, saved in enumerate(self._descriptors, 1):
            os.dup2(saved, descriptor)
            os.close(saved)
        self.log.truncate(0)
        self.log.close()


_lock = threading.RLock()
_diversion: _Diversion | None = None


def echo(text: str) -> None:
    with _lock, suppress(OSError, ValueError):
        if text and PREFERENCES.echoes and (stream := _diversion.errors if _diversion else sys.stderr):
            stream.write(text)
            stream.flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    if os.name == "posix":
        import ctypes

        ctypes.CDLL(None).fflush(None)


@contextmanager
def capturing(keep: Callable[[str], object], on_tick: Callable[[], object] = bool) -> Iterator[None]:
    """`keep` is given all that was printed, however the block ends. Meanwhile another thread calls `on_tick`."""
    global _diversion
    with _lock:
        diversion = _diversion = _diversion or _Diversion()
        diversion.users += 1
        start = diversion.size
    is_over = threading.Event()

    def follow() -> None:
        while not is_over.wait(TICK_SECONDS):
            with _lock:
                diversion.repeat()
            on_tick()

    follower = threading.Thread(target=follow, daemon=True)
    try:
        follower.start()
        yield
    finally:
        is_over.set()
        follower.join()
        _flush()
        with _lock:
            diversion.repeat()
            text = read_log(diversion.log, start)
            diversion.users -= 1
            if not diversion.users:
                diversion.end()
                _diversion = None
        keep(text)


@contextmanager
def silenced() -> Iterator[list[str]]:
    """For a process with one thread. What is printed is not repeated, and is in the list once the block has ended."""
    echoed, PREFERENCES.echoes = PREFERENCES.echoes, False
    log: list[str] = []
    try:
        with capturing(log.append):
            yield log
    finally:
        PREFERENCES.echoes = echoed
