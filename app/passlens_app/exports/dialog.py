"""Asks what to export and how, and shows the picture meanwhile."""

from collections.abc import Mapping
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QLabel,
    QPushButton,
    QRadioButton,
    QWidget,
)

from passlens.picture.sheets.request import Extent
from passlens.picture.sheets.sheet import Sheet
from passlens_app.exports.formats import FORMATS, SCALES, SHARP_SCALE, TooLargeError, pixel_size
from passlens_app.exports.preview import Preview
from passlens_app.theme import Theme, theme_named
from passlens_app.window.widgets import label, panel, stack

SIDEBAR_WIDTH = 290


class Part(NamedTuple):
    extent: Extent
    is_step: bool = False
    """False for the whole pass, even when the window is at one of its steps."""


PARTS = {
    Part(Extent.SUMMARY, is_step=True): "This s&tep",
    Part(Extent.SUMMARY): "What the &pass changes, repeats once",
    Part(Extent.CHANGES): "&Every change, with its neighbours",
    Part(Extent.SELECTION, is_step=True): "The se&lection",
    Part(Extent.VIEW, is_step=True): "What is in &view",
    Part(Extent.GRAPH, is_step=True): "The &whole graph",
}
_SIDES = {"side-by-side": "Side by side", "overlay": "Overlaid", "before": "Before", "after": "After"}


class Choices(NamedTuple):
    part: Part
    sides: str
    with_notes: bool = True
    kind: str = "png"
    scale: float = SHARP_SCALE
    theme: str = "light"


class ExportDialog(QDialog):
    picture_changed = Signal()
    """The choices now need another sheet."""
    save_asked = Signal()
    copy_asked = Signal()

    def __init__(
        self, parent: QWidget, theme: Theme, start: Choices, possible: set[Part], has_sides: bool, has_notes: bool
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.preview = Preview(theme)
        self.parts = {part: QRadioButton(text) for part, text in PARTS.items()}
        self.sides = _combo(_SIDES, start.sides)
        self.notes = QCheckBox("With &notes")
        self.kind = _combo({kind: kind.upper() for kind in FORMATS}, start.kind)
        self.scale = QDoubleSpinBox(minimum=SCALES[0], maximum=SCALES[1], singleStep=0.5, suffix=" ×")
        self.colours = _combo({"light": "Light", "dark": "Dark"}, start.theme)
        self.size_label = label(style="muted", wrap=True)
        self.use_svg = QPushButton("&Use SVG", autoDefault=False)
        self.copy = QPushButton("&Copy", autoDefault=False)
        self.save = QPushButton("&Save…", default=True)
        for part, button in self.parts.items():
            button.setEnabled(part in possible)
            button.setChecked(part == start.part)
        self.sides.setEnabled(has_sides)
        self.notes.setChecked(start.with_notes and has_notes)
        self.notes.setEnabled(has_notes)
        self.scale.setValue(start.scale)
        self._assemble()
        self._connect()
        self.resize(parent.size() * 0.82)

    def _assemble(self) -> None:
        cancel = QPushButton("Cancel", autoDefault=False)
        cancel.clicked.connect(self.reject)
        self.save.setObjectName("primary")
        self.save.setStyleSheet(
            "QPushButton { padding: 5px 14px } :disabled { background: palette(mid); border: none }"
        )
        sidebar = stack(
            label("WHAT", "section"),
            *self.parts.values(),
            _field("S&how", self.sides),
            self.notes,
            label(),
            label("HOW", "section"),
            _field("&Format", self.kind),
            _field("Sc&ale", self.scale),
            _field("Colou&rs", self.colours),
            self.size_label,
            self.use_svg,
            None,
            stack(cancel, None, self.copy, self.save, across=True, spacing=6),
            margins=(16, 16),
            spacing=8,
        )
        side = panel(sidebar)
        side.setFixedWidth(max(SIDEBAR_WIDTH, side.minimumSizeHint().width()))
        self.setLayout(stack(self.preview, side, across=True))

    def _connect(self) -> None:
        for button in self.parts.values():
            button.toggled.connect(lambda is_on: self.picture_changed.emit() if is_on else None)
        for signal in (self.sides.currentIndexChanged, self.notes.toggled):
            signal.connect(self.picture_changed)
        for signal in (self.kind.currentIndexChanged, self.scale.valueChanged, self.colours.currentIndexChanged):
            signal.connect(self._refresh)
        self.use_svg.clicked.connect(lambda: self.kind.setCurrentIndex(FORMATS.index("svg")))
        self.save.clicked.connect(self.save_asked)
        self.copy.clicked.connect(self.copy_asked)

    @property
    def choices(self) -> Choices:
        return Choices(
            next(part for part, button in self.parts.items() if button.isChecked()),
            self.sides.currentData(),
            self.notes.isChecked() or not self.notes.isEnabled(),
            self.kind.currentData(),
            self.scale.value(),
            self.colours.currentData(),
        )

    def show_sheet(self, sheet: Sheet | None, message: str = "") -> None:
        self.preview.show_sheet(sheet, theme_named(self.choices.theme), message)
        self._refresh()

    def _refresh(self) -> None:
        choices, sheet = self.choices, self.preview.sheet
        self.preview.show_sheet(sheet, theme_named(choices.theme), self.preview.message)
        text, is_too_large = "", False
        if sheet and choices.kind == "png":
            try:
                width, height, _ = pixel_size(sheet, choices.scale)
                text = f"{width:,} × {height:,} pixels"
            except TooLargeError as error:
                text, is_too_large = str(error), True
        elif sheet:
            text = "Sharp at any size, with text that can be searched."
        self.size_label.setText(text)
        self.use_svg.setVisible(is_too_large)
        self.scale.setEnabled(choices.kind == "png")
        self.save.setEnabled(sheet is not None and not is_too_large)
        self.copy.setEnabled(self.save.isEnabled() and choices.kind != "pdf")


def _combo(titles: Mapping[str, str], chosen: str) -> QComboBox:
    combo = QComboBox()
    for value, title in titles.items():
        combo.addItem(title, value)
    combo.setCurrentIndex(combo.findData(chosen))
    return combo


def _field(title: str, editor: QWidget) -> QBoxLayout:
    name = QLabel(title)
    name.setBuddy(editor)
    name.setFixedWidth(70)
    return stack(name, editor, across=True)
