"""Draws a sheet with the canvas's own painter."""

from PySide6.QtGui import QPainter, QPen

from passlens.picture.scene import Box
from passlens.picture.sheets.sheet import Panel, Sheet, moved
from passlens_app.painter import ScenePainter, rect_of
from passlens_app.theme import Theme


class _SheetPainter(ScenePainter):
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
            if words.box.meets(region):
                self._text(words.x, words.middle, words.text, words.font, theme[words.ink])

    def _panel(self, panel: Panel, region: Box) -> None:
        painter, pane, (dx, dy) = self._painter, panel.pane, panel.shift
        seen = _overlap(moved(region, -dx, -dy), pane.region)
        if seen is None:
            return
        painter.save()
        painter.translate(dx, dy)
        if pane.is_cut_out:
            painter.setClipRect(rect_of(pane.region))
        scene = ScenePainter(painter, self._theme, pane.horizontal, self._zoom)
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
