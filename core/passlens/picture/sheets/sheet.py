"""A story is what an export shows, and a sheet is the same with everything in its place. Both are plain data.

An ink is the name of one of the theme's colours.
"""

from collections.abc import Iterator

from msgspec import Struct

from passlens.picture.metrics import CAPTION, CAPTION_HEIGHT, ICON_WIDTH, SIDE_PADDING, Font, text_width
from passlens.picture.scene import Box, Piece

Phrase = tuple[str, str]
"""A text and its ink."""


class Pane(Struct, frozen=True):
    """One side of a comparison."""

    caption: str
    region: Box
    """The part of the scene to show."""
    pieces: tuple[Piece, ...]
    horizontal: bool = False
    is_cut_out: bool = False
    """Whether edges and frames go on beyond the region."""
    selected: int | None = None


class Figure(Struct, frozen=True):
    panes: tuple[Pane, ...]
    heading: str = ""
    count: int = 1
    """How many like changes it stands for."""
    remarks: tuple[Phrase, ...] = ()


class Story(Struct, frozen=True):
    title: str = ""
    counts: tuple[Phrase, ...] = ()
    remarks: tuple[Phrase, ...] = ()
    figures: tuple[Figure, ...] = ()
    footnotes: tuple[Phrase, ...] = ()


class Words(Struct, frozen=True):
    x: float
    middle: float
    text: str
    font: Font
    ink: str

    @property
    def box(self) -> Box:
        return Box(self.x, self.middle - self.font.size * 0.7, text_width(self.text, self.font), self.font.size * 1.4)


class Plate(Struct, frozen=True):
    box: Box
    fill: str
    radius: float = 0
    outline: str = ""


class Panel(Struct, frozen=True):
    """A pane, with the top left corner of its region at (x, y)."""

    x: float
    y: float
    pane: Pane

    @property
    def shift(self) -> tuple[float, float]:
        """From the scene's coordinates to the sheet's."""
        return self.x - self.pane.region.x, self.y - self.pane.region.y


class Sheet(Struct, frozen=True):
    """Its plates are drawn first, and its words last."""

    title: str
    width: int
    height: int
    plates: tuple[Plate, ...]
    panels: tuple[Panel, ...]
    words: tuple[Words, ...]
    background: str = "panel"

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)


def moved(box: Box, dx: float, dy: float) -> Box:
    return Box(box.x + dx, box.y + dy, box.width, box.height)


def solid_boxes(piece: Piece) -> Iterator[Box]:
    """Of all that must not be cut through: cards, labels, captions and notes."""
    for card in piece.cards:
        yield card.box
        if card.tag:
            yield card.tag_box
    yield from (label.box for label in piece.labels)
    yield from (note.box for note in piece.notes)
    if piece.frame and piece.frame.caption:
        yield caption_room(piece)


def caption_room(piece: Piece) -> Box:
    assert piece.frame is not None
    width = text_width(piece.frame.caption, CAPTION) + ICON_WIDTH + SIDE_PADDING
    return Box(piece.frame.box.x, piece.frame.box.y, width, CAPTION_HEIGHT - 6)
