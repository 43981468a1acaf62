"""A file on its way into the window."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passlens.debugger.client import Worker


@dataclass
class Launch:
    """Making one starts a worker on the file. The command line does that before it loads Qt, so both load at once."""

    path: Path
    pipeline: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of `Document.configure`."""
    show_pass: str = ""
    show_step: int | None = None

    def __post_init__(self) -> None:
        self.worker = Worker()
        self.request = self.worker.send("", "open", self.path)

    @classmethod
    def of_example(cls, name: str, pipeline: dict[str, Any] | None = None) -> "Launch":
        from passlens.debugger.examples import example_named

        example = example_named(name)
        given = {
            key: value
            for key, value in (pipeline or {}).items()
            if value not in (None, {}) and (value or key == "passes")
        }
        return cls(example.path, {**example.pipeline, **given}, "" if given else example.show_pass)
