"""The room that the panes share."""

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from passlens_app.window.camera import Camera
from passlens_app.window.canvas import Canvas
from passlens_app.window.note_strip import NoteStrip
from passlens_app.window.widgets import label

DIVIDER = 1
CARD_MARGIN = 16
STRIP_HEIGHT = 22
"""Of the captions of two panes. They are narrow, so a caption inside them would cover cards."""


class PaneArea(QWidget):
    """Places the panes itself, so that they are always exactly the same size."""

    def __init__(self, panes: list[Canvas], camera: Camera, notes: NoteStrip) -> None:
        super().__init__()
        self._panes, self._camera, self.notes = panes, camera, notes
        self.count, self.stacked = 1, False
        self.setObjectName("paneArea")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setMinimumSize(250, 200)
        self._strips = [label(style="paneCaption") for _ in panes]
        for widget in (*panes, *self._strips, notes):
            widget.setParent(self)

    def pane_size(self, count: int) -> QSizeF:
        width, height = self.width(), self.height()
        if count == 1:
            return QSizeF(width, height)
        if self.stacked:
            return QSizeF(width, (height - DIVIDER) // 2 - STRIP_HEIGHT)
        return QSizeF((width - DIVIDER) // 2, height - STRIP_HEIGHT)

    def place(self) -> None:
        size = self._camera.size = self.pane_size(self.count)
        width, height, top = size.toSize().width(), size.toSize().height(), STRIP_HEIGHT * (self.count > 1)
        for index, (pane, strip) in enumerate(zip(self._panes, self._strips, strict=True)):
            x, y = (0, self.height() - height - top) if self.stacked else (self.width() - width, 0)
            strip.setGeometry(x * index, y * index, width, top)
            strip.setText(pane.caption)
            strip.setVisible(self.count > 1)
            pane.setGeometry(x * index, y * index + top, width, height)
            pane.setVisible(index < self.count)

    def resizeEvent(self, event: QResizeEvent) -> None:
        # The top left of the picture holds still, as the text of a page would, unless that hides the selected card.
        camera, before = self._camera, self._camera.size
        card = self._panes[self.count - 1].selected_card()
        was_in_view = card is not None and camera.region().holds(*card.box.centre)
        self.place()
        grown = (camera.size - before) / (2 * camera.zoom)
        camera.shift(*((grown.width(), 0) if self.stacked else (0, grown.height())))
        if card and was_in_view:
            camera.bring_in(card.box.grown(CARD_MARGIN))
        camera.keep_in_sight()
