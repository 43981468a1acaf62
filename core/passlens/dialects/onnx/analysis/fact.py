"""What is known about one value."""

import math
from typing import Any, cast

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from passlens.dialects.onnx.analysis.sizes import Formula, Size
from passlens.dialects.onnx.tensors import WHOLE_BYTE_TYPES
from passlens.dialects.onnx.types import numpy_dtype
from passlens.ir import Type

MOST_ITEMS = 64
"""The contents of tensors up to this size are followed through the graph."""
INDEX_TYPES = frozenset(["int64", "int32", "bool"])

Shape = tuple[Size, ...]


class Fact(Struct, frozen=True, gc=False, cache_hash=True):
    dtype: str = ""
    shape: Shape | None = None
    items: tuple[Size, ...] | None = None
    """The entries of a small tensor of sizes, indices or truth values, as far as they are known."""
    data: bytes | None = None
    """The entries of a small tensor, if all are known."""
    other: Type | None = None
    """The type of what is not a tensor."""

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def fixed_shape(self) -> tuple[int, ...] | None:
        if self.shape is None or not all(type(size) is int for size in self.shape):
            return None
        return cast(tuple[int, ...], self.shape)

    @property
    def count(self) -> int | None:
        """How many entries it has, if that is fixed."""
        shape = self.fixed_shape
        return None if shape is None else math.prod(shape)

    @property
    def is_small(self) -> bool:
        shape = self.fixed_shape
        return shape is not None and math.prod(shape) <= MOST_ITEMS

    @property
    def ints(self) -> tuple[int, ...] | None:
        return None if self.data is None else cast(tuple[int, ...] | None, self.items)

    @property
    def entries(self) -> tuple[Size, ...] | None:
        """`items`, or as many unknowns as a small tensor has entries."""
        if self.items is None and self.is_small:
            return (None,) * (self.count or 0)
        return self.items

    @property
    def type(self) -> Type | None:
        if self.other or not self.dtype:
            return self.other
        if self.shape is None:
            return Type(self.dtype)
        return Type(
            self.dtype, tuple([size.name or None if isinstance(size, Formula) else size for size in self.shape])
        )

    def array(self) -> NDArray[Any]:
        """Only for a fact that has `data`."""
        return np.frombuffer(self.data or b"", numpy_dtype(self.dtype)).reshape(self.fixed_shape or ())


UNKNOWN = Fact()


def array_fact(array: NDArray[Any], dtype: str) -> Fact:
    if array.size > MOST_ITEMS or dtype not in WHOLE_BYTE_TYPES:
        return Fact(dtype, array.shape)
    return Fact(dtype, array.shape, tuple(array.ravel().tolist()) if dtype in INDEX_TYPES else None, array.tobytes())


def items_fact(dtype: str, shape: tuple[int, ...], items: tuple[Size, ...]) -> Fact:
    if all(isinstance(item, int) for item in items):
        return array_fact(np.array(items, numpy_dtype(dtype)).reshape(shape), dtype)
    return Fact(dtype, shape, None if all(item is None for item in items) else items)


def type_fact(type_: Type | None, keeps_sizes: bool = True) -> Fact:
    """What a type says. Named sizes come out as unknown."""
    if type_ is None or type_.text:
        return Fact(other=type_)
    if type_.shape is None or not type_.dtype:
        return Fact(type_.dtype)
    return Fact(type_.dtype, tuple([size if keeps_sizes and isinstance(size, int) else None for size in type_.shape]))
