"""Checks that a drawn picture is sound, across the cuts between its pieces too."""

from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise

from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.layout import Layout
from passlens.picture.scene import Box, Kind


def draw(span, hints, arrangement, side, before=0, after=None):
    layout = Layout(span, hints, arrangement)
    return pieces_of(layout, side, before, len(span.steps) if after is None else after)


def pieces_of(layout, side, before, after):
    comparison = Comparison(layout, before, after, (Overlay(), Overlay()))
    return [comparison.piece(index, side) for index in range(len(layout.blocks))]


def cards_of(pieces):
    return [card for piece in pieces for card in piece.cards if not card.ghost]


def assert_sound(pieces, horizontal=False):
    for piece in pieces:
        solid = [card.box for card in piece.cards if not card.ghost]
        boxes = sorted([*solid, *(label.box for label in piece.labels)], key=lambda box: box.y)
        tops = [box.y for box in boxes]
        for place, box in enumerate(boxes):
            assert piece.box.grown(0.5).holds(box.x, box.y) and piece.box.grown(0.5).holds(box.right, box.bottom)
            assert not any(box.grown(-0.1).meets(other) for other in boxes[place + 1 : bisect_left(tops, box.bottom)])
        cores = [box.grown(-0.5) for box in solid]
        for edge in piece.edges:
            # A curve stays inside the box of its two ends.
            for (x0, y0), (x1, y1) in pairwise(edge.points):
                assert x1 >= x0 if horizontal else y1 >= y0
                stretch = Box(min(x0, x1), min(y0, y1), abs(x1 - x0), abs(y1 - y0))
                assert not any(map(stretch.meets, cores)), "an edge runs through a card"
    for upper, lower in pairwise(pieces):
        assert not upper.box.grown(-0.1).meets(lower.box)


def connections(pieces):
    """The (source, reader) pairs that can be followed on the page, unbroken or by way of a stub."""
    onward = defaultdict(list)
    for piece in pieces:
        for edge in piece.edges:
            onward[edge.points[0]].append(edge)
    cards = cards_of(pieces)

    def card_at(point):
        return next((card for card in cards if card.box.grown(0.6).holds(*point)), None)

    found, reached = set(), set()
    ends = {edge.points[-1] for edges in onward.values() for edge in edges}
    for start in onward.keys() - ends:
        source = card_at(start)
        assert source is not None, "an edge starts in mid-air"
        pending = list(onward[start])
        while pending:
            edge = pending.pop()
            reached.add(id(edge))
            if edge.arrow:
                target = card_at(edge.points[-1])
                assert target is not None, "an arrow points at nothing"
                if target.kind is not Kind.TO:
                    found.add((source.node, target.node))
            else:
                assert edge.points[-1] in onward, "an edge ends in mid-air"
                pending += [other for other in onward[edge.points[-1]] if id(other) not in reached]
    return found
