"""Cuts a sheet that is too long for one page, where the cuts go through no card and no text."""

from bisect import bisect_right

from passlens.picture.scene import Box, oriented
from passlens.picture.sheets.sheet import Sheet, moved, solid_boxes


def pages(sheet: Sheet, longest: float) -> list[Box]:
    """Along the sheet's longer side."""
    horizontal = sheet.width > sheet.height
    length, breadth = (sheet.width, sheet.height) if horizontal else (sheet.height, sheet.width)
    gaps = _gaps(sheet, horizontal) if length > longest else []
    cuts = [0.0]
    while length - cuts[-1] > longest:
        limit = cuts[-1] + longest
        place = bisect_right(gaps, limit)
        cuts.append(gaps[place - 1] if place and gaps[place - 1] > cuts[-1] + longest / 2 else limit)
    return [
        oriented(horizontal, 0, start, breadth, end - start)
        for start, end in zip(cuts, [*cuts[1:], length], strict=True)
    ]


def _gaps(sheet: Sheet, horizontal: bool) -> list[float]:
    boxes = [words.box for words in sheet.words]
    for panel in sheet.panels:
        boxes += [moved(box, *panel.shift).grown(7) for piece in panel.pane.pieces for box in solid_boxes(piece)]
    gaps, reached = [], 0.0
    for start, end in sorted((box.x, box.right) if horizontal else (box.y, box.bottom) for box in boxes):
        if start > reached:
            gaps.append((reached + start) / 2)
        reached = max(reached, end)
    return gaps
