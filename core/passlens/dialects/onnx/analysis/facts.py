"""The facts of all values of a module, kept up to date at the cost of what changed.

`facts_of` makes them exactly what a fresh analysis of the state would find, so results never depend on the way by which
a state was reached. Between two such calls, rewrites keep the meaning of each value that they leave in place: its fact
stays true, and only edited nodes are looked at again, when they are asked about.
"""

from __future__ import annotations

import heapq
import threading
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from passlens.dialects.onnx.analysis.control import Body, infer_control
from passlens.dialects.onnx.analysis.fact import UNKNOWN, Fact, type_fact
from passlens.dialects.onnx.analysis.inference import infer, tensor_fact
from passlens.dialects.onnx.analysis.operation import InvalidNodeError, Operation, attributes_key
from passlens.dialects.onnx.analysis.sizes import Formula, Size, new_size
from passlens.dialects.onnx.model import FUNCTION, is_call, origin_of, outermost_graph
from passlens.dialects.onnx.tensors import StoredTensor
from passlens.dialects.onnx.types import without_sizes
from passlens.errors import InputError
from passlens.ir import NO_GRAPH, Module, Node, Role, Tensor, Type, Value
from passlens.ir.module import post_order

DEEPEST_CALLS = 40
VISITS_PER_NODE = 50
"""Only a graph with a cycle could take more."""
INVALID = "it is not valid ONNX"


class Finding(Struct, frozen=True, gc=False):
    """What is known about one node."""

    outputs: tuple[Fact, ...]
    operation: Operation | None = None
    error: str = ""
    obstacle: str = ""
    """Why no rule may touch the node, if so."""
    is_open: bool = False
    """True while some sizes are None, and not yet symbols of their own."""


_NOTHING = Finding(())


def facts_of(module: Module, trusting: bool = False) -> Facts:
    """With `trusting`, the types that the file declares fill the gaps. They are often stale, so rules do without."""
    facts: Facts | None = module.derived.get((Facts, trusting))
    if facts is None or facts.module is not module:
        facts = module.derived[Facts, trusting] = Facts(module, trusting, facts)
    with facts.updating:
        facts.update()
    return facts


def _place(module: Module, of_graphs: dict[int, float], node_id: int) -> tuple[float, float, int]:
    """Members of a nested graph come just before the node that it belongs to."""
    node = module.nodes[node_id]
    if node.graph == module.root or node.graph == NO_GRAPH:
        return node.order, node.order, node_id
    if node.graph not in of_graphs:
        owners = module.user_ids(node.graph) if module[node.graph].graph != NO_GRAPH else ()
        of_graphs[node.graph] = min((_place(module, of_graphs, owner)[0] - 0.5 for owner in owners), default=-1)
    return of_graphs[node.graph], node.order, node_id


