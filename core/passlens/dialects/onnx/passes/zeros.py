"""Where it makes a difference whether a zero is 0.0 or -0.0: in an output, and to a node such as 1/x."""

from collections.abc import Sequence

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.analysis.fact import Fact
from passlens.dialects.onnx.passes.site import Site, current_facts
from passlens.ir import Node, Role, Value
from passlens.ir.module import post_order
from passlens.passes import PassContext

_NEVER_NEGATIVE = frozenset(["Abs", "Cosh", "Exp", "Sigmoid", "Softmax", "Softplus"])
_BLIND = _NEVER_NEGATIVE | {"Cos", "Log", "LogSoftmax"}
"""They give the same for both zeros."""


def shows_minus_zero(site: Site, operand: Value) -> bool:
    """Whether the operand may hold -0.0, and the results could change if the root handed that on."""
    maker = site.module[operand.node]
    is_converted = maker.op in ("Cast", "CastLike") and _is_whole(site.facts[maker.input(0)])
    return maker.op not in _NEVER_NEGATIVE and not is_converted and site.root.id in site.context.shared(_watched_nodes)


def _watched_nodes(context: PassContext) -> set[int]:
    """The nodes from which a zero can get to where its sign shows."""
    module, facts = context.module, context.shared(current_facts)

    def sources(node_id: int) -> list[int]:
        node = module[node_id]
        return [] if _is_blind(facts, node) else [value.node for value in node.inputs if value]

    watched = [value.node for node in module.nodes.values() for value in _watched_operands(facts, node) if value]
    return set(post_order(watched, sources))


def _watched_operands(facts: Facts, node: Node) -> Sequence[Value | None]:
    if node.role is Role.OUTPUT or node.links or facts.obstacle(node) or node.op in ("Reciprocal", "BitCast"):
        return node.inputs
    if node.op == "Div":
        return node.inputs[1:]
    if node.op == "Pow":
        exponent = facts[node.inputs[1]]
        return () if exponent.data is not None and (exponent.array() >= 0).all() else node.inputs[:1]
    if node.op in ("Cast", "CastLike") and facts[node.value()].dtype in ("string", ""):
        return node.inputs[:1]
    return ()


def _is_blind(facts: Facts, node: Node) -> bool:
    if node.op in _BLIND or all(map(_is_whole, facts.about(node).outputs)):
        return True
    # It adds a constant that is nowhere zero, such as an epsilon.
    return node.op in ("Add", "Sub") and any(
        fact.data is not None and fact.array().all() for fact in map(facts.__getitem__, node.inputs)
    )


def _is_whole(fact: Fact) -> bool:
    return fact.dtype == "bool" or "int" in fact.dtype
