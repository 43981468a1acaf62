"""Starts Qt, and says in a sentence why it cannot start."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from passlens.errors import InputError

if TYPE_CHECKING:
    from PySide6.QtCore import QMessageLogContext, QtMsgType
    from PySide6.QtWidgets import QApplication

HEADLESS = (
    "These need none: 'passlens run FILE', 'passlens FILE --screenshot OUT.png' and the others in 'passlens --help'."
)


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def require_display() -> None:
    if not has_display():
        raise InputError(f"There is no display to open the window on. {HEADLESS}")


def application(offscreen: bool = False) -> QApplication:
    """The application, with our fonts. Qt ships none, and the machine may have none."""
    try:
        from PySide6.QtCore import qInstallMessageHandler
        from PySide6.QtGui import QFont, QFontDatabase
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise InputError(f"Qt cannot load: {error}. {_library_advice()}") from error
    import font_roboto

    from passlens_app.theme import FONT_FAMILY

    app = QApplication.instance()
    if not isinstance(app, QApplication):
        qInstallMessageHandler(_hold_back_messages)
        app = QApplication(["passlens", *(["-platform", "offscreen"] if offscreen else [])])
        if app.platformName() != "offscreen":
            qInstallMessageHandler(None)
    if app.applicationName() != "Passlens":
        app.setApplicationName("Passlens")
        app.setOrganizationName("Passlens")
        app.setStyle("Fusion")
        for name in ("Roboto", "RobotoMedium"):
            QFontDatabase.addApplicationFont(font_roboto.font_files[name])
        font = QFont(FONT_FAMILY)
        font.setPixelSize(13)
        app.setFont(font)
    return app


def _library_advice() -> str:
    from passlens_app.system_libraries import install_command

    command = install_command()
    return f"Install the libraries that it needs with: {command}" if command else ""


def _hold_back_messages(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    """Qt would print a page of text and abort when it has no display, and chatters when it is offscreen."""
    if kind.name == "QtFatalMsg":
        display = os.environ.get("QT_QPA_PLATFORM") or os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
        if "platform plugin" in message:
            message = f"Qt cannot use the display '{display}'. {_library_advice() or HEADLESS}"
        print(f"passlens: {message}", file=sys.stderr)
        sys.stderr.flush()
        os._exit(2)
