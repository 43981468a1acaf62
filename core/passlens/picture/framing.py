"""Chooses the first view of a graph: its start, at a size that can be read."""

from passlens.picture.comparison import Comparison
from passlens.picture.hints import Family
from passlens.picture.scene import Box, Card, Kind, Side, oriented

WANTED_CARDS = 15
ZOOMS = (1.0, 0.92, 0.85, 0.78, 0.72, 0.66)
MARGIN = 14


def first_view(comparison: Comparison, width: float, height: float) -> Box:
    """The part of the scene to show in a pane of this size: the closest that holds enough operators."""
    outline = comparison.layout.outline
    breadth, length = (height, width) if outline.horizontal else (width, height)
    furthest = oriented(outline.horizontal, 0, 0, 1, length / ZOOMS[-1])
    cards = [card for index in outline.bands_in(furthest) for card in comparison.piece(index, Side.OVERLAY).cards]
    operators = [card for card in cards if card.kind is not Kind.NODE or card.family is not Family.BOUNDARY]
    operators = [card for card in operators if card.kind not in (Kind.FROM, Kind.TO)]
    for zoom in ZOOMS:
        view = _best_across(outline.horizontal, cards, breadth / zoom, length / zoom, outline.length)
        shown = _count_inside(view, operators)
        if shown == len(operators) or (shown >= WANTED_CARDS and (zoom < 0.8 or not _cuts_off_sides(view, cards))):
            break
    return view


def _best_across(horizontal: bool, cards: list[Card], breadth: float, length: float, whole_length: float) -> Box:
    start = min(-MARGIN, (whole_length - length) / 2)
    strip = oriented(horizontal, -1e9, start, 2e9, length)
    boxes = [card.box for card in cards if card.box.meets(strip)]
    sides = [side for box in boxes for side in ((box.y, box.bottom) if horizontal else (box.x, box.right))] or [0]
    middle = (min(sides) + max(sides)) / 2
    centres = sorted([middle, *sides], key=lambda centre: abs(centre - middle))
    views = (oriented(horizontal, centre - breadth / 2, start, breadth, length) for centre in centres)
    return max(views, key=lambda view: (_count_inside(view, cards[:1]), _count_inside(view, cards)))


def _count_inside(view: Box, cards: list[Card]) -> int:
    return sum(view.holds(card.box.x, card.box.y) and view.holds(card.box.right, card.box.bottom) for card in cards)


def _cuts_off_sides(view: Box, cards: list[Card]) -> bool:
    return any(card.box.bottom < view.bottom and not view.x < card.box.centre[0] < view.right for card in cards)