class Facts:
    def __init__(self, module: Module, trusting: bool, earlier: Facts | None = None) -> None:
        self.module = module
        self._nodes = module.nodes
        self._trusting = trusting
        self.updating = threading.Lock()
        """Threads share the facts of an original, and must neither read nor copy them while they are half made."""
        self._seen: dict[int, Node] = {}
        self._findings: dict[int, Finding] = {}
        self._memo: dict[Hashable, Any] = {}
        if earlier:
            with earlier.updating:
                self._seen, self._findings, self._memo = earlier._seen.copy(), earlier._findings.copy(), earlier._memo
        self._recent: dict[int, tuple[Node, Finding]] = {}
        self._root = module[module.root]
        self._contexts: dict[int, tuple[Hashable, Any]] = {}
        self._calls: dict[Hashable, list[Fact]] = {}
        self._callers: tuple[int, ...] = ()
        self._is_training = bool(module.extra and module.extra.skeleton.training_info)

    def __getitem__(self, value: Value | None) -> Fact:
        if value is None:
            return UNKNOWN
        node = self._nodes[value.node]
        if self._seen.get(value.node) is node:
            return self._findings[value.node].outputs[value.index]
        return self.about(node).outputs[value.index]

    def about(self, node: Node) -> Finding:
        if self._seen.get(node.id) is node:
            return self._findings[node.id]
        recent = self._recent.get(node.id)
        if recent is not None and recent[0] is node:
            return recent[1]
        for each in self._after_their_needs(node, self._is_unknown):
            self._recent[each.id] = each, self._examine(each, self._get_if_known)
        return self._recent[node.id][1]

    def obstacle(self, node: Node) -> str:
        """Why no rule may touch the node; empty if one may. Rewrites of its operands do not change that."""
        return (self._findings.get(node.id) or self.about(node)).obstacle

    def operation(self, node: Node) -> Operation:
        operation = self.about(node).operation
        if operation is None:
            raise ValueError(f"{node.label} is not an operator")
        return operation

    def inputs(self, node: Node) -> list[Fact | None]:
        return [self[value] if value else None for value in node.inputs]

    # Keeping up with edits

    def update(self) -> None:
        nodes, seen, findings = self._nodes, self._seen, self._findings
        self._recent.clear()
        if nodes == seen:
            return
        self._contexts.clear()
        self._calls.clear()
        changed = [node for node_id, node in nodes.items() if seen.get(node_id) is not node]
        if any(node.graph == NO_GRAPH for node in changed):
            changed = list(nodes.values())
            seen.clear()
            findings.clear()
        for gone in seen.keys() - nodes.keys():
            del seen[gone], findings[gone]
        pending = {node.id for node in changed if not self._is_merely_annotated(node)}
        pending.update(caller for graph in self.module.members(NO_GRAPH) for caller in self.module.user_ids(graph.id))
        self._revisit(pending)
        self._seen = nodes.copy()

    def _is_merely_annotated(self, node: Node) -> bool:
        old = self._seen.get(node.id)
        if old is None or old.inputs is not node.inputs or old.attrs is not node.attrs or old.role is not node.role:
            return False
        finding = self._findings[node.id]
        if node.role is not Role.OPERATOR or finding.obstacle or node.links or self._trusting:
            return node.role is Role.CONSTANT and not finding.obstacle
        return old.op == node.op and len(old.outputs) == len(node.outputs) == 1 and not _type_clash(node, finding)

    def _revisit(self, pending: set[int]) -> None:
        nodes, findings, module = self._nodes, self._findings, self.module
        place = partial(_place, module, {module.root: 0.0})

        def get(value: Value) -> Fact:
            outputs = findings.get(value.node, _NOTHING).outputs
            return outputs[value.index] if value.index < len(outputs) else UNKNOWN

        queue = sorted(map(place, pending))
        for _ in range(VISITS_PER_NODE * len(nodes)):
            if not queue:
                return
            first = nodes[heapq.heappop(queue)[2]]
            for node in self._after_their_needs(first, pending.__contains__) if first.id in pending else ():
                pending.remove(node.id)
                old, new = findings.get(node.id), self._examine(node, get)
                findings[node.id] = new
                if (old is not None and old.outputs != new.outputs) or node.role is Role.OUTPUT:
                    for user in module.user_ids(node.graph if node.role is Role.OUTPUT else node.id):
                        if user not in pending:
                            pending.add(user)
                            heapq.heappush(queue, place(user))

    def _after_their_needs(self, node: Node, is_due: Callable[[int], bool]) -> Iterator[Node] | tuple[Node]:
        """The node, after all that it depends on and that is due."""
        if not node.links:
            for value in node.inputs:
                if value is not None and is_due(value.node):
                    break
            else:
                return (node,)
        order = post_order([node.id], lambda node_id: filter(is_due, self._needs(self._nodes[node_id])))
        return map(self._nodes.__getitem__, order)

    def _needs(self, node: Node) -> list[int]:
        needs = [value.node for value in node.inputs if value is not None]
        for link in node.links:
            if link.label != FUNCTION:
                needs += [output.id for output in self.module.members(link.node, Role.OUTPUT)]
        return needs

    def _is_unknown(self, node_id: int) -> bool:
        node = self._nodes[node_id]
        return self._seen.get(node_id) is not node and self._recent.get(node_id, (None,))[0] is not node

    def _get_if_known(self, value: Value) -> Fact:
        return UNKNOWN if self._is_unknown(value.node) else self[value]

    # Looking at one node

    def _examine(self, node: Node, get: Callable[[Value], Fact]) -> Finding:
        role = node.role
        if role is Role.OPERATOR:
            finding = self._operator(node, get)
        elif role is Role.CONSTANT:
            finding = self._constant(node.attrs["value"])
        elif role is Role.INPUT:
            is_enforced = self._trusting or node.graph == self.module.root
            finding = Finding((_declared(node.outputs[0].type, is_enforced),), is_open=True)
        elif role is Role.OUTPUT:
            finding = Finding((get(node.inputs[0]) if node.inputs[0] else UNKNOWN,))
        else:
            finding = _NOTHING
        if self._is_training:
            finding = replace(finding, obstacle="the model has training graphs, which refer to its values by name")
        return self._with_symbols(node, finding) if finding.is_open else finding

    def _constant(self, tensor: Tensor) -> Finding:
        if isinstance(tensor, StoredTensor) and isinstance(tensor.data, InputError):
            # The reader has told of it.
            return Finding((Fact(tensor.dtype, tensor.shape),), obstacle=INVALID)
        raw = tensor.proto.raw_data if isinstance(tensor, StoredTensor) and tensor.data is None else b""
        key = tensor.dtype, tensor.shape, raw
        if raw and (known := self._memo.get(key)):
            return known  # type: ignore[no-any-return]
        try:
            finding = Finding((tensor_fact(tensor),))
        except InvalidNodeError as error:
            return Finding((UNKNOWN,), None, str(error), INVALID)
        if raw:
            self._memo[key] = finding
        return finding

    def _operator(self, node: Node, get: Callable[[Value], Fact]) -> Finding:
        inputs = [get(value) if value else None for value in node.inputs]
        operation = self._operation(node)
        if node.links:
            finding = _finding(operation, lambda: self._linked(node, operation, inputs, get))
        elif (finding := self._memo.get(key := (operation, *inputs), _NOTHING)) is _NOTHING:
            finding = self._memo[key] = _finding(operation, lambda: infer(operation, inputs))
        if self._trusting or finding.error or (operation.schema is None and not node.links):
            declared = [_declared(port.type, self._trusting) for port in node.outputs]
            return replace(finding, outputs=tuple(map(_filled_in, finding.outputs, declared)), is_open=True)
        if clash := _type_clash(node, finding):
            return replace(finding, error=clash, obstacle=INVALID)
        return finding

    def _operation(self, node: Node) -> Operation:
        if self._nodes[self.module.root] is not self._root:
            self._root, self._contexts = self._nodes[self.module.root], {}
        if (context := self._contexts.get(node.graph)) is None:
            settings = (
                outermost_graph(self.module, node).attrs["opsets"],
                self._nodes[self.module.root].attrs["ir_version"],
            )
            context = self._contexts[node.graph] = repr(settings), settings
        attrs, inputs, origin = node.attrs, node.inputs, origin_of(node)
        key = (
            node.op,
            context[0],
            (attrs and (attributes_key(attrs), origin and len(origin.proto.attribute))) or None,
            len(inputs) if all(inputs) else tuple(map(bool, inputs)),
            len(node.outputs) == 1 or tuple([not (origin and not port.name) for port in node.outputs]),
            tuple([link.label for link in node.links]) if node.links else None,
        )
        operation: Operation | None = self._memo.get(key)
        if operation is None:
            operation = self._memo[key] = Operation(node, *context[1])
        return operation

    def _linked(
        self, node: Node, operation: Operation, inputs: list[Fact | None], get: Callable[[Value], Fact]
    ) -> tuple[Fact, ...]:
        if is_call(node):
            results = self._call(node.links[0].node, inputs)
            return (*results, *[UNKNOWN] * len(node.outputs))[: len(node.outputs)]
        bodies = {
            link.label: Body(
                len([each for each in self.module.members(link.node, Role.INPUT) if "default" not in each.attrs]),
                [get(output.value()) for output in self.module.members(link.node, Role.OUTPUT)],
            )
            for link in node.links
        }
        return tuple(infer_control(operation, inputs, bodies, self._trusting))

    def _call(self, function: int, arguments: list[Fact | None]) -> list[Fact]:
        key = function, *arguments
        if function in self._callers or len(self._callers) > DEEPEST_CALLS:
            return []
        if key not in self._calls:
            inside = Facts(self.module, self._trusting)
            inside._memo, inside._calls, inside._callers = self._memo, self._calls, (*self._callers, function)
            for parameter, argument in zip(self.module.members(function, Role.INPUT), arguments, strict=False):
                inside._recent[parameter.id] = parameter, Finding((argument or UNKNOWN,))
            # The symbols of the body stand for other numbers in each call.
            given = {size for fact in arguments if fact for size in fact.shape or ()}
            results = [inside[output.value()] for output in self.module.members(function, Role.OUTPUT)]
            self._calls[key] = [
                Fact(
                    fact.dtype,
                    fact.shape
                    and tuple(size if isinstance(size, int) or size in given else None for size in fact.shape),
                    other=fact.other,
                )
                for fact in results
            ]
        return self._calls[key]

    def _with_symbols(self, node: Node, finding: Finding) -> Finding:
        """Each size that nothing decides becomes a symbol of its own, so that it can be followed from here on."""
        outputs = list(finding.outputs)
        for index, fact in enumerate(outputs):
            if fact.shape and None in fact.shape:
                declared = node.outputs[index].type if node.role is Role.INPUT else None
                names = (declared and declared.shape) or (None,) * len(fact.shape)
                shape: list[int | Formula] = [
                    new_size(f"{node.id}.{index}.{axis}", name if isinstance(name, str) else "")
                    if size is None
                    else size
                    for axis, (size, name) in enumerate(zip(fact.shape, names, strict=True))
                ]
                outputs[index] = Fact(fact.dtype, tuple(shape))
        return replace(finding, outputs=tuple(outputs), is_open=False)


