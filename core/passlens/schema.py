"""Reads the files that users write by hand, with errors that name the place and suggest the nearest key."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from passlens.errors import InputError, unknown_name
from passlens.files import read_text

T = TypeVar("T")


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path | str) -> Any:
    """`path` says in messages where the text is from."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path}: the key '{key}' is given twice in one object.")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error


def convert(data: object, kind: type[T], path: Path | str) -> T:
    """Checks plain data against a msgspec type."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        place = f", at {place.strip('`').removeprefix('$.')}" if place else ""
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            keys = set(_keys(msgspec.inspect.type_info(kind), set())) - {unknown[1]}
            raise InputError(f"{path}{place}: {unknown_name('key', unknown[1], keys)}") from error
        raise InputError(f"{path}{place}: {problem}.") from error


def _keys(info: msgspec.inspect.Type, seen: set[type]) -> Iterator[str]:
    if isinstance(info, msgspec.inspect.StructType) and info.cls not in seen:
        seen.add(info.cls)
        for field in info.fields:
            yield field.encode_name
            yield from _keys(field.type, seen)
    for inner in (*getattr(info, "types", ()), getattr(info, "item_type", None), getattr(info, "value_type", None)):
        if inner is not None:
            yield from _keys(inner, seen)
