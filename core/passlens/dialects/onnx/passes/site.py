"""What every ONNX rule works with: the facts at a match, and edits that keep a model's outputs as they are."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from passlens.dialects.onnx.analysis import Facts, facts_of
from passlens.dialects.onnx.analysis.fact import Fact, Shape
from passlens.dialects.onnx.analysis.operands import UndecidedError
from passlens.dialects.onnx.analysis.operation import Inputs, Operation
from passlens.dialects.onnx.model import has_initializers, opsets
from passlens.dialects.onnx.tensors import UnreadableTensorError, stored_bytes
from passlens.ir import NO_GRAPH, ArrayTensor, Editor, Module, Node, Port, Role, Tensor, Value
from passlens.ir.module import post_order
from passlens.passes import Match, PassContext, Rule, Setting, rule
from passlens.passes.patterns import Bound, Pattern
from passlens.wording import byte_size

MAX_GROWTH: Setting[int] = Setting(
    "max_growth", Annotated[int, Meta(ge=0)], 16384, "The most bytes that one rewrite may add to the model's constants."
)
FLOATS = ("float32", "float64", "float16")
LARGEST_SPELLED_OUT = 1024
"""Up to this many bytes, a constant of repeated numbers is written in full."""
_FILLED_TYPES = frozenset([*FLOATS, "bool", *[f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]])

Screen = Callable[[Facts, Node], object]


def current_facts(context: PassContext) -> Facts:
    return facts_of(context.module)


class Site(Match):
    __slots__ = ("facts",)

    def __init__(self, context: PassContext, bound: Bound) -> None:
        super().__init__(context, bound)
        self.facts = context.shared(current_facts)

    # Asking

    @property
    def opset(self) -> int:
        return opsets(self.module, self.root).get("", 0)

    @property
    def result(self) -> Fact:
        return self.facts[self.root.value()]

    def fact(self, name: str) -> Fact:
        return self.facts[self[name]]

    def attrs(self, node: Node) -> Mapping[str, Any]:
        """With the defaults."""
        return self.facts.operation(node).attrs

    def call(self, node: Node) -> tuple[Operation, Inputs]:
        return self.facts.operation(node), self.facts.inputs(node)

    def shape(self, value: Value | None) -> Shape:
        """Declines if the rank is unknown."""
        shape = self.facts[value].shape
        if shape is None:
            self.decline("the rank of an operand is unknown")
        return shape

    def tensor(self, value: Value | None, what: str) -> Tensor:
        """Declines unless the value is a constant."""
        node = self.module.producer(value)
        if node is None or node.role is not Role.CONSTANT:
            self.decline(f"{what} {'can be overridden' if node and 'default' in node.attrs else 'is not a constant'}")
        tensor: Tensor = node.attrs["value"]
        return tensor

    def sole_reader(self, node: Node, op: str) -> Node | None:
        """The only reader of the node, if it is a valid `op` in the same graph."""
        reader = self.module.users(node.id)[0] if self.module.is_used_once(node.id) else None
        fits = reader and reader.op == op and reader.graph == node.graph and not self.facts.obstacle(reader)
        return reader if fits else None

    def require_opset(self, op: str, oldest: int) -> None:
        detail = f"it came in opset {oldest}; the pass convert-opset can go there"
        self.require(self.opset >= oldest, f"the opset has no {op}", detail=detail, value=self.opset, limit=oldest)

    def require_room(self, added: int, replaced: Iterable[Value | None]) -> None:
        """Declines if the new constants outweigh by too much those that only this rewrite reads."""
        matched = set(self.operators)
        freed = [
            self.module[node].attrs["value"]
            for node in {value.node for value in replaced if value}
            if len(users := self.module.user_ids(node)) <= len(matched) and matched.issuperset(users)
        ]
        growth, limit = added - sum(map(stored_bytes, freed)), self.context.setting(MAX_GROWTH)
        if growth > limit:
            self.decline("the model would grow too much", detail=f"by {byte_size(growth)}", value=growth, limit=limit)

    # Editing

    def new_constant(self, held: NDArray[Any] | Tensor, name: str, beside: Node | None = None) -> Value:
        tensor, beside = held if isinstance(held, Tensor) else ArrayTensor(held), beside or self.root
        op = "" if has_initializers(self.module, beside.graph) else "Constant"
        if isinstance(tensor, ArrayTensor) and (core := tensor.compact()).shape != tensor.shape:
            if tensor.size * core.itemsize <= LARGEST_SPELLED_OUT or self.opset < 8:
                tensor = ArrayTensor(np.array(tensor.array()))
            else:
                is_filled = core.size == 1 and self.opset >= 9 and tensor.dtype in _FILLED_TYPES
                op = "ConstantOfShape" if is_filled else "Expand"
        ports, attrs = [Port(name, tensor.type)], {"value": tensor}
        name = "" if op else name
        return self.edit.add(op, beside=beside, attrs=attrs, outputs=ports, role=Role.CONSTANT, name=name).value()

    def new_ints(self, numbers: Iterable[Any], role: str) -> Value:
        return self.new_constant(np.array(list(numbers), np.int64), f"{self.root.label}_{role}")

    def replace(self, node: Node, *values: Value | None) -> None:
        """Makes the readers of the node's outputs read these instead."""
        for index, new in enumerate(values):
            if new is not None:
                redirect(self.module, self.edit, node.value(index), new)
        self.edit.remove(node)

    def bypass(self, value: Value) -> None:
        """Removes the root, whose result equals `value`."""
        if self.root.op == "Identity" and needs_copy(self.module, self.root.value(), value):
            self.decline("the output needs a node of its own to give it its name", near_miss=False)
        self.replace(self.root, value)

    def become(self, node: Node, op: str, inputs: Iterable[Value | None], **attrs: Any) -> Node:
        """The same node with the same result, as another operator."""
        return self.edit.update(node, op=op, inputs=tuple(inputs), attrs=attrs)

    def absorb(self, keeper: Node, absorbed: Node, **fields: Any) -> None:
        """Changes `keeper` so that it gives the result of its only reader, which goes."""
        order = max(keeper.order, absorbed.order)
        self.edit.update(keeper, outputs=(absorbed.outputs[0], *keeper.outputs[1:]), order=order, **fields)
        self.edit.redirect(absorbed.value(), keeper.value())
        self.edit.remove(absorbed)


