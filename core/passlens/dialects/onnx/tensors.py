"""Handles for the tensors of an ONNX file."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import SparseTensorProto, TensorProto, checker, helper, numpy_helper

from passlens.dialects.onnx.external import ExternalData
from passlens.dialects.onnx.payloads import SMALL_BYTES, Payload
from passlens.dialects.onnx.types import DTYPE_NAMES, numpy_dtype
from passlens.errors import InputError
from passlens.ir import ArrayTensor, Tensor
from passlens.ir.tensor import LARGEST_EXPANDED

WHOLE_BYTE_TYPES = frozenset(
    ["bool", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
"""The types whose raw data is NumPy's own layout."""
MOST_AXES = 32
"""NumPy cannot broadcast or iterate over more."""


class UnreadableTensorError(InputError):
    """The numbers of a tensor cannot be had: its data is missing, or does not fit its shape."""


class StoredTensor(Tensor):
    __slots__ = ("_small", "data", "proto")

    def __init__(self, proto: TensorProto, data: Payload | ExternalData | InputError | None = None) -> None:
        super().__init__(DTYPE_NAMES.get(proto.data_type, ""), tuple(proto.dims))
        self.proto = proto
        self.data = data
        """Where the bytes are, or why they cannot be found; None when they are in `proto`."""
        self._small: NDArray[Any] | None = None

    def compact(self) -> NDArray[Any]:
        if self._small is not None:
            return self._small
        try:
            array = self._decode()
        except (ValueError, TypeError, KeyError) as error:
            raise UnreadableTensorError(f"The data of '{self.proto.name}' is no {self.type}: {error}") from error
        if array.nbytes <= SMALL_BYTES:
            self._small = array
        return array

    @property
    def raw_length(self) -> int | None:
        """How many bytes it has outside `proto`, if that is where they are."""
        return self.data.length if isinstance(self.data, ExternalData | Payload) else None

    @property
    def has_surplus(self) -> bool:
        """Whether `proto` holds too many numbers. ONNX's checker only looks for too few."""
        proto = self.proto
        if self.dtype not in WHOLE_BYTE_TYPES and self.dtype != "string":
            return False
        listed = len(getattr(proto, helper.tensor_dtype_to_field(proto.data_type)))
        most_listed = self.size * (2 if self.dtype.startswith("complex") else 1)
        return listed > most_listed or len(proto.raw_data) > self.size * numpy_dtype(self.dtype).itemsize

    def first_bytes(self, count: int) -> bytes:
        """The start of its numbers, without reading the rest."""
        if isinstance(self.data, ExternalData) and self.dtype in WHOLE_BYTE_TYPES:
            return b"".join(replace(self.data, length=min(count, self.data.length)).blocks())
        return self.compact().flat[:count].tobytes()[:count]

    def _decode(self) -> NDArray[Any]:
        if isinstance(self.data, InputError):
            raise UnreadableTensorError(str(self.data))
        if min(self.shape, default=0) < 0:
            raise ValueError("a size is negative")
        if len(self.shape) > MOST_AXES:
            raise ValueError(f"Passlens reads at most {MOST_AXES} axes")
        raw = self.data.read() if isinstance(self.data, ExternalData) else self.data.view() if self.data else None
        if raw is None and not (raw := self.proto.raw_data):
            return numpy_helper.to_array(self.proto)
        if self.dtype in WHOLE_BYTE_TYPES:
            return np.frombuffer(raw, numpy_dtype(self.dtype)).reshape(self.shape)
        return numpy_helper.to_array(TensorProto(data_type=self.proto.data_type, dims=self.shape, raw_data=bytes(raw)))


class SparseTensor(Tensor):
    __slots__ = ("_indices", "_values", "held", "proto")

    def __init__(self, proto: SparseTensorProto, values: Tensor, indices: Tensor) -> None:
        super().__init__(values.dtype, tuple(proto.dims))
        self.held = values.size
        self.proto = proto
        self._values = values
        self._indices = indices

    def check(self) -> None:
        """Raises `ValidationError` for indices that are out of range or out of order."""
        values, indices = (numpy_helper.from_array(part) for part in self.parts())
        checker.check_sparse_tensor(SparseTensorProto(values=values, indices=indices, dims=self.shape))

    def parts(self) -> tuple[NDArray[Any], ...]:
        return self._values.array(), self._indices.array()

    def compact(self) -> NDArray[Any]:
        if self.size > LARGEST_EXPANDED:
            raise UnreadableTensorError(f"A sparse {self.type} with {self.held:,} numbers set is too large to fill in.")
        values, indices = self.parts()
        try:
            dense = np.full(self.shape, "", object) if self.dtype == "string" else np.zeros(self.shape, values.dtype)
            if indices.ndim == 1:
                dense.reshape(-1)[indices] = values
            else:
                dense[tuple(indices.T)] = values
        except (ValueError, IndexError, MemoryError) as error:
            raise UnreadableTensorError(f"'{self.proto.values.name}' is no sparse {self.type}: {error}") from error
        return dense


def stored_bytes(tensor: Tensor) -> int:
    """About how much room the tensor takes in a file."""
    if isinstance(tensor, ArrayTensor):
        return tensor.compact().nbytes
    if not tensor.dtype:
        raise UnreadableTensorError("A constant has no element type.")
    return (tensor.held if isinstance(tensor, SparseTensor) else tensor.size) * numpy_dtype(tensor.dtype).itemsize


def raw_bytes(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def unrepeated(array: NDArray[Any]) -> NDArray[Any]:
    """A broadcast view with each repeated axis cut down to one entry."""
    return array[tuple(slice(None) if step else slice(1) for step in array.strides)] if 0 in array.strides else array
