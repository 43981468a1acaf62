"""The panes of a comparison: all of it, or the part that is in a view."""

from collections.abc import Iterator, Sequence
from functools import reduce

from msgspec.structs import replace

from passlens.picture.comparison import Comparison
from passlens.picture.scene import Box, Piece, Side, oriented
from passlens.picture.sheets.sheet import Pane, caption_room, solid_boxes

CAPTIONS = {Side.BEFORE: "Before", Side.AFTER: "After", Side.OVERLAY: "Before and after"}
OVERHANG = 14
"""Of badges and tinted regions, beyond a card."""


def panes_of(
    comparison: Comparison, sides: Sequence[Side], region: Box | None = None, selected: int | None = None
) -> tuple[Pane, ...]:
    """With a region, only what it touches; but that whole, so the region may grow. Empty if there is nothing to see."""
    outline = comparison.layout.outline
    is_one_state = comparison.before == comparison.after
    sides = [Side.AFTER] if is_one_state else sides
    indexes = range(len(outline.bands)) if region is None else outline.bands_in(region)
    drawn = _with_each_note_once([[comparison.piece(index, side) for index in indexes] for side in sides])
    if region is not None:
        core = _uncut([box for pieces in drawn for piece in pieces for box in solid_boxes(piece)], region)
        drawn = [[_part(piece, core) for piece in pieces] for pieces in drawn] if core else []
    if not any(piece.cards for pieces in drawn for piece in pieces):
        return ()
    bounds = [_bounds(pieces, region, outline.horizontal) for pieces in drawn]
    whole = reduce(Box.joined, filter(None, bounds))
    return tuple(
        Pane(
            "" if is_one_state else CAPTIONS[side],
            _level_with(own or whole, whole, outline.horizontal),
            tuple(pieces),
            outline.horizontal,
            region is not None,
            selected,
        )
        for side, pieces, own in zip(sides, drawn, bounds, strict=True)
    )


def _with_each_note_once(sides: list[list[Piece]]) -> list[list[Piece]]:
    """On the last side that has it. Its number is on the card in both."""
    later = {note.number for pieces in sides[1:] for piece in pieces for note in piece.notes}
    first = [replace(piece, notes=tuple(n for n in piece.notes if n.number not in later)) for piece in sides[0]]
    return [first, *sides[1:]]


def _uncut(boxes: list[Box], region: Box) -> Box | None:
    """The smallest box that holds all that the region touches, and cuts through nothing."""
    while touched := [box for box in boxes if box.meets(region)]:
        boxes = [box for box in boxes if not box.meets(region)]
        region = reduce(Box.joined, touched)
        if not any(box.meets(region) for box in boxes):
            return region
        boxes.append(region)
    return None


def _part(piece: Piece, region: Box) -> Piece:
    cards = tuple(card for card in piece.cards if card.box.meets(region) or (card.tag and card.tag_box.meets(region)))
    noted = {card.note for card in cards}
    frame = piece.frame
    return replace(
        piece,
        cards=cards,
        labels=tuple(label for label in piece.labels if label.box.meets(region)),
        frame=frame if frame is None or caption_room(piece).meets(region) else replace(frame, caption=""),
        notes=tuple(note for note in piece.notes if note.number in noted or note.box.meets(region)),
    )


def _bounds(pieces: list[Piece], region: Box | None, horizontal: bool) -> Box | None:
    boxes = [box.grown(OVERHANG) for piece in pieces for box in solid_boxes(piece)]
    if region is None:
        boxes += [piece.frame.box.grown(10) if piece.frame else piece.box for piece in pieces]
    elif boxes:
        boxes += _lanes(pieces, reduce(Box.joined, boxes), region, horizontal)
    return reduce(Box.joined, boxes) if boxes else None


def _lanes(pieces: list[Piece], cards: Box, region: Box, horizontal: bool) -> Iterator[Box]:
    """Room for the edges in view that pass beside the cards."""
    for x, y in (point for piece in pieces for edge in piece.edges for point in edge.points):
        if region.y <= y <= region.bottom if horizontal else region.x <= x <= region.right:
            yield (Box(cards.centre[0], y, 0, 0) if horizontal else Box(x, cards.centre[1], 0, 0)).grown(OVERHANG)


def _level_with(own: Box, whole: Box, horizontal: bool) -> Box:
    """Panes start and end together along the flow, so that a card is at one height in both."""
    if horizontal:
        return oriented(True, own.y, whole.x, own.height, whole.width)
    return oriented(False, own.x, whole.y, own.width, whole.height)
