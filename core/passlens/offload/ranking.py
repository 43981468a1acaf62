"""What to fix first: each cause, with the placement that there would be without it."""

from msgspec import Struct
from msgspec.structs import replace

from passlens.ir import Outcome
from passlens.offload.boundaries import Summary, percent
from passlens.offload.conditions import FIXED_SHAPES
from passlens.offload.placement import Placement
from passlens.offload.verdict import Judgement, Verdict, WhatIf, cause_of
from passlens.wording import counted, signed

MOST_COMBINATIONS = 8
MOST_CAUSES = 200
"""Each costs a placement of the whole graph."""


class Gain(Struct, frozen=True, kw_only=True):
    cause: str
    nodes: tuple[int, ...]
    """All that have this cause."""
    freed: tuple[int, ...]
    """Those that would be offloaded without it. The rest have another cause too."""
    what_if: WhatIf
    """The one that gives `after`."""
    before: Summary
    after: Summary
    is_fatal: bool
    """True if the cause fails the whole conversion."""

    @property
    def effect(self) -> str:
        before, after = self.before, self.after
        if after == before:
            return "no gain by itself: other causes stop the same nodes"
        verb = "stay" if before.partitions == after.partitions else "become"
        parts = [
            f"{counted(before.partitions, 'partition')} {verb}{'s' * (before.partitions == 1)} {after.partitions:,}",
            f"{signed(after.offloaded_nodes - before.offloaded_nodes)} offloaded",
        ]
        old, new = before.multiply_add_share, after.multiply_add_share
        if old is not None and new is not None and percent(old) != percent(new):
            parts.append(f"{percent(old)} of multiply-adds become {percent(new)}")
        return ", ".join(parts)

    def __str__(self) -> str:
        return f"{self.cause} ({counted(len(self.nodes), 'node')}): {self.effect}"


def rank_causes(placement: Placement) -> list[Gain]:
    """Fatal causes first; then by the partitions saved, the multiply-adds and nodes gained, and the bytes saved.

    Where dynamic inputs stop more nodes than anything else, they come right after the fatal causes. With few nodes
    offloaded there are few partitions, so fixing the shapes would otherwise look like a loss.
    """
    what_if = placement.what_if
    causes: dict[Judgement, frozenset[str]] = {}
    stopped: dict[str, list[int]] = {}
    alike: dict[frozenset[str], list[int]] = {}
    doomed: dict[str, list[int]] = {}
    for node in placement.survey.order:
        judgement = placement.judgements[node]
        if (own := causes.get(judgement)) is None:
            is_forced = judgement.verdict is Verdict.FORCED_OFF
            own = causes[judgement] = frozenset() if is_forced else judgement.causes.difference(what_if.waived)
        alike.setdefault(own, []).append(node)
        for cause in own:
            stopped.setdefault(cause, []).append(node)
        if judgement.verdict is Verdict.FATAL:
            doomed.setdefault(cause_of(placement.reasons(node)[0]), []).append(node)
    errors = {cause_of(each) for judgement in causes for each in judgement.blockers if each.outcome is Outcome.ERROR}
    gains = []
    for cause, nodes in sorted(stopped.items(), key=lambda each: (each[0] not in errors, -len(each[1])))[:MOST_CAUSES]:
        supposed = replace(what_if, waived=(*what_if.waived, cause))
        # Where every node has another cause too, the accepted nodes stay as they are.
        other = placement.supposing(supposed) if frozenset([cause]) in alike else placement
        gains.append(_gain(cause, nodes, supposed, placement, other, cause in errors))
    # Causes that free nothing one by one may free much together.
    joint = [each for each in alike if len(each) > 1 and not any(frozenset([cause]) in alike for cause in each)]
    for together in sorted(joint, key=lambda each: -len(alike[each]))[:MOST_COMBINATIONS]:
        supposed = replace(what_if, waived=(*what_if.waived, *sorted(together)))
        cause, other = f"Together: {'; '.join(sorted(together))}", placement.supposing(supposed)
        gains.append(_gain(cause, alike[together], supposed, placement, other, not errors.isdisjoint(together)))
    for cause, nodes in doomed.items():
        supposed = what_if.forcing(False, nodes=(placement.survey.nodes[node].label for node in nodes))
        gains.append(_gain(cause, nodes, supposed, placement, placement.supposing(supposed), True))
    most_stopped = max(map(len, stopped.values()), default=0)
    shapes_lead = bool(placement.dynamic_inputs) and len(stopped.get(FIXED_SHAPES, ())) == most_stopped
    return sorted(
        gains, key=lambda gain: (not gain.is_fatal, not (shapes_lead and gain.cause == FIXED_SHAPES), _worth(gain))
    )


def _gain(cause: str, nodes: list[int], what_if: WhatIf, before: Placement, after: Placement, is_fatal: bool) -> Gain:
    return Gain(
        cause=cause,
        nodes=tuple(nodes),
        freed=tuple(filter(after.offloaded.__contains__, nodes)),
        what_if=what_if,
        before=before.summary,
        after=after.summary,
        is_fatal=is_fatal,
    )


def _worth(gain: Gain) -> tuple[bool, int, int, int, int, str]:
    after = gain.after
    return (
        after.offloaded_nodes <= gain.before.offloaded_nodes,
        after.partitions,
        -after.offloaded_multiply_adds,
        -after.offloaded_nodes,
        after.crossing_bytes,
        gain.cause,
    )
