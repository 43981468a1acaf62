"""The dialects, and which of them reads a file. A dialect is imported only when it is needed."""

from __future__ import annotations

import importlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.errors import InputError, unknown_name
from passlens.files import is_folder, is_stream, reading, require_content, unreadable

if TYPE_CHECKING:
    from passlens.dialects.base import Dialect

SUFFIXES = {
    "onnx": (".onnx", ".onnxtxt", ".onnxtext", ".pb", ".txtpb", ".textproto", ".pbtxt", ".prototxt"),
    "anf": (".ir", ".mindir"),
    "dataset": (".json",),
    "onednn": (".json",),
}
_JSON_MARKS = {"dataset": rb'"op_type"\s*:', "onednn": rb'"graph"\s*:\s*\['}
SERIES = " snapshots"
"""Ends the dialect's name in a module that runs through several files."""
DEEPEST_SUBFOLDER = 3


def dialect_named(name: str) -> Dialect:
    if name.endswith(SERIES):
        from passlens.dialects.series import SeriesDialect

        return SeriesDialect(dialect_named(name.removesuffix(SERIES)))
    if name not in SUFFIXES:
        raise unknown_name("dialect", name, SUFFIXES)
    dialect: Dialect = importlib.import_module(f"passlens.dialects.{name}.dialect").DIALECT
    return dialect


def dialect_of(path: Path) -> Dialect:
    if is_folder(path):
        return _folder_dialect(path)
    if is_stream(path):
        raise InputError(f"{path} is a pipe or a device. Save the graph to a file first.")
    with reading(path) as file:
        require_content(path, head := file.read(64))
        if path.suffix.lower() == ".json":
            return _json_dialect(path, head + file.read())
    for name, suffixes in SUFFIXES.items():
        if path.suffix.lower() in suffixes:
            return dialect_named(name)
    # A Hugging Face cache keeps models under bare hashes; an ONNX file starts with its IR version.
    if head.startswith(b"\x08"):
        return dialect_named("onnx")
    raise InputError(f"{path} is not a kind of file that Passlens reads: .onnx, .onnxtxt, .json, .ir or a dump folder.")


def _folder_dialect(folder: Path) -> Dialect:
    if not files_under(folder, (".ir",), depth=0) and snapshot_files(folder):
        return dialect_named(f"onnx{SERIES}")
    if files_under(folder, (".ir",)):
        return dialect_named("anf")
    raise InputError(f"{folder} holds neither MindSpore .ir dumps nor .onnx snapshots.")


def snapshot_files(folder: Path) -> list[Path]:
    return files_under(folder, (".onnx", ".onnxtxt", ".onnxtext"), depth=0)


def files_under(folder: Path, suffixes: tuple[str, ...], depth: int = DEEPEST_SUBFOLDER) -> list[Path]:
    """In natural order, and without hidden ones, such as those that macOS adds to an archive."""
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise unreadable(folder, error) from error
    found = []
    for path in sorted(paths, key=lambda path: natural_order(path.stem)):
        if path.suffix.lower() in suffixes and not is_folder(path) and not is_stream(path):
            found.append(path)
        elif depth and is_folder(path) and os.access(path, os.R_OK):
            found += files_under(path, suffixes, depth - 1)
    return found


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key by which step_2 comes before step_10."""
    return [(int(part), "") if index % 2 else (-1, part.lower()) for index, part in enumerate(re.split(r"(\d+)", name))]


def _json_dialect(path: Path, content: bytes) -> Dialect:
    for name, mark in _JSON_MARKS.items():
        if re.search(mark, content):
            return dialect_named(name)
    from passlens.schema import read_json

    read_json(path)  # A file that is not JSON at all gets the more exact message.
    raise InputError(f"{path} is neither a MindSpore dataset pipeline (no 'op_type') nor a oneDNN graph (no 'graph').")
