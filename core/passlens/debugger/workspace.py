"""A workspace file: an input, its pipeline, the user's notes and breakpoints, and where they were looking."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path, PurePath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from passlens.debugger.breakpoints import Breakpoint
from passlens.debugger.messages import Mode, NodeName, Note, Position
from passlens.errors import InputError
from passlens.files import is_there, reading, real_path
from passlens.offload.verdict import AS_IT_IS, WhatIf
from passlens.passes import Config
from passlens.picture.arrangement import Arrangement
from passlens.schema import convert, read_json, require_version, write_json

FORMAT = "passlens-workspace"
VERSION = 1
SUFFIX = ".passlens"
FARTHEST = 10**12
SEARCHED_BYTES = 4 << 20


class MissingInputError(InputError):
    pass


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    path: str
    """In the file, relative to it and with forward slashes, so that the folder can move to any system."""
    sha256: str = ""


class Desk(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the user has put on top of the pipeline."""

    target: str = ""
    """A name, or the path of a target file."""
    what_if: WhatIf = AS_IT_IS
    breakpoints: tuple[Breakpoint, ...] = ()
    notes: tuple[Note, ...] = ()


class Place(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    position: Position = Position()
    mode: Mode = Mode.SIDE_BY_SIDE
    arrangement: Arrangement = Arrangement()
    selection: NodeName | None = None
    anchor: NodeName | None = None
    """The view is kept by a node and not by coordinates, which another release may lay out differently."""
    offset: tuple[float, float] = (0, 0)
    """From the middle of the anchor's top edge to the middle of the view."""
    zoom: float = 1


class Workspace(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: str = FORMAT
    version: int = VERSION
    inputs: tuple[Input, ...]
    """One; or two, which are compared."""
    plugins: tuple[str, ...] = ()
    """Never run without asking."""
    config: Config = msgspec.field(default_factory=Config)
    desk: Desk = Desk()
    view: Place = Place()

    @classmethod
    def read(cls, path: Path) -> Workspace:
        """With its paths made absolute."""
        data = read_json(path)
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError(f"{path} is not a Passlens workspace.")
        if "version" not in data:
            raise InputError(f"{path} has no key 'version'.")
        require_version(path, data["version"], VERSION)
        workspace = convert(data, cls, path)
        if len(workspace.inputs) not in (1, 2):
            raise InputError(f"{path}, at inputs: a workspace has one or two inputs.")
        if not 1e-7 < workspace.view.zoom < 100:
            raise InputError(f"{path}, at view.zoom: expected a zoom between 0 and 100.")
        if min(workspace.view.position.step or 0, workspace.view.position.repeat) < 0:
            raise InputError(f"{path}, at view.position: its step and repeat count from 0.")
        if not all(abs(distance) < FARTHEST for distance in workspace.view.offset):
            raise InputError(f"{path}, at view.offset: expected two numbers within {FARTHEST:,}.")
        return workspace._with_paths(lambda stored: os.path.normpath(_folder_of(path) / stored))

    def write(self, path: Path) -> None:
        write_json(path, self._with_paths(lambda absolute: _relative(absolute, _folder_of(path))))

    def _with_paths(self, moved: Callable[[str], str]) -> Workspace:
        target = self.desk.target
        return replace(
            self,
            inputs=tuple(replace(each, path=moved(each.path)) for each in self.inputs),
            plugins=tuple(moved(name) if name.lower().endswith(".py") else name for name in self.plugins),
            desk=replace(self.desk, target=moved(target) if target.lower().endswith(".toml") else target),
        )

    @property
    def paths(self) -> list[Path]:
        return [Path(each.path) for each in self.inputs]

    @property
    def config_without_plugins(self) -> Config:
        """For as long as the user has not let them run."""
        names = {entry.name for entry in self.config.passes or () if entry.plugin}
        settings = {key: value for key, value in self.config.settings.items() if key.rpartition(".")[0] not in names}
        return replace(self.config.without_passes(names), settings=settings)

    def with_input(self, path: Path) -> Workspace:
        """With this file in the place of the first input that is missing."""
        missing = next((each for each in self.inputs if not is_there(Path(each.path))), None)
        return replace(
            self, inputs=tuple(replace(each, path=str(path)) if each is missing else each for each in self.inputs)
        )

    def require_inputs(self, path: Path) -> None:
        for wanted in self.paths:
            if not is_there(wanted):
                raise MissingInputError(f"{wanted}, the input of {path}, is missing. The workspace is left as it is.")

    def changed_inputs(self) -> list[Path]:
        return [Path(each.path) for each in self.inputs if each.sha256 not in ("", content_hash(Path(each.path)))]


def is_workspace(path: Path) -> bool:
    """By its suffix; or, since it is JSON and people name it so, by its key `format`."""
    if path.suffix.lower() == ".json" and path.is_file():
        with reading(path) as file:
            return bool(re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), file.read(SEARCHED_BYTES)))
    return path.suffix.lower() == SUFFIX


def content_hash(path: Path) -> str:
    """SHA-256 of a file; for a folder, of the names and hashes of the files in it."""
    if path.is_dir():
        files = sorted(each for each in path.rglob("*") if each.is_file() and each.suffix.lower() != SUFFIX)
        listing = "".join(f"{content_hash(each)} {each.relative_to(path).as_posix()}\n" for each in files)
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
    with reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _folder_of(path: Path) -> Path:
    """That of the real file, so that a workspace means the same through a link to it."""
    return (real_path(path) if path.is_symlink() else path.absolute()).parent


def _relative(path: str, folder: Path) -> str:
    whole = Path(path).absolute()
    return PurePath(os.path.relpath(whole, folder) if whole.anchor == folder.anchor else whole).as_posix()
