"""One state of a program as targets see it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import cached_property

from passlens.ir import NO_GRAPH, Module, Node, Role, Type, Value
from passlens.ir.node import NO_ATTRS
from passlens.offload.subject import Subject


class Survey(ABC):
    """It covers the operators of the main graph and of the graphs nested in it. Constants are not placed."""

    def __init__(self, module: Module, types: Mapping[Value, Type]) -> None:
        self.module = module
        """For use while a target assesses it: later it may have moved to another state. All else here stays."""
        self.nodes = module.nodes.copy()
        self.root = module.root
        self.types = types
        self.operators: dict[int, list[int]] = {}
        """Those of each graph, producers first. A graph comes before those nested in it."""
        self.results: dict[int, list[Value]] = {}
        """What each graph returns."""
        self.bodies: dict[int, list[int]] = {}
        """The nested graphs of each operator that has some."""
        self.operands: dict[int, list[Value]] = {}
        """What each operator reads, itself or in its nested graphs."""
        pending = [module.root]
        for graph in pending:
            pending += self._take_in(graph)

    def _take_in(self, graph: int) -> list[int]:
        """Returns the graphs nested in this one."""
        nested: list[int] = []
        self.operators[graph], self.results[graph] = [], []
        members = self.module.members(graph)
        self.operands.update((node.id, self.module.operands(node)) for node in members if node.role is Role.OPERATOR)
        self.results[graph] = [each for node in members if node.role is Role.OUTPUT for each in node.inputs if each]
        for node in members if self._is_sorted(members) else self.module.topological(graph):
            if node.role is Role.OPERATOR:
                self.operators[graph].append(node.id)
                if node.links and (bodies := [link.node for link in node.links if self._is_nested(link.node)]):
                    self.bodies[node.id] = bodies
                    nested += bodies
        return nested

    def _is_sorted(self, members: list[Node]) -> bool:
        ahead = {node.id for node in members if node.role is Role.OPERATOR}
        for node in members:
            for value in self.operands.get(node.id, ()):
                if value.node in ahead:
                    return False
            ahead.discard(node.id)
        return True

    def _is_nested(self, node: int) -> bool:
        return self.nodes[node].role is Role.GRAPH and self.nodes[node].graph != NO_GRAPH

    @cached_property
    def order(self) -> list[int]:
        """All operators, graph by graph."""
        return [node for operators in self.operators.values() for node in operators]

    @cached_property
    def constants(self) -> frozenset[int]:
        return frozenset(node.id for node in self.nodes.values() if node.role is Role.CONSTANT)

    @cached_property
    def flow(self) -> Flow:
        """With every operator in place."""
        return Flow(self)

    @cached_property
    def dynamic_inputs(self) -> list[Node]:
        """The tensor inputs of the main graph that have a size that is not fixed."""
        inputs = (node for node in self.nodes.values() if node.role is Role.INPUT and node.graph == self.root)
        return [node for node in inputs if _is_dynamic(self.types.get(node.value()))]

    def inside(self, node: int) -> list[int]:
        """The operators in a node's nested graphs, at any depth."""
        found = [node]
        for each in found:
            found += [inner for body in self.bodies.get(each, ()) for inner in self.operators[body]]
        return found[1:]

    @abstractmethod
    def subjects(self, flow: Flow, large_values: Mapping[str, int] = NO_ATTRS) -> dict[int, Subject]:
        """One for each operator of the flow, in order. Like nodes share one. `CheckedTarget` explains the rest."""

    @abstractmethod
    def multiply_adds(self, node: Node) -> int | None:
        """In one run of the node. None if it has some, and a size that they depend on is unknown."""

    @abstractmethod
    def byte_count(self, value: Value) -> int | None:
        """None if a size is unknown."""

    @cached_property
    def work(self) -> dict[int, int | None]:
        """The multiply-adds of the operators that have some."""
        return {node: count for node in self.order if (count := self.multiply_adds(self.nodes[node])) != 0}


def _is_dynamic(type_: Type | None) -> bool:
    if type_ is None or type_.text:
        return False
    return type_.shape is None or not all(isinstance(size, int) for size in type_.shape)


class Flow:
    """The data flow that a target meets, once its own front end has taken some operators away."""

    def __init__(
        self, survey: Survey, folded: Collection[int] = (), bypassed: Collection[int] = (), dead: Collection[int] = ()
    ) -> None:
        """`folded` operators become constants, `bypassed` ones hand on their first operand, and `dead` ones vanish."""
        self.survey = survey
        self.constants = constants = survey.constants.union(folded)
        self.stand_ins: dict[int, Value] = {}
        """What each bypassed operator hands on."""
        gone = {*folded, *bypassed, *dead}
        self.operators = {graph: [n for n in nodes if n not in gone] for graph, nodes in survey.operators.items()}
        self.reads: dict[int, tuple[Value, ...]] = {}
        """What each operator reads, apart from constants."""
        for node in survey.order:
            operands = survey.operands[node]
            if self.stand_ins:
                operands = list(map(self.source, operands))
            if node in bypassed:
                self.stand_ins[node] = operands[0]
            elif node not in gone:
                self.reads[node] = tuple([value for value in operands if value.node not in constants])
        self.results = {graph: list(map(self.source, values)) for graph, values in survey.results.items()}
        self.producers = {
            node: tuple([value.node for value in values if value.node in self.reads])
            for node, values in self.reads.items()
        }
        """The operators that each reads from, in its own graph or an outer one."""

    def source(self, value: Value) -> Value:
        return self.stand_ins.get(value.node, value)

    def tie(self, graph: int, leading: Mapping[int, list[int]]) -> None:
        """Makes operators wait for their only reader's other operands, so that they come to be in its partition."""
        for node, tied in leading.items():
            others = [each for member in (node, *tied) for each in self.producers[member] if each not in tied]
            self.producers.update(dict.fromkeys(tied, tuple(others)))
        moved = {each for tied in leading.values() for each in tied}
        stay = (node for node in self.operators[graph] if node not in moved)
        self.operators[graph] = [each for node in stay for each in (*leading.get(node, ()), node)]
