"""ONNX's types as the IR's, and back."""

from functools import lru_cache
from typing import Any

import numpy as np
from onnx import TensorProto, TypeProto, helper

from passlens.ir import Dim, Type

DTYPE_NAMES: dict[int, str] = {
    code: "string" if code == TensorProto.STRING else helper.tensor_dtype_to_np_dtype(code).name
    for code in helper.get_all_tensor_dtypes()
}
DTYPE_CODES = {name: code for code, name in DTYPE_NAMES.items()}


def numpy_dtype(name: str) -> np.dtype[Any]:
    return helper.tensor_dtype_to_np_dtype(DTYPE_CODES[name])


@lru_cache(maxsize=8192)
def decode_type(serialized: bytes) -> Type | None:
    proto = TypeProto.FromString(serialized)
    kind = proto.WhichOneof("value")
    if kind is None:
        return None
    if kind == "tensor_type":
        return _tensor_type(proto.tensor_type)
    return Type(text=_describe(proto), extra=serialized)


@lru_cache(maxsize=8192)
def encode_type(type_: Type) -> bytes:
    if type_.extra:
        return type_.extra
    return helper.make_tensor_type_proto(DTYPE_CODES.get(type_.dtype, 0), type_.shape).SerializeToString()


def _tensor_type(proto: TypeProto.Tensor | TypeProto.SparseTensor) -> Type:
    shape: tuple[Dim, ...] | None = None
    if proto.HasField("shape"):
        # Exporters write -1, and the name "?", for a size that they do not know.
        shape = tuple(
            (dim.dim_value if dim.dim_value >= 0 else None)
            if dim.HasField("dim_value")
            else (None if dim.dim_param in ("", "?") else dim.dim_param)
            for dim in proto.shape.dim
        )
    return Type(DTYPE_NAMES.get(proto.elem_type, ""), shape)


def _describe(proto: TypeProto) -> str:
    match proto.WhichOneof("value"):
        case "tensor_type":
            return str(_tensor_type(proto.tensor_type))
        case "sparse_tensor_type":
            return f"sparse<{_tensor_type(proto.sparse_tensor_type)}>"
        case "sequence_type":
            return f"sequence<{_describe(proto.sequence_type.elem_type)}>"
        case "optional_type":
            return f"optional<{_describe(proto.optional_type.elem_type)}>"
        case "map_type":
            return f"map<{DTYPE_NAMES.get(proto.map_type.key_type, '?')}, {_describe(proto.map_type.value_type)}>"
        case "opaque_type":
            return f"opaque<{proto.opaque_type.name}>"
    return "?"


def without_sizes(type_: Type) -> Type:
    """A sequence's or optional's type with no word on the shapes inside it. Those of one sequence may differ."""
    proto = inner = TypeProto.FromString(type_.extra)
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, str(kind)).elem_type
    if kind == "tensor_type":
        inner.tensor_type.ClearField("shape")
    return decode_type(proto.SerializeToString()) or type_
