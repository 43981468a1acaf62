"""What to fix first: each cause, with the placement that there would be without it."""

from msgspec import Struct
from msgspec.structs import replace

from passlens.ir import Outcome
from passlens.offload.boundaries import Summary, percent
from passlens.offload.placement import Placement
from passlens.offload.verdict import Judgement, Verdict, WhatIf, cause_of
from passlens.wording import counted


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
        if after.offloaded_nodes == before.offloaded_nodes:
            return "nothing by itself: other causes stop the same nodes"
        verb = "stay" if before.partitions == after.partitions else "become"
        parts = [
            f"{counted(before.partitions, 'partition')} {verb}{'s' * (before.partitions == 1)} {after.partitions:,}",
            f"{after.offloaded_nodes - before.offloaded_nodes:+,} offloaded",
        ]
        old, new = before.multiply_add_share, after.multiply_add_share
        if old is not None and new is not None and percent(old) != percent(new):
            parts.append(f"{percent(old)} of multiply-adds become {percent(new)}")
        return ", ".join(parts)

    def __str__(self) -> str:
        return f"{self.cause} ({counted(len(self.nodes), 'node')}): {self.effect}"


def rank_causes(placement: Placement) -> list[Gain]:
    """Fatal causes first; then by the partitions saved, the multiply-adds and nodes gained, and the bytes saved."""
    what_if, before = placement.what_if, placement.summary
    causes: dict[Judgement, frozenset[str]] = {}
    stopped: dict[str, list[int]] = {}
    for node in placement.survey.order:
        judgement = placement.judgements[node]
        if (own := causes.get(judgement)) is None:
            is_forced = judgement.verdict is Verdict.FORCED_OFF
            own = causes[judgement] = frozenset() if is_forced else judgement.causes.difference(what_if.waived)
        for cause in own:
            stopped.setdefault(cause, []).append(node)
    errors = (remark for judgement in causes for remark in judgement.blockers if remark.outcome is Outcome.ERROR)
    fatal = set(map(cause_of, errors))
    gains = []
    for cause, nodes in stopped.items():
        supposed = replace(what_if, waived=(*what_if.waived, cause))
        other = placement.supposing(supposed)
        gains.append(
            Gain(
                cause=cause,
                nodes=tuple(nodes),
                freed=tuple(node for node in nodes if node in other.offloaded),
                what_if=supposed,
                before=before,
                after=other.summary,
                is_fatal=cause in fatal,
            )
        )
    return sorted(gains, key=_worth)


def _worth(gain: Gain) -> tuple[bool, bool, int, int, int, int, str]:
    after = gain.after
    return (
        not gain.is_fatal,
        after.offloaded_nodes <= gain.before.offloaded_nodes,
        after.partitions,
        -after.offloaded_multiply_adds,
        -after.offloaded_nodes,
        after.crossing_bytes,
        gain.cause,
    )
