"""All that the rest of Passlens knows about a dialect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.errors import InputError
from passlens.ir import Module, Node, Remark
from passlens.passes import Config, Registry, Settings, Trace
from passlens.picture.hints import Hints

if TYPE_CHECKING:
    from passlens.offload.offloading import Offloading


@dataclass(frozen=True)
class Reading:
    """What a reader made of a file."""

    module: Module
    remarks: tuple[Remark, ...] = ()
    fault: Remark | None = None
    """The remark, if any, that makes the graph unfit to rewrite: a cycle, a dangling name. It is still shown."""
    detach: Callable[[], None] = lambda: None
    """Ends the module's reliance on the file staying as it is."""


@dataclass(frozen=True)
class NodeOption:
    """A choice that the inspector offers on a node."""

    label: str
    current: str
    choices: Mapping[str, Mapping[str, Any]]
    """For each choice, the settings that it changes."""


class Dialect(ABC):
    name: str
    title: str
    """What users call such a file."""
    save_suffixes: tuple[str, ...]
    hints: Hints

    @abstractmethod
    def read(self, path: Path) -> Reading:
        """Raises `InputError` only if there is nothing to show."""

    @abstractmethod
    def write(self, module: Module, path: Path) -> None: ...

    @abstractmethod
    def registry(self, module: Module) -> Registry:
        """A new registry with the passes for a module that `read` returned."""

    def check(self, module: Module) -> list[Remark]:
        """What is wrong with any state. It may be slow: the first picture does not wait for it."""
        return []

    def read_config(self, path: Path) -> tuple[Config, list[Remark]]:
        """A config file, with anything that its user should be told about it."""
        return Config.read(path), []

    def shape_settings(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
        """The settings that fix the shapes of these inputs."""
        raise InputError(f"Input shapes cannot be set for {self.title}.")

    def node_options(self, module: Module, node: Node, settings: Settings) -> list[NodeOption]:
        return []

    def offloading(self) -> Offloading | None:
        """None for a dialect that has no targets."""
        return None

    def report(self, trace: Trace) -> dict[str, Any]:
        """The dialect's own keys of `run --json`."""
        return {}