def is_output(module: Module, value: Value) -> bool:
    nodes = module.nodes
    return any(nodes[user].role is Role.OUTPUT and value in nodes[user].inputs for user in module.user_ids(value.node))


def needs_copy(module: Module, old: Value, new: Value) -> bool:
    """Whether `old` is an output whose name `new` cannot take."""
    if not is_output(module, old):
        return False
    source = module[new.node]
    return source.role is Role.INPUT or source.graph != module[old.node].graph or is_output(module, new)


def redirect(module: Module, edit: Editor, old: Value, new: Value) -> None:
    """Where an output cannot pass its name on, the Identity that ONNX needs is there for all to see."""
    if not needs_copy(module, old, new):
        edit.redirect(old, new)
        return
    copy = edit.add("Identity", [new], beside=module[old.node], outputs=[module.port(old)]).value()
    for user, index in module.uses(old):
        edit.set_input(user, index, copy if user.role is Role.OUTPUT else new)


def is_removable(facts: Facts, node: Node) -> bool:
    """Whether nothing would miss the node if nothing read it."""
    if node.role is Role.INPUT or node.role is Role.OUTPUT or facts.obstacle(node):
        return False
    if node.role is Role.GRAPH:
        return node.id != facts.module.root and (node.graph != NO_GRAPH or not facts.module.is_used(node.id))
    return not node.links or not any(map(facts.obstacle, reachable_bodies(facts.module, node)))


def reachable_bodies(module: Module, node: Node) -> list[Node]:
    """All the nodes in its subgraphs and in the functions that it calls, at any depth."""

    def inner_graphs(graph: int) -> list[int]:
        return [link.node for member in module.members(graph) for link in member.links]

    graphs = post_order([link.node for link in node.links], inner_graphs)
    return [member for graph in graphs for member in module.members(graph)]


def onnx_rule(name: str, pattern: Pattern, screen: Screen | None = None) -> Callable[[Callable[[Site], str]], Rule]:
    """A rule that keeps off nodes that it cannot be sure of, and that takes away whatever it leaves unused."""

    def define(rewrite: Callable[[Site], str]) -> Rule:
        @wraps(rewrite)
        def guarded(site: Any) -> str:
            facts, nodes = site.facts, site.module.nodes
            for node in site.operators:
                if obstacle := facts.obstacle(nodes[node]):
                    site.decline(obstacle, at=nodes[node], near_miss=False)
            try:
                why = rewrite(site)
            except UndecidedError as error:
                site.decline(str(error))
            except UnreadableTensorError:
                site.decline("the data of a constant cannot be read")
            site.edit.sweep(site.edit.released(), partial(is_removable, facts))
            return why

        def bind_screen(context: PassContext) -> Callable[[Node], object]:
            assert screen is not None
            return partial(screen, context.shared(current_facts))

        return replace(rule(name, pattern)(guarded), screen=bind_screen if screen else None, match_type=Site)

    return define
