"""Another optimizer, whose passes are known only once it has been asked."""

import importlib.util
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from passlens.errors import InputError
from passlens.passes.passes import Pass

DEFAULT = "default"


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    """That of its package, and what its passes begin with."""
    title: str
    load: Callable[[], Sequence[tuple[Pass, bool]]]
    """Each pass, and whether it is in the default list. This starts the tool, which takes about a second."""

    @property
    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.name.replace("-", "_")) is not None

    @property
    def install_command(self) -> str:
        return f"pip install {self.name}"

    @cached_property
    def _loaded(self) -> Sequence[tuple[Pass, bool]]:
        if not self.is_installed:
            raise InputError(f"{self.name} is not installed. Install it with: {self.install_command}")
        return self.load()

    @cached_property
    def passes(self) -> Mapping[str, Pass]:
        """By full name. Raises `InputError` if the tool is missing or broken."""
        return {definition.name: definition for definition, _ in self._loaded}

    @property
    def default(self) -> list[str]:
        return [definition.name for definition, is_default in self._loaded if is_default]

    def spelt(self, name: str) -> str:
        """The tool's own spelling of a name that differs only in case, in separators, or in a final Pass or Rule."""
        if name in self.passes:
            return name
        return next((own for own in self.passes if _bare(own) == _bare(name)), name)


def _bare(name: str) -> str:
    return re.sub(r"(pass|rules?)$", "", re.sub(r"[-_]", "", name.lower()))
