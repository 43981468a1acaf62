"""The file formats of ONNX: binary, its own text syntax, and protobuf's text."""

import mmap
from functools import cache
from pathlib import Path

import onnx
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory, text_format

from passlens.dialects.onnx import payloads
from passlens.dialects.onnx.external import ExternalFiles
from passlens.dialects.onnx.model import Source
from passlens.errors import InputError
from passlens.files import read_text, reading, require_content

ONNX_TEXT = (".onnxtxt", ".onnxtext")
PROTOBUF_TEXT = (".txtpb", ".textproto", ".pbtxt", ".prototxt")
BINARY = (".onnx", ".pb")
ONNX_TEXT_ERRORS = (onnx.parser.ParseError, RuntimeError, ValueError, IndexError)


def load_source(path: Path) -> Source:
    suffix = path.suffix.lower()
    if suffix in ONNX_TEXT + PROTOBUF_TEXT:
        return parse_source(memoryview(_parse_text(path, suffix).SerializeToString()), path)
    with reading(path) as file:
        require_content(path, file.read(64))
        return parse_source(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), path)


def parse_source(content: memoryview, path: Path) -> Source:
    """A serialized model; `path` is where its external data is looked for."""
    buffer = payloads.Buffer(content)
    try:
        serialized, data = payloads.split(buffer)
        skeleton = onnx.ModelProto.FromString(serialized)
    except (ValueError, message.DecodeError) as error:
        raise _damaged(path, error) from error
    try:
        _strict_model_class().FromString(serialized)
    except message.DecodeError as error:
        raise InputError(f"{path} is not an ONNX model, or is damaged: a name in it is not UTF-8 text.") from error
    if skeleton.producer_name == "MindSpore" and not skeleton.opset_import:
        raise InputError(f"{path} is MindIR, not ONNX. Export the model as ONNX, or open its .ir dumps.")
    if not skeleton.HasField("graph"):
        raise InputError(f"{path} is not an ONNX model: it holds no graph.")
    return Source(skeleton, buffer, data, ExternalFiles(path), path.suffix.lower())


def _damaged(path: Path, error: Exception) -> InputError:
    if "MaxDepth" in str(error):
        return InputError(f"{path} is nested too deeply for protobuf, which reads about 30 graphs inside each other.")
    return InputError(f"{path} is not an ONNX model, or is damaged: {error}.")


@cache
def _strict_model_class() -> type[message.Message]:
    """ModelProto in proto3, whose parser refuses the names that ONNX's own would hand on as bytes."""
    file = descriptor_pb2.FileDescriptorProto.FromString(onnx.ModelProto.DESCRIPTOR.file.serialized_pb)
    file.syntax = "proto3"
    for kind in file.message_type:
        for field in kind.field:
            if field.name in ("doc_string", "producer_name", "producer_version"):
                field.type = field.TYPE_BYTES
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(onnx.ModelProto.DESCRIPTOR.full_name))


def _parse_text(path: Path, suffix: str) -> onnx.ModelProto:
    text = read_text(path)
    try:
        if suffix in PROTOBUF_TEXT:
            return text_format.Parse(text, onnx.ModelProto())
        return onnx.parser.parse_model(text)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error
    except message.DecodeError as error:
        raise _damaged(path, error) from error
    except (text_format.ParseError, *ONNX_TEXT_ERRORS) as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise InputError(f"{path} is not valid ONNX text: {' '.join(said.split())[:400]}") from error
