"""An ONNX model as a oneDNN graph, in which each operator keeps its id."""

from functools import lru_cache
from typing import NamedTuple

from passlens.dialects.onednn.model import DIALECT_NAME
from passlens.dialects.onednn.schemas import fault_of
from passlens.dialects.onnx.analysis import facts_of
from passlens.dialects.onnx.fusion.operators import RULES, Counterpart, MisfitError, Site
from passlens.ir import NO_GRAPH, Module, Node, Port, Role, Type, Value
from passlens.offload.survey import Flow, Survey

WILDCARD = "Wildcard"
_DTYPES = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float64": "f64",
    "float8_e4m3fn": "f8_e4m3",
    "float8_e5m2": "f8_e5m2",
    "bool": "boolean",
    **{f"int{bits}": f"s{bits}" for bits in (4, 8, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (4, 8)},
}


class Lowered(NamedTuple):
    module: Module
    """Branches and loop bodies are unconnected parts of its one graph."""
    misfits: dict[int, str]
    """Why a node is a Wildcard although its operator has a counterpart."""
    flow: Flow
    """Without the nodes that an importer drops."""


@lru_cache(maxsize=8192)
def _lowered_type(type_: Type | None) -> Type:
    if type_ is None or type_.text:
        return Type("unknown" if type_ is None else "no tensor")
    return Type(_DTYPES.get(type_.dtype, type_.dtype or "unknown"), type_.shape)


def lower(survey: Survey) -> Lowered:
    return _Lowering(survey).run()


class _Lowering:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._source = survey, survey.module
        self._facts = facts_of(survey.module)
        self._flow = Flow(survey, bypassed={node.id for node in self._source.with_op("Dropout") if self._is_idle(node)})
        self._nodes = {survey.root: Node(survey.root, NO_GRAPH, Role.GRAPH)}
        self._next_id = self._source.next_id
        self._inputs: dict[tuple[int, Value], Value] = {}
        self._misfits: dict[int, str] = {}

    def run(self) -> Lowered:
        for graph, operators in self._flow.operators.items():
            for node in operators:
                self._add_operator(self._source[node])
            read = {value for node in operators for value in self._nodes[node].inputs}
            for result in dict.fromkeys(self._flow.results[graph]):
                if result in read:
                    self._add(op="End", name=f"(the output {self._source.port(result).name})", inputs=(result,))
        return Lowered(Module(DIALECT_NAME, self._nodes.values(), self._survey.root), self._misfits, self._flow)

    def _is_idle(self, dropout: Node) -> bool:
        is_random = self._facts.operation(dropout).is_random(self._facts.inputs(dropout))
        return bool(dropout.input(0)) and not is_random and not self._has_more_results(dropout)

    def _has_more_results(self, node: Node) -> bool:
        return any(self._source.uses(node.value(index)) for index in range(1, len(node.outputs)))

    def _type(self, value: Value | Type) -> Type:
        return _lowered_type(value if isinstance(value, Type) else self._survey.types.get(value))

    def _add(self, op: str = "", name: str = "", inputs: tuple[Value, ...] = (), gives: Type | None = None) -> Value:
        node_id, self._next_id = self._next_id, self._next_id + 1
        role, outputs = Role.OPERATOR if op else Role.INPUT, (Port("", gives),) if gives else ()
        self._nodes[node_id] = Node(node_id, self._survey.root, role, op, name, inputs, outputs, order=len(self._nodes))
        return Value(node_id)

    def _operand(self, reader: Node, value: Value | Type) -> Value:
        if isinstance(value, Type):
            return self._add(gives=self._type(value))
        value = self._flow.source(value)
        source = self._source[value.node]
        if source.role is Role.OPERATOR and source.graph == reader.graph:
            return value
        if (reader.graph, value) not in self._inputs:
            self._inputs[reader.graph, value] = self._add(name=source.label, gives=self._type(value))
        return self._inputs[reader.graph, value]

    def _counterpart(self, node: Node) -> Counterpart | None:
        if node.op not in RULES:
            return None
        try:
            if self._facts.about(node).error or not self._facts.operation(node).schema:
                raise MisfitError("it is not valid ONNX")
            if self._has_more_results(node):
                raise MisfitError("only its first output has a counterpart, and another is read")
            found = RULES[node.op](Site(node, self._facts, self._survey.types))
            if fault := fault_of(found.kind, [*map(self._type, found.inputs)], [self._type(node.value())], found.attrs):
                raise MisfitError(fault)
        except MisfitError as misfit:
            self._misfits[node.id] = str(misfit)
            return None
        return found

    def _add_operator(self, node: Node) -> None:
        kind, inputs, attrs = self._counterpart(node) or (WILDCARD, self._survey.operands[node.id], {})
        self._nodes[node.id] = Node(
            node.id,
            self._survey.root,
            op=kind,
            name=node.label,
            inputs=tuple([self._operand(node, value) for value in inputs]),
            outputs=tuple([Port("", self._type(node.value(index))) for index in range(len(node.outputs))]),
            attrs=attrs,
            order=len(self._nodes),
        )
