"""Which `make_ref` can arrive at which `get_ref_key`, through tuples, branches, calls and closures."""

from collections import deque
from collections.abc import Callable
from functools import partial

from passlens.dialects.anf import constants
from passlens.dialects.anf.model import CALL, parameters
from passlens.dialects.anf.rules.tuples import GET, MAKE, SET
from passlens.ir import Node, Role
from passlens.passes import PassContext

_MAKERS = frozenset(["make_ref", "Partial", *MAKE.split("|"), *SET.split("|")])
Watcher = Callable[[Node], None]


class KeyReaders:
    """Follows each value from the node that makes it to all the nodes that may yield it, on any path."""

    def __init__(self, context: PassContext) -> None:
        self._module = module = context.module
        self.of: dict[int, list[int]] = {}
        """For each `make_ref`, the `get_ref_key` nodes that it reaches."""
        self._makers: dict[int, dict[int, Node]] = {}
        self._watchers: dict[int, dict[object, Watcher]] = {}
        self._pending: deque[tuple[Watcher, Node]] = deque()
        if not module.with_op("get_ref_key"):
            return
        self._parameters = {graph.id: parameters(module, graph.id) for graph in module.graphs()}
        self._most_arguments = max(map(len, self._parameters.values()))
        for node in module.nodes.values():
            self._connect(node, node.references())
        while self._pending:
            watcher, maker = self._pending.popleft()
            watcher(maker)

    def _connect(self, node: Node, inputs: list[int]) -> None:
        if node.role is Role.GRAPH or node.op in _MAKERS:
            self._yields(node.id, node)
        elif not inputs:
            return
        elif node.op == "Switch":
            for branch in inputs[1:]:
                self._flow(branch, node.id)
        elif node.op in ("Depend", "identity", "Identity", "StopGradient"):
            self._flow(inputs[0], node.id)
        elif node.role is Role.OUTPUT:
            self._flow(inputs[0], ~node.graph)
        elif node.op == CALL:
            self._watch(inputs[0], self._call, tuple(inputs[1:]), node.id)
        elif node.op in GET.split("|") and len(inputs) == 2:
            self._watch(inputs[0], self._select, self._index(inputs[1]), node.id)
        elif node.op in ("get_ref_key", "get_ref_value"):
            self._watch(inputs[0], self._open, node.id)

    def _index(self, node: int) -> int | None:
        return constants.integer(self._module[node].attrs.get("value", ""))

    def _yields(self, node: int, maker: Node) -> None:
        """`~graph` stands for the result of a graph."""
        makers = self._makers.setdefault(node, {})
        if maker.id not in makers:
            makers[maker.id] = maker
            self._pending.extend((watcher, maker) for watcher in self._watchers.get(node, {}).values())

    def _watch(self, node: int, action: Callable[..., None], *arguments: object) -> None:
        watchers = self._watchers.setdefault(node, {})
        if (action, arguments) not in watchers:
            watcher = watchers[action, arguments] = partial(action, *arguments)
            self._pending.extend((watcher, maker) for maker in self._makers.get(node, {}).values())

    def _flow(self, source: int, target: int) -> None:
        self._watch(source, self._yields, target)

    def _call(self, arguments: tuple[int, ...], target: int, callee: Node) -> None:
        if callee.role is Role.GRAPH:
            for argument, parameter in zip(arguments, self._parameters[callee.id], strict=False):
                self._flow(argument, parameter.id)
            self._flow(~callee.id, target)
        elif callee.op == "Partial" and callee.inputs and len(arguments) <= self._most_arguments:
            inner, *bound = callee.references()
            self._watch(inner, self._call, (*bound, *arguments), target)

    def _select(self, index: int | None, target: int, sequence: Node) -> None:
        inputs = sequence.references()
        if sequence.op in MAKE.split("|"):
            for item in inputs if index is None else inputs[index : index + 1 or None]:
                self._flow(item, target)
        elif sequence.op in SET.split("|") and len(inputs) == 3:
            place = self._index(inputs[1])
            is_known = index is not None and place is not None and (index < 0) == (place < 0)
            if not is_known or place == index:
                self._flow(inputs[2], target)
            if not is_known or place != index:
                self._watch(inputs[0], self._select, index, target)

    def _open(self, reader: int, reference: Node) -> None:
        if reference.op == "make_ref" and len(reference.inputs) == 3:
            if self._module[reader].op == "get_ref_key":
                self.of.setdefault(reference.id, []).append(reader)
            else:
                self._flow(reference.references()[1], reader)
