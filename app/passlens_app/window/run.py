"""Runs the window: for a user, or just long enough to take its picture."""

import signal
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QSize
from PySide6.QtWidgets import QApplication

from passlens.errors import InputError
from passlens_app.images import save_image
from passlens_app.launch import Launch
from passlens_app.window.main_window import DEFAULT_SIZE, MainWindow


def run_window(launch: Launch | None, theme: str | None, size: tuple[int, int] | None, screenshot: Path | None) -> None:
    """Raises `InputError` if what the command line named cannot be used."""
    # Qt's loop does not return to Python for Ctrl+C. The worker ends when its pipe closes.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with tempfile.TemporaryDirectory() as scratch:
        # A screenshot neither depends on the user's docks and theme nor changes their recent files.
        settings = QSettings(f"{scratch}/settings.ini", QSettings.Format.IniFormat) if screenshot else QSettings()
        window = MainWindow(settings, theme, QSize(*size) if size else DEFAULT_SIZE if screenshot else None)
        try:
            _open(window, launch)
            if screenshot:
                _wait_for_picture(window)
                save_image(window.grab().toImage(), screenshot)
            elif window.isVisible():
                QApplication.exec()
        finally:
            window.pipeline.close()
            window.close()
            settings.sync()


def _open(window: MainWindow, launch: Launch | None) -> None:
    if launch is None:
        window.show_welcome()
        window.show()
        return
    refusals: list[str] = []
    window.pipeline.refused.connect(refusals.append)
    window.show()
    window.pipeline.open(launch)
    pipeline, navigator = window.pipeline, window.navigator
    while window.isVisible() and not refusals and not (navigator.is_settled and pipeline.summary):
        if not pipeline.is_busy:
            refusals.append(window.banner.message.text())
        else:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    if refusals and refusals[0]:
        raise InputError(refusals[0])
    if not window.has_file() and window.isVisible():
        window.show_welcome()


def _wait_for_picture(window: MainWindow) -> None:
    """The first picture does not wait for the pipeline."""
    while window.pipeline.is_asking or window.graph.camera.is_gliding:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()
