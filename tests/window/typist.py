"""A user with no mouse. Keys go to the active window, as a window system sends them, and Qt finds the widget."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication


class Typist:
    def __init__(self, user):
        self._user, self._window = user, user.window

    def press(self, *keys):
        for each in keys:
            combination = QKeySequence(each)[0]
            QTest.keyClick(self._active_window(), combination.key(), combination.keyboardModifiers())
            self.wait()
        return self

    def type(self, text):
        window = self._active_window()
        for character in str(text):
            QTest.keyClick(window, character, Qt.KeyboardModifier.NoModifier)
        return self.wait()

    def enter(self, text):
        return self.type(text).press("Return")

    def command(self, words):
        return self.press("Ctrl+K").enter(words)

    def wait(self, until=lambda: True):
        self._user.qtbot.waitUntil(lambda: bool(until()), timeout=60_000)
        QApplication.processEvents()
        self._user.settle()
        self._active_window()
        return self

    @property
    def focused(self):
        return QApplication.focusWidget()

    def _active_window(self):
        """Offscreen there is no window manager to activate a dialog, or the window after it."""
        top = QApplication.activeModalWidget() or self._window
        if top.isVisible() and QApplication.activeWindow() is not top:
            top.activateWindow()
            self._user.qtbot.waitUntil(lambda: QApplication.activeWindow() is top)
        return top.windowHandle()
