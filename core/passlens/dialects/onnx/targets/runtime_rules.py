"""What several of ONNX Runtime's execution providers ask in the same way."""

import math
from collections.abc import Collection

from passlens.ir import Outcome
from passlens.offload.checked_target import CheckedTarget
from passlens.offload.checking import Check, Rule
from passlens.offload.subject import Subject
from passlens.offload.verdict import Judgement, Verdict, judged

_UNLISTED = judged(
    Verdict.OFFLOADED,
    "unlisted",
    Outcome.NOTE,
    "The provider's list omits this operator, but its source has a builder, so it may be taken after all.",
)


class Provider(CheckedTarget):
    unlisted: Collection[str] = ()
    """The operators that it has a builder for, and that its list omits."""

    def judge(self, node: Subject) -> Judgement:
        judgement = super().judge(node)
        return judgement.followed_by(_UNLISTED) if node.op in self.unlisted else judgement


def absent(name: str) -> Rule:
    def rule(check: Check) -> None:
        check.require(name, name not in check.node.attrs, f"{name} must not be set", check.node.attrs.get(name))

    return rule


def clip_bounds(check: Check) -> tuple[float, float] | None:
    """Requires that they are constant. None if they are not."""
    node = check.node
    bounds = [node.attrs.get("min", -math.inf), node.attrs.get("max", math.inf)]
    for index in (1, 2):
        if operand := node.input(index):
            check.constant(index)
            bounds[index - 1] = operand.values[0] if operand.values else None
    return None if None in bounds else (bounds[0], bounds[1])


def divides(size: int | None, scale: float) -> bool:
    """Whether the scale is one over a whole factor of the size, and below 1."""
    if not size or not 0 < scale < 1:
        return False
    return abs(1 / scale - round(1 / scale)) < 1e-4 and size % round(1 / scale) == 0
