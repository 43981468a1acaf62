"""The strip above the graph that tells of a failure or a verdict."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QFrame, QPushButton

from passlens.debugger.timeline import ORIGINAL, position_of
from passlens.passes import Status
from passlens.wording import shortened
from passlens_app.theme import blend
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import label, menu_text, pass_focus_on, stack

LONGEST_MESSAGE = 700
ACCEPT_KEYS = "Alt+Return Alt+Enter"


def offer(text: str, act: Callable[[], object]) -> QAction:
    """A remedy that is in no menu. It lasts as long as its message."""
    action = QAction(text)
    action.triggered.connect(lambda: act())
    return action


class Banner(QFrame):
    """It does not get in the way, and may offer one thing to do."""

    changed = Signal()
    leaving = Signal()

    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator, self._look, self._tone = navigator, look, "error"
        self._text = ""
        self._trace: int | None = None
        self._action: QAction | None = None
        navigator.pipeline.summary_changed.connect(self._on_summary)
        navigator.pipeline.failed.connect(self.tell)
        look.changed.connect(self._colour)
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy = QPushButton(autoDefault=True)
        self.remedy.clicked.connect(self.accept)
        self._dismiss = QPushButton("Dismiss", autoDefault=True)
        self._dismiss.setToolTip("Dismiss  (Shift+Esc)")
        self._dismiss.clicked.connect(self.dismiss)
        self.setObjectName("banner")
        row = stack(self.message, self.remedy, self._dismiss, across=True, margins=(12, 6), spacing=8)
        row.setStretch(0, 1)
        self.setLayout(row)
        pass_focus_on(self, lambda: self.remedy if self.has_offer else self._dismiss)
        self.hide()

    @property
    def has_offer(self) -> bool:
        return not self.isHidden() and self._action is not None

    def tell(self, message: str, remedy: QAction | None = None, tone: str = "error", trace: int | None = None) -> None:
        """`tone` is a colour of the theme. What is said of one `trace` is taken back when there is another."""
        if self._action is not None:
            self._action.triggered.disconnect(self.dismiss)
        self._text, self._action, self._tone, self._trace = message, remedy, tone, trace
        self._colour()
        self.message.setText(shortened(message, LONGEST_MESSAGE))
        if remedy is not None:
            # Also when it is taken from its menu.
            remedy.triggered.connect(self.dismiss)
            # Without its menu's letter, which the menu bar may have too.
            self.remedy.setText(f"{menu_text(remedy.iconText())}  (Alt+Enter)")
        self.remedy.setVisible(remedy is not None)
        self.show()
        self.changed.emit()

    def accept(self) -> None:
        if (action := self._action) is not None:
            action.trigger()

    def dismiss(self) -> None:
        self.leaving.emit()
        self.hide()
        self.changed.emit()

    def copy(self) -> None:
        QApplication.clipboard().setText(self._text)

    def _colour(self) -> None:
        theme = self._look.theme
        fill, line = blend(theme["panel"], theme[self._tone], 0.12).name(), theme[self._tone].name()
        self.setStyleSheet(f"#banner {{ background: {fill}; border-bottom: 1px solid {line}; }}")

    def _on_summary(self) -> None:
        summary = self._navigator.pipeline.summary
        if summary is None:
            return
        if self._trace not in (None, summary.trace):
            self._trace = None
            self.dismiss()
        if (failure := summary.error) is None or summary.running:
            return
        row = next((row for row in summary.rows if row.status is Status.FAILED), None)
        show = offer("Show me", lambda: self._navigator.go(position_of(row) if row else ORIGINAL, failure.node))
        start = f"{failure.pass_name} failed:" if row else "No pass can run."
        self.tell(f"{start} {failure.message}", show, trace=summary.trace)
