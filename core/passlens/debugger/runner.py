"""Runs a document's pipeline in the background, and reruns it when the config changes."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from passlens.debugger.document import Document
from passlens.debugger.messages import Summary
from passlens.debugger.summary import summarize
from passlens.debugger.verifying import structural_errors
from passlens.errors import InputError
from passlens.passes import CancelledError, Config, Trace

QUIET_SECONDS = 0.15
"""A run that is over sooner reports only its end, so that the pass list does not flicker."""
TRACES_KEPT = 3


class Runner:
    def __init__(self, document: Document, report: Callable[[Summary | Exception], None]) -> None:
        self._document = document
        self._report = report
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._reusable: Trace | None = None
        self._last_number = 0
        self.traces: dict[int, Trace] = {}
        """The latest few, each as it was when last reported: other threads read them while the run goes on."""

    def prepare(self, config: Config) -> Summary:
        """The pass list of a config that has not run. It is trace 0."""
        module, plan = self._document.module, self._document.registry.plan(config)
        trace = Trace(module, plan, module, [slot.status for slot in plan.slots])
        return self._publish(0, trace, running=True)

    def start(self, config: Config, number: int) -> None:
        """`number`, from 1, names the trace. Raises `InputError` for a bad config, and leaves the current run alone."""
        self._document.registry.plan(config)
        self.cancel()
        self._stop = threading.Event()
        self._last_number = number
        arguments = (config, number, self._stop, self._thread)
        self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self._stop.set()

    def wait(self) -> None:
        """Until the latest run has been checked, and has reported for the last time."""
        if self._thread is not None:
            self._thread.join()

    def _run(self, config: Config, number: int, stop: threading.Event, earlier: threading.Thread | None) -> None:
        if earlier is not None:
            earlier.join()
        last_report = time.monotonic()

        def on_progress(trace: Trace) -> None:
            nonlocal last_report
            if time.monotonic() - last_report > QUIET_SECONDS and number == self._last_number:
                self._report(self._publish(number, trace, running=True))
                last_report = time.monotonic()

        try:
            self._document.detach()
            trace = self._document.run(
                config, previous=self._reusable, on_progress=on_progress, is_cancelled=stop.is_set
            )
        except Exception as error:
            self._report(error)
            if not isinstance(error, InputError):
                raise
            return
        trace.result.forget_derived()
        if not trace.cancelled or self._reusable is None:
            self._reusable = trace
        if number == self._last_number:
            self._report(self._publish(number, trace, running=False))
            with suppress(CancelledError):
                if _blame_structural_errors(trace, stop.is_set):
                    self._report(self._publish(number, trace, running=False))

    def _publish(self, number: int, trace: Trace, running: bool) -> Summary:
        trace = replace(
            trace, statuses=trace.statuses[:], runs=trace.runs[:], steps=trace.steps[:], notes=trace.notes[:]
        )
        self.traces = dict([*{**self.traces, number: trace}.items()][-TRACES_KEPT:])
        return summarize(number, trace, self._document, running)


def _blame_structural_errors(trace: Trace, is_cancelled: Callable[[], bool]) -> bool:
    """Adds each to the remarks of the run that brought it, and says whether there were any."""
    errors = structural_errors(trace, is_cancelled)
    for index, run in enumerate(trace.runs):
        remarks = [
            structs.replace(
                error.remark,
                message=f"{error.remark.message} It came with {error.blame}.",
                cause=error.remark.cause or error.remark.message,
            )
            for error in errors
            if run.first_step <= error.blame.step_index < run.end_step
        ]
        if remarks:
            trace.runs[index] = replace(run, remarks=(*run.remarks, *remarks))
    return bool(errors)
