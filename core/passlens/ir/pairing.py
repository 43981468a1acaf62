"""The search for pairs behind `matching.match`.

Nodes that some signature singles out in both modules are anchors. Pairs then spread from them along edges, on the
strongest evidence first. Each pair is looked at once for each kind of evidence, so the cost is linear in the edges.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property

from passlens.ir.contents import Contents, tensors_in
from passlens.ir.module import Module, post_order
from passlens.ir.node import Node, Role

Origin = Callable[[Node], Hashable]
"""Where a node comes from, such as its source line; None if that is unknown."""

BOUNDARY_ROLES = (Role.INPUT, Role.OUTPUT)


class Side:
    """One module, with signatures of its nodes that do not depend on ids, names or order."""

    def __init__(self, module: Module, contents: Contents, origin: Origin | None) -> None:
        self.module = module
        self.nodes = nodes = module.nodes
        self._origin = origin
        self.own = own = {node.id: contents.of(node) for node in nodes.values()}
        self.operands = operands = {node.id: node.references() for node in nodes.values()}
        self.order = post_order(nodes, operands.__getitem__)
        """Operands before their readers."""
        self.deep: dict[int, int] = {}
        """Stands for all that the node is computed from. For a graph, it stands for what is in it."""
        self.boundary: dict[tuple[int, Role], list[int]] = {}
        """The inputs, and the outputs, of each graph in their order."""
        bodies: dict[int, int] = {}
        for node in nodes.values():
            if node.role is not Role.CONSTANT:
                bodies[node.graph] = bodies.get(node.graph, 0) + hash((own[node.id], 0))
        deep = self.deep
        for each in self.order:
            deep[each] = hash((own[each], bodies.get(each, 0), *[deep.get(other, 0) for other in operands[each]]))
        for node in sorted((n for n in nodes.values() if n.role in BOUNDARY_ROLES), key=lambda n: (n.order, n.id)):
            self.boundary.setdefault((node.graph, node.role), []).append(node.id)

    @cached_property
    def near(self) -> dict[int, int]:
        """Stands for the node and its direct operands, so a layer is known by its weights."""
        own = self.own
        return {node: hash((own[node], *[own[other] for other in others])) for node, others in self.operands.items()}

    def kind(self, node_id: int) -> Hashable:
        node = self.nodes[node_id]
        return node.role, "" if node.role is Role.CONSTANT else node.op

    def name(self, node_id: int) -> Hashable:
        node = self.nodes[node_id]
        name = node.name or (node.outputs[0].name if node.outputs else "")
        return (self.kind(node_id), name) if name else None

    def origin(self, node_id: int) -> Hashable:
        origin = self._origin(self.nodes[node_id]) if self._origin else None
        return None if origin is None else (self.kind(node_id), origin)


Signature = Callable[[Side, int], Hashable]


def _deep(side: Side, node: int) -> Hashable:
    return side.deep[node]


def _near(side: Side, node: int) -> Hashable:
    return side.near[node]


def _own(side: Side, node: int) -> Hashable:
    return side.own[node]


def _name_and_origin(side: Side, node: int) -> Hashable:
    return (name, origin) if (origin := side.origin(node)) and (name := side.name(node)) else None


LABELS: tuple[Signature, ...] = (_name_and_origin, Side.origin, Side.name)


class Lead(enum.Enum):
    """What a search trusts most."""

    WIRING = "the place of each node, as seen from the outputs"
    CONTENTS = "what each node is computed from"
    LABELS = "names and origins"


class Pairing:
    def __init__(self, old: Side, new: Side, lead: Lead) -> None:
        self._old, self._new = old, new
        self.pairs: dict[int, int] = {}
        self._taken: set[int] = set()
        self._found: list[tuple[int, int]] = []
        self._most = min(len(old.nodes), len(new.nodes))
        self._ways: list[Callable[[int, int], None]] = []
        self._looked_at: list[int] = []
        if old.module.root in old.nodes and new.module.root in new.nodes:
            self._pair(old.module.root, new.module.root)
        self._search(lead)

    def _search(self, lead: Lead) -> None:
        if lead is Lead.WIRING:
            self._spread(self._all_operands, self._boundaries(Role.OUTPUT))
        elif lead is Lead.LABELS:
            self._anchor(*LABELS)
            self._spread(self._boundaries_by_name)
        self._anchor(_deep)
        self._spread(self._operands(_deep))
        self._anchor(_near)
        self._spread(self._operands(_near), self._readers(_deep), self._readers(_near), self._boundaries(Role.OUTPUT))
        self._spread(self._operands(_own))
        if lead is Lead.WIRING:
            self._spread(self._boundaries(Role.INPUT))
        self._anchor(*LABELS)
        self._spread(self._readers(_own), self._boundaries(Role.INPUT))
        self._spread(self._graphs_of_members, self._operands(Side.kind, loosely=True), self._readers(Side.kind))
        self._spread(self._replaced_operands, self._replaced_readers)
        self._pair_equal_leftovers()

    def _pair(self, a: int, b: int) -> None:
        old, new = self._old.nodes[a], self._new.nodes[b]
        if old.role is new.role and (old.role not in BOUNDARY_ROLES or self.pairs.get(old.graph) == new.graph):
            self.pairs[a] = b
            self._taken.add(b)
            self._found.append((a, b))

    def _spread(self, *ways: Callable[[int, int], None]) -> None:
        """Adds weaker ways to get from a pair to its neighbours. A way is tried only when the stronger are spent."""
        self._ways += ways
        self._looked_at += [0] * len(ways)
        found, looked_at = self._found, self._looked_at
        level = 0
        while level < len(looked_at) and (count := len(found)) < self._most:
            way, place = self._ways[level], looked_at[level]
            while place < count == len(found):
                way(*found[place])
                place += 1
            looked_at[level] = place
            level = level + 1 if count == len(found) else 0

    def _alone_with(self, signature: Signature, olds: Iterable[int], news: Iterable[int]) -> Iterator[tuple[int, int]]:
        """The unpaired nodes that share their signature with just one other, which is on the other side."""
        in_old = _singled_out(self._old, signature, [node for node in olds if node not in self.pairs])
        if in_old:
            in_new = _singled_out(self._new, signature, [node for node in news if node not in self._taken])
            yield from ((a, in_new[key]) for key, a in in_old.items() if key in in_new)

    def _anchor(self, *signatures: Signature) -> None:
        if len(self._found) == self._most:
            return
        # A constant follows its readers: the same number in two places says nothing.
        olds, news = (
            [node.id for node in side.nodes.values() if node.role is not Role.CONSTANT]
            for side in (self._old, self._new)
        )
        for signature in signatures:
            for a, b in self._alone_with(signature, olds, news):
                self._pair(a, b)

    def _unpaired_operands(self, a: int, b: int) -> Iterator[tuple[int, int]]:
        """Those in the same place of two paired nodes."""
        old, new, pairs, taken = self._old.nodes[a], self._new.nodes[b], self.pairs, self._taken
        for one, other in zip(old.inputs, new.inputs, strict=False):
            if one and other and one.node not in pairs and other.node not in taken:
                yield one.node, other.node
        if old.links:
            for was, now in zip(
                *(sorted(node.links, key=lambda link: link.label) for node in (old, new)), strict=False
            ):
                if was.node not in pairs and now.node not in taken:
                    yield was.node, now.node

    def _all_operands(self, a: int, b: int) -> None:
        for one, other in self._unpaired_operands(a, b):
            if len(self._old.operands[one]) == len(self._new.operands[other]):
                self._pair(one, other)

    def _operands(self, signature: Signature, loosely: bool = False) -> Callable[[int, int], None]:
        old, new = self._old, self._new

        def spread(a: int, b: int) -> None:
            for one, other in self._unpaired_operands(a, b):
                test = signature if loosely or old.nodes[one].role is not Role.GRAPH else _deep
                if test(old, one) == test(new, other):
                    self._pair(one, other)

        return spread

    def _readers(self, signature: Signature) -> Callable[[int, int], None]:
        old, new = self._old.module, self._new.module

        def spread(a: int, b: int) -> None:
            if old.nodes[a].role is not Role.CONSTANT:
                for one, other in self._alone_with(signature, old.user_ids(a), new.user_ids(b)):
                    self._pair(one, other)

        return spread

    def _boundaries_by_name(self, a: int, b: int) -> None:
        for role in BOUNDARY_ROLES if self._old.nodes[a].role is Role.GRAPH else ():
            olds, news = self._old.boundary.get((a, role), ()), self._new.boundary.get((b, role), ())
            for one, other in self._alone_with(Side.name, olds, news):
                self._pair(one, other)

    def _boundaries(self, role: Role) -> Callable[[int, int], None]:
        def spread(a: int, b: int) -> None:
            if (a, role) not in self._old.boundary:
                return
            olds, news = self._old.boundary[a, role], self._new.boundary.get((b, role), [])
            if len(olds) != len(news):
                for one, other in self._alone_with(Side.name, olds, news):
                    self._pair(one, other)
            olds, news = [n for n in olds if n not in self.pairs], [n for n in news if n not in self._taken]
            for one, other in zip(olds, news, strict=True) if len(olds) == len(news) else ():
                self._pair(one, other)

        return spread

    def _graphs_of_members(self, a: int, b: int) -> None:
        one, other = self._old.nodes[a].graph, self._new.nodes[b].graph
        if one in self._old.nodes and other in self._new.nodes and one not in self.pairs and other not in self._taken:
            self._pair(one, other)

    def _reads_the_same(self, a: int, b: int) -> bool:
        old, new = self._old, self._new
        return len(old.operands[a]) == len(new.operands[b]) and all(
            self.pairs[one] == other if one in self.pairs else old.deep[one] == new.deep[other]
            for one, other in zip(old.operands[a], new.operands[b], strict=True)
        )

    def _replaced_operands(self, a: int, b: int) -> None:
        """Another operator with the same reader, and the same operands or name, is the same node, changed."""
        for one, other in self._unpaired_operands(a, b):
            name = self._old.nodes[one].name
            if (name and name == self._new.nodes[other].name) or self._reads_the_same(one, other):
                self._pair(one, other)

    def _replaced_readers(self, a: int, b: int) -> None:
        """Likewise for a node that nothing reads."""

        def is_last(side: Side, node: int) -> Hashable:
            return None if side.module.is_used(node) else side.nodes[node].role

        for one, other in self._alone_with(is_last, self._old.module.user_ids(a), self._new.module.user_ids(b)):
            if self._old.operands[one][0] == a and self._reads_the_same(one, other):
                self._pair(one, other)

    def _pair_equal_leftovers(self) -> None:
        """Nothing tells these from their twins, so any choice is right. Readers choose before their operands."""
        waiting: dict[int, list[int]] = {}
        for node in self._new.order:
            if node not in self._taken:
                waiting.setdefault(self._new.deep[node], []).append(node)
        for node in reversed(self._old.order):
            twins = waiting.get(self._old.deep[node], []) if node not in self.pairs else []
            while twins and twins[-1] in self._taken:
                twins.pop()
            if twins and not self._is_constant_in_use(node, twins[-1]):
                self._pair(node, twins[-1])
                self._spread()

    def _is_constant_in_use(self, a: int, b: int) -> bool:
        """A plain number that one reader lost and another gained has not moved; a weight has."""
        node = self._old.nodes[a]
        is_plain = node.role is Role.CONSTANT and not any(tensors_in(node.attrs))
        return is_plain and self._old.module.is_used(a) and self._new.module.is_used(b)


def _singled_out(side: Side, signature: Signature, nodes: list[int]) -> dict[Hashable, int]:
    alone: dict[Hashable, int] = {}
    repeated: set[Hashable] = {None}
    for node in nodes:
        if alone.setdefault(key := signature(side, node), node) != node:
            repeated.add(key)
    for key in repeated:
        alone.pop(key, None)
    return alone
