"""How an ANF program stands in the IR.

- Every function is an outermost graph with one output, so it can be an operand. Nesting is not stored: it follows from
  the free variables, which are plain edges to nodes of other graphs.
- A CNode that applies a primitive has that operator. Any other is a `call`, with the callee as its first operand.
  `Return` is the graph's output node.
- A Parameter is an input. So is a name that the file uses and does not define; it has the attribute `undefined`.
- A ValueNode is a constant that holds its text. Each use has its own, in the graph of its reader.
"""

import re
from collections.abc import Mapping

from msgspec import Struct

from passlens.ir import Module, Node, Role, Value
from passlens.ir.node import NO_ATTRS

DIALECT_NAME = "anf"
CALL = "call"
RETURN = "Return"
UNDEFINED = "undefined"
CNODE_ATTRIBUTE = "cnode."
"""Starts the name of an attribute of the node itself, rather than of its primitive."""
KERNEL = "selected kernel"
"""The attribute that holds a back end's lines on device types."""

_OLD_NAMES = {
    "return": RETURN,
    "switch": "Switch",
    "make_tuple": "MakeTuple",
    "make_list": "MakeList",
    "tuple_getitem": "TupleGetItem",
    "tuple_setitem": "TupleSetItem",
    "list_getitem": "ListGetItem",
    "list_setitem": "ListSetItem",
    "scalar_add": "ScalarAdd",
    "scalar_mul": "ScalarMul",
    "partial": "Partial",
    "depend": "Depend",
}
_MADE_UP_LABEL = re.compile(r"(?:equiv(?:_\d+_|(?!al)))?(?:(?:.*(?:\[CNode\]|CNode_|ValueNode_|Parameter_))?\d+|(.*))")


class Printed(Struct, frozen=True, gc=False):
    """A node's `extra`: what its file says beyond the graph itself."""

    spelling: str = ""
    """A primitive or an undefined name as it was written; for a Parameter, the text after its type."""
    instance: str = ""
    primal_attrs: str = ""
    comments: tuple[str, ...] = ()
    flags: Mapping[str, str] = NO_ATTRS
    """A graph's."""
    lane: str = ""
    """Which of a dump folder's programs a graph belongs to; empty for the main one."""
    is_entry: bool = False
    """Whether the graph is where that other program starts."""


NOTHING_PRINTED = Printed()


def printed(node: Node) -> Printed:
    return node.extra or NOTHING_PRINTED


def operator_named(spelling: str) -> str:
    """One name for a primitive in all releases."""
    name = spelling.removeprefix("PrimFunc_")
    return _OLD_NAMES.get(name, name)


def variable_name(node: Node) -> str:
    """The name that the Python source gave the node; empty if the compiler made one up."""
    found = _MADE_UP_LABEL.fullmatch(node.name)
    return (found and found[1]) or ""


def without_serial_numbers(graph_name: str) -> str:
    """What a graph's name keeps from dump to dump."""
    return re.sub(r"^(\d+_)+|[._]\d+$", "", graph_name)


def has_flag(graph: Node, flag: str) -> bool:
    return printed(graph).flags.get(flag, "0").lower() not in ("0", "false")


def operands(node: Node) -> list[Value]:
    return [value for value in node.inputs if value is not None]


def parameters(module: Module, graph: int) -> list[Node]:
    return [node for node in module.members(graph, Role.INPUT) if UNDEFINED not in node.attrs]


def return_of(module: Module, graph: int) -> Node:
    return module.members(graph, Role.OUTPUT)[0]


def graph_operands(module: Module, graph: int) -> list[int]:
    """The graphs that a graph names, whether it calls them or not."""
    nodes = module.nodes
    targets = (target for node in module.members(graph) for target in node.references())
    return list(dict.fromkeys(target for target in targets if nodes[target].role is Role.GRAPH))


def nested_graphs(module: Module, graph: int) -> list[int]:
    """The graphs that need a call of `graph` to give their free variables a value."""
    nodes = module.nodes
    found, seen = [graph], {graph}
    for each in found:
        targets = [node.id for node in module.members(each)] + ([each] if each != graph else [])
        for user in sorted({nodes[user].graph for target in targets for user in module.user_ids(target)} - seen):
            seen.add(user)
            found.append(user)
    return found[1:]


def captured_graphs(module: Module) -> dict[int, set[int]]:
    """For each graph, the others whose values it uses: itself, or through the graphs that it names."""
    nodes = module.nodes
    captured: dict[int, set[int]] = {graph.id: set() for graph in module.graphs()}
    pending = [
        (node.graph, nodes[target].graph)
        for node in nodes.values()
        for target in node.references()
        if nodes[target].graph != node.graph and nodes[target].role is not Role.GRAPH
    ]
    while pending:
        graph, owner = pending.pop()
        if owner != graph and owner not in captured[graph]:
            captured[graph].add(owner)
            pending += [(nodes[user].graph, owner) for user in module.user_ids(graph)]
    return captured
