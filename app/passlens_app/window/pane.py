"""Shows one side of the picture."""

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter, QPainterPathStroker, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from passlens.debugger.messages import Goal
from passlens.ir import Change
from passlens.picture import metrics
from passlens.picture.scene import DETAIL_ZOOM, Box, Card, Edge, Frame, Piece, Side, oriented
from passlens_app.painter import TEXT_ZOOM, ScenePainter, caption_box, edge_box, edge_path, rect_of
from passlens_app.theme import blend, scene_font
from passlens_app.window.backdrop import Backdrop
from passlens_app.window.camera import Camera
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator

ZOOM_SETTLE_MS = 90
EDGE_REACH = 5
NARROWEST_BAND = 36
"""In pixels. From afar, a true-to-scale graph would be a hair."""


class Pane(QWidget):
    def __init__(self, navigator: Navigator, camera: Camera, look: Look) -> None:
        super().__init__()
        self.navigator, self.camera, self._look = navigator, camera, look
        self.side = Side.AFTER
        self.caption = ""
        self.hovered: Card | Edge | Frame | None = None
        self._backdrop = Backdrop(self._paint_scene)
        self._zoom = camera.zoom
        self._zooming = QTimer(self, singleShot=True, interval=ZOOM_SETTLE_MS)
        self._zooming.timeout.connect(self.update)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(120, 120)
        camera.changed.connect(self._on_camera)
        navigator.selection_changed.connect(self.update)
        for signal in (navigator.shown_changed, navigator.pieces_arrived, look.changed):
            signal.connect(self.redraw)

    def redraw(self) -> None:
        self.hovered = None
        self._backdrop.invalidate()
        self.update()

    def _on_camera(self) -> None:
        if self.camera.zoom != self._zoom:
            self._zoom = self.camera.zoom
            self._zooming.start()
        self.update()

    # What is where

    @property
    def horizontal(self) -> bool:
        return self.navigator.shown is not None and self.navigator.shown.outline.horizontal

    def pieces_in(self, region: Box) -> list[Piece]:
        shown, pieces = self.navigator.shown, self.navigator.pieces
        if shown is None or self.camera.zoom < DETAIL_ZOOM:
            return []
        return [piece for index in shown.outline.bands_in(region) if (piece := pieces.get((self.side, index)))]

    def visible_cards(self) -> list[Card]:
        region = self.camera.region()
        return [card for piece in self.pieces_in(region) for card in piece.cards if card.box.meets(region)]

    def thing_at(self, point: QPointF) -> Card | Edge | Frame | None:
        x, y = self.camera.to_scene(point)
        reach = EDGE_REACH / self.camera.zoom
        pieces = self.pieces_in(Box(x, y, 0, 0).grown(reach))
        for piece in pieces:
            if card := next((card for card in piece.cards if card.box.grown(2).holds(x, y)), None):
                return card
            if piece.frame and caption_box(piece.frame).holds(x, y):
                return piece.frame
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * reach)
        near = (edge for piece in pieces for edge in piece.edges if edge_box(edge).grown(reach).holds(x, y))
        return next(
            (e for e in near if stroker.createStroke(edge_path(e, self.horizontal)).contains(QPointF(x, y))), None
        )

    @property
    def _is_walking(self) -> bool:
        """From change to change, where the one that was reached must stand out from the others."""
        shown = self.navigator.shown
        return shown is not None and shown.goal in (Goal.NEXT_CHANGE, Goal.PREVIOUS_CHANGE)

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, camera = self._look.theme, self.camera
        with QPainter(self) as painter:
            region = camera.region(self.size().toSizeF())
            ratio, is_zooming = self.devicePixelRatioF(), self._zooming.isActive()
            mapping = self._backdrop.draw(painter, self.size(), ratio, region, camera.zoom, theme["canvas"], is_zooming)
            painter.setTransform(mapping)
            self._paint_emphasis(ScenePainter(painter, theme, self.horizontal, camera.zoom), region)
            painter.resetTransform()
            if camera.zoom < TEXT_ZOOM:
                self._paint_signposts(painter, region)
            self._paint_caption(painter)
            if self.hasFocus():
                painter.setPen(QPen(theme["accent"], 1))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5))

    def _paint_scene(self, painter: QPainter, region: Box) -> None:
        shown, theme, zoom = self.navigator.shown, self._look.theme, self.camera.zoom
        if shown is None:
            return
        outline, nearby = shown.outline, region.grown(40 + 10 / zoom)
        pieces = self.pieces_in(nearby)
        drawn = {piece.index for piece in pieces}
        is_far = zoom < DETAIL_ZOOM
        for index in outline.bands_in(nearby):
            if index not in drawn:
                band = outline.bands[index]
                breadth = max(band.breadth, NARROWEST_BAND / zoom)
                length = max(band.end - band.start - 1.5 / zoom, (band.end - band.start) * 0.8)
                box = oriented(outline.horizontal, -breadth / 2, band.start, breadth, length)
                painter.fillRect(rect_of(box), theme["border" if is_far else "frame"])
        for mark in shown.marks if is_far else ():
            box = oriented(outline.horizontal, -NARROWEST_BAND / 2 / zoom, mark.along, NARROWEST_BAND / zoom, 2 / zoom)
            painter.fillRect(rect_of(box), theme["error"] if mark.change is Change.NONE else theme.change(mark.change))
        ScenePainter(painter, theme, outline.horizontal, zoom).draw(pieces, region)

    def _paint_emphasis(self, scene: ScenePainter, region: Box) -> None:
        navigator, accent = self.navigator, self._look.theme["accent"]
        selected = navigator.selection.id if navigator.selection else None
        matched = navigator.shown.matched if navigator.shown else ()
        pointed = {*matched, navigator.focus}
        if selected is None and self.hovered is None and pointed == {None}:
            return
        pieces, all_selected = self.pieces_in(region.grown(20)), navigator.selected_nodes
        for piece in pieces:
            for edge in piece.edges:
                if edge is self.hovered or edge.source == selected or selected in edge.targets:
                    if edge.change is Change.NONE or edge is self.hovered:
                        scene.edge(edge, accent, 1.7)
                    scene.labels_of(piece, edge.source)
        for card in (card for piece in pieces for card in piece.cards):
            if card.node in all_selected and not card.is_stub:
                scene.ring(card, accent)
            elif card is self.hovered:
                scene.ring(card, blend(self._look.theme["canvas"], accent, 0.45))
            elif card.node in pointed and not (card.is_stub or card.ghost or (card.is_marked and not self._is_walking)):
                scene.ring(card, accent, dashed=True)

    def _paint_signposts(self, painter: QPainter, region: Box) -> None:
        """Names the scopes when their own captions are too small to read."""
        shown = self.navigator.shown
        if shown is None or shown.outline.horizontal:
            return
        painter.setFont(scene_font(metrics.CAPTION))
        painter.setPen(self._look.theme["muted"])
        free_from, previous = 0.0, ""
        for index in shown.outline.bands_in(region):
            band, piece = shown.outline.bands[index], self.navigator.pieces.get((self.side, index))
            is_drawn = piece is not None and self.camera.zoom >= DETAIL_ZOOM
            right = piece.box.right if piece and is_drawn else max(band.breadth, NARROWEST_BAND / self.camera.zoom) / 2
            corner = self.camera.to_pane(right, band.start)
            if band.caption not in ("", previous) and corner.y() >= free_from:
                painter.drawText(corner + QPointF(8, 10), band.caption)
                free_from, previous = corner.y() + 16, band.caption

    def _hidden_caption(self) -> str:
        """That of the scope in the middle of the view, once its own has scrolled away."""
        camera = self.camera
        frame = next((piece.frame for piece in self.pieces_in(Box(camera.x, camera.y, 0.1, 0.1))), None)
        is_hidden = frame is not None and not camera.region().holds(*caption_box(frame).centre)
        return (
            frame.caption if frame and is_hidden and camera.zoom >= TEXT_ZOOM and self.side is not Side.BEFORE else ""
        )

    def _paint_caption(self, painter: QPainter) -> None:
        theme = self._look.theme
        left = 8.5
        is_alone = len(self.navigator.shown_sides) == 1
        for text in filter(None, (self.caption * is_alone, self._hidden_caption())):
            plate = QRectF(left, 8.5, metrics.text_width(text, metrics.CAPTION) + 18, 21)
            painter.setPen(QPen(theme["border"], 1))
            painter.setBrush(theme["panel"])
            painter.drawRoundedRect(plate, 10.5, 10.5)
            painter.setFont(scene_font(metrics.CAPTION))
            painter.setPen(theme["muted"])
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
            left = plate.right() + 6
        if self.navigator.shown is not None and not self.navigator.shown.outline.bands:
            painter.setPen(theme["muted"])
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "There are no nodes to show here.")
