"""Gives each card a row, and turns the edges that would be too long into stubs."""

import math
from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter

from passlens.picture.items import Item, Use, Wire, connect
from passlens.picture.scene import Kind, Scope
from passlens.picture.sections import Section

MOST_IN_ROW = 9
LONGEST_EDGE = 26
"""In rows, from the source or from the previous reader."""
LONGEST_FROM_STUB = 5
MOST_LANES = 16
MOST_STUBS_ON_CARD = 6

Readers = list[tuple[Item, list[Use]]]
_row = attrgetter("row")


@dataclass(slots=True, eq=False)
class Row:
    items: list[Item] = field(default_factory=list)
    lanes: list[Wire] = field(default_factory=list)
    """The wires that pass through it."""
    start: float = 0
    end: float = 0


@dataclass(slots=True, eq=False)
class Block:
    """The rows of one piece. Its first and last hold only stubs, and the wires that cross to its neighbours."""

    scope: Scope
    rows: range
    start: float = 0
    end: float = 0


def assign_rows(pieces: list[Section]) -> tuple[list[Row], list[Block]]:
    for place, item in enumerate(item for piece in pieces for item in piece.items):
        item.place = place
    rows: list[Row] = []
    blocks = []
    for piece in pieces:
        first = len(rows)
        rows += [Row() for _ in range(_rank(piece.items, first + 1) + 2)]
        for item in piece.items:
            rows[item.row].items.append(item)
        blocks.append(Block(piece.scope, range(first, len(rows))))
    _route([item for piece in pieces for item in piece.items], rows)
    return rows, blocks


def _rank(items: list[Item], first_row: int) -> int:
    """Puts each card just above its first reader, and returns the number of rows."""
    first, last = items[0].place, items[-1].place
    for item in items:
        item.row = 0
        for wire in item.sources:
            if first <= wire.source.place < item.place and wire.source.row >= item.row:
                item.row = wire.source.row + 1
    filled: Counter[int] = Counter()
    for item in reversed(items):
        readers = [
            target.row for wire in item.wires.values() for target in wire.targets if item.place < target.place <= last
        ]
        row = min(readers) - 1 if readers else item.row
        while filled[row] >= MOST_IN_ROW:
            row -= 1
        filled[row] += 1
        item.row = row
    renumbered = {row: number for number, row in enumerate(sorted(filled), first_row)}
    for item in items:
        item.row = renumbered[item.row]
    return len(renumbered)


def _route(items: list[Item], rows: list[Row]) -> None:
    stubs_on: Counter[Item] = Counter()
    overflow: dict[Item, Item] = {}
    for item in items:
        leaving = [(wire, far) for wire in item.wires.values() if (far := _lay_trunk(wire, rows, MOST_LANES))]
        for wire, far in leaving:
            stub = None
            for target, uses in far:
                stubs_on[target] += 1
                if stubs_on[target] > MOST_STUBS_ON_CARD:
                    if target not in overflow:
                        overflow[target] = _stub(Kind.FROM, item.node, target.row - 1, rows)
                    connect(overflow[target], 0, None, target, uses)
                    continue
                if stub is None or target.row - stub.row > LONGEST_FROM_STUB:
                    stub = _stub(Kind.FROM, item.node, target.row - 1, rows)
                connect(stub, 0, wire.value, target, uses)
        for wire, far in _bundled(item, leaving) if len(leaving) > MOST_STUBS_ON_CARD else leaving:
            onward = _stub(Kind.TO, far[0][0].node, item.row + 1, rows)
            onward.members = list(dict.fromkeys([target.node for target, _ in far]))
            wire.targets = {onward: [use for _, uses in far for use in uses], **wire.targets}
            onward.sources.append(wire)
    for row in rows:
        for item in row.items:
            if item.kind is Kind.FROM:
                _lay_trunk(item.wires[0], rows, math.inf)


def _bundled(item: Item, leaving: list[tuple[Wire, Readers]]) -> list[tuple[Wire, Readers]]:
    """A card with very many outputs sends all their far readers down one wire, to one stub."""
    bundle, port = Wire(item, None), max(item.wires) + 1
    item.wires = {**{port: wire for port, wire in item.wires.items() if wire.targets}, port: bundle}
    return [(bundle, [reader for _, far in leaving for reader in far])]


def _lay_trunk(wire: Wire, rows: list[Row], most_lanes: float) -> Readers:
    """Reserves a lane down to the wire's near readers. Takes the others off it, and returns them."""
    reached = source_row = wire.source.row
    near: dict[Item, list[Use]] = {}
    far = []
    for target in sorted(wire.targets, key=_row) if len(wire.targets) > 1 else wire.targets:
        passed = rows[max(reached, source_row + 1) : target.row] if target.row - reached <= LONGEST_EDGE else None
        if passed is None or target.row <= source_row or any(len(row.lanes) >= most_lanes for row in passed):
            far.append((target, wire.targets[target]))
        else:
            for row in passed:
                row.lanes.append(wire)
            near[target] = wire.targets[target]
            reached = target.row
    wire.targets = near
    return far


def _stub(kind: Kind, node: int, row: int, rows: list[Row]) -> Item:
    stub = Item(kind, node, row=row)
    rows[row].items.append(stub)
    return stub
