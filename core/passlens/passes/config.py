"""Which passes run, in which order and with which settings: plain data, and its JSON file."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from passlens.errors import InputError
from passlens.ir import Module, Step
from passlens.ir.node import NodeName
from passlens.schema import convert, read_json, require_version, write_json

FORMAT = "passlens-config"
VERSION = 1


class PassEntry(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    enabled: bool = True
    priority: Annotated[float, Meta(ge=-1e30, le=1e30)] | None = None
    """None for the pass's own."""
    disabled_rules: tuple[str, ...] = ()
    plugin: str | UnsetType = UNSET
    """The name of the plugin that the pass comes from, for messages. It is never used to find code."""


class Skip(Struct, frozen=True, forbid_unknown_fields=True):
    """A step that is left out, in every round, to see what depends on it."""

    pass_name: str = msgspec.field(name="pass")
    rule: str
    node: NodeName

    def __str__(self) -> str:
        return f"{self.rule}{f' at {self.node.label}' if self.node.label else ''} in {self.pass_name}"

    def covers(self, step: Step, module: Module) -> bool:
        if step.rule != self.rule or (subject := step.subject).label != self.node.label:
            return False
        named = module.nodes.get(self.node.id)
        has_moved = bool(subject.label) and (named is None or named.label != subject.label)
        return subject.id == self.node.id or has_moved


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: str = FORMAT
    version: int = VERSION
    dialect: str = ""
    passes: tuple[PassEntry, ...] | None = None
    """None for the defaults. Otherwise a pass that is not listed is off."""
    settings: dict[str, Any] = {}
    skips: tuple[Skip, ...] = ()

    @classmethod
    def read(cls, path: Path) -> Config:
        return cls.from_json(read_json(path), path)

    @classmethod
    def from_json(cls, data: object, path: Path | str) -> Config:
        if isinstance(data, dict):
            if data.get("format", FORMAT) != FORMAT:
                raise InputError(f"{path} is not a pass config: its format is {data['format']!r}.")
            require_version(path, data.get("version"), VERSION)
        return convert(data, cls, path)

    def write(self, path: Path) -> None:
        write_json(path, self)

    def with_settings(self, settings: Mapping[str, Any]) -> Config:
        return replace(self, settings={**self.settings, **settings})

    def with_entry(self, index: int, **fields: Any) -> Config:
        entries = list(self.passes or ())
        entries[index] = replace(entries[index], **fields)
        return replace(self, passes=tuple(entries))

    def with_passes(self, names: Iterable[str], at: int | None = None) -> Config:
        """With more entries, such as `TOOL:PASS` or `TOOL:default`: before the entry `at`, or else last."""
        entries = list(self.passes or ())
        at = len(entries) if at is None else at
        priority = entries[at].priority if at < len(entries) else None
        entries[at:at] = [PassEntry(name, priority=priority) for name in names]
        return replace(self, passes=tuple(entries))

    def without_passes(self, names: Collection[str]) -> Config:
        """A tool's pass then leaves the list. Any other comes back, switched off."""
        entries = self.passes and tuple(entry for entry in self.passes if entry.name not in names)
        return replace(self, passes=entries, skips=tuple(skip for skip in self.skips if skip.pass_name not in names))

    def moved(self, index: int, to: int) -> Config:
        """With one entry moved. It takes the priority of the entry that it displaces, so that it stays there."""
        entries = list(self.passes or ())
        priority = entries[to].priority
        entries.insert(to, replace(entries.pop(index), priority=priority))
        return replace(self, passes=tuple(entries))


class Stored(NamedTuple):
    """A config with the file that held it, which messages about it name."""

    config: Config
    file: Path
