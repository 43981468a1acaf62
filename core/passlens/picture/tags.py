"""Finds a group's label a place at its card where it hides nothing."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from passlens.picture.metrics import CELL_NAME, text_width
from passlens.picture.scene import BEND, Box, Card, Edge, Label

HEIGHT = 13
BADGE_ROOM = 10
SAMPLES = 24

Point = tuple[float, float]
_CURVE = [
    (3 * t**2 * (1 - t) + t**3, 3 * BEND * t * (1 - t) ** 2 + 3 * (1 - BEND) * t**2 * (1 - t) + t**3)
    for t in (sample / SAMPLES for sample in range(SAMPLES + 1))
]
"""Points of a bend, as shares of its way across and along the flow."""


def with_tags_placed(
    cards: Sequence[Card], edges: Sequence[Edge], labels: Sequence[Label], horizontal: bool
) -> tuple[Card, ...]:
    if not any(card.tag for card in cards):
        return tuple(cards)
    solid = [*(card.box for card in cards if not card.ghost), *(label.box for label in labels)]
    bends = [(_around(*pair), *pair) for pair in {pair for edge in edges for pair in pairwise(edge.points)}]

    def harm(box: Box) -> tuple[bool, bool]:
        room = box.grown(1)
        near = ((start, end) for around, start, end in bends if around.meets(room))
        return any(map(box.meets, solid)), any(_crosses(room, *bend, horizontal) for bend in near)

    def placed(card: Card) -> Card:
        places = _places(card)
        box = next((box for box in places if not any(harm(box))), None) or min(places, key=harm)
        solid.append(box)
        return replace(card, tag_box=box)

    return tuple(placed(card) if card.tag else card for card in cards)


def _places(card: Card) -> list[Box]:
    """Above either corner, clear of its badge and of the edges that arrive at the middle; then at either side."""
    box, width = card.box, text_width(card.tag, CELL_NAME) + 8
    inset = min(8, box.width / 2 - 12 - width)
    left, right = (
        -width - BADGE_ROOM if has_badge else inset for has_badge in (card.is_marked, card.gravest or card.problems)
    )
    above, beside = box.y - HEIGHT - 3, box.y + 5
    return [
        Box(box.x + left, above, width, HEIGHT),
        Box(box.right - right - width, above, width, HEIGHT),
        Box(box.x - width - BADGE_ROOM, beside, width, HEIGHT),
        Box(box.right + BADGE_ROOM, beside, width, HEIGHT),
    ]


def _around(start: Point, end: Point) -> Box:
    return Box(*start, 0, 0).joined(Box(*end, 0, 0))


def _crosses(box: Box, start: Point, end: Point, horizontal: bool) -> bool:
    """Of a bend whose ends lie around some of the box."""
    (x, y), width, height = start, end[0] - start[0], end[1] - start[1]
    shares = ((along, across) if horizontal else (across, along) for across, along in _CURVE)
    return not (width and height) or any(box.holds(x + right * width, y + down * height) for right, down in shares)
