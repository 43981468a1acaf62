"""The files that users edit by hand, read with errors that name the place and suggest the nearest key."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from passlens.errors import InputError, unknown_name
from passlens.files import read_text, write_text
from passlens.json_text import decode_deep

T = TypeVar("T")
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..))", re.IGNORECASE)


def read_json(path: Path, levels: int = 0) -> Any:
    return parse_json(read_text(path), path, levels=levels)


def write_json(path: Path, data: msgspec.Struct) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(data)).decode() + "\n")


def parse_json(text: str, path: Path | str, *, levels: int = 0, allows_repeats: bool = False) -> Any:
    """`path` says in messages where the text is from. `levels` is for a format that may nest thousands deep."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path}: the key '{key}' is given twice in one object.")
            found[key] = value
        return found

    def refusal(at: int, cause: str) -> InputError:
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        return InputError(f"{path}, line {line}, column {column}: not valid JSON: {cause}.")

    for escape in _ESCAPE.finditer(text) if "\\u" in text else ():
        if escape["half"]:
            raise refusal(escape.start(), f"{escape[0]} is half of a character")
    decoder = json.JSONDecoder(object_pairs_hook=None if allows_repeats else without_repeats)
    try:
        try:
            return decoder.decode(text)
        except RecursionError:
            if not levels:
                raise
        return decode_deep(decoder, text, levels)
    except json.JSONDecodeError as error:
        is_cut_off = not text[error.pos :].strip() or error.msg.startswith("Unterminated")
        raise refusal(error.pos, "it is cut off" if is_cut_off else error.msg.removesuffix(" at")) from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error
    except ValueError as error:
        raise InputError(f"{path} holds a number that is too long.") from error


def is_nested_over(levels: int, values: list[Any]) -> bool:
    """Of plain data. What passes can be given to code that recurses."""
    for _ in range(levels):
        containers = [each.values() if type(each) is dict else each for each in values if type(each) in (dict, list)]
        if not (values := [value for container in containers for value in container]):
            return False
    return True


def require_version(path: Path | str, found: object, supported: int) -> None:
    """A version that is no number is left for `convert` to refuse."""
    if type(found) is int and found != supported:
        raise InputError(f"{path} has version {found}, and this Passlens reads version {supported}.")


def convert(data: object, kind: type[T], path: Path | str) -> T:
    """Checks plain data against a msgspec type."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        steps = re.findall(r"\w+|\[.*?\]", place)
        place = f", at {place.strip('`').removeprefix('$.')}" if place else ""
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            keys = _keys(msgspec.inspect.type_info(kind), steps)
            raise InputError(f"{path}{place}: {unknown_name('key', unknown[1], keys)}") from error
        raise InputError(f"{path}{place}: {problem}.") from error


def _keys(info: msgspec.inspect.Type, steps: list[str]) -> Iterator[str]:
    """Those of the object that the steps lead to. A step is a key, or an index in brackets."""
    if isinstance(info, msgspec.inspect.StructType):
        for field in info.fields:
            if not steps:
                yield field.encode_name
            elif field.encode_name == steps[0]:
                yield from _keys(field.type, steps[1:])
    for choice in getattr(info, "types", ()):
        yield from _keys(choice, steps)
    if steps and (inner := getattr(info, "item_type", None) or getattr(info, "value_type", None)):
        yield from _keys(inner, steps[1:])
