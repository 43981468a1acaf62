"""Keeps large weights out of protobuf, which would copy them on every parse and every serialization.

A model is held as a *skeleton*, in which each large `raw_data` is replaced by a short token. The bytes stay in the
file's buffer, and are put back as the file is written.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto

SMALL_BYTES = 1024
"""Data up to this size stays in the skeleton, where ONNX's shape inference can read it."""

_MARK = os.urandom(16)
_serial = itertools.count()

# The field numbers that lead from a model to a tensor's raw_data.
_PATHS: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {9: "bytes"},
}
_FIXED_WIDTHS = {1: 8, 5: 4}
_VARINT, _DELIMITED = 0, 2
_MOST_NESTING = 100

Chunk = bytes | memoryview


@dataclass
class Buffer:
    data: memoryview

    def detach(self) -> None:
        """Copies a mapped file into memory, where an exporter that overwrites the file cannot reach it."""
        self.data = np.array(self.data).data


class HasData(Protocol):
    @property
    def data(self) -> memoryview: ...


@dataclass(frozen=True, slots=True)
class Payload:
    buffer: HasData
    start: int = 0
    end: int | None = None

    def view(self) -> memoryview:
        return self.buffer.data[self.start : self.end]

    @property
    def length(self) -> int:
        return len(self.view()) if self.end is None else self.end - self.start


Payloads = Mapping[bytes, Payload]


def new_token() -> bytes:
    return _MARK + next(_serial).to_bytes(8)


def tensors_of(model: ModelProto) -> Iterator[TensorProto]:
    """All that `split` looks at, and so all that can hold a token."""
    yield from model.graph.initializer
    pending: list[Iterable[NodeProto]] = [model.graph.node, *(function.node for function in model.functions)]
    for nodes in pending:
        for attribute in (attribute for node in nodes for attribute in node.attribute):
            kind = attribute.type
            if kind == AttributeProto.TENSOR and attribute.HasField("t"):
                yield attribute.t
            elif kind in (AttributeProto.GRAPH, AttributeProto.GRAPHS):
                graphs: Iterable[GraphProto] = [attribute.g] if attribute.HasField("g") else attribute.graphs
                for graph in graphs:
                    yield from graph.initializer
                    pending.append(graph.node)


def split(buffer: Buffer) -> tuple[bytes, Payloads]:
    """A serialized model as a skeleton and the bytes that each token stands for. Raises ValueError if it is cut off."""
    content = buffer.data
    payloads: dict[bytes, Payload] = {}

    def set_aside(start: int, end: int) -> bytes:
        token = new_token()
        payloads[token] = Payload(buffer, start, end)
        return token

    chunks = _rewrite(content, 0, len(content), "model", lambda start, end: end - start > SMALL_BYTES, set_aside)
    return b"".join(chunks), payloads


def join(skeleton: bytes, payloads: Payloads) -> list[Chunk]:
    """The serialized model, in pieces that need no copying."""

    def holds_token(start: int, end: int) -> bool:
        return skeleton.find(_MARK, start, end) >= 0

    def put_back(start: int, end: int) -> memoryview:
        return payloads[skeleton[start:end]].view()

    return _rewrite(memoryview(skeleton), 0, len(skeleton), "model", holds_token, put_back)


def _rewrite(
    data: memoryview,
    start: int,
    end: int,
    message: str,
    is_wanted: Callable[[int, int], bool],
    replace: Callable[[int, int], Chunk],
    depth: int = 0,
) -> list[Chunk]:
    if depth > _MOST_NESTING:
        raise ValueError("its graphs are nested too deeply")
    paths = _PATHS[message]
    chunks: list[Chunk] = []
    copied = at = start
    while at < end:
        tag, after_tag = _read_varint(data, at, end)
        if tag & 7 in _FIXED_WIDTHS:
            at = after_tag + _FIXED_WIDTHS[tag & 7]
            continue
        if tag & 7 not in (_VARINT, _DELIMITED):
            raise ValueError(f"byte {at:,} is not protobuf")
        number, at = _read_varint(data, after_tag, end)
        if tag & 7 == _DELIMITED:
            body, at = at, at + number
            if at > end:
                raise ValueError(f"it is cut off: a field needs {at:,} bytes, and there are {end:,}")
            if (inner := paths.get(tag >> 3)) and is_wanted(body, at):
                if inner == "bytes":
                    parts = [replace(body, at)]
                else:
                    parts = _rewrite(data, body, at, inner, is_wanted, replace, depth + 1)
                chunks += [data[copied:after_tag], _varint(sum(map(len, parts))), *parts]
                copied = at
    chunks.append(data[copied:end])
    return chunks


def _read_varint(data: memoryview, at: int, end: int) -> tuple[int, int]:
    value = shift = 0
    while at < end and shift < 70:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7
    raise ValueError(f"it is cut off at byte {at:,}")


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
