"""A node as a checker sees it: without its name or place, so that like nodes are checked once."""

import math
from collections.abc import Mapping
from typing import Any, cast

from msgspec import Struct

Shape = tuple[int | None, ...]


class Operand(Struct, frozen=True, gc=False, eq=False):
    dtype: str = ""
    """Empty when unknown, and for what is not a tensor."""
    shape: Shape | None = None
    """None when even the rank is unknown. A dynamic size is None."""
    is_constant: bool = False
    values: tuple[Any, ...] | None = None
    """The entries of a small constant."""
    source: str = ""
    """The operator that computes it; empty for a constant or an input of the graph."""

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def fixed_shape(self) -> tuple[int, ...] | None:
        return None if self.shape is None or None in self.shape else cast(tuple[int, ...], self.shape)

    @property
    def count(self) -> int | None:
        """How many entries it has, if that is fixed."""
        shape = self.fixed_shape
        return None if shape is None else math.prod(shape)

    def size(self, axis: int) -> int | None:
        """None when it is unknown, or there is no such axis."""
        return self.shape[axis] if self.shape and -len(self.shape) <= axis < len(self.shape) else None


UNKNOWN = Operand()


class Subject(Struct, frozen=True, gc=False, eq=False, kw_only=True):
    op: str
    inputs: tuple[Operand | None, ...] = ()
    """None stands for an optional operand that is left out."""
    outputs: tuple[Operand, ...] = ()
    attrs: Mapping[str, Any] = {}
    """As the file gives them."""
    defaults: Mapping[str, Any] = {}
    """What the attributes that are left out stand for."""
    attribute_names: frozenset[str] | None = None
    """Those that the operator has at this version; None if it is unknown."""
    version: int = 0
    """That of the operator set."""
    uses: tuple[int, ...] = ()
    """How often each output is read."""
    input_names: tuple[str, ...] = ()

    def input(self, index: int) -> Operand | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def operand(self, index: int) -> Operand:
        """As `input`, but nothing is known of one that is left out."""
        return self.input(index) or UNKNOWN

    def given_inputs(self) -> list[tuple[int, Operand]]:
        return [(index, operand) for index, operand in enumerate(self.inputs) if operand is not None]

    def attribute(self, name: str) -> Any:
        """Its value or its default, or else None."""
        return self.attrs.get(name, self.defaults.get(name))

    def input_name(self, index: int) -> str:
        name = self.input_names[index] if index < len(self.input_names) else index
        return "the input" if name == "input" else f"input {name}"
