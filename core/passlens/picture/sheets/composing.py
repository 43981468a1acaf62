"""Lays a story out on a sheet: the caption, the figures in rows, the footnotes and the legend."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate

from passlens.picture.metrics import CAPTION, Font, text_width, wrapped
from passlens.picture.scene import Box
from passlens.picture.sheets import legend
from passlens.picture.sheets.sheet import Figure, Pane, Panel, Phrase, Plate, Sheet, Story, Words

TITLE = Font(16, "medium")
HEADING = Font(13, "medium")
BODY = Font(12, "regular")
SMALL = Font(11, "regular")

COLUMN = 880
"""About the width of a pull request's text, so that the picture is shown there at its own size."""
NARROWEST = 620
NARROWEST_FIGURE = 270
LONGEST_LINE = 1000
MARGIN = 18
GAP = 12
PADDING = 12
PANE_CAPTION = 22


def compose(story: Story) -> Sheet:
    rows = _rows(story.figures)
    width = math.ceil(max([NARROWEST, *(_row_width(row) for row in rows)]))
    page = _Page(MARGIN, MARGIN, min(width, LONGEST_LINE))
    page.paragraphs([(story.title, "text")], TITLE)
    page.phrases(story.counts, HEADING)
    page.paragraphs(story.remarks, BODY)
    # On a long picture, nobody would find a legend at the far end.
    is_long = any(size_of(figure.panes)[1] > 2 * COLUMN for figure in story.figures)
    if is_long:
        page.legend(story.figures)
    for row in rows:
        page.y += GAP
        page.row(row, width)
    if story.footnotes:
        page.y += GAP / 2
        page.paragraphs(story.footnotes, SMALL)
    if not is_long:
        page.legend(story.figures)
    return page.sheet(story.title, width + 2 * MARGIN, page.y + MARGIN - 4, "panel")


def bare_sheet(figure: Figure) -> Sheet:
    """Only the panes, for a page that sets the words itself."""
    page = _Page(0, 0, size_of(figure.panes)[0])
    dividers = page.panes(figure.panes)
    page.divide(dividers, page.y)
    return page.sheet(figure.heading, page.width, page.y, "canvas")


def key_sheet(sample: Pane) -> Sheet:
    """One sample of a legend, likewise."""
    return Sheet("", math.ceil(sample.region.width), math.ceil(sample.region.height), (), (Panel(0, 0, sample),), ())


def times(count: int) -> str:
    return f"× {count:,}"


def size_of(panes: Sequence[Pane]) -> tuple[float, float]:
    """Panes stand side by side across the flow."""
    widths = [max(pane.region.width, text_width(pane.caption, CAPTION) + 2 * PADDING) for pane in panes]
    heights = [pane.region.height + PANE_CAPTION * bool(pane.caption) for pane in panes]
    if panes and panes[0].horizontal:
        return max(widths), sum(heights)
    return sum(widths), max(heights, default=0)


def _least_width(figure: Figure) -> float:
    return max(size_of(figure.panes)[0], NARROWEST_FIGURE)


def _row_width(row: Sequence[Figure]) -> float:
    return sum(map(_least_width, row)) + GAP * (len(row) - 1)


def _rows(figures: Sequence[Figure]) -> list[list[Figure]]:
    room = max([COLUMN, *map(_least_width, figures)])
    rows: list[list[Figure]] = []
    for figure in figures:
        if rows and bool(figure.panes) == bool(rows[-1][0].panes) and _row_width([*rows[-1], figure]) <= room:
            rows[-1].append(figure)
        else:
            rows.append([figure])
    return rows


