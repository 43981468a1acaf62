"""Notes stand in the graph's margin, which a narrow pane cuts off. This shows them at the foot of the panes instead."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from passlens.picture import metrics
from passlens.picture.scene import Box, Sticky
from passlens.wording import counted
from passlens_app.painter import TEXT_ZOOM, ScenePainter
from passlens_app.window.camera import Camera
from passlens_app.window.canvas import Canvas
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator

MOST_NOTES = 3
MOST_LINES = 2
MARGIN, GAP = 8, 3


class NoteStrip(QWidget):
    def __init__(self, navigator: Navigator, camera: Camera, panes: list[Canvas], look: Look) -> None:
        super().__init__()
        self._navigator, self._camera, self._panes, self._look = navigator, camera, panes, look
        self.notes: list[Sticky] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        for signal in (camera.changed, navigator.selection_changed):
            signal.connect(self.refresh)

    def _cut_off(self) -> list[int]:
        """The numbers of the notes whose card is in view and whose text is not, the selected card's first."""
        region, numbers = self._camera.region(), dict[int, bool]()
        panes = self._panes[: len(self._navigator.shown_sides)]
        for piece in (piece for pane in panes for piece in pane.pieces_in(region) if piece.notes):
            cards, card = {card.note: card for card in piece.cards}, None
            for note in piece.notes:
                # A folded scope has the number of its first note, and the others follow that one.
                card, box = cards.get(note.number, card), note.box
                is_whole = region.holds(box.x, box.y) and region.holds(box.right, box.bottom)
                if card and card.box.meets(region) and not is_whole:
                    numbers[note.number] = card.node == self._navigator.subject
        return sorted(numbers, key=lambda number: (not numbers[number], number))

    def refresh(self) -> None:
        shown, area = self._navigator.shown, self.parentWidget()
        numbers = self._cut_off() if shown and shown.view.notes and self._camera.zoom >= TEXT_ZOOM else []
        self.notes = []
        if shown and area and numbers:
            room = area.width() - 2 * MARGIN - metrics.NOTE_INSET - metrics.SIDE_PADDING
            texts = [(number, shown.view.notes[number - 1].text) for number in numbers[:MOST_NOTES]]
            if more := numbers[MOST_NOTES:]:
                texts.append((more[0], f"{counted(len(more), 'more note')} here: see the Notes tab."))
            for number, text in texts:
                self._add(number, _lines(text, room))
            height = round(self.notes[-1].box.bottom) + 1
            self.setGeometry(MARGIN, area.height() - MARGIN - height, area.width() - 2 * MARGIN, height)
            self.update()
        self.setVisible(bool(self.notes))

    def _add(self, number: int, lines: tuple[str, ...]) -> None:
        width = max(metrics.text_width(line, metrics.NOTE) for line in lines) + metrics.NOTE_INSET
        top = self.notes[-1].box.bottom + GAP if self.notes else 0.5
        box = Box(0.5, top, width + metrics.SIDE_PADDING - 1, len(lines) * metrics.NOTE_LINE_HEIGHT + 10)
        self.notes.append(Sticky(number, box, lines))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            scene = ScenePainter(painter, self._look.theme, False, 1)
            for note in self.notes:
                scene.note(note)


def _lines(text: str, room: float) -> tuple[str, ...]:
    lines = list(metrics.wrapped(" ".join(text.split()), metrics.NOTE, room)) or [""]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES - 1 :] = [metrics.fitted(" ".join(lines[MOST_LINES - 1 :]), metrics.NOTE, room)]
    return tuple(lines)
