"""Places users' notes in the margin of a piece, where they cover nothing."""

import re
from collections.abc import Iterable, Iterator

from passlens.picture.metrics import NOTE, NOTE_INSET, NOTE_LINE_HEIGHT, SIDE_PADDING, text_width
from passlens.picture.scene import Box, Sticky

WIDEST_LINE = 190
GAP = 8


def wrapped(text: str) -> Iterator[str]:
    for paragraph in text.expandtabs(4).splitlines():
        line = ""
        for word in re.findall(r"\s*\S+", paragraph):
            for part in [word] if text_width(word, NOTE) <= WIDEST_LINE else word:
                if line and text_width(line + part, NOTE) > WIDEST_LINE:
                    yield line
                    line, part = "", part.lstrip()
                line += part
        yield line


def stickies(notes: Iterable[tuple[Box, int, str]], piece: Box, horizontal: bool) -> Iterator[Sticky]:
    """Each note comes with its card's box and its number."""
    free = float("-inf")
    for card, number, text in sorted(notes, key=lambda note: note[0].x if horizontal else note[0].y):
        lines = tuple(wrapped(text)) or ("",)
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
