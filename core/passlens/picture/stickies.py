"""Places users' notes in the margin of a piece, where they cover nothing."""

from collections.abc import Iterable, Iterator

from passlens.picture.metrics import NOTE, NOTE_INSET, NOTE_LINE_HEIGHT, SIDE_PADDING, text_width, wrapped
from passlens.picture.scene import Box, Sticky

WIDEST_LINE = 190
GAP = 8


def stickies(notes: Iterable[tuple[Box, int, str]], piece: Box, horizontal: bool) -> Iterator[Sticky]:
    """Each note comes with its card's box and its number."""
    free = float("-inf")
    for card, number, text in sorted(notes, key=lambda note: note[0].x if horizontal else note[0].y):
        lines = tuple(wrapped(text, NOTE, WIDEST_LINE)) or ("",)
        width = max(text_width(line, NOTE) for line in lines) + NOTE_INSET + SIDE_PADDING
        height = len(lines) * NOTE_LINE_HEIGHT + 10
        along = max(card.x if horizontal else card.y, free)
        box = (
            Box(along, piece.bottom + GAP, width, height)
            if horizontal
            else Box(piece.right + GAP, along, width, height)
        )
        free = (box.right if horizontal else box.bottom) + GAP
        yield Sticky(number, box, lines)
