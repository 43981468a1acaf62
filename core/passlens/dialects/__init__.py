"""The dialects, and which of them reads a file. A dialect is imported only when it is needed."""

from __future__ import annotations

import importlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.dialects.folders import files_under, snapshot_files
from passlens.errors import InputError, unknown_name
from passlens.files import is_folder, is_stream, reading, require_content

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


def _json_dialect(path: Path, content: bytes) -> Dialect:
    for name, mark in _JSON_MARKS.items():
        if re.search(mark, content):
            return dialect_named(name)
    from passlens.schema import read_json

    read_json(path)  # A file that is not JSON at all gets the more exact message.
    raise InputError(f"{path} is neither a MindSpore dataset pipeline (no 'op_type') nor a oneDNN graph (no 'graph').")
