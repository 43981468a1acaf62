"""MindSpore's known bugs. The passes reproduce them, and warn where one strikes."""

from collections.abc import Iterable
from dataclasses import dataclass

from passlens.ir import Node, Outcome, Remark
from passlens.passes import PassContext


@dataclass(frozen=True)
class Quirk:
    rule: str
    cause: str

    def warn(self, context: PassContext, node: Node, harm: str, advice: str, related: Iterable[Node] = ()) -> None:
        """`harm` says what goes wrong in training, and `advice` how to change the pipeline."""
        others = tuple(other.id for other in related if other.id != node.id)
        message = f"{harm} To avoid it, {advice}"
        context.remark(Remark(node.id, self.rule, Outcome.WARNING, message, related=others, cause=self.cause))


SHARED_SAMPLER = Quirk("Q1-shared-sampler", "A cache gets the sampler of another source")
SEVERAL_SOURCES = Quirk("Q2-several-sources", "The cache transform does not count non-mappable sources")
REPLACEMENT = Quirk("Q3-replacement", "A shuffled cache draws rows with replacement")
LOST_CACHE = Quirk("Q4-lost-cache", "Offloaded operations lose their cache")
STALE_MAPPABLE = Quirk("Q5-stale-mappable", "A cache is refused because of a source in another branch")
BLIND_OFFLOAD = Quirk("Q6-blind-offload", "Offload misjudges what depends on a column")
FROZEN_RANDOMNESS = Quirk("Q7-frozen-randomness", "A random operation is frozen into a cache")
LATE_PARSING = Quirk("Q8-late-parsing", "Records are parsed after a batch that needs their columns")
LOST_ROW_IDS = Quirk("Q9-lost-row-ids", "Row ids are lost below a cache")
