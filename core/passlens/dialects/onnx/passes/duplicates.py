"""Computing and storing each thing once."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from hashlib import sha256

from passlens.dialects.onnx.analysis import Facts, facts_of
from passlens.dialects.onnx.analysis.fact import MOST_ITEMS
from passlens.dialects.onnx.model import has_initializers
from passlens.dialects.onnx.passes.quantization import QUANTIZING
from passlens.dialects.onnx.passes.site import Site, current_facts, is_output, onnx_rule
from passlens.dialects.onnx.passes.telling import told
from passlens.dialects.onnx.remade import SAMPLE_BYTES, RemadeTensor
from passlens.dialects.onnx.tensors import (
    WHOLE_BYTE_TYPES,
    SparseTensor,
    StoredTensor,
    UnreadableTensorError,
    raw_bytes,
)
from passlens.ir import NO_GRAPH, ArrayTensor, Node, Role, Tensor
from passlens.ir.module import file_order
from passlens.passes import REST, Op, PassContext
from passlens.wording import counted


class _Twins:
    """Finds, for a node, the first that computes the same from the same operands."""

    def __init__(self, context: PassContext) -> None:
        self._module = context.module
        self._facts = context.shared(current_facts)
        self._first: dict[Hashable, int] = {}
        self._alone: dict[int, Node] = {}
        for node in sorted(self._module.nodes.values(), key=file_order):
            if (key := self._key(node)) and self._first.setdefault((node.graph, key), node.id) == node.id:
                self._alone[node.id] = node

    def _key(self, node: Node) -> Hashable:
        if node.role is not Role.OPERATOR or node.links or self._facts.obstacle(node):
            return None
        return self._facts.operation(node).meaning, node.inputs

    def find(self, node: Node) -> Node | None:
        if (self._alone.get(node.id) is node and node.graph == self._module.root) or not (key := self._key(node)):
            return None
        nodes, graph = self._module.nodes, node.graph
        while graph != NO_GRAPH:
            twin = nodes.get(self._first.get((graph, key), node.id))
            if twin is not None and twin.id != node.id and twin.inputs == node.inputs:
                return twin
            graph = nodes[graph].graph
        self._first[node.graph, key] = node.id
        return None


@onnx_rule("merge-equal-nodes", Op("*", REST))
def _merge_equal_nodes(site: Site) -> str:
    """Of two nodes with the same operator, attributes and operands, one is enough."""
    node, twin = site.root, site.context.shared(_Twins).find(site.root)
    if twin is None:
        site.decline("no earlier node computes the same", near_miss=False)
    operation, inputs = site.call(node)
    site.require(not operation.is_random(inputs), "each of the two draws its own random numbers")
    site.require(node.op not in QUANTIZING, "each reader keeps its own mark of quantization", near_miss=False)
    site.require(node.op != "Identity", "a copy is removed, not merged", near_miss=False)
    site.include(twin)
    site.replace(node, *map(twin.value, range(len(node.outputs))))
    return f"{twin.label} already computes the same {node.op} of the same operands."


merge_equal_nodes = replace(_merge_equal_nodes, screen=lambda context: context.shared(_Twins).find)
RULES = (merge_equal_nodes,)


def lift_constants(context: PassContext) -> None:
    module = context.module
    facts = facts_of(module)
    constants = [
        node
        for node in module.with_op("Constant")
        if node.role is Role.CONSTANT
        and has_initializers(module, node.graph)
        and not isinstance(node.attrs["value"], SparseTensor)
        and not facts.obstacle(node)
    ]
    why = f"Stored {counted(len(constants), 'Constant node')} as initializers, which a runtime need not run."
    with context.step("lift-constants", why) as edit:
        for node in constants:
            edit.update(node, op="", name=node.outputs[0].name, extra=None)


def merge_constants(context: PassContext) -> None:
    module = context.module
    facts = facts_of(module)
    constants = [
        node for node in module.with_op("", "Constant", "ConstantOfShape", "Expand") if node.role is Role.CONSTANT
    ]
    groups = [[node for node in constants if not facts.obstacle(node)]]
    # Each test costs more than the one before, and is put only to those that are still alike.
    for test in (partial(_outline, facts), _sample, _digest):
        groups = [alike for group in groups for alike in _split(group, test) if len(alike) > 1]
    for keeper, *others in sorted(groups, key=lambda group: file_order(group[0])):
        _merge(context, keeper, [node for node in others if not is_output(module, node.value())])


def _merge(context: PassContext, keeper: Node, others: list[Node]) -> None:
    why = f"{len(others) + 1:,} constants hold the same {told(keeper.attrs['value'])}, and one is enough."
    with context.step("merge-constants", why, [keeper, *others]) as edit:
        edit.redirect_all({node.value(): keeper.value() for node in others})
        for node in others:
            edit.remove(node)


def _split(nodes: list[Node], test: Callable[[Node], Hashable]) -> Iterable[list[Node]]:
    groups: dict[Hashable, list[Node]] = {}
    for node in nodes:
        try:
            groups.setdefault(test(node), []).append(node)
        except UnreadableTensorError:
            continue
    return groups.values()


def _outline(facts: Facts, node: Node) -> Hashable:
    tensor = node.attrs["value"]
    if isinstance(tensor, SparseTensor):
        return node.id
    return (
        node.graph,
        facts.about(node).outputs[0],
        tensor.compact().shape if isinstance(tensor, ArrayTensor) and tensor.compact().shape != tensor.shape else None,
    )


def _sample(node: Node) -> Hashable:
    tensor: Tensor = node.attrs["value"]
    if tensor.dtype == "string" or _is_told_by_its_fact(tensor):
        return None
    if isinstance(tensor, RemadeTensor):
        return tensor.start
    if isinstance(tensor, StoredTensor):
        return tensor.first_bytes(SAMPLE_BYTES)
    return tensor.compact().flat[:SAMPLE_BYTES].tobytes()[:SAMPLE_BYTES]


def _digest(node: Node) -> Hashable:
    """Of the bits, so 0.0 and -0.0 differ."""
    tensor: Tensor = node.attrs["value"]
    if tensor.dtype == "string":
        return tuple(tensor.compact().ravel().tolist())
    if _is_told_by_its_fact(tensor):
        return None
    return sha256(raw_bytes(tensor.compact())).digest()


def _is_told_by_its_fact(tensor: Tensor) -> bool:
    return tensor.size <= MOST_ITEMS and tensor.dtype in WHOLE_BYTE_TYPES
