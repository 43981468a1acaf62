"""What the commands print."""

import codecs
import io
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from passlens.json_text import indented

_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}
_IN_ASCII = {"−": "-", "–": "-", "─": "-", "×": "x", "→": "->", "…": "...", "≤": "<=", "≥": ">=", "·": "."}


def accept_any_encoding() -> None:
    """What the terminal cannot show is then spelt in ASCII, or as an escape."""
    codecs.register_error("passlens", _respelt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="passlens")


def _respelt(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans(_IN_ASCII))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def plain(text: object) -> str:
    """Text from a file with its control characters spelt out, so that it cannot drive the terminal."""
    return str(text).translate(_ESCAPES)


def print_line(text: str) -> None:
    print(plain(text))


def print_message(text: str) -> None:
    print(f"passlens: {plain(text)}", file=sys.stderr)


def print_first(lines: Sequence[str], most: int, show: Callable[[str], None] = print_line) -> None:
    for line in lines[:most]:
        show(line)
    if len(lines) > most:
        show(f"… and {len(lines) - most:,} more, which --json lists.")


def print_json(report: Mapping[str, Any]) -> None:
    print(indented(report, strict=True))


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
