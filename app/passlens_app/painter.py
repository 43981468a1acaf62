"""Draws scenes. The canvas and the exports share it, so an export is what the user saw."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from passlens.ir import Change
from passlens.picture import metrics
from passlens.picture.hints import Family
from passlens.picture.metrics import CAPTION, CELL, CELL_NAME, HEADER_HEIGHT, SIDE_PADDING, TITLE, text_width
from passlens.picture.scene import BEND, NO_TINT, Box, Card, Edge, Frame, Kind, Label, Piece, Sticky
from passlens_app.theme import MARKS, Theme, blend, scene_font

TEXT_ZOOM = 0.3
"""From further away, text is left out and cards are plain blocks."""
SHAPE_ZOOM = 0.14
"""From further away, edges are straight."""
RADIUS = 5
BADGE = 7
REGION_MARGIN = 8
OVERHANG = 24
"""How far badges and regions reach beyond a card."""
ARROW_LENGTH = 6

NO_PEN = Qt.PenStyle.NoPen
NO_BRUSH = Qt.BrushStyle.NoBrush


def rect_of(box: Box) -> QRectF:
    return QRectF(box.x, box.y, box.width, box.height)


def edge_box(edge: Edge) -> Box:
    xs, ys = zip(*edge.points, strict=True)
    return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def edge_path(edge: Edge, horizontal: bool) -> QPainterPath:
    path = QPainterPath(QPointF(*edge.points[0]))
    for (x0, y0), (x1, y1) in pairwise(edge.points):
        if x0 == x1 or y0 == y1:
            path.lineTo(x1, y1)
        elif horizontal:
            path.cubicTo(x0 + (x1 - x0) * BEND, y0, x1 - (x1 - x0) * BEND, y1, x1, y1)
        else:
            path.cubicTo(x0, y0 + (y1 - y0) * BEND, x1, y1 - (y1 - y0) * BEND, x1, y1)
    return path


def caption_box(frame: Frame) -> Box:
    width = text_width(frame.caption, CAPTION) + metrics.ICON_WIDTH + 2 * SIDE_PADDING
    return Box(frame.box.x, frame.box.y, width, metrics.CAPTION_HEIGHT)


def corner_radius(card: Card) -> float:
    is_pill = card.kind in (Kind.FROM, Kind.TO, Kind.OUTER) or (
        card.kind is Kind.NODE and card.family is Family.BOUNDARY
    )
    return card.box.height / 2 if is_pill and not card.cells else RADIUS


@cache
def _card_colours(theme: Theme, family: Family) -> tuple[QColor, QColor, QColor]:
    """Of the header, the outline and the title."""
    colour = theme.family(family)
    header = blend(theme["card"], colour, (0.3 if theme.is_dark else 0.17) / (2 if family is Family.BOUNDARY else 1))
    return header, blend(theme["card"], colour, 0.8), blend(theme["text"], colour, 0.25)


@cache
def _block_colour(theme: Theme, family: Family) -> QColor:
    return blend(theme["canvas"], theme.family(family), 0.5)


class ScenePainter:
    def __init__(self, painter: QPainter, theme: Theme, horizontal: bool, zoom: float) -> None:
        """`painter` already maps the scene's coordinates; `zoom` decides the detail."""
        self._painter, self._theme, self._horizontal, self._zoom = painter, theme, horizontal, zoom
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def draw(self, pieces: Iterable[Piece], region: Box) -> None:
        near = region.grown(OVERHANG + BADGE / self._zoom)
        pieces = [piece for piece in pieces if piece.extent.meets(near)]
        cards: list[Card] = []
        edges: list[Edge] = []
        for piece in pieces:
            is_in_view = near.holds(piece.box.x, piece.box.y) and near.holds(piece.box.right, piece.box.bottom)
            cards += piece.cards if is_in_view else (card for card in piece.cards if card.box.meets(near))
            edges += piece.edges if is_in_view else (edge for edge in piece.edges if edge_box(edge).meets(near))
        frames = [piece.frame for piece in pieces if piece.frame]
        for frame in frames:
            self._frame(frame)
        self._regions(cards, edges)
        for card in cards:
            if card.ghost:
                self._ghost(card)
            elif card.is_marked and self._zoom >= TEXT_ZOOM:
                halo = blend(self._theme["canvas"], self._theme.change(card.change), 0.25)
                self._shape(card.box.grown(4), corner_radius(card) + 4, halo)
        self._plain_edges([edge for edge in edges if edge.change is Change.NONE])
        for edge in edges:
            if edge.change is not Change.NONE:
                self.edge(edge, self._theme.change(edge.change), 1.9)
        if self._zoom >= TEXT_ZOOM:
            for piece in pieces:
                for label in piece.labels:
                    if label.box.meets(near):
                        self._label(label, "frame" if piece.frame else "canvas")
        for card in cards:
            if not card.ghost:
                self.card(card)
        for piece in pieces:
            for card in piece.cards:
                if card.tag:
                    self._tag(card)
            for note in piece.notes:
                self.note(note)

    def note(self, note: Sticky) -> None:
        theme, box = self._theme, note.box
        self._shape(box, 3, blend(theme["card"], theme["note"], 0.22), QPen(theme["note"], 1))
        if self._zoom >= TEXT_ZOOM:
            self._badge(box.x + 13, box.y + 12, str(note.number), theme["note"])
            for place, line in enumerate(note.lines):
                middle = box.y + 5 + (place + 0.5) * metrics.NOTE_LINE_HEIGHT
                self._text(box.x + metrics.NOTE_INSET, middle, line, metrics.NOTE, theme["text"])

    def _text(self, x: float, middle: float, text: str, font: metrics.Font, colour: QColor) -> None:
        self._painter.setFont(scene_font(font))
        self._painter.setPen(colour)
        self._painter.drawText(QPointF(x, middle + font.size * 0.355), text)

    def _shape(self, box: Box, radius: float, fill: QColor | None, pen: QPen | None = None) -> None:
        self._painter.setPen(pen or NO_PEN)
        self._painter.setBrush(fill or NO_BRUSH)
        self._painter.drawRoundedRect(rect_of(box), radius, radius)

    def _frame(self, frame: Frame) -> None:
        theme = self._theme
        self._shape(frame.box, 10, theme["frame"], QPen(theme["border"], max(1, 0.8 / self._zoom)))
        middle = frame.box.y + metrics.CAPTION_HEIGHT / 2
        if self._zoom >= TEXT_ZOOM:
            self._chevron(frame.box.x + SIDE_PADDING + 4, middle, 0, 1, theme["muted"])
            self._text(frame.box.x + SIDE_PADDING + metrics.ICON_WIDTH, middle, frame.caption, CAPTION, theme["muted"])

    def _chevron(self, x: float, y: float, dx: float, dy: float, colour: QColor) -> None:
        """Pointing along (dx, dy)."""
        points = [
            (-1.7 * dx - 3.2 * dy, -1.7 * dy - 3.2 * dx),
            (1.7 * dx, 1.7 * dy),
            (-1.7 * dx + 3.2 * dy, -1.7 * dy + 3.2 * dx),
        ]
        self._painter.setPen(QPen(colour, 1.4, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
        self._painter.drawPolyline(QPolygonF([QPointF(x + px, y + py) for px, py in points]))

    def _regions(self, cards: list[Card], edges: list[Edge]) -> None:
        """A group is a blob round its cards and along the edges between them, so it fits any layout."""
        theme = self._theme
        for edge in edges:
            if edge.tint != NO_TINT:
                colour = blend(theme["canvas"], theme.tint(edge.tint), 0.2)
                pen = QPen(colour, 2 * REGION_MARGIN + 2, c=Qt.PenCapStyle.RoundCap)
                self._painter.strokePath(edge_path(edge, self._horizontal), pen)
        for card in cards:
            if card.tint != NO_TINT and not card.ghost:
                colour = blend(theme["canvas"], theme.tint(card.tint), 0.2)
                self._shape(card.box.grown(REGION_MARGIN), RADIUS + REGION_MARGIN, colour)

    def _tag(self, card: Card) -> None:
        if self._zoom >= TEXT_ZOOM:
            box = card.tag_box
            self._shape(box, 3, self._theme.tint(card.tint))
            self._text(box.x + 4, box.centre[1], card.tag, CELL_NAME, self._theme["on_mark"])

    def _plain_edges(self, edges: list[Edge]) -> None:
        if self._zoom < SHAPE_ZOOM:
            self._hairlines(edges, self._theme["faint"])
        else:
            for edge in edges:
                self.edge(edge, self._theme.change(edge.change), 1.1)

    def _hairlines(self, edges: list[Edge], colour: QColor) -> None:
        """In one stroke, since from afar there may be thousands."""
        path = QPainterPath()
        for edge in edges:
            path.moveTo(*edge.points[0])
            for x, y in edge.points[1:]:
                path.lineTo(x, y)
        self._painter.strokePath(path, QPen(colour, 0))

    def edge(self, edge: Edge, colour: QColor, width: float) -> None:
        painter = self._painter
        if self._zoom < SHAPE_ZOOM:
            self._hairlines([edge], self._theme["faint"] if edge.change is Change.NONE else colour)
            return
        pen = QPen(colour, max(width, 0.7 / self._zoom), c=Qt.PenCapStyle.FlatCap)
        if edge.dashed or edge.change is Change.REMOVED:
            pen.setDashPattern([4, 3] if edge.dashed else [2.5, 1.2])
        path = edge_path(edge, self._horizontal)
        x, y = edge.points[-1]
        dx, dy = (1, 0) if self._horizontal else (0, 1)
        if edge.arrow:
            path.setElementPositionAt(path.elementCount() - 1, x - 3 * dx, y - 3 * dy)
        painter.strokePath(path, pen)
        if edge.arrow and self._zoom >= TEXT_ZOOM:
            half, base_x, base_y = 2.2 + width * 0.7, x - ARROW_LENGTH * dx, y - ARROW_LENGTH * dy
            corners = [(x, y), (base_x - half * dy, base_y - half * dx), (base_x + half * dy, base_y + half * dx)]
            painter.setPen(NO_PEN)
            painter.setBrush(colour)
            painter.drawPolygon([QPointF(*corner) for corner in corners])

    def labels_of(self, piece: Piece, source: int) -> None:
        """Draws them again, over an edge that was picked out."""
        for label in piece.labels if self._zoom >= TEXT_ZOOM else ():
            if label.source == source:
                self._label(label, "frame" if piece.frame else "canvas")

    def _label(self, label: Label, background: str) -> None:
        width = text_width(label.text, CELL)
        x, y = label.box.centre
        theme = self._theme
        fill = theme[background] if label.tint == NO_TINT else blend(theme["canvas"], theme.tint(label.tint), 0.2)
        self._shape(Box(x - width / 2 - 3, y - 6, width + 6, 12), 3, fill)
        self._text(x - width / 2, y, label.text, CELL, theme["changed" if label.changed else "muted"])

    def _ghost(self, card: Card) -> None:
        if self._zoom >= SHAPE_ZOOM:
            colour = blend(self._theme["canvas"], self._theme.change(card.change), 0.35)
            self._shape(card.box, corner_radius(card), None, QPen(colour, 1, Qt.PenStyle.DashLine))

    def card(self, card: Card) -> None:
        theme, box = self._theme, card.box
        if self._zoom < TEXT_ZOOM:
            self._block(card)
            return
        if card.is_stub:
            self._stub(card)
            return
        header, outline, title = _card_colours(theme, card.family)
        radius = corner_radius(card)
        pen = QPen(outline, 1, Qt.PenStyle.DashLine if card.kind is Kind.OUTER else Qt.PenStyle.SolidLine)
        if card.is_marked:
            pen = QPen(theme.change(card.change), 2)
        elif card.change is Change.REWIRED:
            pen = QPen(theme["changed"], 1.3, Qt.PenStyle.DotLine)
        if card.kind in (Kind.FOLD, Kind.GROUP):
            self._shape(Box(box.x + 3, box.y + 3, box.width, box.height), radius, theme["card"], QPen(outline, 1))
        self._shape(box, radius, header)
        if card.cells:
            body = Box(box.x, box.y + HEADER_HEIGHT, box.width, box.height - HEADER_HEIGHT)
            self._shape(body, radius, theme["card"])
            self._painter.fillRect(QRectF(body.x, body.y, body.width, radius), theme["card"])
        self._shape(box, radius, None, pen)
        self._face(card, title)
        self._badges(card)

    def _block(self, card: Card) -> None:
        """From afar, a card is a patch of its family's colour, and a change or a problem a stronger one."""
        theme = self._theme
        if card.problems or card.is_marked or card.changes_inside:
            change = card.change if card.is_marked else Change.CHANGED
            self._painter.fillRect(
                rect_of(card.box.grown(4)), theme["error"] if card.problems else theme.change(change)
            )
        else:
            self._painter.fillRect(rect_of(card.box), _block_colour(theme, card.family))

    def _face(self, card: Card, title_colour: QColor) -> None:
        theme, box = self._theme, card.box
        middle = box.y + (HEADER_HEIGHT if card.cells else box.height) / 2
        width = text_width(card.title, TITLE)
        x = box.x + SIDE_PADDING if card.cells else box.x + (box.width - width) / 2
        if card.kind in (Kind.FOLD, Kind.GROUP):
            self._chevron(x + 3, middle, 1, 0, theme["muted"])
            x += metrics.ICON_WIDTH
        self._text(x, middle, card.title, TITLE, title_colour)
        if card.change is Change.REMOVED:
            self._painter.setPen(QPen(blend(title_colour, theme["card"], 0.45), 0.8))
            self._painter.drawLine(QPointF(x - 1, middle + 1), QPointF(x + width + 1, middle + 1))
        for cell in card.cells:
            x = box.x + SIDE_PADDING + cell.x
            middle = box.y + HEADER_HEIGHT + metrics.BODY_PADDING + (cell.line + 0.5) * metrics.LINE_HEIGHT
            offset = text_width(cell.name, CELL_NAME) + metrics.NAME_GAP if cell.name else 0
            if cell.changed:
                patch = Box(x - 2, middle - 6, offset + text_width(cell.text, CELL) + 4, 12)
                self._shape(patch, 2, blend(theme["card"], theme["changed"], 0.25))
            if cell.name:
                self._text(x, middle, cell.name, CELL_NAME, theme["muted"])
            self._text(x + offset, middle, cell.text, CELL, theme["text"])

    def _stub(self, card: Card) -> None:
        theme, box = self._theme, card.box
        self._shape(box, box.height / 2, theme["canvas"], QPen(theme["faint"], 1))
        way = -1 if card.kind is Kind.FROM else 1
        self._chevron(box.x + 10, box.centre[1], *((way, 0) if self._horizontal else (0, way)), theme["accent"])
        self._text(box.x + metrics.ICON_WIDTH + 4, box.centre[1], card.title, CELL, theme["accent"])

    def _badges(self, card: Card) -> None:
        theme, box = self._theme, card.box
        if card.change in MARKS:
            self._badge(box.x - 1, box.y, MARKS[card.change], theme.change(card.change))
        elif card.changes_inside:
            self._badge(box.x - 1, box.y, f"~{card.changes_inside:,}", theme["changed"])
        if card.gravest is not None:
            text = "?" if not card.problems else "!" if card.problems == 1 else f"! {card.problems:,}"
            self._badge(box.right + 1, box.y, text, theme.outcome(card.gravest))
        if card.note:
            self._badge(box.x - 3, box.bottom - 3, str(card.note), theme["note"])
        if card.opens is not None:
            self._shape(Box(box.right - BADGE, box.bottom - BADGE, 2 * BADGE, 2 * BADGE), BADGE, theme["accent"])
            self._chevron(box.right + 0.5, box.bottom, 1, 0, theme["on_mark"])

    def _badge(self, x: float, y: float, text: str, colour: QColor) -> None:
        text_room = text_width(text, TITLE)
        width = max(2 * BADGE, text_room + 7)
        self._shape(Box(x - width / 2, y - BADGE, width, 2 * BADGE), BADGE, colour)
        self._text(
            x - text_room / 2,
            y - (0.6 if text in MARKS.values() else 0),
            text,
            TITLE,
            self._theme["on_mark"],
        )

    def ring(self, card: Card, colour: QColor, dashed: bool = False) -> None:
        """Picks a card out."""
        pen = QPen(
            colour,
            max(1.2 if dashed else 2, 1.5 / self._zoom),
            Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine,
        )
        self._shape(card.box.grown(4.5), corner_radius(card) + 4.5, None, pen)
        if not card.ghost and self._zoom >= TEXT_ZOOM:
            self._badges(card)
