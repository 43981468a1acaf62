"""Seeded inputs that make sense: of both signs where they can be, valid as indices, and small where sizes are open."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from onnx import TypeProto

from passlens.dialects.onnx.analysis import facts_of
from passlens.dialects.onnx.model import is_call
from passlens.dialects.onnx.types import DTYPE_CODES, decode_type, numpy_dtype
from passlens.dialects.onnx.verify.comparing import Array, Values
from passlens.dialects.onnx.verify.parameters import parameter_entries
from passlens.ir import Dim, Module, Node, Role, Type, Value
from passlens.ir.module import post_order

MOST_PARAMETERS = 8
"""An input this small that decides a size, such as a speed, is a parameter and not data."""
SEQUENCE_LENGTH = 3
WORDS = ("a", "graph", "Pass", "the", "of", "node", "two words", "")
_SIZE_OPERANDS = {
    "ConstantOfShape": (0,),
    "Expand": (1,),
    "Loop": (0,),
    "Pad": (1,),
    "Range": (0, 1, 2),
    "Reshape": (1,),
    "Resize": (2, 3),
    "Slice": (1, 2),
    "Split": (1,),
    "Tile": (1,),
    "TopK": (1,),
    "Upsample": (1,),
}
_KEEPS_NUMBERS = frozenset(
    ["Cast", "Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Tile"]
) | {"Transpose", "Unsqueeze"}
_INDEXED_BY_AXIS = frozenset(["Gather", "GatherElements", "Scatter", "ScatterElements"])


@dataclass(frozen=True)
class Recipe:
    batch: int
    """The size of an open first axis."""
    others: tuple[int, ...]
    """The other open sizes, in turn. Different ones show axes that were mixed up."""
    is_signed: bool = True
    is_plain: bool = False
    """Integers are all 1, or 0 as indices."""


RECIPES = (
    Recipe(2, (12, 8, 6, 10)),
    Recipe(2, (12, 8, 6, 10), is_signed=False),
    Recipe(4, (4,)),
    Recipe(1, (32,)),
    Recipe(3, (3,), is_signed=False),
    Recipe(2, (2,)),
    Recipe(1, (224,), is_signed=False, is_plain=True),
    Recipe(1, (1,), is_signed=False, is_plain=True),
)


class Sampler:
    def __init__(self, module: Module, seed: int) -> None:
        self._module, self._seed = module, seed
        self._inputs = [node for node in module.members(module.root, Role.INPUT) if "default" not in node.attrs]

    def candidates(self) -> Iterator[Values]:
        """The best first. Later ones are for models that fail on those, or give only NaN."""
        tried = set()
        for recipe in RECIPES:
            types = _fixed_types([node.outputs[0].type or Type() for node in self._inputs], recipe)
            if (key := (*types, recipe.is_signed, recipe.is_plain) if types else ()) not in tried:
                tried.add(key)
                yield self._values(types, recipe)

    def _values(self, types: list[Type], recipe: Recipe) -> Values:
        random, length = np.random.default_rng(self._seed), self._length(types)
        pairs = list(zip(self._inputs, types, strict=True))
        values = {node.name: self._value(node, type_, recipe, random, length) for node, type_ in pairs}
        shapes = {node.value(): values[node.name].shape for node, type_ in pairs if not type_.text}
        for node in () if recipe.is_plain else self._inputs:
            if node.value() in shapes and (entries := parameter_entries(self._module, node, shapes)) is not None:
                values[node.name] = np.reshape(entries, shapes[node.value()]).astype(values[node.name].dtype)
        return values

    def _length(self, types: list[Type]) -> int:
        """What an input that is called a length most likely measures: the last open axis, or else the second."""
        for node, type_ in zip(self._inputs, types, strict=True):
            declared = node.outputs[0].type
            if declared and declared.shape and type_.shape and len(type_.shape) > 1:
                open_axes = [axis for axis, size in enumerate(declared.shape) if axis and not isinstance(size, int)]
                return int(type_.shape[open_axes[-1] if open_axes else 1] or 1)
        return 1

    def _value(self, node: Node, type_: Type, recipe: Recipe, random: np.random.Generator, length: int) -> Any:
        if type_.text:
            proto = TypeProto.FromString(type_.extra)
            if (kind := proto.WhichOneof("value")) not in ("sequence_type", "optional_type"):
                return {}
            inner = decode_type(getattr(proto, str(kind)).elem_type.SerializeToString()) or Type()
            [fixed] = _fixed_types([inner], recipe)
            items = [self._value(node, fixed, recipe, random, length) for _ in range(SEQUENCE_LENGTH)]
            return items if kind == "sequence_type" else items[0]
        shape: Any = type_.shape
        dtype = numpy_dtype(type_.dtype if type_.dtype in DTYPE_CODES else "float32")
        if type_.dtype == "string":
            numbers = random.choice(WORDS, shape)
        elif "mask" in node.name.lower() and shape:
            numbers = _mask(shape)
        elif type_.dtype == "bool":
            numbers = random.random(shape) < 0.5
        elif "int" in type_.dtype:
            numbers = self._integers(node, shape, dtype, recipe, random, length)
        elif math.prod(shape) <= MOST_PARAMETERS and node.id in self._deciding_sizes:
            numbers = random.uniform(1, 1.25, shape)
        else:
            numbers = random.standard_normal(shape) if recipe.is_signed else random.uniform(0.05, 0.95, shape)
        return np.asarray(numbers).astype(dtype)

    def _integers(
        self, node: Node, shape: Any, dtype: np.dtype[Any], recipe: Recipe, random: np.random.Generator, length: int
    ) -> Any:
        readers = list(self._readers(node))
        limits = [self._index_limit(reader, index) for reader, index in readers]
        if known := [limit for limit in limits if limit is not None]:
            return random.integers(0, 1 if recipe.is_plain else max(1, min(*known, _highest(dtype))), shape)
        if recipe.is_plain:
            is_target = len(shape) == 1 and any(reader.op == "Reshape" and index for reader, index in readers)
            return np.array([-1, *[1] * shape[0]][: shape[0]]) if is_target else np.ones(shape, int)
        if re.search(r"(^|[^a-z])(seq)?len(gth)?s?($|[^a-z])", node.name.lower()):
            return np.maximum(1, length - np.arange(math.prod(shape)) % 3).reshape(shape)
        if node.id in self._deciding_sizes:
            return random.integers(2, 4, shape)
        if dtype.itemsize == 1:
            return random.integers(-_highest(dtype) * (dtype.name[0] == "i"), _highest(dtype), shape)
        # Never zero, which may be divided by.
        signs = random.choice([-1, 1], shape) if recipe.is_signed and dtype.kind == "i" else 1
        return random.integers(1, 10, shape) * signs

    def _readers(self, source: Node) -> Iterator[tuple[Node, int]]:
        """Whatever reads the input's own numbers, with the index of the operand."""
        module = self._module
        pending, seen = [source], {source.id}
        for node in pending:
            for reader, index in (use for port in range(len(node.outputs)) for use in module.uses(node.value(port))):
                yield reader, index
                heirs = [reader] if reader.op in _KEEPS_NUMBERS and (not index or reader.op == "Concat") else []
                if is_call(reader):
                    heirs = module.members(reader.links[0].node, Role.INPUT)[index : index + 1]
                pending += [heir for heir in heirs if heir.id not in seen]
                seen.update(heir.id for heir in heirs)

    def _index_limit(self, reader: Node, index: int) -> int | None:
        """How many places the operand can point to; None if it is no index."""
        if index != 1 or reader.op not in (*_INDEXED_BY_AXIS, "GatherND", "ScatterND"):
            return None
        shape = facts_of(self._module, trusting=True)[reader.input(0)].shape or ()
        axis = reader.attrs.get("axis", 0)
        if reader.op in _INDEXED_BY_AXIS and isinstance(axis, int):
            shape = shape[axis:][:1]
        return min((size if isinstance(size, int) else 2 for size in shape), default=2)

    @cached_property
    def _deciding_sizes(self) -> set[int]:
        """The nodes whose numbers, and not merely whose shapes, some size depends on."""
        module = self._module
        sizes: list[Value | None] = [
            node.input(index) for node in module.with_op(*_SIZE_OPERANDS) for index in _SIZE_OPERANDS[node.op]
        ]

        def sources(node: int) -> list[int]:
            return [] if module[node].op in ("Shape", "Size") else [each.node for each in module.operands(module[node])]

        return set(post_order([value.node for value in sizes if value], sources))


