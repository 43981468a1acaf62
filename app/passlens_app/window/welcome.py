"""The page that shows when no file is open."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QScrollArea, QSizePolicy, QWidget

from passlens.debugger.examples import Example, examples
from passlens_app.window.widgets import ElidedLabel, label, panel, stack

PAGE_WIDTH = 980
COLUMNS = 3
MOST_RECENT_SHOWN = 5
_ROW_KEYS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


class Welcome(QScrollArea):
    open_asked = Signal()
    file_chosen = Signal(Path)
    example_chosen = Signal(str)

    def __init__(self, recent: Sequence[Path]) -> None:
        super().__init__()
        self.open_button = QPushButton("Open a file…", autoDefault=True)
        self.open_button.setObjectName("primary")
        self.open_button.clicked.connect(self.open_asked)
        self.example_buttons = {example.name: self._example_button(example) for example in examples()}
        self.recent_buttons = [self._recent_button(path) for path in recent[:MOST_RECENT_SHOWN]]
        grid = QGridLayout()
        grid.setSpacing(12)
        for place, button in enumerate(self.example_buttons.values()):
            grid.addWidget(button, *divmod(place, COLUMNS))
        for column in range(COLUMNS):
            grid.setColumnStretch(column, 1)
        hint = label("or drop one here: ONNX, a MindSpore pipeline, .ir or dump folder, or a oneDNN graph", "muted")
        column_layout = stack(
            label("Passlens", "hero"),
            label("See a graph before and after every pass, and ask any node why.", "muted"),
            spacing=4,
        )
        column_layout.addSpacing(16)
        column_layout.addLayout(stack(self.open_button, hint, None, across=True, spacing=14))
        if self.recent_buttons:
            column_layout.addSpacing(20)
            column_layout.addLayout(stack(label("RECENT", "section"), *self.recent_buttons, spacing=2))
        column_layout.addSpacing(20)
        column_layout.addWidget(label("EXAMPLES", "section"))
        column_layout.addSpacing(4)
        column_layout.addLayout(grid)
        content = panel(column_layout, "")
        content.setMaximumWidth(PAGE_WIDTH)
        row = stack(None, content, None, across=True, margins=(28, 28))
        row.setStretch(1, 100)
        self.setWidget(panel(stack(None, row, None, None), "welcome"))
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._buttons = [self.open_button, *self.recent_buttons, *self.example_buttons.values()]
        for button in self._buttons:
            button.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Up and Down go by rows. Qt would go to the next tile along."""
        way = _ROW_KEYS.get(event.key()) if isinstance(event, QKeyEvent) and event.type() is QEvent.Type.KeyPress else 0
        if not (way and isinstance(watched, QPushButton)):
            return super().eventFilter(watched, event)
        offsets = {each: each.mapTo(self, QPoint()) - watched.mapTo(self, QPoint()) for each in self._buttons}
        ahead = {each: (at.y() * way, abs(at.x())) for each, at in offsets.items() if at.y() * way > 0}
        if ahead:
            nearest = min(ahead, key=ahead.__getitem__)
            nearest.setFocus(Qt.FocusReason.TabFocusReason)
            self.ensureWidgetVisible(nearest)
        return True

    def _example_button(self, example: Example) -> QPushButton:
        text = stack(
            label(example.question, "strong", True),
            label(example.about, "muted", True),
            None,
            margins=(14, 12),
            spacing=4,
        )
        button = _button_with(panel(text, ""), "tile", 84, example.question)
        button.clicked.connect(lambda: self.example_chosen.emit(example.name))
        return button

    def _recent_button(self, path: Path) -> QPushButton:
        text = stack(
            ElidedLabel(path.name),
            ElidedLabel(str(path.parent), "muted"),
            None,
            across=True,
            margins=(6, 0),
            spacing=12,
        )
        button = _button_with(panel(text, ""), "recent", 26, path.name)
        button.clicked.connect(lambda: self.file_chosen.emit(path))
        return button


def _button_with(face: QWidget, style: str, height: int, name: str) -> QPushButton:
    button = QPushButton(autoDefault=True)
    button.setObjectName(style)
    button.setAccessibleName(name)
    face.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    button.setLayout(stack(face))
    button.setMinimumHeight(height)
    button.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    return button
