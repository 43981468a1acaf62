"""The strip above the graph that tells of a failure or a verdict."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPushButton

from passlens.debugger.timeline import ORIGINAL, position_of
from passlens.passes import Status
from passlens_app.theme import blend
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import label, stack

LONGEST_MESSAGE = 700


class Banner(QFrame):
    """It does not get in the way, and may offer one thing to do."""

    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator, self._look, self._tone = navigator, look, "error"
        self._trace: int | None = None
        navigator.pipeline.summary_changed.connect(self._on_summary)
        navigator.pipeline.failed.connect(self.tell)
        look.changed.connect(self._colour)
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy = QPushButton(autoDefault=True)
        self._action: QAction | None = None
        dismiss = QPushButton("Dismiss", autoDefault=True)
        dismiss.clicked.connect(self.hide)
        self.remedy.clicked.connect(self._act)
        self.setObjectName("banner")
        row = stack(self.message, self.remedy, dismiss, across=True, margins=(12, 6), spacing=8)
        row.setStretch(0, 1)
        self.setLayout(row)
        self.hide()

    def tell(self, message: str, remedy: QAction | None = None, tone: str = "error", trace: int | None = None) -> None:
        """`tone` is a colour of the theme. What is said of one `trace` is taken back when there is another."""
        self._action, self._tone, self._trace = remedy, tone, trace
        self._colour()
        self.message.setText(message if len(message) < LONGEST_MESSAGE else f"{message[:LONGEST_MESSAGE]}…")
        self.remedy.setText(remedy.text() if remedy else "")
        self.remedy.setVisible(remedy is not None)
        self.show()

    def _colour(self) -> None:
        theme = self._look.theme
        fill, line = blend(theme["panel"], theme[self._tone], 0.12).name(), theme[self._tone].name()
        self.setStyleSheet(f"#banner {{ background: {fill}; border-bottom: 1px solid {line}; }}")

    def _act(self) -> None:
        self.hide()
        if self._action is not None:
            self._action.trigger()

    def _on_summary(self) -> None:
        summary = self._navigator.pipeline.summary
        if summary is None:
            return
        if self._trace not in (None, summary.trace):
            self._trace = None
            self.hide()
        if (failure := summary.error) is None or summary.running:
            return
        row = next((row for row in summary.rows if row.status is Status.FAILED), None)
        show = QAction("Show me", self)
        show.triggered.connect(lambda: self._navigator.go(position_of(row) if row else ORIGINAL, failure.node))
        start = f"{failure.pass_name} failed:" if row else "No pass can run."
        self.tell(f"{start} {failure.message}", show, trace=summary.trace)
