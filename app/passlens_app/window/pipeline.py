"""The open file and its pipeline: the worker, the config, and what is known of the latest run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from passlens.debugger.client import Answer
from passlens.debugger.messages import Opened, PassRow, Summary
from passlens.passes import Config
from passlens_app.launch import Launch
from passlens_app.window.link import Callback, Link
from passlens_app.window.widgets import capitalized

CANCEL_PATIENCE_MS = 1500
"""A pass that has not stopped by then is stopped with its process."""


class Errand(NamedTuple):
    """Long work that goes on outside the worker."""

    title: str
    cancel: Callable[[], object]


class Pipeline(QObject):
    opened = Signal(bool)
    """True for the same file again, where the user's place is kept."""
    configured = Signal(bool)
    """Plugins, and so targets, are loaded. True the first time in each worker."""
    summary_changed = Signal()
    busy_changed = Signal()
    config_edited = Signal(object, object)
    """The config before and after a change that was accepted."""
    failed = Signal(str)
    refused = Signal(str)
    """The file or the options that it was opened with cannot be used."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.launch: Launch | None = None
        self.file: Opened | None = None
        self.summary: Summary | None = None
        self.config: Config | None = None
        """What the user last asked for, which the summary may not show yet."""
        self.plugins: tuple[Path | str, ...] = ()
        self.is_running = False
        self.job = ""
        """What the long work that was asked for is doing now."""
        self.errand: Errand | None = None
        self._link: Link | None = None
        self._opening: Link | None = None
        self._run_number = 0
        self._accepted: Config | None = None
        """The latest config that this worker took. A rejected one gives way to it."""
        self._force_stop = QTimer(self, singleShot=True, interval=CANCEL_PATIENCE_MS)
        self._force_stop.timeout.connect(lambda: self.reload(run=False))

    @property
    def is_opening(self) -> bool:
        return self._opening is not None

    @property
    def is_busy(self) -> bool:
        return self.is_opening or self.is_running or self.is_asking or self.errand is not None

    @property
    def can_answer(self) -> bool:
        """Whether a question would be answered soon."""
        return self._link is not None and not self.is_opening and not self._link.is_closed

    @property
    def is_asking(self) -> bool:
        return self._link is not None and self._link.is_busy

    @property
    def worker_id(self) -> int | None:
        return self._link.worker.process.pid if self._link else None

    def ask(self, channel: str, method: str, *arguments: Any, then: Callback | None = None, **more: Any) -> None:
        """Calls a method of the worker's `Session`."""
        if self._link is not None:
            self._link.ask(channel, method, *arguments, then=then, **more)

    def start_job(self, title: str, method: str, *arguments: Any, then: Callback) -> None:
        """Asks for long work, which shows in the status bar and can be cancelled."""

        def on_done(result: object) -> None:
            self.job = ""
            then(result)

        def on_error(message: str) -> None:
            self.job = ""
            if message:
                self.failed.emit(message)

        self.job = title
        self.ask("job", method, *arguments, then=on_done, otherwise=on_error)

    def set_errand(self, errand: Errand | None) -> None:
        self.errand = errand
        self.busy_changed.emit()

    def _on_progress(self, text: str) -> None:
        if self.job:
            self.job = capitalized(text)
            self.busy_changed.emit()

    @property
    def can_cancel(self) -> bool:
        return self.is_opening or self.is_running or bool(self.job or self.errand)

    # Opening

    def open(self, launch: Launch, *, again: bool = False, run: bool = True) -> None:
        """Each file gets a new worker. The file that is open stays so until the new one has been read."""
        self._stop_opening()
        link = self._opening = Link(launch.worker, self)
        link.died.connect(lambda: self._on_death(link, launch))
        link.expect(launch.request, "", lambda file: self._on_opened(link, launch, file, again, run), self._on_refused)
        self.busy_changed.emit()

    def reload(self, run: bool = True, plugins: Sequence[Path | str] = ()) -> None:
        """With these plugins, or else those that are loaded."""
        if self.launch is not None:
            kept = {"config": self.config, "plugins": list(plugins or self.plugins)}
            options = kept if self.config else self.launch.pipeline
            self.open(self.launch.again(options), again=True, run=run)

    def _on_opened(self, link: Link, launch: Launch, file: Opened, again: bool, run: bool) -> None:
        self._opening = None
        self.close()
        self._link, self.launch, self.file, self.summary = link, launch, file, None
        self.config, self._accepted = self.config if again else None, None
        link.reported.connect(self._on_report)
        link.progressed.connect(self._on_progress)
        link.failed.connect(self.failed)
        link.busy_changed.connect(self.busy_changed)
        self.opened.emit(again)
        self.configure(launch.pipeline, run=run, is_launch=True)

    def _on_refused(self, message: str) -> None:
        self._stop_opening()
        self.refused.emit(message)

    def _on_death(self, link: Link, launch: Launch) -> None:
        if link is self._opening:
            self._on_refused(f"The worker stopped while it read {launch.paths[0]}. The machine may be out of memory.")
            return
        self.is_running = False
        if self.summary is not None:
            self.reload(run=False)
        self.failed.emit("The worker stopped unexpectedly. Your passes and settings are kept: use Run again.")

    def _stop_opening(self) -> None:
        if self._opening is not None:
            self._opening.close()
            self._opening = None
            self.busy_changed.emit()

    def close(self) -> None:
        self._stop_opening()
        self._force_stop.stop()
        self.is_running, self.job = False, ""
        if self._link is not None:
            self._link.close()
            self._link = None

    def forget(self) -> None:
        self.close()
        self.launch = self.file = self.summary = self.config = None
        self.plugins = ()

    # Running

    def configure(self, options: dict[str, Any], run: bool = True, is_launch: bool = False) -> None:
        def on_configured(summary: Summary) -> None:
            self.config, self.is_running = summary.config if is_launch else self.config or summary.config, run
            self.plugins, self._accepted = summary.plugins, summary.config if run else None
            self.configured.emit(is_launch)
            if self.summary is None:
                self.summary = summary if run else summary.stopped()
                self.summary_changed.emit()
            if run:
                self.run(summary.config)

        def on_error(message: str) -> None:
            (self.refused if is_launch else self.failed).emit(message)
            if self.summary is None and options:
                self._configure_bare()

        self.ask("", "configure", options, then=on_configured, otherwise=on_error)

    def _configure_bare(self) -> None:
        """After a reload whose plugins fail, the user's config is kept for when they are mended."""
        if self.config is None:
            self.configure({}, run=False)

    def run(self, config: Config | None = None, is_edit: bool = True) -> None:
        """Reruns from the first pass that the config changes."""
        earlier, config = self.config, config or self.config
        if config is None:
            return
        number = self._run_number = self._run_number + 1
        self.config, self.is_running = config, True
        self._force_stop.stop()

        def on_accepted(_: None) -> None:
            self._accepted = config
            if is_edit and earlier is not None and config != earlier:
                self.config_edited.emit(earlier, config)

        def on_rejected(message: str) -> None:
            self.failed.emit(message)
            if number == self._run_number:
                self.is_running = False
                if self._accepted not in (None, config):
                    self.run(self._accepted, is_edit=False)

        self.ask("", "run", config, number, then=on_accepted, otherwise=on_rejected)

    def change_settings(self, settings: dict[str, Any]) -> None:
        if self.config is not None:
            self.run(self.config.with_settings(settings))

    def entry_of(self, row: PassRow | None) -> int | None:
        """Its index in the config, which may have changed since the row was made."""
        if row is None or row.entry is None or self.config is None:
            return None
        places = [index for index, entry in enumerate(self.config.passes or ()) if entry.name == row.name]
        return row.entry if row.entry in places else next(iter(places), None)

    def is_enabled(self, row: PassRow | None) -> bool:
        index = self.entry_of(row)
        return index is not None and self.config is not None and (self.config.passes or ())[index].enabled

    def change_pass(self, row: PassRow | None, **fields: Any) -> None:
        if self.config is not None and (index := self.entry_of(row)) is not None:
            self.run(self.config.with_entry(index, **fields))

    def toggle_pass(self, row: PassRow | None) -> None:
        self.change_pass(row, enabled=not self.is_enabled(row))

    def move_pass(self, row: PassRow | None, by: int) -> None:
        config, source = self.config, self.entry_of(row)
        if config and source is not None and by and 0 <= source + by < len(config.passes or ()):
            self.run(config.moved(source, source + by))

    def load_config(self, path: Path) -> None:
        self.configure({"config": path})

    def cancel(self) -> None:
        if self.is_opening:
            self._stop_opening()
        elif self.is_running:
            self.ask("", "cancel")
            self._force_stop.start()
        elif self.job:
            self.ask("", "cancel")
        elif self.errand:
            self.errand.cancel()

    def _on_report(self, event: Answer) -> None:
        summary: Summary | None = event.value
        if summary is not None and summary.trace != self._run_number:
            return
        if summary is None or not summary.running:
            self.is_running = False
            self._force_stop.stop()
        if summary is not None:
            self.summary, self.config = summary, summary.config
        elif self.summary is not None:
            self.summary = self.summary.stopped()
            (self.refused if self._run_number == 1 else self.failed).emit(event.error)
        self.summary_changed.emit()
        self.busy_changed.emit()
