"""Turns a module back into a model skeleton. What no step touched is copied from the file as it was read."""

from typing import Any

import numpy as np
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
    defs,
    helper,
)
from onnx.numpy_helper import from_array

from passlens.dialects.onnx.model import (
    FIRST_IR_WITH_DEFAULTS,
    FUNCTION,
    AttributeRef,
    Origin,
    Source,
    has_initializers,
    origin_of,
    schema_of,
    split_op,
)
from passlens.dialects.onnx.naming import ValueNames, separate_node_names
from passlens.dialects.onnx.payloads import SMALL_BYTES, Buffer, Payload, Payloads, new_token
from passlens.dialects.onnx.remade import RemadeTensor
from passlens.dialects.onnx.tensors import WHOLE_BYTE_TYPES, SparseTensor, StoredTensor, raw_bytes, stored_bytes
from passlens.dialects.onnx.types import DTYPE_CODES, decode_type, encode_type
from passlens.ir import NO_GRAPH, ArrayTensor, Module, Node, Role, Tensor, Type

Body = GraphProto | FunctionProto


def build_skeleton(module: Module) -> tuple[ModelProto, Payloads]:
    """A new model whose large tensors are tokens, and the bytes of each token. External data is still external."""
    source: Source = module.extra
    model = ModelProto()
    model.CopyFrom(source.skeleton)
    builder = _Builder(module)
    if module.steps_applied:
        builder.fill_model(model)
    return model, {**source.payloads, **builder.payloads}


class _Builder:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._ir_version: int = module[module.root].attrs["ir_version"]
        self.payloads: dict[bytes, Payload] = {}

    def fill_model(self, model: ModelProto) -> None:
        root = self._module[self._module.root]
        if model.ir_version != self._ir_version:
            model.ir_version = self._ir_version
        _set_opsets(model, root)
        self._fill_body(model.graph, root, None)
        model.ClearField("functions")
        for graph in self._module.members(NO_GRAPH):
            if graph is not root:
                function = model.functions.add()
                function.CopyFrom(graph.extra)
                _set_opsets(function, graph)
                self._fill_body(function, graph, None)

    def _fill_body(self, body: Body, graph: Node, outer: ValueNames | None) -> None:
        """`body` starts as a copy of what was read, so it keeps the fields that the IR has no place for."""
        members = self._module.topological(graph.id)
        names = ValueNames(self._module, members, outer)
        declared = {info.name: info for info in (graph.extra.value_info if graph.extra else ())}
        for field in ("node", "input", "output", "value_info"):
            body.ClearField(field)
        if isinstance(body, GraphProto):
            body.ClearField("initializer")
            body.ClearField("sparse_initializer")
        in_file_order = self._module.members(graph.id)
        may_initialize = has_initializers(self._module, graph.id)
        written = {node.id for node in in_file_order if self._add_boundary(body, node, names, may_initialize)}
        outputs = set(names.outputs.values())
        for node in members:
            if node.id not in written and node.role in (Role.OPERATOR, Role.CONSTANT):
                self._add_node(body, node, names, may_initialize)
            for index, port in enumerate(node.outputs if node.role is not Role.OUTPUT else ()):
                name = names[node.value(index)]
                is_news = node.role is Role.OPERATOR and name not in outputs
                if name and port.type and (name in declared or (is_news and (port.type.dtype or port.type.text))):
                    _describe(body.value_info.add(), name, port.type, declared.get(name))
        for name, original in names.copies.items():
            body.node.add(op_type="Identity", input=[original], output=[name])
        separate_node_names(body.node, graph.extra.node if graph.extra else ())

    def _add_boundary(self, body: Body, node: Node, names: ValueNames, may_initialize: bool) -> bool:
        """Writes an input, an output or an initializer, and says whether the node was one."""
        if node.role is Role.GRAPH or node.op:
            return False
        name = names.outputs[node.id] if node.role is Role.OUTPUT else names[node.value()]
        if isinstance(body, FunctionProto):
            if node.role is not Role.CONSTANT:
                (body.input if node.role is Role.INPUT else body.output).append(name)
            return node.role is not Role.CONSTANT
        info = node.extra if isinstance(node.extra, ValueInfoProto) else None
        if node.role is Role.CONSTANT:
            if not may_initialize and info is None:
                return False
            self._add_initializer(body, name, node.attrs["value"], info)
        elif "undefined" not in node.attrs:
            _describe((body.input if node.role is Role.INPUT else body.output).add(), name, node.outputs[0].type, info)
            if "default" in node.attrs:
                self._add_initializer(body, name, node.attrs["default"], None)
        return True

    def _add_initializer(self, graph: GraphProto, name: str, tensor: Tensor, info: ValueInfoProto | None) -> None:
        if isinstance(tensor, SparseTensor):
            graph.sparse_initializer.append(tensor.proto)
            graph.sparse_initializer[-1].values.name = name
        else:
            self._store(graph.initializer.add(), tensor).name = name
        if self._ir_version < FIRST_IR_WITH_DEFAULTS:
            _describe(graph.input.add(), name, tensor.type, info)

    def _add_node(self, body: Body, node: Node, names: ValueNames, may_initialize: bool) -> None:
        inputs = [names[value] for value in node.inputs]
        op, attrs = node.op or "Constant", node.attrs
        if node.role is Role.CONSTANT and op != "Constant":
            tensor, name = attrs["value"], names[node.value()]
            parts = {"shape": ArrayTensor(np.array(tensor.shape, np.int64))}
            if op == "Expand":
                parts, attrs = {"core": ArrayTensor(tensor.compact()), **parts}, {}
            else:
                attrs = {"value": ArrayTensor(tensor.compact().reshape(1))}
            inputs = [names.fresh(f"{name}_{part}") for part in parts]
            for input_name, part in zip(inputs, parts.values(), strict=True):
                if may_initialize and isinstance(body, GraphProto):
                    self._add_initializer(body, input_name, part, None)
                else:
                    holder = body.node.add(op_type="Constant", output=[input_name])
                    self._store(holder.attribute.add(name="value", type=AttributeProto.TENSOR).t, part)
        proto = body.node.add()
        origin = origin_of(node)
        if origin:
            proto.CopyFrom(origin.proto)
        if origin is None or origin.op != op:
            domain, proto.op_type = split_op(op)
            if domain or proto.domain:
                proto.domain = domain
        if node.name != proto.name:
            proto.name = node.name
        proto.input[:] = inputs
        proto.output[:] = [names[node.value(index)] for index in range(len(node.outputs))]
        if origin is None or attrs is not origin.attrs or node.links:
            self._set_attributes(proto, node, attrs, origin, names)

    def _set_attributes(
        self, proto: NodeProto, node: Node, attrs: Any, origin: Origin | None, names: ValueNames
    ) -> None:
        as_read = {attribute.name: attribute for attribute in (origin.proto.attribute if origin else ())}
        graphs: dict[str, list[Node]] = {}
        for link in node.links:
            if link.label != FUNCTION:
                graphs.setdefault(link.label, []).append(self._module[link.node])
        proto.ClearField("attribute")
        for name in dict.fromkeys([*as_read, *attrs, *graphs]):
            if name in graphs:
                self._add_graphs(proto, name, graphs[name], as_read.get(name), names)
            elif origin and name in as_read and name in attrs and _is_as_read(attrs[name], origin.attrs.get(name)):
                proto.attribute.append(as_read[name])
            elif name in attrs:
                self._add_attribute(proto, node, name, attrs[name])

    def _add_graphs(
        self, proto: NodeProto, name: str, graphs: list[Node], as_read: AttributeProto | None, names: ValueNames
    ) -> None:
        several = len(graphs) > 1 or (as_read is not None and as_read.type == AttributeProto.GRAPHS)
        attribute = proto.attribute.add(name=name, type=AttributeProto.GRAPHS if several else AttributeProto.GRAPH)
        if as_read is not None and as_read.HasField("doc_string"):
            attribute.doc_string = as_read.doc_string
        for graph in graphs:
            body = attribute.graphs.add() if several else attribute.g
            body.CopyFrom(graph.extra or GraphProto(name=graph.name or name))
            self._fill_body(body, graph, names)

    def _add_attribute(self, proto: NodeProto, node: Node, name: str, value: Any) -> None:
        if isinstance(value, Tensor):
            self._store(proto.attribute.add(name=name, type=AttributeProto.TENSOR).t, value)
        else:
            proto.attribute.append(attribute_proto(name, value, schema_of(self._module, node)))

    def _store(self, proto: TensorProto, tensor: Tensor) -> TensorProto:
        if isinstance(tensor, StoredTensor):
            proto.CopyFrom(tensor.proto)
            if isinstance(tensor.data, Payload):
                self.payloads[proto.raw_data] = tensor.data
        elif isinstance(tensor, RemadeTensor):
            self._set_aside(proto, tensor, tensor.token, Payload(tensor, 0, stored_bytes(tensor)))
        elif (array := tensor.array()).nbytes > SMALL_BYTES and tensor.dtype in WHOLE_BYTE_TYPES:
            self._set_aside(proto, tensor, new_token(), Payload(Buffer(raw_bytes(array))))
        else:
            proto.CopyFrom(from_array(array))
        return proto

    def _set_aside(self, proto: TensorProto, tensor: Tensor, token: bytes, payload: Payload) -> None:
        proto.CopyFrom(TensorProto(dims=tensor.shape, data_type=DTYPE_CODES[tensor.dtype], raw_data=token))
        self.payloads[token] = payload


