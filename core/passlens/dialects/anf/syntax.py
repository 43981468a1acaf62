"""The pieces of a line of an `.ir` file. It is a debug print with no escaping: brackets are all there is to go by."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from passlens.ir import Type

_MARKS = re.compile(r'"[^"]*"|[()\[\]{},]')
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_TENSOR = re.compile(r"(Ref\[)?Tensor[\[(](\w+)[\])]\]?(?:(?:, |x)(?:\[const vector\])?[(\[{]([-\d, ]*)[)\]}])?")
_SHORT_DTYPE = re.compile(r"(BF|F|I|U)(\d+)")
_LONG_DTYPES = {"BF": "bfloat", "F": "float", "I": "int", "U": "uint"}
_LOCATION = re.compile(
    r"(?:inlined:\s*)?In file (.+?)(?::(\d{1,19})(?:~\d+)?(?:, [\d~]+)?|\((\d{1,19})\))(?:/(.*?)/?)?"
)


def groups(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each outermost pair of brackets."""
    depth = start = 0
    for mark in _MARKS.finditer(text):
        if mark[0] in _OPENING:
            start = start if depth else mark.start()
            depth += 1
        elif mark[0] in _CLOSING:
            depth -= 1
            if not depth:
                yield start, mark.end()


def is_unfinished(text: str) -> bool:
    return text.count("(") > text.count(")") and left_open(text) > 0


def left_open(text: str) -> int:
    """How many more brackets it opens than it closes."""
    return sum((mark in _OPENING) - (mark in _CLOSING) for mark in _MARKS.findall(text))


def split(text: str) -> list[str]:
    """At the commas that are in no brackets or quotes."""
    parts, depth, start = [], 0, 0
    for mark in _MARKS.finditer(text):
        if mark[0] != ",":
            depth += (mark[0] in _OPENING) - (mark[0] in _CLOSING)
        elif not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
    last = text[start:].strip()
    return [*parts, last] if last else parts


def split_application(text: str) -> tuple[str, list[str], str] | None:
    """The callee, the operands and the rest; None if the text is no application. A callee may end in brackets."""
    for start, end in groups(text):
        if text[start] == "(" and start and text[start - 1] != "$" and text[end : end + 1] != "(":
            return text[:start].strip(), split(text[start + 1 : end - 1]), text[end:].strip()
    return None


def entries(text: str) -> dict[str, str]:
    """Those of `key: value, …`. A bare value may hold commas of its own."""
    found: dict[str, str] = {}
    key = ""
    for part in split(text):
        name, colon, value = part.partition(":")
        if colon or not found:
            key = name.strip()
            found[key] = value.strip()
        else:
            found[key] += f", {part}"
    return found


def dtype_named(name: str) -> str:
    """NumPy's name for `Float32` or `F32`."""
    short = _SHORT_DTYPE.fullmatch(name)
    return f"{_LONG_DTYPES[short[1]]}{short[2]}" if short else name.lower()


@lru_cache(maxsize=1 << 14)
def read_type(text: str) -> Type | None:
    """From `<…>`, which is kept for the writer."""
    inner = text.removeprefix("<").removesuffix(">").strip()
    if inner in ("null", ""):
        return None
    spelt = f"<{inner}>".encode()
    if tensor := _TENSOR.match(inner):
        sizes = None if tensor[3] is None else [int(size) for size in re.findall(r"-?\d{1,19}", tensor[3])]
        shape = None if sizes is None or -2 in sizes else tuple(size if size >= 0 else None for size in sizes)
        plain = Type(dtype_named(tensor[2]), shape)
        return Type(plain.dtype, shape, f"ref {plain}" if tensor[1] else "", spelt)
    name = (split(inner) or [inner])[0].partition("x[const vector]")[0]
    return Type(text=re.sub(r"^(Object:(kObjectType)?|kMetaType)", "", name) or inner, extra=spelt)


def type_text(type_: Type | None) -> str:
    return type_.extra.decode() if type_ else "<null>"


@lru_cache(maxsize=1 << 14)
def read_types(text: str) -> tuple[Type | None, ...]:
    """From `(<…>, <…>)`."""
    inner = text.strip().removeprefix("(").removesuffix(")")
    return tuple(map(read_type, re.split(r"(?<=>),\s*(?=<)", inner))) if inner else ()


class Frame(NamedTuple):
    path: str
    line: int
    source: str
    is_indirect: bool
    """True for the code that the node was derived from, such as the forward operator of a gradient."""

    @property
    def is_library(self) -> bool:
        return bool(
            re.search(r"(^|[/\\])mindspore[/\\](ops|nn|common|_extends|mint|numpy|train|parallel)\b", self.path)
        )


@lru_cache(maxsize=1 << 14)
def frames(comments: tuple[str, ...]) -> tuple[Frame, ...]:
    """The source locations among a node's comments, outermost first."""
    found: list[Frame] = []
    is_indirect = False
    for comment in comments:
        is_indirect = is_indirect or comment.startswith("Corresponding")
        if location := _LOCATION.fullmatch(comment):
            frame = Frame(location[1], int(location[2] or location[3]), (location[4] or "").strip(), is_indirect)
            # The releases that write `path(line)` start with the innermost frame.
            found.insert(0 if location[3] else len(found), frame)
    return tuple(found)


def python_line(comments: tuple[str, ...]) -> Frame | None:
    """The innermost line of the user's own code, or else of any."""
    candidates = reversed(frames(comments))
    return min(candidates, key=lambda frame: (frame.is_library, frame.is_indirect), default=None)
