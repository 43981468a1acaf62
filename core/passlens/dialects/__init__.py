"""The dialects, and which of them reads a file. A dialect is imported only when it is needed."""

from __future__ import annotations

import importlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.errors import InputError, unknown_name
from passlens.files import reading

if TYPE_CHECKING:
    from passlens.dialects.base import Dialect

SUFFIXES = {
    "onnx": (".onnx", ".onnxtxt", ".onnxtext", ".pb", ".txtpb", ".textproto", ".pbtxt", ".prototxt"),
    "anf": (".ir", ".mindir"),
    "dataset": (".json",),
    "onednn": (".json",),
}
_JSON_MARKS = {"dataset": rb'"op_type"\s*:', "onednn": rb'"graph"\s*:\s*\['}


def dialect_named(name: str) -> Dialect:
    if name not in SUFFIXES:
        raise unknown_name("dialect", name, SUFFIXES)
    dialect: Dialect = importlib.import_module(f"passlens.dialects.{name}.dialect").DIALECT
    return dialect


def dialect_of(path: Path) -> Dialect:
    if path.is_dir():
        return dialect_named("anf")
    with reading(path) as file:
        head = file.read(64)
        if not head:
            raise InputError(f"{path} is empty.")
        if head.startswith(b"version https://git-lfs"):
            raise InputError(f"{path} is a Git LFS pointer, not the file itself. Fetch it with 'git lfs pull'.")
        if path.suffix.lower() == ".json":
            return _json_dialect(path, head + file.read())
    for name, suffixes in SUFFIXES.items():
        if path.suffix.lower() in suffixes:
            return dialect_named(name)
    # A Hugging Face cache keeps models under bare hashes; an ONNX file starts with its IR version.
    if head.startswith(b"\x08"):
        return dialect_named("onnx")
    raise InputError(f"{path} is not a kind of file that Passlens reads: .onnx, .onnxtxt, .json, .ir or a dump folder.")


def _json_dialect(path: Path, content: bytes) -> Dialect:
    for name, mark in _JSON_MARKS.items():
        if re.search(mark, content):
            return dialect_named(name)
    from passlens.schema import read_json

    read_json(path)  # A file that is not JSON at all gets the more exact message.
    raise InputError(f"{path} is neither a MindSpore dataset pipeline (no 'op_type') nor a oneDNN graph (no 'graph').")
