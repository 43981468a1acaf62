"""Calls a plugin's code in this process, so that what it prints, raises or never finishes does no harm."""

import ctypes
import faulthandler
import itertools
import mmap
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from passlens.errors import InputError
from passlens.isolation import CrashError, RemoteError
from passlens.passes import CancelledError, Match, Pass, PassContext, PassError, Rule
from passlens.passes.rules import DeclinedError
from passlens.printing import PREFERENCES, capturing

T = TypeVar("T")

TICKS_OF_GRACE = 3
_PACKAGE = str(Path(__file__).parent)
_OUR_SIGNALS = (CancelledError, DeclinedError, InputError, PassError, RemoteError)


class Journal:
    """Notes which call of a plugin's code is under way. A run after a crash fails that call instead of making it."""

    def __init__(self, folder: Path) -> None:
        self._call, self._crash, self.log = folder / "call", folder / "crash", folder / "log"
        self._numbers = itertools.count(1)
        if not self._call.exists():
            self._call.write_bytes(bytes(8))
        with self._call.open("r+b") as file:
            self._current = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
        number, _, self._report = (self._crash.read_text("utf-8") if self._crash.exists() else "0").partition("\n")
        self._fatal = int(number)

    @property
    def is_in_call(self) -> bool:
        return bool(self._current[0])

    def note_crash(self, message: str) -> None:
        last_words = self.log.read_bytes()[-4000:].decode(errors="replace") if self.log.exists() else ""
        self._crash.write_text(f"{self._current[0]}\n{message}\n{last_words}", "utf-8")
        self._current[0] = 0
        self.log.unlink(missing_ok=True)

    def keep(self) -> None:
        """From now on, in this process."""
        global _journal
        _journal, PREFERENCES.log = self, self.log
        faulthandler.enable(all_threads=False)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        outer, number = self._current[0], next(self._numbers)
        if number == self._fatal:
            raise CrashError(*self._report.split("\n", 1))
        self._current[0] = number
        try:
            return function(*arguments)
        finally:
            self._current[0] = outer


_journal: Journal | None = None


def call(function: Callable[..., T], *arguments: Any) -> T:
    """Whatever goes wrong in the function becomes a `RemoteError`."""
    try:
        return _journal.call(function, *arguments) if _journal else function(*arguments)
    except _OUR_SIGNALS:
        raise
    except (Exception, SystemExit) as error:
        raise RemoteError.of(error) from error


def guarded(definition: Pass) -> Pass:
    rules = tuple(replace(rule, rewrite=partial(_rewrite, rule)) for rule in definition.rules)
    return replace(definition, run=partial(_run, definition.run), rules=rules)


def _rewrite(rule: Rule, match: Match) -> str:
    why = call(rule.rewrite, match)
    return why if why and isinstance(why, str) else rule.summary or f"The rule {rule.name} applies."


def _run(run: Callable[[PassContext], None], context: PassContext) -> None:
    thread, ticks = threading.get_ident(), itertools.count()

    def interrupt_if_cancelled() -> None:
        # Only in the user's own frames, so that no edit is cut in half.
        if context.is_cancelled() and next(ticks) >= TICKS_OF_GRACE:
            filename = sys._current_frames()[thread].f_code.co_filename
            if not filename.startswith((_PACKAGE, threading.__file__)):
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(CancelledError))

    with capturing(partial(setattr, context, "output"), interrupt_if_cancelled):
        call(run, context)
