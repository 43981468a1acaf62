"""Where everything goes.

Rows, and so all positions along the flow, are fixed at once and in linear time. Positions across the flow come from
Graphviz, one piece at a time and only when a piece is wanted. An edge runs straight through a row, in a lane of its
own, and bends only between rows, so it never crosses a card. At a cut, the wires pass through fixed ports, which lets
each piece be laid out without its neighbours.
"""

from __future__ import annotations

import weakref
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from passlens.ir import Group
from passlens.ir.step import QUIET
from passlens.picture import dot, metrics, packing
from passlens.picture.arrangement import Arrangement
from passlens.picture.faces import Faces
from passlens.picture.hints import Hints
from passlens.picture.items import Item, Items, Wire, disconnect
from passlens.picture.rows import Block, Row, assign_rows
from passlens.picture.scene import Band, Box, Kind, Outline, Scope, oriented
from passlens.picture.sections import cut_into_pieces
from passlens.picture.span import Span

CARD_MARGIN = 5
LABEL_MARGIN = 3
PORT_SPACING = 14
FRAME_PADDING = 16
FRAME_MARGIN = 6
WIDEST_CAPTION = 260
SILHOUETTE_STEPS = 300


@dataclass(frozen=True)
class Placement:
    """Positions across the flow, in one piece."""

    cards: dict[Item, float]
    lanes: dict[tuple[Wire, int], float]
    """By wire and row."""
    low: float
    high: float


