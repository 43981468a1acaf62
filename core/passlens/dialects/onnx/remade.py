"""Weights that a pass works out from external data. Held in memory, they would add up to the size of the model."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passlens.dialects.onnx.external import ExternalData
from passlens.dialects.onnx.payloads import new_token
from passlens.dialects.onnx.tensors import WHOLE_BYTE_TYPES, StoredTensor, raw_bytes, stored_bytes
from passlens.ir import ArrayTensor, Tensor

LARGEST_HELD = 1 << 20
MOST_BYTES_READ = 16
"""Read or worked on, for each byte of the result. One that takes more is held, which also ends a long chain."""
SAMPLE_BYTES = 256
"""So much of its start tells most weights from each other."""


class RemadeTensor(Tensor):
    """Its numbers are made again whenever they are needed."""

    __slots__ = ("_make", "bytes_read", "start", "token")

    def __init__(self, array: NDArray[Any], make: Callable[[], NDArray[Any]], bytes_read: int) -> None:
        super().__init__(array.dtype.name, array.shape)
        self._make, self.bytes_read = make, bytes_read
        self.start = array.flat[:SAMPLE_BYTES].tobytes()[:SAMPLE_BYTES]
        self.token = new_token()

    def compact(self) -> NDArray[Any]:
        return self._make()

    @property
    def data(self) -> memoryview:
        return raw_bytes(self._make())


def held_or_remade(result: ArrayTensor, make: Callable[[], NDArray[Any]], operands: Iterable[Tensor | None]) -> Tensor:
    """`make` gives the result's numbers from the operands."""
    array, bytes_read = result.compact(), sum(map(_bytes_read, operands))
    if not bytes_read:
        return result
    is_plain = array.shape == result.shape and result.dtype in WHOLE_BYTE_TYPES
    if is_plain and array.nbytes > LARGEST_HELD and bytes_read <= MOST_BYTES_READ * array.nbytes:
        return RemadeTensor(array, make, bytes_read + array.nbytes)
    # A view would keep all that was read.
    return ArrayTensor(np.array(array), result.shape)


def _bytes_read(tensor: Tensor | None) -> int:
    if isinstance(tensor, RemadeTensor):
        return tensor.bytes_read
    return stored_bytes(tensor) if isinstance(tensor, StoredTensor) and isinstance(tensor.data, ExternalData) else 0
