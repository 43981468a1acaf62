"""Gives each value of an edited graph a name that is valid where it is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from onnx import NodeProto

from passlens.ir import Module, Node, Role, Value


def separate_node_names(nodes: Sequence[NodeProto], as_read: Iterable[NodeProto]) -> None:
    """Renames the nodes that edits have given the name of another, which ONNX Runtime would refuse."""
    names = [node.name for node in nodes]
    taken = set(names) - {""}
    if len(taken) == len(names) - names.count(""):
        return
    allowed = Counter(node.name for node in as_read)
    met: Counter[str] = Counter()
    for node, name in zip(nodes, names, strict=True):
        met[name] += 1
        if name and met[name] > max(allowed[name], 1):
            while (new_name := f"{name}_{met[name] - 1}") in taken:
                met[name] += 1
            node.name = new_name
            taken.add(new_name)


class ValueNames:
    """The names in one graph. They differ from each other, and from all those of the enclosing graphs."""

    def __init__(self, module: Module, members: list[Node], outer: ValueNames | None) -> None:
        self._outer = outer
        self._names: dict[Value, str] = {}
        self._taken: set[str] = set()
        self._suffixes: dict[str, int] = {}
        self.outputs: dict[int, str] = {}
        """The name of each output node."""
        self.copies: dict[str, str] = {}
        """The outputs that need an Identity, since their value must go by another name; with that name."""
        for node in members:
            if node.role is Role.INPUT:
                self._names[node.value()] = self.fresh(node.name)
        for node in members:
            if node.role is Role.OUTPUT:
                self._name_output(module, node)
        self._name_the_rest(module, members)

    def __getitem__(self, value: Value | None) -> str:
        if value is None:
            return ""
        name = self._names.get(value)
        return name if name is not None else self._outer[value] if self._outer else ""

    def is_taken(self, name: str) -> bool:
        return name in self._taken or (self._outer is not None and self._outer.is_taken(name))

    def fresh(self, wanted: str) -> str:
        name = wanted
        while self.is_taken(name):
            self._suffixes[wanted] = suffix = self._suffixes.get(wanted, 0) + 1
            name = f"{wanted}_{suffix}"
        self._taken.add(name)
        return name

    def _name_output(self, module: Module, output: Node) -> None:
        value = output.inputs[0]
        if value is None:
            name = output.name
        elif module[value.node].graph == output.graph and value not in self._names:
            name = self._names[value] = self.fresh(output.name)
        elif output.name == self[value] or self.copies.get(output.name) == self[value]:
            name = output.name
        else:
            name = self.fresh(output.name)
            self.copies[name] = self[value]
        self.outputs[output.id] = name

    def _name_the_rest(self, module: Module, members: list[Node]) -> None:
        # Values keep their names where they can, so those that need a new one choose last.
        unnamed = []
        for node in members:
            if node.role in (Role.OPERATOR, Role.CONSTANT):
                for index, port in enumerate(node.outputs):
                    if (value := Value(node.id, index)) in self._names:
                        continue
                    if port.name and not self.is_taken(port.name):
                        self._names[value] = port.name
                        self._taken.add(port.name)
                    elif port.name or len(node.outputs) == 1 or module.uses(value):
                        unnamed.append((value, port.name or f"{node.name or node.op or 'constant'}_output"))
        for value, wanted in unnamed:
            self._names[value] = self.fresh(wanted)
