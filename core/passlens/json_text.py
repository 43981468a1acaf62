"""JSON of any depth. Python's own reader and writer recurse, and give up at a few hundred levels."""

import json
import json.scanner
import math
import sys
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

DEEPEST_INDENT = 60
"""Levels. Without a bound, the spaces would grow with the square of the depth."""


def decode_deep(decoder: json.JSONDecoder, text: str, levels: int) -> Any:
    """Raises `RecursionError` a little past `levels`. The scanner that is written in Python needs no C stack."""
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(usual + 2 * levels)
    try:
        return decoder.decode(text)
    except RecursionError as error:
        raise error.with_traceback(None) from None
    finally:
        sys.setrecursionlimit(usual)


def indented(value: Any, strict: bool = False) -> str:
    """As `json.dumps` with an indent of 2. With `strict`, infinity and NaN become words, since JSON has neither."""
    encode = json.JSONEncoder(default=str).encode
    parts: list[str] = []
    stack: list[tuple[Iterator[tuple[Any, Any]], str]] = [(iter([(None, value)]), "")]
    separator = ""
    while stack:
        entries, closing = stack[-1]
        margin = "\n" + "  " * min(len(stack) - 1, DEEPEST_INDENT)
        for key, item in entries:
            parts.append(separator + margin)
            if closing == "}":
                parts.append(encode(key if isinstance(key, str) else encode(key).strip('"')) + ": ")
            separator = ","
            if item is None or type(item) is bool:
                parts.append("null" if item is None else "true" if item else "false")
            elif type(item) is int:
                parts.append(str(item))
            elif isinstance(item, str | float):
                parts.append(
                    encode(str(item) if strict and isinstance(item, float) and not math.isfinite(item) else item)
                )
            elif not isinstance(item, list | tuple | Mapping):
                parts.append(encode(item))
            elif not item:
                parts.append("{}" if isinstance(item, Mapping) else "[]")
            else:
                is_object, separator = isinstance(item, Mapping), ""
                parts.append("{" if is_object else "[")
                stack.append((iter(item.items()), "}") if isinstance(item, Mapping) else (zip(repeat(None), item), "]"))
                break
        else:
            stack.pop()
            if stack:
                parts.append("\n" + "  " * min(len(stack) - 1, DEEPEST_INDENT) + closing)
    return "".join(parts)[1:]
