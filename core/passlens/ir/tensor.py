"""Weights as handles: states share them, and the numbers are read only on demand."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from passlens.ir.node import Type

if TYPE_CHECKING:
    from numpy.typing import NDArray

LARGEST_EXPANDED = 1 << 26
"""A filled or sparse tensor of more numbers than this is only ever looked at as it is held."""


class Tensor(ABC):
    __slots__ = ("dtype", "shape")

    def __init__(self, dtype: str, shape: tuple[int, ...]) -> None:
        self.dtype = dtype
        self.shape = shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> Type:
        return Type(self.dtype, self.shape)

    @abstractmethod
    def compact(self) -> NDArray[Any]:
        """The numbers as they are held: an array that broadcasts to `shape`. Never write to it."""

    def array(self) -> NDArray[Any]:
        """The numbers in full shape. A filled tensor gives a view that takes no memory."""
        import numpy as np

        held = self.compact()
        return held if held.shape == self.shape else np.broadcast_to(held, self.shape)

    def parts(self) -> tuple[NDArray[Any], ...]:
        """What it is made from, in no more memory than it takes already."""
        return (self.compact(),)

    def __repr__(self) -> str:
        return f"<Tensor {self.type}>"


class ArrayTensor(Tensor):
    """Numbers in memory. With `shape`, they are broadcast to it, so a filled constant stays a value and a shape."""

    __slots__ = ("_held",)

    def __init__(self, held: NDArray[Any], shape: tuple[int, ...] | None = None) -> None:
        dtype = "string" if held.dtype.kind in "OSU" else held.dtype.name
        super().__init__(dtype, held.shape if shape is None else shape)
        self._held = held

    def compact(self) -> NDArray[Any]:
        return self._held
