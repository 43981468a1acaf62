"""The orders in which oneDNN walks a graph. They decide which of two competing matches comes first."""

from collections.abc import Iterable

from passlens.ir import Module, Node, Role
from passlens.ir.module import post_order

Use = tuple[int, int]
"""An op, and the index of its operand."""


class Topology:
    def __init__(self, module: Module) -> None:
        self._nodes = module.nodes.copy()
        self.ops: dict[int, Node] = {node.id: node for node in module.members(module.root, Role.OPERATOR)}
        """In file order."""
        self.producers = {
            op: [value.node for value in node.inputs if value and value.node in self.ops]
            for op, node in self.ops.items()
        }
        self.consumers: dict[int, list[int]] = {op: [] for op in self.ops}
        """Of any output."""
        self.uses: dict[int, list[Use]] = {op: [] for op in self.ops}
        """Of the first output: the deepest reader first, and ties in file order."""
        for op, node in self.ops.items():
            for index, value in enumerate(node.inputs):
                if value and value.node in self.ops:
                    self.consumers[value.node].append(op)
                    if value.index == 0:
                        self.uses[value.node].append((op, index))
        sinks = [op for op in reversed(self.ops) if not self.consumers[op]]
        order = post_order(sinks, self.producers.__getitem__)
        self.position = {op: place for place, op in enumerate(order)}
        """Each op's place in the visiting order."""
        self.depth = dict.fromkeys(self.ops, 0)
        """The longest path to a sink."""
        for op in reversed(order):
            for producer in self.producers[op]:
                self.depth[producer] = max(self.depth[producer], self.depth[op] + 1)
        for uses in self.uses.values():
            if len(uses) > 1:
                uses.sort(key=lambda use: -self.depth[use[0]])
        self.by_kind: dict[str, list[int]] = {}
        for op in order:
            self.by_kind.setdefault(self.ops[op].op, []).append(op)
        self.fewest_inputs = min((len(node.inputs) for node in self.ops.values()), default=0)

    @classmethod
    def of(cls, module: Module) -> "Topology":
        known: Topology | None = module.derived.get(cls)
        if known is None or known._nodes != module.nodes:
            known = module.derived[cls] = cls(module)
        return known

    def visited(self, kinds: Iterable[str] | None = None) -> tuple[int, ...]:
        """The ops of these kinds, or all, in visiting order."""
        if kinds is None:
            return tuple(self.position)
        return self.in_order(op for kind in kinds for op in self.by_kind.get(kind, ()))

    def in_order(self, ops: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted(ops, key=self.position.__getitem__))

    def has(self, needs: Iterable[frozenset[str] | None]) -> bool:
        """Whether there is an op of each of these sets of kinds."""
        present = self.by_kind.keys()
        return all(kinds is None or not present.isdisjoint(kinds) for kinds in set(needs))

    def neighbours(self, op: int) -> list[int]:
        return [*self.consumers[op], *self.producers[op]]
