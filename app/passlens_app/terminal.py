"""What the commands print."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}


def plain(text: object) -> str:
    """Text from a file with its control characters spelt out, so that it cannot drive the terminal."""
    return str(text).translate(_ESCAPES)


def print_line(text: str) -> None:
    print(plain(text))


def print_message(text: str) -> None:
    print(f"passlens: {plain(text)}", file=sys.stderr)


def print_json(report: Mapping[str, Any]) -> None:
    print(json.dumps(_strict(report), indent=2, default=str))


def _strict(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they become words."""
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], numeric: Iterable[str] = ()) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    right = set(numeric)
    for heading in headings:
        table.add_column(Text(heading), justify="right" if heading in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
