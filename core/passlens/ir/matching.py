"""Structural matching: which node of one module is which of another, when the two share no ids."""

from __future__ import annotations

from functools import cached_property

from passlens.ir.contents import Contents
from passlens.ir.module import Module
from passlens.ir.node import NO_GRAPH, Node, Role, Value
from passlens.ir.pairing import Lead, Origin, Pairing, Side
from passlens.ir.step import Change

__all__ = ["Matching", "Origin", "match"]

_PREFERRED = (Lead.LABELS, Lead.CONTENTS, Lead.WIRING)
NAMES_KEPT = 0.7
"""With more than this share of names unchanged, they are taken to say which node is which."""


def match(old: Module, new: Module, origin: Origin | None = None, ordered_interface: bool = True) -> Matching:
    """Pairs nodes by operator, attributes, operands, names and `origin`, in near-linear time.

    Names may be kept, changed or dealt out anew. So several searches are tried, and the smallest difference wins.
    Without `ordered_interface`, the order of the main graph's inputs and outputs means nothing.
    """
    contents = Contents(old, new)
    sides = Side(old, contents, origin), Side(new, contents, origin)
    tried: dict[Lead, Matching] = {}
    for lead in Lead:
        if lead is not Lead.WIRING or len(old.nodes) == len(new.nodes):
            tried[lead] = matching = Matching(*sides, contents, Pairing(*sides, lead).pairs, ordered_interface)
            if matching.is_same or matching.differences == [Change.CHANGED]:
                return matching
    smallest = min((tried[lead] for lead in _PREFERRED if lead in tried), key=lambda matching: matching.size)
    by_labels = tried[Lead.LABELS]
    # Of two equal nodes that became one, only the name tells which is left, however many readers that rewires.
    return by_labels if _unlike(by_labels) <= _unlike(smallest) and _keeps_names(smallest) else smallest


def _unlike(matching: Matching) -> int:
    return sum(change is not Change.REWIRED for change in matching.differences)


def _keeps_names(matching: Matching) -> bool:
    paired = ((matching.old[a], matching.new[b]) for a, b in matching.pairs.items())
    kept = [old.label == new.label for old, new in paired if old.role is Role.OPERATOR]
    return sum(kept) > NAMES_KEPT * len(kept)


class Matching:
    def __init__(
        self, old: Side, new: Side, contents: Contents, pairs: dict[int, int], ordered_interface: bool
    ) -> None:
        self._ordered_interface = ordered_interface
        self._old, self._new = old, new
        self.old, self.new = old.module, new.module
        self.contents = contents
        self.pairs = pairs
        """For each old id that lives on, the new one."""
        self.earlier = {b: a for a, b in pairs.items()}
        """The other way round."""
        self.removed = [node for node in self.old.nodes.values() if node.id not in pairs]
        self.added = [node for node in self.new.nodes.values() if node.id not in self.earlier]

    @cached_property
    def changes(self) -> dict[int, Change]:
        """By old id, each paired node that is changed, rewired or annotated. A new name is none of these."""
        old, new = self.old.nodes, self.new.nodes
        found = {a: change for a, b in self.pairs.items() if (change := self._change(old[a], new[b]))}
        for a in self.reordered:
            # A caller can tell the main graph's inputs and outputs by name, wherever they stand.
            by_name = old[a].graph == self.old.root and old[a].name == new[self.pairs[a]].name
            if found.get(a) in (None, Change.ANNOTATED):
                found[a] = Change.ANNOTATED if by_name else Change.REWIRED
        return found

    @cached_property
    def reordered(self) -> list[int]:
        """The old ids of the inputs and outputs that changed places with others of their graph."""
        moved = []
        for (graph, role), olds in self._old.boundary.items():
            is_ordered = self._ordered_interface or graph != self.old.root
            kept = [a for a in olds if is_ordered and a in self.pairs]
            news = self.boundary(self.pairs[graph], role) if kept else []
            moved += [
                a for a, b in zip(kept, filter(self.earlier.__contains__, news), strict=True) if self.pairs[a] != b
            ]
        return moved

    def boundary(self, graph: int, role: Role) -> list[int]:
        """The inputs or the outputs of a new graph, in their order."""
        return self._new.boundary.get((graph, role), [])

    @property
    def differences(self) -> list[Change]:
        """One entry for each node that differs in more than names, order and annotations."""
        kept = [change for change in self.changes.values() if change is not Change.ANNOTATED]
        return [Change.REMOVED] * len(self.removed) + [Change.ADDED] * len(self.added) + kept

    @property
    def size(self) -> int:
        return sum(1 if change is Change.REWIRED else 2 for change in self.differences)

    @property
    def is_same(self) -> bool:
        return not self.differences

    def has_same_content(self, old: Node, new: Node) -> bool:
        return self._old.own[old.id] == self._new.own[new.id]

    def _change(self, old: Node, new: Node) -> Change | None:
        if not self.has_same_content(old, new):
            return Change.CHANGED
        retyped = [(a.type, b.type) for a, b in zip(old.outputs, new.outputs, strict=True) if a.type != b.type]
        if retyped and old.role is Role.INPUT and old.graph == self.old.root and all(retyped[0]):
            return Change.CHANGED
        if self._is_rewired(old, new):
            return Change.REWIRED
        return Change.ANNOTATED if retyped or old.op != new.op else None

    def _is_rewired(self, old: Node, new: Node) -> bool:
        pairs = self.pairs
        if (NO_GRAPH if old.graph == NO_GRAPH else pairs.get(old.graph)) != new.graph:
            return True
        for index in range(max(len(old.inputs), len(new.inputs))):
            if not self.is_same_value(old.input(index), new.input(index)):
                return True
        if not old.links and not new.links:
            return False
        was = sorted(((link.label, pairs.get(link.node)) for link in old.links), key=lambda link: link[0])
        return was != sorted(((link.label, link.node) for link in new.links), key=lambda link: link[0])

    def is_same_value(self, old: Value | None, new: Value | None) -> bool:
        if old is None or new is None:
            return old is new
        return old.index == new.index and self.pairs.get(old.node) == new.node
