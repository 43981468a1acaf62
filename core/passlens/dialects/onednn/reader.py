"""Reads a serialized oneDNN graph, and says where the library would refuse it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from passlens.dialects.base import Reading, first_error
from passlens.dialects.onednn import notation
from passlens.dialects.onednn.model import (
    DIALECT_NAME,
    FALLBACK_BACKEND,
    PARTITION_ATTRS,
    Origin,
    RecordedPartition,
    Source,
    named,
)
from passlens.dialects.onednn.schemas import ATTR_TYPES, KINDS, fault_of
from passlens.errors import InputError, unknown_name
from passlens.ir import NO_GRAPH, Module, Node, Outcome, Port, Remark, Role, Type, Value
from passlens.ir.cycles import closing_edges
from passlens.schema import convert

UNKNOWN = -(2**63)
ROOT = 0
_VALUE_TYPES: dict[str, Any] = {
    "bool": bool | int,
    "s64": int,
    "f32": float,
    "s64[]": tuple[int, ...],
    "f32[]": tuple[float, ...],
    "string": str,
}

_Id = Annotated[int, Meta(ge=0)]


class _Tensor(Struct, frozen=True, gc=False):
    id: _Id
    dtype: str
    shape: tuple[int, ...] = (UNKNOWN,)
    stride: tuple[int, ...] = (UNKNOWN,)
    layout_type: str = "undef"
    property_type: str = "undef"

    @property
    def type(self) -> Type:
        if self.shape == (UNKNOWN,):
            return Type(self.dtype)
        return Type(self.dtype, tuple([dim if dim >= 0 else None for dim in self.shape]))

    def difference(self, other: "_Tensor") -> str | None:
        """The first field in which the library tells the two apart."""
        fields = ["dtype", "shape", "property_type"]
        layouts = {self.layout_type, other.layout_type}
        fields += ["layout_type"] if layouts != {"strided", "opaque"} else []
        fields += ["stride"] if layouts == {"strided"} and self.type.shape else []
        return next((field for field in fields if getattr(self, field) != getattr(other, field)), None)


class _Attr(Struct, gc=False):
    type: str
    value: Any


class _Op(Struct, gc=False):
    id: _Id
    kind: Annotated[str, Meta(min_length=1)]
    inputs: list[_Tensor] = []
    outputs: list[_Tensor] = []
    name: str = ""
    attrs: dict[str, _Attr] = {}


class _File(Struct):
    graph: list[_Op]
    engine_kind: str = "cpu"


def read_graph(path: Path) -> Reading:
    document = notation.load(path)
    return _Reader(path, convert(document, _File, path)).read(document)


class _Reader:
    def __init__(self, path: Path, file: _File) -> None:
        self._path, self._file = path, file
        self._remarks: list[Remark] = []
        self._nodes = {ROOT: Node(ROOT, NO_GRAPH, Role.GRAPH, name=path.stem)}
        self._next_id = len(file.graph) + 1
        self._ops: dict[int, _Op] = {}
        """By node id, which is one more than the index in the file."""
        self._values: dict[int, Value] = {}

    def read(self, document: dict[str, Any]) -> Reading:
        if self._file.engine_kind != "cpu":
            message = f"The file is for the {self._file.engine_kind} engine. These are the CPU engine's partitions."
            self._remarks.append(Remark(None, "engine", Outcome.NOTE, message))
        self._index_ops()
        recorded = self._recorded_partitions()
        for node_id, op in self._ops.items():
            self._add_op(node_id, op, recorded.get(node_id))
        self._add_outputs()
        self._remarks += self._tensor_faults()
        self._remarks += self._cycle_fault()
        fault = first_error(self._remarks)
        source = Source(document, {node_id - 1: self._nodes[node_id] for node_id in self._ops}, fault is not None)
        return Reading(Module(DIALECT_NAME, self._nodes.values(), ROOT, source), tuple(self._remarks), fault)

    def _warn(self, node: int, rule: str, message: str, cause: str = "", *related: int) -> None:
        self._remarks.append(Remark(node, rule, Outcome.WARNING, message, related=related, cause=cause))

    def _refusal(self, node_id: int, rule: str, clause: str, *related: int) -> Remark:
        message = f"oneDNN refuses {named(self._nodes[node_id])} (op {self._ops[node_id].id}): {clause.rstrip('.')}"
        message += "" if message.endswith("?") else "."
        return Remark(node_id, rule, Outcome.ERROR, message, related=related, cause=f"oneDNN refuses the graph: {rule}")

    def _index_ops(self) -> None:
        first_with_id: dict[int, int] = {}
        for node_id, op in enumerate(self._file.graph, 1):
            if (first := first_with_id.setdefault(op.id, node_id)) != node_id:
                message = (
                    f"A later {op.kind} also has the op id {op.id}. oneDNN silently drops it, and so does Passlens."
                )
                self._warn(first, "repeated-id", message, "an op id is used twice")
                continue
            self._ops[node_id] = op
            for index, tensor in enumerate(op.outputs):
                if earlier := self._values.get(tensor.id):
                    message = f"A later op also makes tensor {tensor.id}. oneDNN connects its readers to that one."
                    self._warn(earlier.node, "two-makers", message, "two ops make one tensor", node_id)
                self._values[tensor.id] = Value(node_id, index)

    def _recorded_partitions(self) -> dict[int, RecordedPartition]:
        members: dict[tuple[str, bool], list[int]] = {}
        for node_id, op in self._ops.items():
            partition, backend = (op.attrs.get(name) for name in PARTITION_ATTRS)
            if partition:
                is_supported = not backend or backend.value != FALLBACK_BACKEND
                members.setdefault((str(partition.value), is_supported), []).append(node_id)
        partitions = (RecordedPartition(*key, tuple(nodes)) for key, nodes in members.items())
        return {node: partition for partition in partitions for node in partition.nodes}

    def _add_op(self, node_id: int, op: _Op, recorded: RecordedPartition | None) -> None:
        kind = op.kind.replace("Backprop", "Backward")  # As old versions spell it.
        attrs = {name: self._value(op, name, attr) for name, attr in op.attrs.items() if name not in PARTITION_ATTRS}
        result_types = [tensor.type for tensor in op.outputs]
        self._nodes[node_id] = Node(
            node_id,
            ROOT,
            op=kind,
            name=op.name or f"op {op.id}",
            inputs=tuple([self._values.get(tensor.id) or self._add_input(tensor, node_id) for tensor in op.inputs]),
            outputs=tuple([Port(_label(each), type_) for each, type_ in zip(op.outputs, result_types, strict=True)]),
            attrs=attrs,
            order=node_id,
            extra=Origin(op.id, bool(op.inputs) and op.inputs[0].property_type == "constant", recorded),
        )
        fault = None if kind in KINDS else _unknown_kind(kind)
        for name in attrs if kind != "Wildcard" else ():
            if name not in ATTR_TYPES:
                self._warn(node_id, "unknown-attribute", f"oneDNN has no attribute '{name}'. It has no effect here.")
            elif op.attrs[name].type != ATTR_TYPES[name]:
                fault = f"the attribute {name} has type {op.attrs[name].type}, and must be {ATTR_TYPES[name]}"
        if fault := fault or fault_of(kind, [tensor.type for tensor in op.inputs], result_types, attrs):
            self._remarks.append(self._refusal(node_id, "invalid-op", fault))

    def _value(self, op: _Op, name: str, attr: _Attr) -> Any:
        try:
            if attr.type not in _VALUE_TYPES:
                raise unknown_name("type", attr.type, _VALUE_TYPES)
            value = msgspec.convert(attr.value, _VALUE_TYPES[attr.type])
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"{self._path}, op {op.id} ({op.kind}), attribute {name}: {error}") from error
        return bool(value) if attr.type == "bool" else value

    def _add_boundary(self, role: Role, tensor: _Tensor, order: float, *inputs: Value) -> Value:
        node_id, self._next_id = self._next_id, self._next_id + 1
        ports = (Port(_label(tensor), tensor.type),)
        self._nodes[node_id] = Node(node_id, ROOT, role, name=_label(tensor), inputs=inputs, outputs=ports, order=order)
        return Value(node_id)

    def _add_input(self, tensor: _Tensor, reader: int) -> Value:
        role = Role.CONSTANT if tensor.property_type in ("constant", "host_scalar") else Role.INPUT
        value = self._values[tensor.id] = self._add_boundary(role, tensor, reader - 0.5)
        return value

    def _add_outputs(self) -> None:
        read = {tensor.id for op in self._ops.values() for tensor in op.inputs}
        for node_id, op in self._ops.items():
            for index, tensor in enumerate(op.outputs):
                if tensor.id not in read:
                    self._add_boundary(Role.OUTPUT, tensor, node_id + 0.5, Value(node_id, index))

    def _tensor_faults(self) -> Iterator[Remark]:
        described: dict[int, tuple[_Tensor, int]] = {}
        for node_id, op in self._ops.items():
            for tensor in (*op.inputs, *op.outputs):
                first, other = described.setdefault(tensor.id, (tensor, node_id))
                if first != tensor and (field := first.difference(tensor)):
                    here, there = (_field_text(getattr(each, field)) for each in (tensor, first))
                    clause = f"tensor {tensor.id} has {field} {here} here, and {there} at {named(self._nodes[other])}"
                    yield self._refusal(node_id, "inconsistent-tensor", clause, other)

    def _cycle_fault(self) -> Iterator[Remark]:
        for node_id, later in closing_edges(self._ops, lambda node: self._nodes[node].references())[:1]:
            clause = f"it is on a cycle, since it reads {named(self._nodes[later])}, which depends on it"
            yield self._refusal(node_id, "cycle", clause, later)


def _unknown_kind(kind: str) -> str:
    return str(unknown_name("kind", kind, [each for each in KINDS if each.lower() == kind.lower()] or KINDS))


def _label(tensor: _Tensor) -> str:
    return f"tensor {tensor.id}"


def _field_text(value: object) -> str:
    return str(list(value)).replace(str(UNKNOWN), "?") if isinstance(value, tuple) else str(value)
