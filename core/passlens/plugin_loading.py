"""Finds a plugin that the user has named, and runs its code afresh."""

from __future__ import annotations

import importlib.machinery
import importlib.metadata
import importlib.util
import linecache
import re
import sys
import traceback
from collections.abc import Hashable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from types import CodeType
from typing import Any

from passlens import guarding
from passlens.errors import InputError, unknown_name
from passlens.files import reading
from passlens.isolation import RemoteError
from passlens.plugins import LOADING, Additions

ENTRY_POINTS = "passlens.plugins"


@dataclass(frozen=True)
class Code:
    """Enough to load the same plugin in another process, although the file may have been saved again."""

    name: str
    path: Path
    source: bytes
    module: str = ""
    """Of an installed plugin."""
    function: str = ""
    """The one that its entry point names, which is called after the module has run."""


@dataclass(frozen=True)
class Plugin:
    code: Code
    additions: Additions
    files: tuple[Path, ...]
    """Its own, and those beside it that it imports."""
    version: Hashable

    @property
    def has_targets(self) -> bool:
        return bool(self.additions.targets or self.additions.checkers)


def installed_plugins() -> dict[str, importlib.metadata.EntryPoint]:
    """Listing them runs none."""
    return {entry.name: entry for entry in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def find_plugin(named: str | PathLike[str]) -> Code:
    """A file; or, for a bare word, an installed plugin."""
    path = Path(named)
    if isinstance(named, str) and path.name == named and path.suffix.lower() != ".py":
        if entry := (installed := installed_plugins()).get(named):
            path = _origin(named, entry.module)
            return Code(named, path, _read(path), entry.module, entry.attr or "")
        if not path.is_file():
            raise InputError(f"{unknown_name('installed plugin', named, installed)} A plugin's file ends in .py.")
    return Code(path.stem, path.absolute(), _read(path))


def _read(path: Path) -> bytes:
    with reading(path) as file:
        return file.read()


def _origin(name: str, module: str) -> Path:
    try:
        spec = guarding.call(importlib.util.find_spec, module)
    except RemoteError as error:
        raise InputError(f"The plugin '{name}' cannot be imported: {error}") from error
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise InputError(f"The plugin '{name}' names the module {module}, whose source is not installed.")
    return Path(spec.origin or "")


class _SourceLoader(importlib.machinery.SourceFileLoader):
    """Bytecode is judged by size and whole seconds, so after a quick edit it would be stale."""

    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.get_data(self.path), self.path)


def _compiled(source: bytes, path: str) -> CodeType:
    linecache.cache.pop(path, None)
    return compile(source, path, "exec", dont_inherit=True)


class _Neighbours:
    """Imports the modules beside a plugin, after the installed ones, and forgets them before its next load."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, Path] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        find = importlib.machinery.PathFinder.find_spec
        spec = find(name, path) or (None if path else find(name, [str(self.folder)]))
        if spec is None or name.partition(".")[0] in sys.stdlib_module_names or name.startswith("passlens"):
            return None
        if not (spec.origin or "").endswith(".py"):
            return spec if spec.origin is None and not find(name, path) else None
        file = Path(spec.origin or "")
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
        if is_installed or not file.is_relative_to(self.folder):
            return None
        spec.loader = _SourceLoader(name, str(file))
        self.files[name] = file
        return spec


def _import_beside(folder: Path) -> _Neighbours:
    """Two plugins may each have a `helpers` of their own, so all earlier neighbours are forgotten."""
    for earlier in [each for each in sys.meta_path if isinstance(each, _Neighbours)]:
        for name in earlier.files:
            sys.modules.pop(name, None)
        if earlier.folder == folder:
            sys.meta_path.remove(earlier)
    importlib.invalidate_caches()
    # It stays, for imports inside functions.
    sys.meta_path.insert(0, finder := _Neighbours(folder))
    return finder


def load_plugin(code: Code) -> Plugin:
    additions = Additions()
    token = LOADING.set(additions)
    neighbours = _Neighbours(code.path.parent) if code.module else _import_beside(code.path.parent)
    try:
        guarding.call(_execute, code)
    except RemoteError as error:
        raise explained(error, code, [code.path, *neighbours.files.values()]) from error
    finally:
        LOADING.reset(token)
    if additions == Additions():
        raise InputError(
            f"{code.path} registers nothing. After 'from passlens import plugins', put @plugins.rule(PATTERN) or "
            "@plugins.model_pass above a function, or call plugins.add(...)."
        )
    files = (code.path, *neighbours.files.values())
    return Plugin(code, additions, files, (code, *map(_stamp, files)))


def _stamp(path: Path) -> Hashable:
    return (path.stat().st_mtime_ns, path.read_bytes()) if path.is_file() else None


def _execute(code: Code) -> None:
    name = code.module or "passlens_plugin_" + re.sub(r"\W", "_", code.name)
    spec = importlib.util.spec_from_file_location(name, code.path, loader=_SourceLoader(name, str(code.path)))
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(_compiled(code.source, str(code.path)), vars(module))
    if code.function:
        getattr(module, code.function)()


def explained(error: RemoteError, code: Code, files: list[Path]) -> InputError:
    """An error that names the last line of the plugin's own that ran."""
    cause, place, message = error.__cause__, str(code.path), str(error)
    for frame in traceback.extract_tb(cause.__traceback__) if cause else ():
        if Path(frame.filename) in files:
            place = f"{frame.filename}, line {frame.lineno}"
    if isinstance(cause, SyntaxError) and cause.filename and cause.lineno:
        place, message = f"{cause.filename}, line {cause.lineno}", f"{type(cause).__name__}: {cause.msg}"
    return InputError(f"{place}: {message}")
