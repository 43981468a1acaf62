"""How an ONNX model stands in the IR.

- An operator of another domain, or a local function, is `domain::Name`, so a rule for `Conv` never meets a stranger's.
- A branch or body is a nested graph, and a local function an outermost one. A node links to each, under the
  attribute's name or `FUNCTION`.
- An outermost graph has the attribute `opsets`; the main one also `ir_version`, and a function the `defaults` of
  its attributes, if it has any.
- A constant holds a `Tensor` under `value`, and its `op` says how it is written: as an initializer (empty), as
  `Constant`, or, when it is a few numbers broadcast to a shape, as `ConstantOfShape` or `Expand`.
- From IR version 4, an initializer that is also an input can be overridden. It is an input with a `default`.
- A graph's output is a node of its own, and has the output's name. The writer gives the value that name.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Struct
from onnx import ModelProto, defs

from passlens.dialects.onnx.external import ExternalFiles
from passlens.dialects.onnx.payloads import Buffer, Payloads
from passlens.ir import NO_GRAPH, Module, Node
from passlens.ir.module import post_order
from passlens.passes import Setting

DIALECT_NAME = "onnx"
FUNCTION = "function"
FIRST_IR_WITH_DEFAULTS = 4
INPUT_SHAPES: Setting[Mapping[str, tuple[int, ...]]] = Setting(
    "input_shapes",
    dict[str, tuple[Annotated[int, Meta(ge=0, le=2**63 - 1)], ...]],
    {},
    "The shapes that inputs are fixed to, by name. --shape sets it.",
)


@dataclass(frozen=True)
class Source:
    """A module's `extra`: the file as it was read."""

    skeleton: ModelProto
    buffer: Buffer
    payloads: Payloads
    external: ExternalFiles
    suffix: str


class Origin(Struct, frozen=True, gc=False):
    """An operator's `extra`: its proto, and what the reader made of it. Whatever is unchanged is written as it was."""

    proto: Any
    op: str
    attrs: Mapping[str, Any]


@dataclass(frozen=True)
class AttributeRef:
    """In a function's body, an attribute whose value the caller gives."""

    name: str

    def __str__(self) -> str:
        return f"@{self.name}"


def split_op(op: str) -> tuple[str, str]:
    """The domain and the bare name."""
    domain, _, name = op.rpartition("::")
    return domain, name


def origin_of(node: Node) -> Origin | None:
    """None for a node that a pass made, and for what is no operator in the file."""
    return node.extra if isinstance(node.extra, Origin) else None


def is_call(node: Node) -> bool:
    """Whether it calls a local function, which is then its first link."""
    return bool(node.links) and node.links[0].label == FUNCTION


def outermost_graph(module: Module, node: Node) -> Node:
    """The main graph or the function that the node is in, at any depth."""
    while node.graph != NO_GRAPH:
        node = module.nodes[node.graph]
    return node


def has_initializers(module: Module, graph: int) -> bool:
    """Before IR version 4 an initializer must be an input too, and a body's inputs are fixed by its operator."""
    if graph == module.root:
        return True
    return module[graph].graph != NO_GRAPH and module[module.root].attrs["ir_version"] >= FIRST_IR_WITH_DEFAULTS


def opsets(module: Module, node: Node) -> Mapping[str, int]:
    """The version of each domain at this node. The standard domain is the empty string."""
    versions: Mapping[str, int] = outermost_graph(module, node).attrs["opsets"]
    return versions


@cache
def find_schema(op: str, version: int | None = None) -> defs.OpSchema | None:
    """The operator's schema at a version of its domain; by default the newest."""
    domain, name = split_op(op)
    if op.startswith("::"):
        return None
    try:
        return defs.get_schema(name, domain) if version is None else defs.get_schema(name, version, domain)
    except (defs.SchemaError, TypeError):
        return None


def schema_of(module: Module, node: Node) -> defs.OpSchema | None:
    version = opsets(module, node).get(split_op(node.op)[0])
    return None if version is None else find_schema(node.op, version)


def callees(module: Module, graph: int) -> list[int]:
    """The functions that are called in a graph, or in the graphs nested in it."""
    return [link.node for node in module.descendants(graph) for link in node.links if link.label == FUNCTION]


def is_recursive(module: Module, function: int) -> bool:
    return function in post_order(callees(module, function), lambda graph: callees(module, graph))
