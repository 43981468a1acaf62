"""The timeline: a slider over every step, with a segment for each pass that did something."""

from itertools import accumulate

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from passlens.debugger.messages import PassRow
from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline, position_of
from passlens.picture import metrics
from passlens.wording import counted
from passlens_app.theme import blend, scene_font
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import tooltip

INSET = 9
TRACK_Y, TRACK_HEIGHT = 23, 6


class Scrubber(QWidget):
    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator, self._look = navigator, look
        self.setFixedHeight(36)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline")
        for signal in (navigator.moved, navigator.pipeline.summary_changed):
            signal.connect(self.update)

    def segments(self) -> list[tuple[PassRow, float, float]]:
        """Each with its left and its width. Widths grow slowly with steps, so that a pass of one step can be hit."""
        summary = self._navigator.pipeline.summary
        rows = [row for row in summary.rows if row.steps] if summary else []
        weights = [2 + row.steps**0.4 for row in rows]
        unit = (self.width() - 2 * INSET) / (sum(weights) or 1)
        lefts = accumulate(weights, initial=0.0)
        return [
            (row, INSET + left * unit, weight * unit) for row, left, weight in zip(rows, lefts, weights, strict=False)
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        navigator, theme = self._navigator, self._look.theme
        timeline, segments = navigator.timeline, self.segments()
        current = timeline.row(navigator.position) if timeline else None
        reached = timeline.view(navigator.position, navigator.arrangement).after if timeline else 0
        handle = float(INSET)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(scene_font(metrics.CELL))
            painter.setPen(Qt.PenStyle.NoPen)
            if not segments:
                painter.setBrush(theme["border"])
                painter.drawRoundedRect(QRectF(INSET, TRACK_Y, self.width() - 2 * INSET, TRACK_HEIGHT), 3, 3)
            for row, left, width in segments:
                done = min(max((reached - row.first_step) / row.steps, 0), 1)
                is_current = row is current or navigator.position == WHOLE
                drawn = width - min(2, width / 4)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme["border"])
                painter.drawRoundedRect(QRectF(left, TRACK_Y, drawn, TRACK_HEIGHT), 2, 2)
                if done:
                    painter.setBrush(blend(theme["panel"], theme["accent"], 1 if is_current else 0.45))
                    painter.drawRoundedRect(QRectF(left, TRACK_Y, drawn * done, TRACK_HEIGHT), 2, 2)
                    handle = left + drawn * done
                name = self.fontMetrics().elidedText(
                    row.short_name, Qt.TextElideMode.ElideRight, int((width - 6) * 1.27)
                )
                if width > 42:
                    painter.setPen(theme["text" if row is current else "muted"])
                    painter.drawText(QPointF(left, TRACK_Y - 8), name)
            painter.setPen(QPen(theme["accent"], 2))
            painter.setBrush(theme["panel"])
            painter.drawEllipse(QPointF(handle, TRACK_Y + TRACK_HEIGHT / 2), 5.5, 5.5)
            if self.hasFocus():
                painter.setPen(QPen(theme["accent"], 1))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)

    def _step_at(self, x: float) -> tuple[PassRow, int] | None:
        reached = [segment for segment in self.segments() if segment[1] <= x]
        if not reached:
            return None
        row, left, width = reached[-1]
        return row, min(int((x - left) / width * row.steps), row.steps - 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        found = self._step_at(event.position().x())
        if (position := position_of(*found) if found else ORIGINAL) != self._navigator.position:
            self._navigator.go(position)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._navigator.move(Timeline.next_step if event.key() == Qt.Key.Key_Right else Timeline.previous_step)
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self._navigator.go(ORIGINAL if event.key() == Qt.Key.Key_Home else WHOLE)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (found := self._step_at(event.pos().x())):
            QToolTip.showText(event.globalPos(), tooltip(f"{found[0].name}, {counted(found[0].steps, 'step')}"), self)
            return True
        return super().event(event)
