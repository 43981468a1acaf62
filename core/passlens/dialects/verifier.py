"""What a dialect offers for checking that passes keep a graph's results, and what comes of it."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from passlens.passes import Trace


class Verdict(enum.Enum):
    EQUAL = "equal"
    DIVERGES = "diverges"
    AMPLIFIED_ROUNDING = "amplified rounding"
    """The results differ, but each step that moves them only rounds differently."""
    COULD_NOT_RUN = "could not run"
    """Of the original. A rewritten graph that does not run diverges."""


class Blame(Struct, frozen=True):
    """Where a step is in its trace."""

    pass_name: str
    round: int
    step: int
    """Its number in that run of the pass, from 1."""
    step_index: int
    """Its index in `trace.steps`."""
    rule: str
    node: int | None
    """The id of the node that it happens at."""
    node_label: str

    @classmethod
    def of(cls, trace: Trace, step_index: int) -> "Blame":
        run, step = trace.run_of(step_index), trace.steps[step_index]
        assert run is not None
        node, number = step.subject, step_index - run.first_step + 1
        return cls(run.name, run.round, number, step_index, step.rule, node.id if node.id >= 0 else None, node.label)

    def __str__(self) -> str:
        round_ = f", round {self.round}" if self.round > 1 else ""
        rule = "" if self.rule == self.pass_name else self.rule
        details = f"{rule} at {self.node_label}".strip() if self.node_label else rule
        return f"step {self.step:,} of {self.pass_name}{round_}" + (f" ({details})" if details else "")


class Verification(Struct, frozen=True):
    outcome: Verdict
    message: str
    """Complete: it names the step, the output and the size of the error."""
    inputs: str = ""
    """Which inputs were used, in words."""
    blame: Blame | None = None
    """The first step that changes the results; for amplified rounding, the first whose rounding moves them."""
    output: str | None = None
    error: float | None = None
    """The largest difference in that output. Infinite for NaN or infinity; None if it cannot be measured."""
    relative_error: float | None = None
    """The same, as a share of the output's peak."""
    runs: int = 0
    """How many states of the trace were run."""


@dataclass(frozen=True)
class Request:
    inputs: Path | Mapping[str, Any] | None = None
    """A file of inputs, or arrays by name. None for seeded ones."""
    seed: int = 0
    tolerance: float | None = None
    """Relative. None for that of each output's type."""
    every_pass: bool = False
    """Also look for a difference that later passes undo."""
    on_progress: Callable[[str], None] = lambda text: None
    is_cancelled: Callable[[], bool] = bool


class Verifier(ABC):
    """Runs states of a trace, and compares what they compute."""

    @abstractmethod
    def verify(self, trace: Trace, request: Request) -> Verification: ...

    @abstractmethod
    def save_step(self, trace: Trace, step_index: int, path: Path, request: Request) -> list[Path]:
        """Writes the nodes of a step, before and after it, with their inputs. Gives the files."""

    @abstractmethod
    def save_nodes(self, trace: Trace, state: int, nodes: Collection[int], path: Path, request: Request) -> list[Path]:
        """Writes these nodes, as they are after `state` steps, with their inputs. Gives the files."""
