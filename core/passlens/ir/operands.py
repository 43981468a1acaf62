"""Finds, edits and compares the operands of a very wide node, such as a Concat of thousands, at the cost of a few."""

from collections.abc import Mapping

from passlens.ir.long_tuple import LongTuple
from passlens.ir.node import Node, Operands, Value

WIDE = 64
"""Up to this many operands, looking at each is as quick."""


class OperandIndex:
    """An entry is made when a wide node is first asked about, and then follows the node from edit to edit."""

    __slots__ = ("_places",)

    def __init__(self) -> None:
        self._places: dict[int, tuple[Operands, dict[Value | None, set[int]]]] = {}

    def places(self, node: Node, value: Value) -> list[int]:
        """The indexes at which the node reads the value."""
        inputs = node.inputs
        if len(inputs) <= WIDE:
            return [index for index, operand in enumerate(inputs) if operand == value]
        entry = self._places.get(node.id)
        if entry is None or entry[0] is not inputs:
            entry = inputs, {}
            for index, operand in enumerate(inputs):
                entry[1].setdefault(operand, set()).add(index)
            # Only once it is whole, since another thread may be asking too.
            self._places[node.id] = entry
        return sorted(entry[1].get(value, ()))

    def follow(self, old: Node, new: Node, moved: list[int]) -> None:
        if (entry := self._places.get(old.id)) and entry[0] is old.inputs:
            for index in moved:
                entry[1][old.inputs[index]].remove(index)
                entry[1].setdefault(new.inputs[index], set()).add(index)
            self._places[old.id] = new.inputs, entry[1]


def with_operands(inputs: Operands, changes: Mapping[int, Value | None]) -> Operands:
    """The operands, with other values at some indexes."""
    if len(inputs) <= WIDE:
        operands = list(inputs)
        for index, value in changes.items():
            operands[index] = value
        return tuple(operands)
    shared = inputs if isinstance(inputs, LongTuple) else LongTuple(inputs)
    for index, value in changes.items():
        shared = shared.with_item(index, value)
    return shared


def moved_operands(old: Node | None, new: Node | None) -> list[int] | None:
    """The indexes at which two versions of a wide node differ. None if all their references must be compared."""
    if old is None or new is None or len(old.inputs) <= WIDE:
        return None
    was, now = old.inputs, new.inputs
    if len(was) != len(now) or old.links is not new.links:
        return None
    if was is now:
        return []
    if isinstance(was, LongTuple) and isinstance(now, LongTuple):
        return was.differences(now)
    return [index for index, (before, after) in enumerate(zip(was, now, strict=True)) if before != after]


def read_at(node: Node, places: list[int] | None) -> list[int]:
    """The ids of what the node reads at these indexes; with None, of all that it refers to."""
    if places is None:
        return node.references()
    return [value.node for index in places if (value := node.inputs[index]) is not None]
