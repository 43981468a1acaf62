"""Shows a sheet as it will be exported. Only what is in sight is painted, so a long one costs no more."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea

from passlens.picture.scene import Box
from passlens.picture.sheets.sheet import Sheet
from passlens_app.exports.drawing import draw_sheet
from passlens_app.painter import rect_of
from passlens_app.theme import Theme

MARGIN = 14
SMALLEST_ZOOM = 0.4
"""Rather than shrink further, it scrolls."""
SCROLL_STEP = 30


class Preview(QAbstractScrollArea):
    def __init__(self, theme: Theme) -> None:
        """`theme` is the window's."""
        super().__init__()
        self.sheet: Sheet | None = None
        self.message = ""
        self._theme = self._sheet_theme = theme
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setAccessibleName("Preview")
        self.setMinimumSize(320, 240)

    def show_sheet(self, sheet: Sheet | None, theme: Theme, message: str = "") -> None:
        """With no sheet, the message."""
        if sheet is not self.sheet:
            self.horizontalScrollBar().setValue(0)
            self.verticalScrollBar().setValue(0)
        self.sheet, self._sheet_theme, self.message = sheet, theme, message
        self._set_ranges()
        self.viewport().update()

    @property
    def _zoom(self) -> float:
        width = self.sheet.width if self.sheet else 1
        return min(max((self.viewport().width() - 2 * MARGIN) / width, SMALLEST_ZOOM), 1)

    def _set_ranges(self) -> None:
        port, box = self.viewport(), self.sheet.box if self.sheet else Box(0, 0, 0, 0)
        for bar, whole, seen in (
            (self.horizontalScrollBar(), box.width, port.width()),
            (self.verticalScrollBar(), box.height, port.height()),
        ):
            bar.setRange(0, max(math.floor(whole * self._zoom) + 2 * MARGIN - seen, 0))
            bar.setPageStep(seen)
            bar.setSingleStep(SCROLL_STEP)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._set_ranges()

    def paintEvent(self, event: QPaintEvent) -> None:
        port, sheet, zoom = self.viewport(), self.sheet, self._zoom
        with QPainter(port) as painter:
            painter.fillRect(port.rect(), self._theme["hover"])
            if sheet is None:
                painter.setPen(self._theme["muted"])
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(port.rect().adjusted(40, 0, -40, 0), flags, self.message)
                return
            x = max(round((port.width() - sheet.width * zoom) / 2), MARGIN) - self.horizontalScrollBar().value()
            y = max(round((port.height() - sheet.height * zoom) / 2), MARGIN) - self.verticalScrollBar().value()
            painter.translate(x, y)
            painter.scale(zoom, zoom)
            painter.setClipRect(rect_of(sheet.box))
            draw_sheet(
                painter, sheet, self._sheet_theme, Box(-x / zoom, -y / zoom, port.width() / zoom, port.height() / zoom)
            )
