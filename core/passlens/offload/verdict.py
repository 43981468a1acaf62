"""What a target says of one node, and how a user can overrule it."""

from __future__ import annotations

import enum
from collections.abc import Iterable

from msgspec import Struct

from passlens.ir import Outcome, Remark

BLOCKING = (Outcome.ERROR, Outcome.FAILED, Outcome.DECLINED)


class Verdict(enum.Enum):
    OFFLOADED = "offloaded"
    REJECTED = "rejected by a rule"
    NO_CHECKER = "no checker"
    GATED = "stopped by a gate"
    FAILS_IMPORT = "fails import"
    FATAL = "accepted but fatal"
    REMOVED = "removed or folded before the check"
    FORCED_ON = "forced on"
    FORCED_OFF = "forced off"

    @property
    def is_offloaded(self) -> bool:
        return self in _OFFLOADED


_OFFLOADED = (Verdict.OFFLOADED, Verdict.FATAL, Verdict.FORCED_ON)


class Judgement(Struct, frozen=True, gc=False, eq=False):
    """Like nodes share one, so its remarks need not name their node."""

    verdict: Verdict
    remarks: tuple[Remark, ...] = ()
    """In the order in which the target applies its rules."""

    @property
    def blockers(self) -> list[Remark]:
        """The remarks that keep the node off the device."""
        return [] if self.verdict.is_offloaded else [each for each in self.remarks if each.outcome in BLOCKING]

    @property
    def causes(self) -> frozenset[str]:
        return frozenset(map(cause_of, self.blockers))

    def followed_by(self, later: Judgement) -> Judgement:
        """With the result of a later stage. The first stage that stops a node gives its verdict."""
        is_stopped_later = self.verdict.is_offloaded and not later.verdict.is_offloaded
        verdict = later.verdict if is_stopped_later or self.verdict is Verdict.OFFLOADED else self.verdict
        return Judgement(verdict, self.remarks + later.remarks)


def cause_of(remark: Remark) -> str:
    return remark.cause or remark.message


def judged(verdict: Verdict, rule: str, outcome: Outcome, message: str) -> Judgement:
    """A judgement with one remark."""
    return Judgement(verdict, (Remark(None, rule, outcome, message),))


class WhatIf(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A node's own entry beats its operator's, and off beats on. What matches no node of a state is ignored."""

    nodes_on: tuple[str, ...] = ()
    """By `Node.label`."""
    nodes_off: tuple[str, ...] = ()
    operators_on: tuple[str, ...] = ()
    operators_off: tuple[str, ...] = ()
    waived: tuple[str, ...] = ()
    """Causes that no longer count. A node that has another cause too stays off the device."""
    conditions: bool = True
    """False to judge by the target's list of operators alone."""

    def forcing(self, on: bool | None, *, nodes: Iterable[str] = (), operators: Iterable[str] = ()) -> WhatIf:
        """With these forced on or off the device; for None, left to the target again."""
        nodes, operators = tuple(nodes), tuple(operators)

        def listed(old: tuple[str, ...], names: tuple[str, ...], side: bool) -> tuple[str, ...]:
            return tuple(sorted({*old, *names} if on is side else set(old) - set(names)))

        return WhatIf(
            nodes_on=listed(self.nodes_on, nodes, True),
            nodes_off=listed(self.nodes_off, nodes, False),
            operators_on=listed(self.operators_on, operators, True),
            operators_off=listed(self.operators_off, operators, False),
            waived=self.waived,
            conditions=self.conditions,
        )


AS_IT_IS = WhatIf()
