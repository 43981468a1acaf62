"""The bundled examples."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passlens.errors import unknown_name
from passlens_resources import EXAMPLES

_SUFFIX = ".example.toml"


@dataclass(frozen=True)
class Example:
    name: str
    question: str
    """What the example answers."""
    about: str
    path: Path
    rank: int
    """Its place on the welcome page."""
    show_pass: str = ""
    show_node: str = ""
    target: str = ""
    pipeline: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of `Document.configure`."""


def examples() -> list[Example]:
    found = []
    for path in EXAMPLES.glob(f"*{_SUFFIX}"):
        fields = tomllib.loads(path.read_text(encoding="utf-8"))
        if "plugins" in (pipeline := fields.get("pipeline", {})):
            pipeline["plugins"] = [EXAMPLES / name for name in pipeline["plugins"]]
        found.append(Example(path.name.removesuffix(_SUFFIX), path=EXAMPLES / fields.pop("file"), **fields))
    return sorted(found, key=lambda example: (example.rank, example.name))


def default_example() -> Example:
    return examples()[0]


def example_named(name: str) -> Example:
    by_name = {example.name: example for example in examples()}
    if name not in by_name:
        raise unknown_name("example", name, by_name)
    return by_name[name]
