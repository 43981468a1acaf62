"""What every target is. `CheckedTarget` is the usual kind; another may find its partitions in any way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from passlens.ir import Group, Remark
from passlens.offload.survey import Flow, Survey
from passlens.offload.verdict import Judgement

DYNAMIC_INPUTS = "dynamic-inputs"
"""The rule of a whole-model remark that fixed input shapes would answer. `related` holds the inputs."""


@dataclass(frozen=True)
class Choice:
    """The nodes to make partitions of."""

    accepted: Set[int]
    """Those that the target accepts, as the what-if leaves them."""
    forced: Set[int] = frozenset()
    """Those among them that the user forces on."""
    waived: Set[str] = frozenset()
    """Causes that must not stop a node."""


@dataclass(frozen=True)
class Cut:
    partitions: Sequence[Group]
    """The offloaded ones. The placement adds boundary tensors to their `details`, and labels those without a label."""
    later: Mapping[int, Judgement] = field(default_factory=dict)
    """What depends on the choice, such as why an accepted node is in no partition. It follows a node's judgement."""
    remarks: Sequence[Remark] = ()
    """On the whole model."""


@dataclass(frozen=True)
class Assessment:
    judgements: Mapping[int, Judgement]
    """One for each operator in `Survey.order`."""
    cut: Callable[[Choice], Cut]
    """Ranking calls it once for each cause, so it should be quick. It must not read `Survey.module`."""
    remarks: Sequence[Remark] = ()
    """On the whole model. An error means that the target's tools would refuse it."""
    flow: Flow | None = None
    """None for the survey's own."""


class Target(ABC):
    name: str
    title: str
    rule_set: str
    """The system and the version whose rules these are."""
    basis: str = ""
    """What the result is, for a target that does not predict it."""
    caveat: str = ""
    """Why the real result may differ."""
    defaults_are_constant: bool = False
    """Whether an input that has a default value counts as a weight."""

    @abstractmethod
    def assess(self, survey: Survey) -> Assessment: ...

    def without_conditions(self) -> Target:
        """The target that goes by the list of operators alone, if there is such a thing."""
        return self
