"""What a node is, apart from its names and edges: as a number that is equal for equal nodes of two modules."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from passlens.errors import InputError
from passlens.ir.module import Module
from passlens.ir.node import Node, Role
from passlens.ir.tensor import LARGEST_EXPANDED, Tensor

SAMPLED_NUMBERS = 64
BLOCK_NUMBERS = 1 << 16


class Contents:
    def __init__(self, old: Module, new: Module) -> None:
        self.unreadable: set[Tensor] = set()
        """Tensors whose numbers were needed and could not be had. Each equals only itself."""
        self._classes: dict[Tensor, Hashable] = {}
        self._numbers: dict[Hashable, int] = {}
        self._sort_tensors(_tensors_of(old), _tensors_of(new))

    def of(self, node: Node) -> int:
        """A constant is its value, however the file spells it."""
        op = "" if node.role is Role.CONSTANT else node.op
        key = (node.role.value, op, len(node.outputs), self.key(node.attrs) if node.attrs else None)
        return self._numbers.setdefault(key, len(self._numbers))

    def key(self, value: Any) -> Hashable:
        """Equal for equal attributes of the two modules."""
        if isinstance(value, str | int):
            return value
        if isinstance(value, float):
            return value if value == value and (value or math.copysign(1, value) > 0) else (float, repr(value))
        if isinstance(value, tuple | list):
            return tuple(map(self.key, value))
        if isinstance(value, Tensor):
            return self._classes.get(value, value)
        if isinstance(value, Mapping):
            return frozenset([(name, self.key(item)) for name, item in value.items()])
        try:
            hash(value)
        except TypeError:
            return repr(value)
        kind: object = type(value)
        return kind, value

    def _sort_tensors(self, old: set[Tensor], new: set[Tensor]) -> None:
        """Reads a tensor only if it may equal one of the other module, and in full only if a sample agrees."""

        def needs_telling_apart(tensors: list[Tensor]) -> bool:
            on_both_sides = not old.isdisjoint(tensors) and not new.isdisjoint(tensors)
            return on_both_sides and not (old.issuperset(tensors) and new.issuperset(tensors))

        for of_one_type in filter(needs_telling_apart, _grouped((each, each.type) for each in old | new)):
            for alike in _grouped((tensor, self._sample(tensor)) for tensor in of_one_type):
                if len(alike) == 1:
                    continue
                if alike[0].size <= SAMPLED_NUMBERS or (len(alike) == 2 and _are_equal(*alike)):
                    self._classes.update(dict.fromkeys(alike, alike[0]))
                elif len(alike) > 2 and needs_telling_apart(alike):
                    for equal in _grouped((tensor, _digest(tensor)) for tensor in alike):
                        self._classes.update(dict.fromkeys(equal, equal[0]))

    def _sample(self, tensor: Tensor) -> Hashable:
        try:
            array = _arrays(tensor)[0]
        except InputError:
            self.unreadable.add(tensor)
            return tensor
        return _bytes(array if array.size <= SAMPLED_NUMBERS else array.flat[:: array.size // SAMPLED_NUMBERS])


def _grouped(keyed: Iterable[tuple[Tensor, Hashable]]) -> Iterable[list[Tensor]]:
    groups: dict[Hashable, list[Tensor]] = {}
    for tensor, key in keyed:
        groups.setdefault(key, []).append(tensor)
    return groups.values()


def _tensors_of(module: Module) -> set[Tensor]:
    return {tensor for node in module.nodes.values() if node.attrs for tensor in tensors_in(node.attrs)}


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            if not isinstance(item, int | str | float):
                yield from tensors_in(item)


def _bytes(array: Any) -> bytes:
    """Bits, so that NaN equals itself and the two zeros differ."""
    return repr(array.tolist()).encode() if array.dtype.kind in "OSU" else bytes(array.tobytes())


def _arrays(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.parts() if tensor.size > LARGEST_EXPANDED else (tensor.array(),)


def _blocks(tensor: Tensor) -> Iterator[bytes]:
    for array in _arrays(tensor):
        yield repr(array.shape).encode()
        flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
        yield from (_bytes(flat[start : start + BLOCK_NUMBERS]) for start in range(0, array.size, BLOCK_NUMBERS))


def _are_equal(one: Tensor, other: Tensor) -> bool:
    return all(a == b for a, b in zip_longest(_blocks(one), _blocks(other)))


def _digest(tensor: Tensor) -> bytes:
    digest = hashlib.sha256()
    for block in _blocks(tensor):
        digest.update(block)
    return digest.digest()
