"""CSV that a spreadsheet shows as it is, and never runs as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from passlens.files import write_text

_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def csv_text(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers stay numbers. All text is quoted, so that no other separator can start a cell inside it."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in (headings, *rows))
    return text.getvalue()


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Without the byte-order mark, Excel takes UTF-8 for a legacy code page.
    write_text(path, "\ufeff" + csv_text(headings, rows))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return value
    text = "" if value is None else str(value)
    return f"'{text}" if text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_MARKS) else text
