"""Offload placement, as the window lists it."""

from collections.abc import Iterator

from passlens.debugger.messages import Fix, Hit, OffloadSummary, Row
from passlens.debugger.offloading import Placement, rank_causes
from passlens.ir import Change, Group
from passlens.picture.hints import value_text
from passlens.wording import byte_size

MOST_HITS = 300


def offload_summary(before: Placement, after: Placement) -> OffloadSummary:
    kept = before.verdicts.keys() & after.verdicts.keys()
    return OffloadSummary(
        after.label,
        after.target.caveat,
        str(after.summary),
        (before.summary.partitions, after.summary.partitions),
        len((after.offloaded - before.offloaded) & kept),
        len((before.offloaded - after.offloaded) & kept),
        tuple(remark.message for remark in after.model_remarks if remark.outcome.is_problem),
        bool(after.dynamic_inputs),
    )


def fixes(placement: Placement) -> list[Fix]:
    def hit(node: int, cause: str) -> Hit:
        said = (remark.message for remark in placement.reasons(node) if (remark.cause or remark.message) == cause)
        return Hit(node, placement.survey.nodes[node].label, next(said, cause))

    return [
        Fix(
            gain.cause,
            len(gain.nodes),
            gain.effect,
            gain.what_if,
            tuple(hit(node, gain.cause) for node in gain.nodes[:MOST_HITS]),
        )
        for gain in rank_causes(placement)
    ]


def verdict_rows(placement: Placement, earlier: Placement, node: int) -> Iterator[Row]:
    if (verdict := placement.verdicts.get(node)) is not None:
        was = earlier.verdicts.get(node, verdict)
        change = Change.NONE if was is verdict else Change.CHANGED
        yield Row(placement.target.name, verdict.value, placement.label, None if was is verdict else was.value, change)


def group_facts(group: Group) -> Iterator[tuple[str, str]]:
    """A group's details, with one line for each boundary tensor."""
    for name, value in group.details.items():
        if isinstance(value, list) and all(isinstance(tensor, dict) and "bytes" in tensor for tensor in value):
            for tensor in value:
                size = "size unknown" if tensor["bytes"] is None else byte_size(tensor["bytes"])
                yield name.removesuffix("s"), f"{tensor['name']}\n{tensor['type']}, {size}"
        elif value is not None:
            is_count = isinstance(value, int) and not isinstance(value, bool)
            text = byte_size(value) if name == "bytes" else f"{value:,}" if is_count else value_text(value)
            yield name.replace("_", " "), text
