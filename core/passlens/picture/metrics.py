"""Sizes of text and cards, in pixels at 100% zoom. Widths are Roboto's, so layout needs no font engine."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from passlens_resources import THEMES


class Font(NamedTuple):
    size: int
    weight: str


TITLE = Font(12, "medium")
CELL_NAME = Font(10, "medium")
CELL = Font(10, "regular")
CAPTION = Font(11, "medium")
NOTE = Font(11, "regular")

HEADER_HEIGHT = 22
LINE_HEIGHT = 13
BODY_PADDING = 3
SIDE_PADDING = 8
LABEL_HEIGHT = 13
STUB_HEIGHT = 17
NAME_GAP = 4
ICON_WIDTH = 14
CAPTION_HEIGHT = 24
NOTE_LINE_HEIGHT = 14
NOTE_INSET = 26


@cache
def _advances(weight: str) -> dict[str, int]:
    table = json.loads((THEMES / "roboto-widths.json").read_bytes())
    return dict(zip(table["characters"], table[weight], strict=True))


def _foreign_advance(character: str) -> int:
    """Other scripts come from the system's fonts, so they get generous room."""
    return 1050 if unicodedata.east_asian_width(character) in "WFA" or character > "\u2000" else 760


@lru_cache(maxsize=1 << 16)
def text_width(text: str, font: Font) -> float:
    advances = _advances(font.weight)
    return sum([advances.get(character) or _foreign_advance(character) for character in text]) * font.size / 1000


@lru_cache(maxsize=1 << 16)
def fitted(text: str, font: Font, width: float) -> str:
    """The text on one line, with its middle left out if it is wider than `width`."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    whole = text_width(text, font)
    if whole <= width + 0.01:
        return text
    for kept in range(min(int(len(text) * width / whole) + 2, len(text) - 1), 0, -1):
        shorter = f"{text[: (kept + 1) // 2]}…{text[len(text) - kept // 2 :]}"
        if text_width(shorter, font) <= width:
            return shorter
    return "…"


def wrapped(text: str, font: Font, width: float) -> Iterator[str]:
    """Lines break at spaces. A word that is wider than a line breaks anywhere."""
    for paragraph in text.expandtabs(4).splitlines():
        line, used = "", 0.0
        for word in re.findall(r"\s*\S+", paragraph):
            for part in [word] if text_width(word, font) <= width else word:
                if line and used + text_width(part, font) > width:
                    yield line
                    line, used, part = "", 0, part.lstrip()
                line, used = line + part, used + text_width(part, font)
        yield line
