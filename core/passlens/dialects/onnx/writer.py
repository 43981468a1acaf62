"""Writes a module as an ONNX file, with a data file beside it where one is needed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import Message
from onnx import ModelProto, TensorProto, TypeProto

from passlens.dialects.onnx.builder import build_skeleton
from passlens.dialects.onnx.formats import BINARY, ONNX_TEXT, PROTOBUF_TEXT, to_text
from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.payloads import Chunk, Payloads, join
from passlens.errors import InputError
from passlens.files import writing
from passlens.ir import Module

PROTOBUF_LIMIT = 2**31 - 1
PAGE_BYTES = 1 << 16
"""Large tensors start on a multiple of this, so that a runtime can map them on any system."""


def write_model(module: Module, path: Path) -> None:
    """The suffix of `path` chooses the format; with an unknown one, it is the format that was read."""
    source: Source = module.extra
    model, payloads = build_skeleton(module)
    suffix = path.suffix.lower() if path.suffix.lower() in BINARY + ONNX_TEXT + PROTOBUF_TEXT else source.suffix
    chunks = join(model.SerializeToString(), payloads)
    too_large = sum(map(len, chunks)) > PROTOBUF_LIMIT
    with writing(path) as file:
        if too_large or source.external.is_used:
            data_path = path.with_name(f"{path.name}.data")
            if data_path.resolve() in source.external.paths and path.resolve() != source.external.model.resolve():
                raise InputError(f"Writing {path} would replace {data_path}, the input's data. Choose another name.")
            moving = payloads if too_large else {key: payloads[key] for key in payloads.keys() - source.payloads.keys()}
            with writing(data_path) as data_file:
                _move_data(model, source, moving, data_file, data_path.name)
                _write(file, join(model.SerializeToString(), payloads), suffix)
        else:
            _write(file, chunks, suffix)


def _write(file: BinaryIO, chunks: list[Chunk], suffix: str) -> None:
    if suffix in ONNX_TEXT + PROTOBUF_TEXT:
        chunks = [to_text(ModelProto.FromString(b"".join(chunks)), suffix).encode()]
    file.writelines(chunks)
    file.flush()


def _move_data(model: ModelProto, source: Source, moving: Payloads, file: BinaryIO, location: str) -> None:
    for tensor in _tensors(model):
        blocks: Iterable[Chunk]
        if tensor.data_location == TensorProto.EXTERNAL:
            data = source.external.locate(tensor)
            blocks, length = data.blocks(), data.length
        elif (payload := moving.get(tensor.raw_data)) is not None:
            blocks, length = [payload.view()], len(payload.view())
        else:
            continue
        file.write(bytes(-file.tell() % PAGE_BYTES if length >= 16 * PAGE_BYTES else 0))
        entries = {"location": location, "offset": file.tell(), "length": length}
        file.writelines(blocks)
        tensor.ClearField("raw_data")
        tensor.ClearField("external_data")
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in entries.items():
            tensor.external_data.add(key=key, value=str(value))


def _tensors(message: Message) -> Iterator[TensorProto]:
    if isinstance(message, TensorProto):
        yield message
    elif not isinstance(message, TypeProto):
        for field, value in message.ListFields():
            if field.message_type is not None:
                for inner in [value] if isinstance(value, Message) else value:
                    yield from _tensors(inner)
