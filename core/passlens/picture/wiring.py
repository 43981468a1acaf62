"""Draws the wires of one piece: their trunks, their branches to each reader, and their labels."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from operator import attrgetter

from passlens.ir import Change
from passlens.picture.items import Item, Use, Wire
from passlens.picture.layout import FRAME_MARGIN, LABEL_MARGIN, Layout
from passlens.picture.scene import NO_TINT, Box, Edge, Kind, oriented

ENTRY_SPACING = 12
MOST_TARGETS_NAMED = 40
ARROW_LENGTH = 5

Point = tuple[float, float]
"""Across and along the flow."""


class Wiring:
    def __init__(
        self,
        layout: Layout,
        piece: int,
        state_of: Callable[[list[Use]], Change | None],
        drawn: Mapping[Item, Box],
        tint_of: Callable[[Item], int],
    ) -> None:
        """`state_of` gives None for an edge that is absent. `drawn` has the cards that this state has."""
        self._layout, self._state_of, self._drawn, self._tint_of = layout, state_of, drawn, tint_of
        self._borrowed: dict[int, list[float]] = {}
        self._block = block = layout.blocks[piece]
        self._placement = layout.placement(piece)
        self._entering, self._leaving = layout.ports(block.rows[0]), layout.ports(block.rows[-1])
        self._rows = [index for index in block.rows if layout.rows[index].items]
        self.own_wires = [
            wire for index in self._rows for item in layout.rows[index].items for wire in item.wires.values()
        ]
        self._branches: dict[Item, list[tuple[tuple[Point, ...], Wire, Change]]] = {}

    def edges(self) -> Iterator[Edge]:
        for wire in [*self._entering, *self.own_wires]:
            yield from self._trunk(wire)
        for target, branches in self._branches.items():
            yield from self._arrivals(target, branches)

    def label_box(self, wire: Wire) -> Box:
        layout = self._layout
        across, along = self._exit(wire)
        breadth = layout.label_breadth(wire)
        return oriented(
            layout.horizontal, across - breadth / 2, along + LABEL_MARGIN, breadth, layout.label_length(wire)
        )

    def _exit(self, wire: Wire) -> Point:
        layout, source = self._layout, wire.source
        box = self._drawn.get(source) or layout.box_of(source)
        across = self._placement.cards[source]
        if len(source.wires) > 1:
            wires = [source.wires[port] for port in sorted(source.wires)]
            shares = [layout.label_breadth(other) or 1 for other in wires]
            place, breadth = wires.index(wire), layout.breadth_of(source)
            across += ((sum(shares[:place]) + shares[place] / 2) / sum(shares) - 0.5) * breadth
        return across, box.right if layout.horizontal else box.bottom

    def _trunk(self, wire: Wire) -> Iterator[Edge]:
        """One edge for each stretch between two readers, so that each stretch can show its own change."""
        layout, block = self._layout, self._block
        targets = list(wire.targets)
        first, end = (bisect_left(targets, row, key=attrgetter("row")) for row in (block.rows.start, block.rows.stop))
        live = [*self._live(wire, targets[first:end]), *islice(self._live(wire, targets[end:]), MOST_TARGETS_NAMED)]
        if not live:
            return
        if wire.source.row in block.rows:
            across, along = self._exit(wire)
            points = [(across, along), (across, layout.rows[wire.source.row].end)]
        else:
            across = self._entering[wire]
            points = [(across, block.start), (across, block.start + layout.header_length(block))]
        for index in self._rows:
            if index <= wire.source.row:
                continue
            if live[0][0].row == index:
                if len(live) > 1 and points[0] != points[-1]:
                    yield self._edge(points, wire, live)
                    points = points[-1:]
                while live and live[0][0].row == index:
                    target, state = live.pop(0)
                    self._branches.setdefault(target, []).append((tuple(points), wire, state))
                if not live:
                    return
            across = self._lane(wire, index, points[-1][0])
            points += [(across, layout.rows[index].start), (across, layout.rows[index].end)]
        across = self._leaving[wire]
        points += [(across, block.end - (FRAME_MARGIN if block.scope else 0)), (across, block.end)]
        yield self._edge(points, wire, live)

    def _live(self, wire: Wire, targets: list[Item]) -> Iterator[tuple[Item, Change]]:
        return ((target, state) for target in targets if (state := self._state_of(wire.targets[target])) is not None)

    def _lane(self, wire: Wire, row: int, coming_from: float) -> float:
        """A wire goes straight through the place of a card that this state lacks, rather than round nothing."""
        layout, own = self._layout, self._placement.lanes[wire, row]
        taken = self._borrowed.setdefault(row, [])
        for item in layout.rows[row].items if own != coming_from else ():
            if item not in self._drawn:
                centre = self._placement.cards[item]
                is_ahead = abs(centre - coming_from) < layout.breadth_of(item) / 2
                across = coming_from if is_ahead else centre
                is_shorter = abs(across - coming_from) < abs(own - coming_from)
                if is_shorter and (is_ahead or item in wire.targets) and all(abs(across - x) > 8 for x in taken):
                    taken.append(across)
                    return across
        return own

    def _arrivals(self, target: Item, branches: list[tuple[tuple[Point, ...], Wire, Change]]) -> Iterator[Edge]:
        """Edges arrive side by side, in the order in which they come."""
        layout = self._layout
        branches.sort(key=lambda branch: branch[0][-1][0])
        centre, along = self._placement.cards[target], layout.rows[target.row].start
        spacing = min(ENTRY_SPACING, (layout.breadth_of(target) - 10) / len(branches))
        for place, (points, wire, state) in enumerate(branches):
            across = centre + (place - (len(branches) - 1) / 2) * spacing
            path = [*points, (across, along - ARROW_LENGTH), (across, along)]
            yield self._edge(path, wire, [(target, state)], arrow=True)

    def _edge(self, points: list[Point], wire: Wire, live: list[tuple[Item, Change]], arrow: bool = False) -> Edge:
        states = {state for _, state in live}
        corners = [
            point
            for place, point in enumerate(points)
            if place in (0, len(points) - 1) or not points[place - 1][0] == point[0] == points[place + 1][0]
        ]
        tint = self._tint_of(wire.source)
        is_stub = wire.source.kind is Kind.FROM or all(target.kind is Kind.TO for target, _ in live)
        return Edge(
            tuple((along, across) for across, along in corners) if self._layout.horizontal else tuple(corners),
            wire.source.node,
            tuple(target.node for target, _ in live[:MOST_TARGETS_NAMED]),
            states.pop() if len(states) == 1 else Change.NONE,
            all(wire.targets[target][0][1] is None for target, _ in live),
            arrow,
            tint if not is_stub and any(self._tint_of(target) == tint for target, _ in live) else NO_TINT,
        )
