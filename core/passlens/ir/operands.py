"""Finds and compares the operands of very wide nodes, such as a Concat of thousands, without going through them all."""

from passlens.ir.node import Node, Value

WIDE = 64
"""Up to this many operands, looking at each is as quick."""
_RUN = 128

Operands = tuple[Value | None, ...]


class OperandIndex:
    """An entry is made when a wide node is first asked about, and then follows the node from edit to edit."""

    __slots__ = ("_latest", "_places")

    def __init__(self) -> None:
        self._places: dict[int, tuple[Operands, dict[Value | None, set[int]]]] = {}
        self._latest: tuple[Operands, Operands, list[int]] = ((), (), [])

    def places(self, node: Node, value: Value) -> list[int]:
        """The indexes at which the node reads the value."""
        inputs = node.inputs
        if len(inputs) <= WIDE:
            return [index for index, operand in enumerate(inputs) if operand == value]
        entry = self._places.get(node.id)
        if entry is None or entry[0] is not inputs:
            entry = self._places[node.id] = inputs, {}
            for index, operand in enumerate(inputs):
                entry[1].setdefault(operand, set()).add(index)
        return sorted(entry[1].get(value, ()))

    def with_operand(self, node: Node, places: list[int], value: Value | None) -> Operands:
        """The node's operands, with `value` at these indexes."""
        operands = list(node.inputs)
        for index in places:
            operands[index] = value
        inputs = tuple(operands)
        if len(inputs) > WIDE:
            self._latest = node.inputs, inputs, places
        return inputs

    def moved(self, old: Node | None, new: Node | None) -> list[int] | None:
        """As `moved_operands`, but free for the latest edit."""
        if old is None or new is None or old.links is not new.links:
            return None
        if self._latest[0] is old.inputs and self._latest[1] is new.inputs:
            return self._latest[2]
        if places := moved_operands(old, new):
            self._latest = old.inputs, new.inputs, places
        return places

    def follow(self, old: Node, new: Node, moved: list[int]) -> None:
        if (entry := self._places.get(old.id)) and entry[0] is old.inputs:
            for index in moved:
                entry[1][old.inputs[index]].remove(index)
                entry[1].setdefault(new.inputs[index], set()).add(index)
            self._places[old.id] = new.inputs, entry[1]


def moved_operands(old: Node, new: Node) -> list[int] | None:
    """The indexes at which two versions of a wide node differ. None if all their references must be compared."""
    was, now = old.inputs, new.inputs
    if len(was) <= WIDE or len(was) != len(now) or old.links is not new.links:
        return None
    if was is now:
        return []
    runs = (at for at in range(0, len(was), _RUN) if was[at : at + _RUN] != now[at : at + _RUN])
    return [index for at in runs for index in range(at, min(at + _RUN, len(was))) if was[index] != now[index]]


def read_at(node: Node, places: list[int] | None) -> list[int]:
    """The ids of what the node reads at these indexes; with None, of all that it refers to."""
    if places is None:
        return node.references()
    return [value.node for index in places if (value := node.inputs[index]) is not None]
