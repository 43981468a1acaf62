"""The point of the scene that all panes look at."""

from PySide6.QtCore import QEasingCurve, QObject, QPointF, QSizeF, QVariantAnimation, Signal

from passlens.picture.scene import Box

CLOSEST = 4.0
GLIDE_MS = 170
SLACK = 0.4
"""How far past the graph's edge the middle of the view may go, as a share of the view."""


class Camera(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.x = self.y = 0.0
        self.zoom = 1.0
        self.bounds = Box(0, 0, 0, 0)
        self.size = QSizeF(1000, 800)
        """Of one pane."""
        self._glide = QVariantAnimation(self, duration=GLIDE_MS)
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._on_glide)

    @property
    def is_gliding(self) -> bool:
        return self._glide.state() is QVariantAnimation.State.Running

    @property
    def fitting_zoom(self) -> float:
        return 0.94 * min(
            self.size.width() / max(self.bounds.width, 1), self.size.height() / max(self.bounds.height, 1)
        )

    def region(self, size: QSizeF | None = None) -> Box:
        size = size or self.size
        width, height = size.width() / self.zoom, size.height() / self.zoom
        return Box(self.x - width / 2, self.y - height / 2, width, height)

    def to_scene(self, point: QPointF) -> tuple[float, float]:
        region = self.region()
        return region.x + point.x() / self.zoom, region.y + point.y() / self.zoom

    def to_pane(self, x: float, y: float) -> QPointF:
        region = self.region()
        return QPointF((x - region.x) * self.zoom, (y - region.y) * self.zoom)

    def jump(self, x: float, y: float, zoom: float | None = None) -> None:
        self._glide.stop()
        self.x, self.y, self.zoom = x, y, zoom or self.zoom
        self.changed.emit()

    def glide(self, x: float, y: float) -> None:
        """Slides to a place that is near, so that the eye can follow, and jumps to one that is not."""
        if not self.region().holds(x, y):
            self.jump(x, y)
            return
        self._glide.stop()
        self._glide.blockSignals(True)
        self._glide.setStartValue(QPointF(self.x, self.y))
        self._glide.setEndValue(QPointF(x, y))
        self._glide.blockSignals(False)
        self._glide.start()

    def shift(self, dx: float, dy: float) -> None:
        """Follows the scene's coordinates to a new layout, in the middle of a glide too."""
        end = self._glide.endValue() if self.is_gliding else None
        self.jump(self.x + dx, self.y + dy)
        if end is not None:
            self.glide(end.x() + dx, end.y() + dy)

    def _on_glide(self, point: QPointF) -> None:
        self.x, self.y = point.x(), point.y()
        self.changed.emit()

    def pan(self, dx: float, dy: float) -> None:
        """By pixels. The graph cannot be pushed out of sight."""
        region, bounds = self.region(), self.bounds
        x = _towards(self.x, dx / self.zoom, bounds.x - SLACK * region.width, bounds.right + SLACK * region.width)
        y = _towards(self.y, dy / self.zoom, bounds.y - SLACK * region.height, bounds.bottom + SLACK * region.height)
        self.jump(x, y)

    def keep_in_sight(self) -> None:
        """A new layout, a closer zoom or a smaller pane may have nothing where the user was looking."""
        box = self.bounds
        if not self.is_gliding and not self.region().meets(box):
            self.jump(min(max(self.x, box.x), box.right), min(max(self.y, box.y), box.bottom))

    def bring_in(self, box: Box) -> None:
        """Moves no further than it must for the box to be in view."""
        region = self.region()
        dx = min(max(box.right - region.right, 0), box.x - region.x)
        dy = min(max(box.bottom - region.bottom, 0), box.y - region.y)
        if dx or dy:
            self.shift(dx, dy)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        zoom = min(max(self.zoom * factor, min(self.fitting_zoom * 0.7, 0.2)), CLOSEST)
        x, y = (self.x, self.y) if about is None else self.to_scene(about)
        share = self.zoom / zoom
        self.jump(x + (self.x - x) * share, y + (self.y - y) * share, zoom)
        self.keep_in_sight()

    def fit(self) -> None:
        self.jump(*self.bounds.centre, min(self.fitting_zoom, 1.25))


def _towards(now: float, change: float, low: float, high: float) -> float:
    return min(max(now + change, min(low, now)), max(high, now))