def _finding(operation: Operation, find_outputs: Callable[[], tuple[Fact, ...]]) -> Finding:
    unknown = (UNKNOWN,) * operation.output_count
    if operation.has_open_attribute:
        return Finding(unknown, operation, "", operation.obstacle)
    try:
        if operation.fault:
            raise InvalidNodeError(operation.fault)
        outputs = find_outputs()
    except InvalidNodeError as error:
        return Finding(unknown, operation, str(error), INVALID)
    return Finding(outputs, operation, "", operation.obstacle, any(None in (fact.shape or ()) for fact in outputs))


def _declared(type_: Type | None, keeps_sizes: bool) -> Fact:
    return type_fact(without_sizes(type_) if type_ and type_.text else type_, keeps_sizes)


def _filled_in(fact: Fact, declared: Fact) -> Fact:
    if fact.shape is None:
        return fact if fact.other or (fact.dtype and fact.dtype != declared.dtype) else declared
    if declared.shape is None or fact.rank != declared.rank or fact.fixed_shape is not None:
        return fact
    pairs = zip(fact.shape, declared.shape, strict=True)
    return Fact(fact.dtype, tuple(size if given is None or _is_told(size) else given for size, given in pairs))


def _is_told(size: Size) -> bool:
    return bool(size.name) if isinstance(size, Formula) else size is not None


def _type_clash(node: Node, finding: Finding) -> str:
    for port, fact in zip(node.outputs, finding.outputs, strict=False):
        declared = port.type
        if declared and declared.dtype != fact.dtype and declared.dtype and fact.dtype:
            return f"'{port.name}' is declared as {declared.dtype}, but it is {fact.dtype}."
    return ""
