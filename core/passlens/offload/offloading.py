"""What a dialect offers for offload checks: its targets, and its description of a state."""

from __future__ import annotations

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.errors import unknown_name

if TYPE_CHECKING:
    from passlens.ir import Module
    from passlens.offload.checked_target import CheckedTarget
    from passlens.offload.survey import Survey
    from passlens.offload.target import Target


class Offloading(ABC):
    """A built-in target is one file, named as the target is (with `_` for `-` in a module's name).

    It is either a target file in `files`, or a module of `package` that sets `TARGET` and has the title as the first
    line of its docstring. Where there are both, the module is the target, and builds on the file.
    """

    def __init__(self, package: str, files: Path) -> None:
        self._package = package
        self._files = files
        self._loaded: dict[str, Target] = {}

    @abstractmethod
    def survey(self, module: Module, target: Target) -> Survey: ...

    @abstractmethod
    def operator_names(self, like: str) -> Collection[str] | None:
        """The operators that this name must be one of; None if any such name may exist."""

    @abstractmethod
    def attribute_names(self, op: str) -> Collection[str] | None:
        """None if the operator is unknown."""

    @abstractmethod
    def dtype_names(self) -> Collection[str]: ...

    @cached_property
    def _built_in(self) -> dict[str, tuple[Path, str]]:
        """The file and the title of each, found without importing or checking any."""
        found = {}
        for path in self._files.glob("*.toml"):
            title = re.search(r'^title = "(.*)"', path.read_text(encoding="utf-8"), re.MULTILINE)
            found[path.stem] = path, title[1] if title else path.stem
        for path in Path(importlib.import_module(self._package).__path__[0]).glob("*.py"):
            text = path.read_text(encoding="utf-8")
            if re.search(r"^TARGET\b", text, re.MULTILINE):
                found[path.stem.replace("_", "-")] = path, text.partition("\n")[0].strip('".')
        return found

    def titles(self) -> dict[str, str]:
        """Each target's title, by name."""
        titles = {name: title for name, (_, title) in self._built_in.items()}
        titles |= {name: target.title or name for name, target in self._loaded.items()}
        return dict(sorted(titles.items()))

    def find_providers(self) -> None:
        """Adds to `titles` the targets that it takes a slow look at the machine to find."""
        return

    def register(self, target: Target) -> None:
        """Adds a target, in place of any that has its name."""
        self._loaded[target.name] = target

    def target(self, name: str) -> Target:
        """Always the same object, so that rules added to its checkers stay."""
        if name not in self._loaded:
            if name not in self._built_in:
                raise unknown_name("target", name, self.titles())
            path = self._built_in[name][0]
            is_file = path.suffix == ".toml"
            target = self.read(path) if is_file else importlib.import_module(f"{self._package}.{path.stem}").TARGET
            self._loaded[name] = target
        return self._loaded[name]

    def read(self, path: Path) -> CheckedTarget:
        """A new target from a target file."""
        from passlens.offload.target_file import read_target

        return read_target(path, self)

    def read_built_in(self, name: str) -> CheckedTarget:
        return self.read(self._files / f"{name}.toml")