def _highest(dtype: np.dtype[Any]) -> int:
    """One more than the type's largest number."""
    bits = int(re.findall(r"\d+", dtype.name)[0])
    return int(min(2 ** (bits - (dtype.name[0] == "i")), 2**62))


def _mask(shape: tuple[int, ...]) -> Array:
    """Ones, with the end of the last row masked out."""
    mask = np.ones(shape)
    if mask.size > 1 and shape[-1] > 1:
        mask.reshape(-1)[-max(1, shape[-1] // 4) :] = 0
    return mask


def _fixed_types(types: Sequence[Type], recipe: Recipe) -> list[Type]:
    """Sizes of one name, or nameless ones on one axis, are equal. A name such as `past + 1` is worked out."""
    chosen: dict[str | int, int] = {}
    taken = 0

    def size_of(size: Dim, axis: int) -> int:
        nonlocal taken
        if isinstance(size, int):
            return size
        if size and "+" in size:
            terms = [term.strip() for term in size.split("+")]
            return sum(int(term) if term.isdecimal() else size_of(term, axis) for term in terms)
        if (key := size or axis) not in chosen:
            is_batch = "batch" in str(key).lower() or (not axis and recipe.batch not in chosen.values())
            chosen[key] = recipe.batch if is_batch else recipe.others[taken % len(recipe.others)]
            taken += not is_batch
        return chosen[key]

    def fixed(type_: Type) -> Type:
        shape = (None, None) if type_.shape is None else type_.shape
        return Type(type_.dtype, tuple(size_of(size, axis) for axis, size in enumerate(shape)))

    return [type_ if type_.text else fixed(type_) for type_ in types]
