"""Exports the report. `passlens report` makes it from the window's state, in a process that Cancel can end."""

from __future__ import annotations

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QMenu

from passlens.debugger.workspace import SUFFIX
from passlens.errors import InputError
from passlens.isolation import TiedProcess, describe_exit
from passlens_app.window.pipeline import Errand
from passlens_app.window.watch import stamp

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

POLL_MS = 100
_PREFIX = "passlens: "


class _Run:
    """Whatever it leaves behind, such as the weights that verify copies, is in one folder that goes with it."""

    def __init__(self, window: MainWindow, output: Path) -> None:
        if window.files.watch.has_changed:
            raise InputError("the input on disk is no longer the one that is shown. Reload it first (Ctrl+R).")
        self.output, self._earlier = output, stamp(output)
        self._scratch = tempfile.TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True)
        folder = Path(self._scratch.name)
        self._log, stored = folder / "log", folder / f"report{SUFFIX}"
        # Only code that already runs: not what a workspace names and the user has not let run.
        options = [f"--plugin={plugin}" for plugin in window.pipeline.plugins]
        options += [f"--inputs={inputs}"] if (inputs := window.verifying.inputs) else []
        try:
            replace(window.workspaces.current(), plugins=()).write(stored)
        except InputError:
            self._scratch.cleanup()
            raise
        with self._log.open("wb") as log:
            self.child = TiedProcess(
                "passlens_app",
                *("report", str(stored), f"--output={output}", *options),
                env={**os.environ, "TMPDIR": str(folder), "PYTHONIOENCODING": "utf-8"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
            )

    @property
    def has_written(self) -> bool:
        return stamp(self.output) != self._earlier

    def end(self) -> str:
        """Returns its last message."""
        self.child.kill()
        lines = self._log.read_text(encoding="utf-8", errors="replace").splitlines()
        self._scratch.cleanup()
        return next((line.removeprefix(_PREFIX) for line in reversed(lines) if line.startswith(_PREFIX)), "")


class Reporting(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline = window, window.pipeline
        self._run: _Run | None = None
        self._poll = QTimer(self, interval=POLL_MS)
        self._poll.timeout.connect(self._look_in)

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=lambda: self._pipeline.summary and not self._run)
        add("report", "Export a repor&t…", self._choose_path, "Ctrl+Shift+R", "article")

    def _choose_path(self) -> None:
        if file := self._pipeline.file:
            name = f"{file.path.stem}.report.html"
            self._window.files.ask_for_path("Export a report", "Web pages (*.html)", self._start, save_as=name)

    def _start(self, output: Path) -> None:
        try:
            self._run = _Run(self._window, output)
        except (InputError, OSError) as error:
            self._pipeline.failed.emit(f"Cannot start on the report: {error}")
        else:
            self._pipeline.set_errand(Errand("Writing the report", self.stop))
            self._poll.start()

    def _look_in(self) -> None:
        if (run := self._run) is None or (status := run.child.process.poll()) is None:
            return
        message = self.stop()
        if status == 0:
            self._window.files.saved.emit(run.output)
        elif run.has_written:
            self._window.banner.tell(f"Saved {run.output}. {message}", tone="warning")
        else:
            self._pipeline.failed.emit(message or f"The report’s process {describe_exit(status)}.")

    def stop(self) -> str:
        run, self._run = self._run, None
        self._poll.stop()
        self._pipeline.set_errand(None)
        return run.end() if run else ""
