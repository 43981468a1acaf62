"""A long tuple whose edited copies share all that the edit leaves alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar, overload

T = TypeVar("T")

_FAN = 32
_BRANCH = _FAN * _FAN


class LongTuple(Sequence[T]):
    """It reads, compares and hashes as the tuple of its items does. Inside, they are three levels of small tuples."""

    __slots__ = ("_branches", "_length")

    def __init__(self, items: Iterable[T] = ()) -> None:
        whole = tuple(items)
        self._length = len(whole)
        self._branches: tuple[tuple[tuple[T, ...], ...], ...] = _cut(_cut(whole))

    def with_item(self, index: int, item: T) -> LongTuple[T]:
        branch, leaf, place = self._path(index)
        leaves = self._branches[branch]
        twin: LongTuple[T] = object.__new__(LongTuple)
        twin._length = self._length
        twin._branches = _with(self._branches, branch, _with(leaves, leaf, _with(leaves[leaf], place, item)))
        return twin

    def differences(self, other: LongTuple[T]) -> list[int]:
        """The indexes at which another of the same length differs. What the two share is not looked at."""
        return [
            branch * _BRANCH + leaf * _FAN + place
            for branch, leaves, other_leaves in _unshared(self._branches, other._branches)
            for leaf, items, other_items in _unshared(leaves, other_leaves)
            for place, item, other_item in _unshared(items, other_items)
            if item != other_item
        ]

    def _path(self, index: int) -> tuple[int, int, int]:
        index = range(self._length)[index]
        return index // _BRANCH, index // _FAN % _FAN, index % _FAN

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        if isinstance(index, slice):
            return tuple([self[each] for each in range(self._length)[index]])
        branch, leaf, place = self._path(index)
        return self._branches[branch][leaf][place]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(chain.from_iterable(self._branches))

    def __contains__(self, item: object) -> bool:
        return any(item in leaf for leaves in self._branches for leaf in leaves)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, LongTuple):
            return self._branches == other._branches
        return isinstance(other, tuple) and len(other) == self._length and tuple(self) == other

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: tuple[T, ...] | LongTuple[T]) -> tuple[T, ...]:
        return tuple(self) + other

    def __radd__(self, other: tuple[T, ...]) -> tuple[T, ...]:
        # A list must be left to extend itself by `+=`.
        return other + tuple(self) if isinstance(other, tuple) else NotImplemented

    def __repr__(self) -> str:
        return repr(tuple(self))


def _cut(items: tuple[T, ...]) -> tuple[tuple[T, ...], ...]:
    return tuple([items[start : start + _FAN] for start in range(0, len(items), _FAN)])


def _with(items: tuple[T, ...], index: int, item: T) -> tuple[T, ...]:
    return (*items[:index], item, *items[index + 1 :])


def _unshared(ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> list[tuple[int, Any, Any]]:
    return [(index, each, theirs[index]) for index, each in enumerate(ours) if each is not theirs[index]]
