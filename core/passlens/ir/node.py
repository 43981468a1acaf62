"""The frozen pieces of a graph.

They are msgspec structs with `gc=False`: quick to make, and never walked by the garbage collector.
"""

import enum
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from msgspec import Struct

from passlens.ir.long_tuple import LongTuple

NO_GRAPH = -1
NO_ATTRS: Mapping[str, Any] = MappingProxyType({})

Dim = int | str | None
"""A size, the name of a size, or unknown."""


class Role(enum.Enum):
    OPERATOR = "operator"
    INPUT = "input"
    OUTPUT = "output"
    CONSTANT = "constant"
    GRAPH = "graph"


class Type(Struct, frozen=True, gc=False):
    """A tensor's element type and shape, or, for any other type, its `text`."""

    dtype: str = ""
    """NumPy's name, such as `float32`; empty when unknown."""
    shape: tuple[Dim, ...] | None = None
    """None when even the rank is unknown."""
    text: str = ""
    extra: bytes = b""
    """The file's own spelling, where the fields above cannot rebuild it."""

    def __str__(self) -> str:
        if self.text or self.shape is None:
            return self.text or self.dtype or "?"
        return f"{self.dtype}[{'×'.join('?' if dim is None else str(dim) for dim in self.shape)}]"


class Port(Struct, frozen=True, gc=False):
    """One output of a node."""

    name: str = ""
    type: Type | None = None


class Value(Struct, frozen=True, gc=False):
    """Output `index` of the node with id `node`."""

    node: int
    index: int = 0


Operands = tuple[Value | None, ...] | LongTuple[Value | None]
"""The editor gives a very wide node a `LongTuple`, so that each of its versions takes room only for what changed."""


class Link(Struct, frozen=True, gc=False):
    """A reference that carries no data: to a branch, a function, or another node."""

    label: str
    node: int


class Node(Struct, frozen=True, gc=False, eq=False):
    """An operator, an input, an output, a constant or a graph.

    A graph is a node too, so a callee can be an operand, and one kind of delta covers every edit. Its members name
    it in `graph`; its own `graph` is the one whose values it may use, or `NO_GRAPH`.
    """

    id: int
    graph: int
    role: Role = Role.OPERATOR
    op: str = ""
    """Empty for a bare value, such as an input or a weight. Node counts are of the nodes that have an operator."""
    name: str = ""
    inputs: Operands = ()
    """None stands for an optional operand that is left out."""
    outputs: tuple[Port, ...] = ()
    attrs: Mapping[str, Any] = NO_ATTRS
    """Never mutated. A constant keeps what it holds under `value`."""
    scope: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    order: float = 0
    """Its place in the file. A new node takes that of the node that it stands in for; ids break ties."""
    extra: Any = None
    """Whatever the dialect's writer needs in order to lose nothing."""

    @property
    def label(self) -> str:
        """A name to show, also for a node that has none."""
        return self.name or next((port.name for port in self.outputs if port.name), "") or f"{self.op}#{self.id}"

    def value(self, index: int = 0) -> Value:
        return Value(self.id, index)

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def references(self) -> list[int]:
        """The ids of all that it reads or links to, with repeats."""
        ids = [value.node for value in self.inputs if value is not None]
        if self.links:
            ids += [link.node for link in self.links]
        return ids


class Group(Struct, frozen=True, gc=False, eq=False):
    """A labelled set of nodes: a device partition, a fused pattern, offloaded maps. A node is in at most one."""

    label: str
    nodes: tuple[int, ...]
    reason: str = ""
    accelerated: bool = True
    """False for nodes that are grouped but left to a fallback."""
    details: Mapping[str, Any] = NO_ATTRS
    """Plain facts to list beside it."""


class NodeName(Struct, frozen=True, forbid_unknown_fields=True):
    """Finds a node again in another run, or in another version of the file, where ids may have shifted."""

    label: str
    id: int = -1
    """Tells apart nodes of one label. With no label, it is all there is to go by."""

    @classmethod
    def of(cls, node: Node) -> "NodeName":
        return cls(node.label, node.id)

    def find_in(self, nodes: Mapping[int, Node]) -> Node | None:
        node = nodes.get(self.id)
        if not self.label or (node is not None and node.label == self.label):
            return node
        return next((other for other in nodes.values() if other.label == self.label), None)