class Layout:
    def __init__(
        self,
        span: Span,
        hints: Hints,
        arrangement: Arrangement,
        groups: Iterable[Group] = (),
        only: Collection[int] | None = None,
        ring: bool = True,
    ) -> None:
        """With `only`, it has just those nodes; and with `ring`, their neighbours too."""
        self.span, self.hints = span, hints
        self.horizontal = arrangement.horizontal
        self.faces = Faces(span, hints)
        graph = span.root if arrangement.graph is None else arrangement.graph
        self.cards = Items(span, hints, graph, arrangement.hide_plumbing, None if ring or only is None else set(only))
        if only is not None:
            self.cards.keep_only(only, ring)
        elif arrangement.changes_only and span.steps:
            self.cards.keep_only(_worth_showing(span))
        if arrangement.fold_groups:
            self.cards.fold_groups(groups)
        self._scope_sizes: Counter[Scope] = Counter()
        for scope, size in Counter(item.scope for item in self.cards.items if not item.floats).items():
            self._scope_sizes.update({scope[:depth]: size for depth in range(1, len(scope) + 1)})
        pieces = cut_into_pieces(
            self.cards, arrangement.folding, hints.shows_all_graphs, lambda item: span.latest[item.node].op
        )
        self.rows, self.blocks = assign_rows(pieces)
        for row in self.rows:
            for item in row.items:
                self.faces.measure(item)
        self._placements: dict[int, Placement] = {}
        self._stack_rows()
        self.outline = self._outline()
        cards = [item for row in self.rows for item in row.items]
        weakref.finalize(self, disconnect, cards).atexit = False

    def foldable(self, scope: Scope) -> Scope:
        """The innermost part of the path that holds more than one card."""
        while scope and self._scope_sizes[scope] < 2:
            scope = scope[:-1]
        return scope

    # Along the flow

    def length_of(self, item: Item) -> float:
        return item.width if self.horizontal else item.height

    def breadth_of(self, item: Item) -> float:
        """Of the card. It is widened to have all its outputs' labels side by side."""
        own = item.height if self.horizontal else item.width
        return own if len(item.wires) < 2 else max(own, sum(map(self.label_breadth, item.wires.values())))

    def label_breadth(self, wire: Wire) -> float:
        return wire.label_width and (metrics.LABEL_HEIGHT if self.horizontal else wire.label_width)

    def label_length(self, wire: Wire) -> float:
        return wire.label_width and (wire.label_width if self.horizontal else metrics.LABEL_HEIGHT)

    def _reach(self, item: Item) -> float:
        label = max(map(self.label_length, item.wires.values()), default=0)
        return self.length_of(item) + (label and label + LABEL_MARGIN)

    def _room(self, item: Item) -> int:
        return int(max([self.breadth_of(item), *map(self.label_breadth, item.wires.values())])) + 2 * CARD_MARGIN

    def _stack_rows(self) -> None:
        at = 0.0
        for block in self.blocks:
            block.start = at
            at += self.header_length(block)
            rows = [self.rows[index] for index in block.rows]
            above = Row(lanes=rows[0].lanes)
            for row in rows:
                if row.items:
                    at += self._gap(above, row)
                    row.start, at = at, at + max(map(self._reach, row.items))
                    row.end, above = at, row
            block.end = at = at + self._gap(above, Row(lanes=rows[-1].lanes)) + (FRAME_MARGIN if block.scope else 0)

    def header_length(self, block: Block) -> float:
        """How far the wires run straight from their ports, past the caption."""
        return (FRAME_MARGIN + (0 if self.horizontal else metrics.CAPTION_HEIGHT - 8)) if block.scope else 0

    def _gap(self, upper: Row, lower: Row) -> float:
        """More room where edges have further to bend."""
        busiest = max(len(row.items) + len(row.lanes) / 3 for row in (upper, lower))
        if not upper.items or not lower.items:
            busiest += 1
        return round(min(11 + 5.5 * busiest, 56) * (1.3 if self.horizontal else 1))

    def _outline(self) -> Outline:
        bands = []
        length = self.blocks[-1].end if self.blocks else 0
        silhouette = [0.0] * SILHOUETTE_STEPS
        for block in self.blocks:
            widest = 0.0
            for row in self.rows[block.rows.start : block.rows.stop]:
                if row.items:
                    cards = sum([item.height if self.horizontal else item.width for item in row.items])
                    breadth = cards + (dot.SEPARATION + 2 * CARD_MARGIN) * len(row.items) + 14 * len(row.lanes)
                    widest = max(widest, breadth)
                    first, last = (int(along / length * SILHOUETTE_STEPS) for along in (row.start, row.end))
                    for step in range(first, last + 1):
                        silhouette[step] = max(silhouette[step], breadth)
            bands.append(Band(block.start, block.end, widest * 1.2 + 2 * FRAME_PADDING, caption(block.scope)))
        return Outline(self.horizontal, tuple(bands), tuple(silhouette))

    # Across the flow

    def ports(self, row: int) -> dict[Wire, float]:
        """Where the wires cross the cut that this first or last row of a piece touches."""
        block = self.blocks[self.piece_at(row)]
        upper = row - 1 if row == block.rows.start else row
        if upper < 0 or upper + 1 == len(self.rows):
            return {}
        wires = [*self.rows[upper].lanes, *(wire for item in self.rows[upper].items for wire in item.wires.values())]
        return {wire: (index - (len(wires) - 1) / 2) * PORT_SPACING for index, wire in enumerate(wires)}

    def piece_at(self, row: int) -> int:
        return bisect_right(self.blocks, row, key=lambda block: block.rows.start) - 1

    def placement(self, piece: int) -> Placement:
        if piece not in self._placements:
            self._placements[piece] = self._place(self.blocks[piece])
        return self._placements[piece]

    def _place(self, block: Block) -> Placement:
        slots: dict[Item | tuple[Wire, int], int] = {}
        breadths = []
        for index in block.rows:
            row = self.rows[index]
            keys: list[Item | tuple[Wire, int]] = [*row.items, *((wire, index) for wire in row.lanes)]
            slots |= {key: slot for slot, key in enumerate(keys, len(slots))}
            breadths.append((*map(self._room, row.items), *[2] * len(row.lanes)))
        joins = [join for upper, lower in pairwise(block.rows) for join in self._joins(upper, lower, slots)]
        ends = [
            tuple(slots[wire, index] for wire in self.ports(index) if (wire, index) in slots)
            for index in (block.rows[0], block.rows[-1])
        ]
        centres = packing.centres(tuple(breadths), tuple(joins), tuple(ends), self.hints.keeps_operand_order)
        flat = [breadth for row in breadths for breadth in row]
        low = min(centre - breadth / 2 for centre, breadth in zip(centres, flat, strict=True))
        high = max(centre + breadth / 2 for centre, breadth in zip(centres, flat, strict=True))
        return Placement(
            {key: centres[slot] for key, slot in slots.items() if isinstance(key, Item)},
            {key: centres[slot] for key, slot in slots.items() if not isinstance(key, Item)},
            low,
            high,
        )

    def _joins(
        self, upper: int, lower: int, slots: dict[Item | tuple[Wire, int], int]
    ) -> Iterable[tuple[int, int, int]]:
        row, below = self.rows[upper], self.rows[lower]
        leaving = {wire: slots[wire, upper] for wire in row.lanes}
        leaving |= {wire: slots[item] for item in row.items for wire in item.wires.values()}
        for wire in below.lanes:
            if wire in leaving:
                yield leaving[wire], slots[wire, lower], 2 if wire.source.row == upper else 16
        for item in below.items:
            for wire in item.sources:
                if wire in leaving and item in wire.targets:
                    yield leaving[wire], slots[item], _straightness(wire, item)

    def box_of(self, item: Item) -> Box:
        centre, breadth = self.placement(self.piece_at(item.row)).cards[item], self.breadth_of(item)
        return oriented(self.horizontal, centre - breadth / 2, self.rows[item.row].start, breadth, self.length_of(item))


def _straightness(wire: Wire, target: Item) -> int:
    """The main line of a graph runs straight, and weights, inputs and stubs come in from the side."""
    if not wire.source.sources or target.kind is Kind.TO:
        return 1
    if wire.source.row + 1 < target.row:
        return 2
    return 8 if len(wire.targets) == 1 else 5


def caption(scope: Scope) -> str:
    """As much of the end of the path as fits."""
    for skipped in range(len(scope)):
        text = " / ".join(["…"] * bool(skipped) + list(scope[skipped:]))
        if metrics.text_width(text, metrics.CAPTION) <= WIDEST_CAPTION:
            break
    return metrics.fitted(text, metrics.CAPTION, WIDEST_CAPTION) if scope else ""


def _worth_showing(span: Span) -> set[int]:
    """The nodes that the steps touch. Those that are merely rewired come in as neighbours, unless they are all."""
    loud: set[int] = set()
    quiet: set[int] = set()
    loud.update(node for step in span.steps for group in step.groups for node in group.nodes)
    for before, after in [(0, len(span.steps))] if span.ends_only else pairwise(range(len(span.steps) + 1)):
        changes = span.changes(before, after)
        quiet.update(changes)
        loud.update(node for node, change in changes.items() if change not in QUIET)
    return loud or quiet
