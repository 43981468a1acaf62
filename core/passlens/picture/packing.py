"""Places the slots of one piece across the flow. Graphviz alone would set unconnected parts as a staircase."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from passlens.ir.parts import connected_parts
from passlens.picture import dot
from passlens.picture.dot import SEPARATION, Breadths, Ends, Joins

Extents = dict[int, tuple[float, float]]
"""For each row, from where to where it is taken."""


@lru_cache(maxsize=4096)
def centres(rows: Breadths, joins: Joins, ends: Ends, keeps_join_order: bool) -> tuple[float, ...]:
    """Each part lies as near to the middle as those before it allow, and one with ports hangs between them.

    Cached by structure, so a repeated layer costs nothing, and a piece that a pass left alone does not move.
    """
    slots = [(row, breadth) for row, breadths in enumerate(rows) for breadth in breadths]
    found = [0.0] * len(slots)
    taken: Extents = {}
    for part in _parts([row for row, _ in slots], joins, ends):
        own = _positions(part, slots, joins, ends, keeps_join_order)
        extents: Extents = {}
        for slot, centre in own.items():
            row, breadth = slots[slot]
            _widen(extents, row, centre - breadth / 2, centre + breadth / 2)
        lows, highs = zip(*extents.values(), strict=True)
        anchors = [sum(own[slot] for slot in end) / len(end) for end in ends if end and end[0] in own]
        middle = sum(anchors) / len(anchors) if anchors else (min(lows) + max(highs)) / 2
        shift = _nearest_free(-round(middle), extents, taken)
        for row, (low, high) in extents.items():
            _widen(taken, row, low + shift, high + shift)
        for slot, centre in own.items():
            found[slot] = centre + shift
    return tuple(found)


def _parts(row_of: Sequence[int], joins: Joins, ends: Ends) -> list[list[int]]:
    """Those with ports come first. Those that start in one row stay together, and so in reading order."""
    ties = [*((upper, lower) for upper, lower, _ in joins), *(pair for end in ends for pair in pairwise(end))]
    by_start: dict[int, list[int]] = {}
    for part in connected_parts(range(len(row_of)), ties):
        by_start.setdefault(row_of[part[0]], []).extend(part)
    ports = {slot for end in ends for slot in end}
    return sorted(map(sorted, by_start.values()), key=ports.isdisjoint)


def _positions(
    part: list[int], slots: Sequence[tuple[int, int]], joins: Joins, ends: Ends, keeps_join_order: bool
) -> dict[int, float]:
    number = {slot: place for place, slot in enumerate(part)}
    rows: dict[int, list[int]] = {}
    for slot in part:
        rows.setdefault(slots[slot][0], []).append(slots[slot][1])
    positions = dot.positions(
        tuple(map(tuple, rows.values())),
        tuple((number[upper], number[lower], weight) for upper, lower, weight in joins if upper in number),
        tuple(tuple(number[slot] for slot in end if slot in number) for end in ends),
        keeps_join_order,
    )
    return dict(zip(part, positions, strict=True))


def _widen(extents: Extents, row: int, low: float, high: float) -> None:
    was = extents.get(row, (low, high))
    extents[row] = min(was[0], low), max(was[1], high)


def _nearest_free(wanted: float, extents: Extents, taken: Extents) -> float:
    """A part keeps to one side of all that shares its rows, so that no wires cross."""
    if not (shared := extents.keys() & taken.keys()):
        return wanted
    right = max(taken[row][1] - extents[row][0] for row in shared) + SEPARATION
    left = min(taken[row][0] - extents[row][1] for row in shared) - SEPARATION
    return min(max(wanted, right), min(wanted, left), key=lambda shift: abs(shift - wanted))