class _Page:
    """Fills a column from the top."""

    def __init__(self, x: float, y: float, width: float) -> None:
        self.x, self.y, self.width = x, y, width
        self._plates: list[Plate] = []
        self._panels: list[Panel] = []
        self._words: list[Words] = []

    def sheet(self, title: str, width: float, height: float, background: str) -> Sheet:
        parts = tuple(self._plates), tuple(self._panels), tuple(self._words)
        return Sheet(title, math.ceil(width), math.ceil(height), *parts, background)

    def paragraphs(self, phrases: Iterable[Phrase], font: Font, indent: float = 0) -> None:
        for text, ink in phrases:
            for line in wrapped(text, font, self.width - indent):
                self._words.append(Words(self.x + indent, self.y + font.size * 0.7, line, font, ink))
                self.y += round(font.size * 1.4)
            self.y += 3 * bool(text)

    def phrases(self, phrases: Sequence[Phrase], font: Font) -> None:
        """On one line, as far as they fit."""
        x, line = self.x, round(font.size * 1.4)
        for text, ink in phrases:
            if x > self.x and x + text_width(text, font) > self.x + self.width:
                x, self.y = self.x, self.y + line
            self._words.append(Words(x, self.y + font.size * 0.7, text, font, ink))
            x += text_width(text, font) + 14
        self.y += line + 3 if phrases else 0

    def legend(self, figures: Sequence[Figure]) -> None:
        self.y += GAP * 2 / 3
        for keys in legend.keys(figures):
            x = self.x
            for sample, text in keys:
                width = sample.region.width + 4 + text_width(text, SMALL)
                if x + width > self.x + self.width:
                    x, self.y = self.x, self.y + legend.HEIGHT - 4
                middle = self.y + legend.HEIGHT / 2
                self._panels.append(Panel(round(x), round(middle - sample.region.height / 2), sample))
                self._words.append(Words(round(x) + sample.region.width + 4, middle, text, SMALL, "muted"))
                x += width + 14
            self.y += legend.HEIGHT - 4

    def row(self, figures: Sequence[Figure], width: float) -> None:
        """They share what room is left over, and are equally tall."""
        spare = (width - _row_width(figures)) / len(figures)
        rooms = [_least_width(figure) + spare for figure in figures]
        lefts = accumulate((room + GAP for room in rooms), initial=self.x)
        columns = [
            (figure, round(left), round(room)) for figure, left, room in zip(figures, lefts, rooms, strict=False)
        ]
        outer, top, first_plate = (self.x, self.width), self.y, len(self._plates)
        rule = bottom = top
        for figure, left, room in columns:
            self.x, self.y, self.width = left + PADDING, top, min(room - 2 * PADDING, LONGEST_LINE)
            self._heading(figure)
            rule = max(rule, self.y)
        dividers = []
        for figure, left, room in columns:
            self.x, self.y, self.width = left, rule, room
            dividers += [Box(left + 1, rule, room - 2, 1)] if figure.panes and rule > top else []
            dividers += self.panes(figure.panes)
            bottom = max(bottom, math.ceil(self.y))
        self._plates[first_plate:first_plate] = [
            Plate(Box(left + 0.5, top + 0.5, room - 1, bottom - top), "canvas", 8, "border")
            for _, left, room in columns
        ]
        self.divide(dividers, bottom)
        (self.x, self.width), self.y = outer, bottom

    def _heading(self, figure: Figure) -> None:
        if not figure.heading:
            return
        self.y += PADDING
        indent = 0.0
        if figure.count > 1:
            indent = text_width(times(figure.count), HEADING) + 24
            self._plates.append(Plate(Box(self.x, self.y - 2, indent - 8, 22), "accent", 11))
            self._words.append(Words(self.x + 8, self.y + 9, times(figure.count), HEADING, "on_mark"))
        self.paragraphs([(figure.heading, "text")], HEADING, indent)
        self.y += 3
        self.paragraphs(figure.remarks, SMALL)
        self.y += 6

    def divide(self, dividers: Iterable[Box], bottom: float) -> None:
        """Those that stand upright reach down to the bottom."""
        self._plates += [
            Plate(Box(box.x, box.y, box.width, box.height or bottom - box.y), "border") for box in dividers
        ]

    def panes(self, panes: Sequence[Pane]) -> list[Box]:
        """Gives the lines between them."""
        width, height = size_of(panes)
        x, y, dividers = self.x, self.y, []
        for place, pane in enumerate(panes):
            room = self.width if pane.horizontal else size_of([pane])[0] + (self.width - width) / len(panes)
            if place:
                dividers.append(Box(x + 1, round(y), room - 2, 1) if pane.horizontal else Box(round(x), y, 1, 0))
            if pane.caption:
                self._words.append(Words(x + PADDING, y + 16, pane.caption, CAPTION, "muted"))
            top = y + PANE_CAPTION * bool(pane.caption)
            self._panels.append(Panel(round(x + (room - pane.region.width) / 2), round(top), pane))
            x, y = (x, top + pane.region.height) if pane.horizontal else (x + room, y)
        self.y += height
        return dividers
