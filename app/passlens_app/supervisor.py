"""Runs a command that has plugins in a second process, so that a crash in their code still ends in a report."""

import atexit
import gc
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from passlens.guarding import Journal
from passlens.isolation import TiedProcess, describe_exit
from passlens_app.cli import INTERRUPTED
from passlens_app.terminal import print_message

JOURNAL = "PASSLENS_JOURNAL"


def supervised(command: Callable[[], int]) -> int:
    """After a crash the command runs once more, and the call that crashed fails instead."""
    if folder := os.environ.pop(JOURNAL, ""):
        return _watched(command, Journal(Path(folder)))
    if not _is_whole_process():
        return command()
    with tempfile.TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True) as folder:
        journal = Journal(Path(folder))
        status = _run_again(folder)
        if journal.is_in_call and status != INTERRUPTED:
            journal.note_crash(f"Its process {describe_exit(status)}.")
            print_message(f"A plugin's process {describe_exit(status)}. Running again, up to that point.")
            status = _run_again(folder)
        if status < 0 or (journal.is_in_call and status != INTERRUPTED):
            print_message(f"The process {describe_exit(status)}.")
            return 1
    return status


def _is_whole_process() -> bool:
    """Whether `sys.argv` is this command, and not that of a script which calls it."""
    return Path(sys.argv[0]).stem == "passlens" or getattr(sys.modules["__main__"], "__package__", "") == __package__


def _run_again(folder: str) -> int:
    child = TiedProcess("passlens_app", *sys.argv[1:], env={**os.environ, JOURNAL: folder})
    try:
        return child.process.wait()
    except KeyboardInterrupt:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(1)
        return INTERRUPTED
    finally:
        child.kill()


def _watched(command: Callable[[], int], journal: Journal) -> int:
    journal.keep()
    atexit.unregister(gc.freeze)  # A plugin may rely on the collections at exit to close its files.
    try:
        return command()
    finally:
        # A plugin may still print as the process ends.
        sys.stdout.flush()
        os.dup2(2, 1)
