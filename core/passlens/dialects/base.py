"""All that the rest of Passlens knows about a dialect."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.errors import InputError
from passlens.ir import Module, Node, Outcome, Remark
from passlens.passes import Config, Plan, Registry, Settings, Trace
from passlens.picture.hints import Hints

if TYPE_CHECKING:
    from passlens.dialects.verifier import Verifier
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
    data_files: tuple[Path, ...] = ()
    """Those that the file refers to for its weights."""


def first_error(remarks: Iterable[Remark]) -> Remark | None:
    return next((remark for remark in remarks if remark.outcome is Outcome.ERROR), None)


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
    has_ordered_interface = True
    """False if the order of the main graph's inputs and outputs means nothing, so that no difference lies in it."""
    writes_any_state = False
    """True if `write` needs nothing but the nodes, so that it can write a state that is part one file, part another."""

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

    def origin(self, node: Node) -> Hashable:
        """What helps to know a node again in another file, such as its source line; None if nothing does."""
        return None

    def hides_idle_passes(self, module: Module) -> bool:
        """Whether the pass list starts without the passes that change nothing, for a module that `read` returned."""
        return False

    def read_config(self, path: Path) -> tuple[Config, list[Remark]]:
        """A config file, with anything that its user should be told about it."""
        return Config.read(path), []

    def shape_settings(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
        """The settings that fix the shapes of these inputs."""
        raise InputError(f"Input shapes cannot be set for {self.title}.")

    def config_exports(self) -> Mapping[str, Callable[[Plan, Path], None]]:
        """Writers of other systems' config files, by title."""
        return {}

    def explain(self, trace: Trace, node: Node) -> list[Remark]:
        """More about a node of the original, worked out only when the user looks at it. The most telling first."""
        return []

    def node_options(self, module: Module, node: Node, settings: Settings) -> list[NodeOption]:
        return []

    def offloading(self) -> Offloading | None:
        """None for a dialect that has no targets."""
        return None

    def verifier(self) -> Verifier | None:
        """None for a dialect whose graphs cannot be run."""
        return None

    def with_origins(self, module: Module, origins: Mapping[int, Sequence[str]]) -> Module:
        """A copy in which these nodes carry the names of the original nodes that they came from, for writing."""
        raise InputError(f"The file format of {self.title} has no place for where nodes came from.")

    def report(self, trace: Trace) -> dict[str, Any]:
        """The dialect's own keys of `run --json`."""
        return {}
