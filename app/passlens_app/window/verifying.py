"""Finds the rewrite that changes a model's results, and saves it as a small model."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from passlens.debugger.messages import View
from passlens.debugger.verifying import Verdict, Verification

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow

_TONES = {Verdict.EQUAL: "added", Verdict.AMPLIFIED_ROUNDING: "warning", Verdict.COULD_NOT_RUN: "warning"}


class Verifying(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._pipeline, self._navigator = window, window.pipeline, window.navigator
        self.inputs: Path | None = None
        self._pipeline.opened.connect(self._on_opened)

    def add_actions(self, menu: QMenu) -> None:
        add = partial(self._window.commands.add, menu, when=self._can_verify)
        add("verify", "&Verify", self.verify, "V", "shield-check")
        add("verify-with", "Verify with inputs from a file…", self._choose_inputs)
        add("reproducer", "Save a repro&ducer…", self.save_reproducer, when=self._can_reproduce)

    def _on_opened(self, again: bool) -> None:
        self.inputs = self.inputs if again else None

    def _can_verify(self) -> bool:
        file, summary = self._pipeline.file, self._pipeline.summary
        return bool(file and file.can_verify and summary and not summary.cancelled and not self._pipeline.is_running)

    def _can_reproduce(self) -> bool:
        shown = self._navigator.shown
        return (
            self._can_verify()
            and shown is not None
            and shown.view.trace > 0
            and bool(shown.step or self._navigator.selection)
        )

    def _choose_inputs(self) -> None:
        self._window.files.ask_for_path("Choose the inputs", "NumPy arrays (*.npz)", self.verify)

    def verify(self, inputs: Path | None = None) -> None:
        """With the inputs that last worked, or else with seeded ones."""
        summary, inputs = self._pipeline.summary, inputs or self.inputs
        if summary is None:
            return

        def show(result: Verification) -> None:
            if self._pipeline.summary is None or self._pipeline.summary.trace != summary.trace:
                return
            self.inputs = inputs
            remedy = None
            if result.outcome is Verdict.DIVERGES and result.blame is not None:
                self._navigator.select(None)
                self._navigator.go_to_state(result.blame.step_index + 1)
                remedy = self._window.commands["reproducer"]
            elif result.outcome is Verdict.COULD_NOT_RUN:
                remedy = self._window.commands["verify-with"]
            inputs_used = f" Run on {result.inputs}." if result.inputs else ""
            self._window.banner.tell(
                result.message + inputs_used, remedy, _TONES.get(result.outcome, "error"), summary.trace
            )

        self._window.banner.dismiss()
        self._pipeline.start_job("Verifying", "jobs.verify", View(summary.trace), inputs, then=show)

    def save_reproducer(self) -> None:
        shown, nodes = self._navigator.shown, self._navigator.selected_nodes

        def tell(paths: list[Path]) -> None:
            self._window.tell(f"Saved {', '.join(path.name for path in paths)} in {paths[0].parent}")

        def save(path: Path) -> None:
            assert shown is not None
            self._pipeline.start_job("Saving", "jobs.save_reproducer", shown.view, nodes, self.inputs, path, then=tell)

        if shown is not None and (file := self._pipeline.file) is not None:
            suffix = file.save_suffixes[0]
            title = "Save the selected nodes as a model" if nodes else "Save this step as a model"
            self._window.files.ask_for_path(title, f"Models (*{suffix})", save, save_as=f"reproducer{suffix}")