def attribute_proto(name: str, value: Any, schema: defs.OpSchema | None) -> AttributeProto:
    """An attribute that stands alone: a tensor's numbers are in it."""
    kind: Any = schema.attributes[name].type if schema and name in schema.attributes else None
    kind = None if kind is None else kind.value
    if isinstance(value, AttributeRef):
        return AttributeProto(name=name, ref_attr_name=value.name, type=kind)
    if isinstance(value, Tensor):
        return helper.make_attribute(name, from_array(value.array()))
    if isinstance(value, Type):
        return helper.make_attribute(name, TypeProto.FromString(encode_type(value)))
    return helper.make_attribute(name, float(value) if kind == AttributeProto.FLOAT else value, attr_type=kind)


def _is_as_read(value: Any, as_read: Any) -> bool:
    """Equal text may stand for bytes that are not UTF-8, which only the proto has."""
    return value is as_read or (isinstance(as_read, str) and isinstance(value, str) and value == as_read)


def _describe(info: ValueInfoProto, name: str, type_: Type | None, as_read: ValueInfoProto | None) -> None:
    if as_read is not None:
        info.CopyFrom(as_read)
    info.name = name
    if type_ is not None and (as_read is None or decode_type(as_read.type.SerializeToString()) != type_):
        info.type.ParseFromString(encode_type(type_))


def _set_opsets(proto: ModelProto | FunctionProto, graph: Node) -> None:
    missing = dict(graph.attrs["opsets"])
    for entry in proto.opset_import:
        entry.version = missing.pop("" if entry.domain == "ai.onnx" else entry.domain, entry.version)
    for domain, version in missing.items():
        proto.opset_import.add(domain=domain, version=version)
