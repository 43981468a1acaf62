"""Builds the IR of an ONNX model. It takes invalid models too, and remarks on what is wrong with them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, SparseTensorProto, TensorProto, ValueInfoProto

from passlens.dialects.base import Reading
from passlens.dialects.onnx.model import DIALECT_NAME, FIRST_IR_WITH_DEFAULTS, FUNCTION, AttributeRef, Origin, Source
from passlens.dialects.onnx.scopes import scope_of
from passlens.dialects.onnx.tensors import SparseTensor, StoredTensor
from passlens.dialects.onnx.types import decode_type
from passlens.errors import InputError
from passlens.ir import NO_GRAPH, ArrayTensor, Link, Module, Node, Outcome, Port, Remark, Role, Tensor, Type, Value
from passlens.ir.cycles import strong_components
from passlens.ir.node import NO_ATTRS

_PLAIN_CONSTANTS = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
    "value_string": object,
    "value_strings": object,
}


@dataclass
class _Names:
    """The values that a graph can name."""

    graph: int
    outer: _Names | None
    types: dict[str, Type | None]
    defined: dict[str, Value] = field(default_factory=dict)
    ahead: dict[str, Value] = field(default_factory=dict)
    """The outputs of all its nodes, for a file that reads a value before the node that makes it."""

    def chain(self) -> Iterable[_Names]:
        names: _Names | None = self
        while names is not None:
            yield names
            names = names.outer


def read_model(source: Source) -> Reading:
    return _Reader(source).read()


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._ids = itertools.count()
        self._nodes: list[Node] = []
        self._remarks: list[Remark] = []
        self._fault: Remark | None = None
        self._read_early: list[tuple[int, Value, str]] = []
        self._functions: dict[tuple[str, str, str], int] = {}

    def read(self) -> Reading:
        model = self._source.skeleton
        root = next(self._ids)
        function_ids = [next(self._ids) for _ in model.functions]
        for function, graph in zip(model.functions, function_ids, strict=True):
            self._functions[function.domain, function.name, function.overload] = graph
        self._graph(model.graph, root, None, {"ir_version": model.ir_version, "opsets": _opsets(model.opset_import)})
        for function, graph in zip(model.functions, function_ids, strict=True):
            self._function(function, graph)
        module = Module(DIALECT_NAME, self._nodes, root, self._source)
        self._judge_early_reads(module)
        source = self._source
        return Reading(module, tuple(self._remarks), self._fault, source.buffer.detach, tuple(source.external.paths))

    def _graph(self, proto: GraphProto, graph: int, outer: _Names | None, attrs: Any = NO_ATTRS) -> None:
        parent = outer.graph if outer else NO_GRAPH
        self._nodes.append(Node(graph, parent, Role.GRAPH, name=proto.name, attrs=attrs, order=graph, extra=proto))
        names = _Names(graph, outer, _types([*proto.output, *proto.value_info]))
        stored: list[tuple[str, Tensor]] = [(tensor.name, self._tensor(tensor)) for tensor in proto.initializer]
        stored += [(sparse.values.name, self._sparse(sparse)) for sparse in proto.sparse_initializer]
        by_name = dict(stored)
        can_override = self._source.skeleton.ir_version >= FIRST_IR_WITH_DEFAULTS
        for info in proto.input:
            if (tensor := by_name.get(info.name)) is None:
                self._define(names, Role.INPUT, info.name, _type(info), NO_ATTRS, info)
            elif can_override:
                self._define(names, Role.INPUT, info.name, _type(info), {"default": tensor}, info)
            else:
                self._define(names, Role.CONSTANT, info.name, tensor.type, {"value": tensor}, info)
        inputs = set(names.defined)
        for name, tensor in stored:
            if name not in inputs:
                self._define(names, Role.CONSTANT, name, tensor.type, {"value": tensor}, None)
        self._body(proto.node, names)
        for info in proto.output:
            self._output(names, info.name, _type(info), info)

    def _function(self, proto: FunctionProto, graph: int) -> None:
        attrs: dict[str, Any] = {"opsets": _opsets(proto.opset_import)}
        if proto.attribute_proto:
            attrs["defaults"] = {each.name: self._attribute(each, each.type) for each in proto.attribute_proto}
        self._nodes.append(Node(graph, NO_GRAPH, Role.GRAPH, name=proto.name, attrs=attrs, order=graph, extra=proto))
        names = _Names(graph, None, _types(proto.value_info))
        for name in proto.input:
            self._define(names, Role.INPUT, name, names.types.get(name), NO_ATTRS, None)
        self._body(proto.node, names)
        for name in proto.output:
            self._output(names, name, names.types.get(name), None)

    def _define(self, names: _Names, role: Role, name: str, type_: Type | None, attrs: Any, extra: Any) -> Value:
        node = next(self._ids)
        self._nodes.append(
            Node(node, names.graph, role, "", name, (), (Port(name, type_),), attrs, (), (), node, extra)
        )
        self._check_data(node, attrs)
        return self._bind(names, name, Value(node))

    def _bind(self, names: _Names, name: str, value: Value) -> Value:
        if name in names.defined:
            self._error(value.node, "repeated-name", f"The value '{name}' is defined twice in one graph.")
        names.defined[name] = value
        return value

    def _output(self, names: _Names, name: str, type_: Type | None, extra: Any) -> None:
        node = next(self._ids)
        inputs = (self._resolve(names, name, node),)
        ports = (Port(name, type_),)
        self._nodes.append(Node(node, names.graph, Role.OUTPUT, "", name, inputs, ports, order=node, extra=extra))

    def _body(self, protos: Iterable[NodeProto], names: _Names) -> None:
        listed = [(next(self._ids), proto, proto.output[:]) for proto in protos]
        names.ahead = {name: Value(node, index) for node, _, outputs in listed for index, name in enumerate(outputs)}
        for node, proto, outputs in listed:
            self._nodes.append(self._operator(node, proto, outputs, names))
            for index, name in enumerate(outputs):
                if name:
                    if names.outer and any(name in outer.defined for outer in names.outer.chain()):
                        self._error(node, "repeated-name", f"The value '{name}' is defined in an outer graph too.")
                    self._bind(names, name, Value(node, index))

    def _operator(self, node: int, proto: NodeProto, outputs: Sequence[str], names: _Names) -> Node:
        op, domain, name = proto.op_type or "?", proto.domain, proto.name
        links: list[Link] = []
        if self._functions and (callee := self._functions.get((domain, op, proto.overload))) is not None:
            links.append(Link(FUNCTION, callee))
        if links or domain not in ("", "ai.onnx"):
            op = f"{domain}::{op}"
        defined = names.defined
        inputs = tuple([defined.get(value) or self._resolve(names, value, node) for value in proto.input])
        attrs = self._attributes(node, proto.attribute, names, links) if proto.attribute else NO_ATTRS
        ports = tuple([Port(value, names.types.get(value)) for value in outputs])
        role = Role.OPERATOR
        if op == "Constant" and len(ports) == 1 and not inputs and (tensor := constant_of(attrs)) is not None:
            role, attrs, ports = Role.CONSTANT, {"value": tensor}, (Port(outputs[0], tensor.type),)
        scope = scope_of(proto, name or (outputs[0] if outputs else ""))
        origin = Origin(proto, op, attrs)
        return Node(node, names.graph, role, op, name, inputs, ports, attrs, scope, tuple(links), node, origin)

    def _attributes(
        self, node: int, protos: Iterable[AttributeProto], names: _Names, links: list[Link]
    ) -> dict[str, Any]:
        attrs: dict[str, Any] = {}
        for proto in protos:
            kind = proto.type
            if proto.ref_attr_name:
                attrs[proto.name] = AttributeRef(proto.ref_attr_name)
            elif kind in (AttributeProto.GRAPH, AttributeProto.GRAPHS):
                for graph in [proto.g] if kind == AttributeProto.GRAPH else proto.graphs:
                    links.append(Link(proto.name, next(self._ids)))
                    self._graph(graph, links[-1].node, names)
            else:
                attrs[proto.name] = self._attribute(proto, kind)
        self._check_data(node, attrs)
        return attrs

    def _attribute(self, proto: AttributeProto, kind: int) -> Any:
        match kind:
            case AttributeProto.INT:
                return proto.i
            case AttributeProto.TENSOR:
                return self._tensor(proto.t)
            case AttributeProto.INTS:
                return tuple(proto.ints)
            case AttributeProto.FLOAT:
                return proto.f
            case AttributeProto.FLOATS:
                return tuple(proto.floats)
            case AttributeProto.STRING:
                return proto.s.decode(errors="backslashreplace")
            case AttributeProto.STRINGS:
                return tuple(text.decode(errors="backslashreplace") for text in proto.strings)
            case AttributeProto.TENSORS:
                return tuple(map(self._tensor, proto.tensors))
            case AttributeProto.SPARSE_TENSOR:
                return self._sparse(proto.sparse_tensor)
            case AttributeProto.SPARSE_TENSORS:
                return tuple(map(self._sparse, proto.sparse_tensors))
            case AttributeProto.TYPE_PROTO:
                return decode_type(proto.tp.SerializeToString())
            case AttributeProto.TYPE_PROTOS:
                return tuple(decode_type(type_.SerializeToString()) for type_ in proto.type_protos)
        return " ".join(str(proto).split())

    def _tensor(self, proto: TensorProto) -> StoredTensor:
        if proto.data_location != TensorProto.EXTERNAL:
            return StoredTensor(proto, self._source.payloads.get(proto.raw_data))
        try:
            return StoredTensor(proto, self._source.external.locate(proto))
        except InputError as error:
            return StoredTensor(proto, error)

    def _sparse(self, proto: SparseTensorProto) -> SparseTensor:
        return SparseTensor(proto, self._tensor(proto.values), self._tensor(proto.indices))

    def _check_data(self, node: int, attrs: dict[str, Any]) -> None:
        for value in attrs.values():
            if isinstance(value, StoredTensor) and isinstance(value.data, InputError):
                self._error(node, "external-data", str(value.data), is_fault=True)

    def _resolve(self, names: _Names, name: str, reader: int) -> Value | None:
        if not name:
            return None
        for scope in names.chain():
            if name in scope.defined:
                return scope.defined[name]
        for scope in names.chain():
            if name in scope.ahead:
                self._read_early.append((reader, scope.ahead[name], name))
                return scope.ahead[name]
        self._error(reader, "undefined-value", f"The value '{name}' is read, but nothing defines it.", is_fault=True)
        return self._define(names, Role.INPUT, name, None, {"undefined": True}, None)

    def _judge_early_reads(self, module: Module) -> None:
        if not self._read_early:
            return
        edges = [(value.node, node.id) for node in module.nodes.values() for value in module.operands(node)]
        components = strong_components(edges)
        component_of = {node: index for index, component in enumerate(components) for node in component}
        owners = {link.node: node for node in module.nodes.values() for link in node.links}
        for reader, value, name in self._read_early:
            outermost = module[reader]
            while outermost.graph != module[value.node].graph:
                outermost = owners[outermost.graph]
            if component_of[outermost.id] == component_of[value.node]:
                message = f"{module[reader].label} is on a cycle: its input '{name}' depends on its own result."
                self._error(reader, "cycle", message, is_fault=True)
            else:
                self._error(reader, "not-sorted", f"The value '{name}' is read before the node that makes it.")

    def _error(self, node: int, rule: str, message: str, is_fault: bool = False) -> None:
        self._remarks.append(Remark(node, rule, Outcome.ERROR, message, cause=_CAUSES.get(rule, "")))
        if is_fault and self._fault is None:
            self._fault = self._remarks[-1]


_CAUSES = {
    "repeated-name": "A value is defined twice",
    "undefined-value": "A value is read that nothing defines",
    "cycle": "The graph has a cycle",
    "not-sorted": "The nodes are not in topological order",
}


def _opsets(imports: Iterable[Any]) -> dict[str, int]:
    return {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in imports}


def _type(info: ValueInfoProto) -> Type | None:
    return decode_type(info.type.SerializeToString())


def _types(infos: Iterable[ValueInfoProto]) -> dict[str, Type | None]:
    return {info.name: type_ for info in infos if (type_ := _type(info))}


def constant_of(attrs: Any) -> Tensor | None:
    """What a Constant node holds, in any of its spellings."""
    if len(attrs) != 1:
        return None
    [(name, value)] = attrs.items()
    if isinstance(value, Tensor):
        return value if name in ("value", "sparse_value") else None
    try:
        return ArrayTensor(np.array(value, _PLAIN_CONSTANTS[name])) if not isinstance(value, AttributeRef) else None
    except (KeyError, ValueError, TypeError):
        return None
