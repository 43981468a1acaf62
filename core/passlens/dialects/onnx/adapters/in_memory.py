"""Writes a model that a script holds, and leaves it as it is."""

import sys
from pathlib import Path
from typing import Any

from onnx import ModelProto, TensorProto

from passlens.dialects.onnx.external import ExternalFiles, hold_data
from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.payloads import SMALL_BYTES, Buffer, Payload, new_token, tensors_of
from passlens.dialects.onnx.reader import read_model
from passlens.dialects.onnx.writer import write_model
from passlens.errors import InputError


def write_in_memory(model: Any, path: Path) -> None:
    skeleton = ModelProto()
    if isinstance(model, ModelProto):
        skeleton.CopyFrom(model)
    elif (onnx_ir := sys.modules.get("onnx_ir")) and isinstance(model, onnx_ir.Model):
        skeleton = _from_onnx_ir(onnx_ir, model)
    else:
        raise InputError(f"A {type(model).__name__} is not a model: give a ModelProto, an onnx-ir model or a path.")
    payloads = {}
    for tensor in tensors_of(skeleton):
        if tensor.data_location == TensorProto.EXTERNAL:
            raise InputError(f"The data of '{tensor.name}' is in another file. Load it, or give the model's path.")
        if len(data := tensor.raw_data) > SMALL_BYTES:
            tensor.raw_data = token = new_token()
            payloads[token] = Payload(Buffer(memoryview(data)))
    source = Source(skeleton, Buffer(memoryview(b"")), payloads, ExternalFiles(path), path.suffix)
    write_model(read_model(source).module, path)


def _from_onnx_ir(onnx_ir: Any, model: Any) -> ModelProto:
    """onnx-ir leaves external data where it is, and knows the folder."""
    proto: ModelProto = onnx_ir.to_proto(model)
    held = (value.const_value for graph in model.graphs() for value in graph.initializers.values())
    external = {
        (str(each.location), each.offset or 0): each for each in held if isinstance(each, onnx_ir.ExternalTensor)
    }
    for tensor in tensors_of(proto):
        entries = {entry.key: entry.value for entry in tensor.external_data}
        if (found := external.get((entries.get("location", ""), int(entries.get("offset", 0))))) is not None:
            hold_data(tensor, found.tobytes())
    return proto
