"""A pane's picture, kept as an image. Panning moves the image, and paints only what comes into view."""

import time
from collections.abc import Callable

from PySide6.QtCore import QRect, QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPixmap, QTransform

from passlens.picture.scene import Box

FRAME_SECONDS = 0.010
"""While the zoom changes, a picture that takes longer than this is stretched, and painted anew afterwards."""


class Backdrop:
    def __init__(self, paint: Callable[[QPainter, Box], None]) -> None:
        self._paint = paint
        self._image = QPixmap()
        self._scale = 0.0
        """Device pixels for each unit of the scene; 0 when the image is out of date."""
        self._corner = (0, 0)
        self._cost = 0.0

    def invalidate(self) -> None:
        self._scale = 0

    def draw(
        self, painter: QPainter, size: QSize, ratio: float, region: Box, zoom: float, fill: QColor, is_zooming: bool
    ) -> QTransform:
        """Returns the mapping from the scene to the pane, so that whatever is drawn on top lines up with the image."""
        scale, pixels = zoom * ratio, size * ratio
        corner = round(region.x * scale), round(region.y * scale)
        if self._image.size() != pixels:
            self._image, self._scale = QPixmap(pixels), 0
        target = QRectF(0, 0, pixels.width() / ratio, pixels.height() / ratio)
        if is_zooming and self._scale not in (0, scale) and self._cost > FRAME_SECONDS:
            stretch = scale / self._scale
            x, y = ((old * stretch - new) / ratio for old, new in zip(self._corner, corner, strict=True))
            painter.fillRect(target, fill)
            target = QRectF(x, y, target.width() * stretch, target.height() * stretch)
        else:
            self._refresh(scale, corner, fill)
        painter.drawPixmap(target, self._image, QRectF(self._image.rect()))
        return QTransform(zoom, 0, 0, zoom, -corner[0] / ratio, -corner[1] / ratio)

    def _refresh(self, scale: float, corner: tuple[int, int], fill: QColor) -> None:
        whole = self._image.rect()
        dx, dy = self._corner[0] - corner[0], self._corner[1] - corner[1]
        can_scroll = scale == self._scale and abs(dx) < whole.width() and abs(dy) < whole.height()
        self._scale, self._corner = scale, corner
        if not can_scroll:
            start = time.perf_counter()
            self._repaint(whole, fill)
            self._cost = time.perf_counter() - start
        elif dx or dy:
            self._image.scroll(dx, dy, whole)
            if dx:
                self._repaint(QRect(0 if dx > 0 else whole.width() + dx, 0, abs(dx), whole.height()), fill)
            if dy:
                self._repaint(QRect(0, 0 if dy > 0 else whole.height() + dy, whole.width(), abs(dy)), fill)

    def _repaint(self, area: QRect, fill: QColor) -> None:
        scale, (left, top) = self._scale, self._corner
        with QPainter(self._image) as painter:
            painter.setClipRect(area)
            painter.fillRect(area, fill)
            painter.setTransform(QTransform(scale, 0, 0, scale, -left, -top))
            x, y = (left + area.x()) / scale, (top + area.y()) / scale
            self._paint(painter, Box(x, y, area.width() / scale, area.height() / scale))
