"""The whole graph as a strip, with its changes and the part that is in view. Real graphs are ribbons, so the strip
stretches across the flow."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from passlens.ir import Change
from passlens.picture.scene import oriented
from passlens_app.painter import rect_of
from passlens_app.theme import blend
from passlens_app.window.camera import Camera
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator

THICKNESS = 46
INSET = 6
SMALLEST_THUMB = 6
LARGEST_SCALE = 0.22


class Minimap(QWidget):
    def __init__(self, navigator: Navigator, camera: Camera, look: Look) -> None:
        super().__init__()
        self._navigator, self._camera, self._look = navigator, camera, look
        self._horizontal = False
        self._image: QPixmap | None = None
        self.setAccessibleName("Minimap")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.turn(False)
        camera.changed.connect(self.update)
        navigator.shown_changed.connect(self._redraw)
        look.changed.connect(self._redraw)

    def turn(self, horizontal: bool) -> None:
        self._horizontal = horizontal
        self.setMinimumSize(*((0, THICKNESS) if horizontal else (THICKNESS, 0)))
        self.setMaximumSize(*((1 << 20, THICKNESS) if horizontal else (THICKNESS, 1 << 20)))

    def _redraw(self) -> None:
        self._image = None
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._image = None

    @property
    def _room(self) -> float:
        return (self.width() if self._horizontal else self.height()) - 2 * INSET

    @property
    def _scale(self) -> float:
        shown = self._navigator.shown
        return min(self._room / max(shown.outline.length if shown else 0, 1), LARGEST_SCALE)

    @property
    def _length(self) -> float:
        shown = self._navigator.shown
        return shown.outline.length * self._scale if shown else 0

    def _rect(self, across: float, along: float, breadth: float, length: float) -> QRectF:
        return rect_of(oriented(self._horizontal, across, INSET + along, breadth, length))

    def paintEvent(self, event: QPaintEvent) -> None:
        self._image = self._image or self._draw_graph()
        region, accent = self._camera.region(), self._look.theme["accent"]
        start, length = (region.x, region.width) if self._horizontal else (region.y, region.height)
        low, high = max(start * self._scale, -3), min((start + length) * self._scale, self._length + 3)
        extra = max(SMALLEST_THUMB - (high - low), 0)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(accent, 1))
            painter.setBrush(QColor(accent.red(), accent.green(), accent.blue(), 28))
            painter.drawRoundedRect(self._rect(3.5, low - extra / 2, THICKNESS - 6, high - low + extra), 2, 2)

    def _draw_graph(self) -> QPixmap:
        theme, shown = self._look.theme, self._navigator.shown
        image = QPixmap(self.size() * self.devicePixelRatioF())
        image.setDevicePixelRatio(self.devicePixelRatioF())
        image.fill(theme["panel"])
        with QPainter(image) as painter:
            painter.fillRect(self._rect(0, -INSET, 1, self._room + 2 * INSET), theme["border"])
            if shown is None:
                return image
            silhouette = shown.outline.silhouette
            pitch, widest = self._length / len(silhouette), max(*silhouette, 500)
            colour = blend(theme["border"], theme["faint"], 0.35)
            for step, breadth in enumerate(silhouette):
                if share := (breadth / widest) ** 0.8 * (THICKNESS - 18):
                    painter.fillRect(self._rect((THICKNESS - share) / 2, step * pitch, share, pitch + 0.5), colour)
            for mark in shown.marks:
                is_problem = mark.change is Change.NONE
                rect = self._rect(THICKNESS - 12 if is_problem else 5, mark.along * self._scale - 1, 8, 2.5)
                painter.fillRect(rect, theme["error"] if is_problem else theme.change(mark.change))
        return image

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._go(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._go(event.position())

    def _go(self, point: QPointF) -> None:
        along = min(max((point.x() if self._horizontal else point.y()) - INSET, 0), self._length) / self._scale
        self._camera.jump(*((along, 0) if self._horizontal else (0, along)))
