"""What the text of a constant stands for."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from passlens.dialects.anf.syntax import dtype_named, read_type, split
from passlens.ir import Type

_NUMBER = r"[-+]?(?:(?:\d{1,40}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|inf|nan)"
_SCALAR = re.compile(rf"((?:BF|[FIU])\d+)\(({_NUMBER})\)|({_NUMBER})")
_TENSOR = re.compile(r"Tensor\(shape=\[([\d, ]*)\],\s*dtype=\s*(\w+),\s*value=\s*(.*)\)")
_TRUTHS = {"Bool(1)": True, "true": True, "True": True, "Bool(0)": False, "false": False, "False": False}
_MONADS = {"U": "U", "UMonad": "U", "UMonad[U]": "U", "IO": "IO", "IOMonad": "IO", "IOMonad[IO]": "IO"}


@dataclass(frozen=True)
class Numbers:
    """A scalar or a tensor whose numbers are printed."""

    values: tuple[int | float, ...]
    """All of them, or one that fills the shape."""
    dtype: str = ""
    """As it is spelt; empty for a bare number."""
    shape: tuple[int, ...] | None = None
    """None for a scalar that is no tensor."""

    def is_all(self, number: int) -> bool:
        return all(value == number for value in self.values)

    @property
    def type(self) -> Type | None:
        if self.shape is None:
            return None
        return read_type(f"<Tensor[{self.dtype}], ({', '.join(map(str, self.shape))})>")

    def __str__(self) -> str:
        listed = " ".join(map(str, self.values))
        if self.shape is None:
            return f"{self.dtype}({listed})" if self.dtype else listed
        value = f"[{listed}]" if self.shape and len(self.values) == math.prod(self.shape) else listed
        return f"Tensor(shape={list(self.shape)}, dtype={self.dtype}, value={value})"


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("+-").isdigit() else float(text)


@lru_cache(maxsize=4096)
def numbers(text: str) -> Numbers | None:
    if scalar := _SCALAR.fullmatch(text):
        return Numbers((_number(scalar[2] or scalar[3]),), scalar[1] or "")
    if tensor := _TENSOR.fullmatch(text):
        shape = tuple(map(int, re.findall(r"\d{1,19}", tensor[1])))
        words = re.findall(r"[^\s,\[\]]+", tensor[3])
        if words and len(words) in (1, math.prod(shape)) and all(re.fullmatch(_NUMBER, word) for word in words):
            return Numbers(tuple(map(_number, words)), tensor[2], shape)
    return None


def integer(text: str) -> int | None:
    found = numbers(text)
    if found is None or found.shape is not None or "float" in dtype_named(found.dtype):
        return None
    return found.values[0] if isinstance(found.values[0], int) else None


def truth(text: str) -> bool | None:
    return _TRUTHS.get(text)


@lru_cache(maxsize=256)
def items(text: str) -> tuple[str, ...] | None:
    """Those of a tuple or a list."""
    return tuple(split(text[1:-1])) if text[:1] + text[-1:] in ("()", "[]") else None


def ref_key(text: str) -> str | None:
    return text[len("RefKey[") : -1] if text.startswith("RefKey[") and text.endswith("]") else None


def monad(text: str) -> str | None:
    """The kind of state that the constant starts: `U` for memory, `IO` for output."""
    return _MONADS.get(text)


def short_text(text: str) -> str:
    """As a card shows it."""
    if tensor := _TENSOR.fullmatch(text):
        found = numbers(text)
        if found and len(found.values) <= 4:
            return f"tensor {' '.join(f'{value:g}' for value in found.values)}"
        return f"tensor ‹{tensor[1].replace(', ', '×')}›"
    if (value := truth(text)) is not None:
        return str(value).lower()
    return monad(text) or re.sub(r"\b[FIU]\d+\(([^()]*)\)", r"\1", text)
