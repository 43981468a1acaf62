"""A limit on a number, a word or a list of them, and how it reads."""

from __future__ import annotations

import math
from typing import Annotated, Any

from msgspec import Meta, Struct

Scalar = bool | int | float | str
Choice = Scalar | tuple[Scalar, ...]


class Limit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Bounds are inclusive. A list is held to it entry by entry, except where a choice is itself a list."""

    min: int | float | None = None
    max: int | float | None = None
    multiple_of: Annotated[int, Meta(ge=1)] | None = None
    one_of: Annotated[tuple[Choice, ...], Meta(min_length=1)] | None = None
    none_of: Annotated[tuple[Choice, ...], Meta(min_length=1)] | None = None

    def __post_init__(self) -> None:
        if {self.min, self.max, self.multiple_of, self.one_of, self.none_of} == {None}:
            raise ValueError("A limit needs min, max, multiple_of, one_of or none_of")
        if any(isinstance(bound, float) and math.isnan(bound) for bound in (self.min, self.max)):
            raise ValueError("A bound cannot be nan")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")

    def holds(self, value: Any) -> bool | None:
        """None if the value is unknown, or if only unknown entries of it could break the limit."""
        if not isinstance(value, tuple):
            return None if value is None else self._admits(value)
        if any(isinstance(choice, tuple) for choice in self.one_of or self.none_of or ()):
            return None if None in value else self._is_chosen(value) and all(map(self._is_within, value))
        if not all(self._admits(entry) for entry in value if entry is not None):
            return False
        return None if None in value else True

    def _admits(self, value: Any) -> bool:
        return self._is_chosen(value) and self._is_within(value)

    def _is_chosen(self, value: Any) -> bool:
        if self.one_of is not None and not any(_same(value, choice) for choice in self.one_of):
            return False
        return self.none_of is None or not any(_same(value, choice) for choice in self.none_of)

    def _is_within(self, value: Any) -> bool:
        if self.min is None and self.max is None and self.multiple_of is None:
            return True
        return (
            isinstance(value, int | float)
            and (self.min is None or value >= self.min or _same(value, self.min))
            and (self.max is None or value <= self.max or _same(value, self.max))
            and (self.multiple_of is None or value % self.multiple_of == 0)
        )

    def excess(self, value: Any) -> str:
        """Says by how much a whole number is too large, if it is."""
        if type(value) is int and type(self.max) is int and value > self.max:
            return f"it is {value}, which is {value - self.max} too many"
        return ""

    @property
    def plain(self) -> Any:
        """For `Remark.limit`: a lone maximum or choice as it is, and otherwise the words."""
        others = self.min, self.multiple_of, self.none_of
        if others == (None, None, None) and (self.max is None) != (self.one_of is None):
            return self.max if self.one_of is None else self.one_of[0] if len(self.one_of) == 1 else self.one_of
        return str(self)

    def __str__(self) -> str:
        parts = [_alternatives(self.one_of, "or")] if self.one_of else []
        if self.min is not None and self.max is not None:
            parts.append(f"from {spelled(self.min)} to {spelled(self.max)}")
        elif self.min is not None or self.max is not None:
            parts.append(f"at most {spelled(self.max)}" if self.min is None else f"at least {spelled(self.min)}")
        if self.multiple_of is not None:
            parts.append(f"a multiple of {self.multiple_of}")
        if self.none_of:
            parts.append(f"other than {_alternatives(self.none_of, 'and')}")
        return " and ".join(parts)


def at_most(most: float) -> Limit:
    return Limit(max=most)


def at_least(least: float) -> Limit:
    return Limit(min=least)


def between(least: float, most: float) -> Limit:
    return Limit(min=least, max=most)


def one_of(*choices: Choice) -> Limit:
    return Limit(one_of=choices)


def none_of(*choices: Choice) -> Limit:
    return Limit(none_of=choices)


def _same(value: Any, wanted: Any) -> bool:
    """Models hold floats in single precision, so their 0.1 is not quite the 0.1 of a target file."""
    if isinstance(value, tuple) and isinstance(wanted, tuple):
        return len(value) == len(wanted) and all(map(_same, value, wanted))
    if isinstance(value, float) and isinstance(wanted, float):
        return math.isclose(value, wanted, rel_tol=2**-24)
    return bool(value == wanted)


def _alternatives(choices: tuple[Choice, ...], word: str) -> str:
    *others, last = map(spelled, choices)
    return f"{', '.join(others)} {word} {last}" if others else last


def spelled(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "?" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)
