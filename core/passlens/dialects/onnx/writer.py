"""Writes a module as an ONNX file, with a data file beside it where one is needed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from google.protobuf import text_format
from onnx import ModelProto, TensorProto, numpy_helper, parser, printer

from passlens.dialects.onnx.builder import build_skeleton
from passlens.dialects.onnx.external import every_tensor, refer_to_data
from passlens.dialects.onnx.formats import BINARY, ONNX_TEXT, ONNX_TEXT_ERRORS, PROTOBUF_TEXT
from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.payloads import Chunk, Payloads, join, tensors_of
from passlens.errors import InputError
from passlens.files import is_stream, real_path, refuse_overwriting, writing
from passlens.ir import Module

PROTOBUF_LIMIT = 2**31 - 1
PAGE_BYTES = 1 << 16
"""Large tensors start on a multiple of this, so that a runtime can map them on any system."""


def write_model(module: Module, path: Path) -> None:
    """The suffix of `path` chooses the format; with an unknown one, it is the format that was read."""
    source: Source = module.extra
    refuse_overwriting(path, source.external.paths)
    model, payloads = build_skeleton(module)
    suffix = path.suffix.lower() if path.suffix.lower() in BINARY + ONNX_TEXT + PROTOBUF_TEXT else source.suffix
    weights = (payloads.get(tensor.raw_data) for tensor in tensors_of(model))
    too_large = model.ByteSize() + sum(weight.length for weight in weights if weight) > PROTOBUF_LIMIT
    needs_data_file = too_large or source.external.is_used
    if needs_data_file and is_stream(path):
        raise InputError(f"Cannot write {path}: the model needs a data file beside it. Give the name of a file.")
    with writing(path) as file:
        if needs_data_file:
            data_path = Path(f"{real_path(path) if path.is_symlink() else path}.data")
            if real_path(data_path) in source.external.paths and real_path(path) != real_path(source.external.model):
                raise InputError(f"Writing {path} would replace {data_path}, the input's data. Choose another name.")
            moving = payloads if too_large else {key: payloads[key] for key in payloads.keys() - source.payloads.keys()}
            with writing(data_path) as data_file:
                _move_data(model, source, moving, data_file, data_path.name)
                _write(file, join(model.SerializeToString(), payloads), suffix, path)
        else:
            _write(file, join(model.SerializeToString(), payloads), suffix, path)


def _write(file: BinaryIO, chunks: list[Chunk], suffix: str, path: Path) -> None:
    if suffix in ONNX_TEXT + PROTOBUF_TEXT:
        model = ModelProto.FromString(b"".join(chunks))
        chunks = [(_onnx_text(model, path) if suffix in ONNX_TEXT else text_format.MessageToString(model)).encode()]
    file.writelines(chunks)
    file.flush()


def _onnx_text(model: ModelProto, path: Path) -> str:
    """ONNX's printer drops or garbles what its syntax cannot spell, so the text is read back first."""
    with suppress(*ONNX_TEXT_ERRORS):
        text = printer.to_text(model)
        if _contents(parser.parse_model(text)) == _contents(model):
            return text
    raise InputError(f"Cannot write {path}: ONNX's text syntax cannot hold this model's data. Use .onnx or .txtpb.")


def _contents(model: ModelProto) -> list[object]:
    return [
        None if tensor.data_location else numpy_helper.from_array(numpy_helper.to_array(tensor))
        for tensor in every_tensor(model)
    ]


def _move_data(model: ModelProto, source: Source, moving: Payloads, file: BinaryIO, location: str) -> None:
    for tensor in every_tensor(model):
        blocks: Iterable[Chunk]
        if tensor.data_location == TensorProto.EXTERNAL:
            data = source.external.locate(tensor)
            blocks, length = data.blocks(), data.length
        elif (payload := moving.get(tensor.raw_data)) is not None:
            blocks, length = [payload.view()], payload.length
        else:
            continue
        file.write(bytes(-file.tell() % PAGE_BYTES if length >= 16 * PAGE_BYTES else 0))
        refer_to_data(tensor, location, file.tell(), length)
        file.writelines(blocks)
