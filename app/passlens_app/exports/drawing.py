"""Draws a sheet with the canvas's own painter."""

from functools import cache

from PySide6.QtGui import QColor, QPainter, QPen, QTextLayout

from passlens.picture.metrics import CELL, Font
from passlens.picture.scene import Box
from passlens.picture.sheets.sheet import Panel, Sheet, moved
from passlens_app.painter import OVERHANG, ScenePainter, rect_of
from passlens_app.theme import Theme, scene_font

_STAND_INS = {"→": "›", "⌊": "[", "⌋": "]"}
"""For the signs in our own sentences that our font lacks."""


@cache
def _stand_ins() -> dict[int, str]:
    """For those that no font of this machine has either."""

    def is_missing(sign: str) -> bool:
        layout = QTextLayout(sign, scene_font(CELL))
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        return any(0 in run.glyphIndexes() for run in layout.glyphRuns())

    return {ord(sign): other for sign, other in _STAND_INS.items() if is_missing(sign)}


class _SheetPainter(ScenePainter):
    def _text(self, x: float, middle: float, text: str, font: Font, colour: QColor) -> None:
        # What is only recorded, as SVG is, gets its letters from the viewer's fonts.
        is_painted = isinstance(self._painter, QPainter)
        super()._text(x, middle, text.translate(_stand_ins()) if is_painted else text, font, colour)

    def sheet(self, sheet: Sheet, region: Box) -> None:
        theme = self._theme
        self._painter.fillRect(rect_of(region), theme[sheet.background])
        for plate in sheet.plates:
            self._shape(
                plate.box, plate.radius, theme[plate.fill], QPen(theme[plate.outline], 1) if plate.outline else None
            )
        for panel in sheet.panels:
            self._panel(panel, region)
        for words in sheet.words:
            if words.box.grown(words.font.size).meets(region):
                self._text(words.x, words.middle, words.text, words.font, theme[words.ink])

    def _panel(self, panel: Panel, region: Box) -> None:
        painter, pane, (dx, dy) = self._painter, panel.pane, panel.shift
        seen = _overlap(moved(region, -dx, -dy), pane.region.grown(OVERHANG))
        if seen is None:
            return
        painter.save()
        painter.translate(dx, dy)
        if pane.is_cut_out:
            painter.setClipRect(rect_of(pane.region))
        scene = _SheetPainter(painter, self._theme, pane.horizontal, self._zoom)
        scene.draw(pane.pieces, seen)
        for card in (card for piece in pane.pieces for card in piece.cards) if pane.selected is not None else ():
            if card.node == pane.selected and not card.is_stub:
                scene.ring(card, self._theme["accent"])
        painter.restore()


def _overlap(one: Box, other: Box) -> Box | None:
    x, y = max(one.x, other.x), max(one.y, other.y)
    return Box(x, y, min(one.right, other.right) - x, min(one.bottom, other.bottom) - y) if one.meets(other) else None


def draw_sheet(painter: QPainter, sheet: Sheet, theme: Theme, region: Box | None = None) -> None:
    """`painter` already maps the sheet's coordinates. The detail is full at any scale."""
    _SheetPainter(painter, theme, False, 1).sheet(sheet, region or sheet.box)
