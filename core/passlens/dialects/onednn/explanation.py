"""Why an op did not fuse: the matcher is run again around it, with the claims as they stood at each pass."""

from collections.abc import Iterator

from passlens.dialects.onednn.catalog import FUSION_NAMED
from passlens.dialects.onednn.conditions import Selector
from passlens.dialects.onednn.declines import near_miss_remark, would_have
from passlens.dialects.onednn.language import Variant
from passlens.dialects.onednn.matcher import Hindrance, Matcher
from passlens.dialects.onednn.model import FALLBACK, GATE, POLICY, named
from passlens.dialects.onednn.partitions import chain_text
from passlens.ir import Group, Node, Outcome, Remark
from passlens.passes import Status, Trace

MOST_REMARKS = 4
MOST_NEARBY_OPS = 150
MOST_NEIGHBOURS = 12

Rank = tuple[int, ...]
Time = tuple[int, int]
"""A slot of the plan, and an anchor's place in the visiting order."""


class Explainer:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._module = trace.original
        self._matcher = Matcher(self._module, self._claim_of, thorough=True)
        self._topology = self._matcher.topology
        self._claimed_at: dict[int, Time] = {
            op: (run.slot, self._topology.position.get(step.matched[0], 0) if step.matched else 0)
            for run in trace.runs
            for step in run.steps
            for group in step.groups
            for op in group.nodes
        }
        self._now: Time = (0, 0)
        self._priorities = {slot.name: slot.priority for slot in trace.plan.slots}

    def explain(self, node: Node) -> list[Remark]:
        """The most telling reason first."""
        group = self._trace.result.group_of.get(node.id)
        if group is None or node.id not in self._topology.ops:
            return []
        if group.details.get("pass") == GATE:
            return [_remark(node, GATE, group.reason, "the CPU lacks a data type")]
        found: dict[object, Remark] = {}
        touched: set[int] = set()
        for _, key, remark, ops in sorted(self._reasons(node, group), key=lambda reason: reason[0]):
            found.setdefault(key, remark)
            touched.update(ops)
        remarks = list(found.values())[:MOST_REMARKS]
        if not group.accelerated:
            return remarks or [self._never_taken(node)]
        return [*remarks, *self._no_pattern(node, group, touched)][:MOST_REMARKS]

    def _claim_of(self, op: int) -> Group | None:
        return self._trace.result.group_of[op] if self._claimed_at.get(op, self._now) < self._now else None

    def _pass_text(self, name: str) -> str:
        return f"{name} at priority {self._priorities[name]:g}" if name in self._priorities else name

    def _nearby(self, op: int) -> list[int]:
        ops, seen = [op], {op}
        for each in ops:
            if len(ops) >= MOST_NEARBY_OPS:
                break
            fresh = [other for other in self._topology.neighbours(each)[:MOST_NEIGHBOURS] if other not in seen]
            ops += dict.fromkeys(fresh)
            seen.update(fresh)
        return ops

    def _attempts(self, node: Node, nearby: list[int]) -> Iterator[tuple[int, Variant, int]]:
        """Each slot, variant and anchor from which a match could reach the node."""
        for index, slot in enumerate(self._trace.plan.slots):
            for variant in FUSION_NAMED[slot.name].variants if slot.name in FUSION_NAMED else ():
                if node.op in variant.kinds and self._matcher.could_match(variant):
                    kinds = variant.anchor.kinds
                    anchors = nearby if variant.most_ops > 1 else [node.id]
                    yield from ((index, variant, op) for op in anchors if kinds is None or self._module[op].op in kinds)

    def _reasons(self, node: Node, group: Group) -> Iterator[tuple[Rank, object, Remark, tuple[int, ...]]]:
        """Each with its rank, what it has in common with a repeat of it, and the ops that would have fused."""
        own = set(group.nodes if group.accelerated else ())
        neighbours = set(self._topology.neighbours(node.id)) - own
        matcher, nearby = self._matcher, self._nearby(node.id)
        distances = {op: place for place, op in enumerate(nearby)}

        def rank(ops: tuple[int, ...], is_remote: bool = False) -> Rank | None:
            """None for a match that would bring the node nothing new. Among equals, the pass that would have won."""
            if node.id not in ops or own.issuperset(ops):
                return None
            is_beside_the_point = not own and len(ops) > 1  # An unsupported op needs above all to be taken.
            return is_beside_the_point, is_remote, neighbours.isdisjoint(ops), not own.issubset(ops), self._now[0]

        for index, variant, anchor in self._attempts(node, nearby):
            self._now = index, self._topology.position[anchor]
            name, status = self._trace.plan.slots[index].name, self._trace.statuses[index]
            ops = matcher.match(variant, anchor)
            if status in (Status.DISABLED, Status.FILTERED):
                if place := rank(ops):
                    yield place, (status, ops), self._not_run(node, name, status, ops), ops
                continue
            for miss in matcher.near_misses(variant, anchor, ops, lambda op: distances.get(op, len(nearby))):
                obstacle = miss.obstacle
                # It says least that a pattern lost its very first op, or is meant for ops of another sort.
                never_began = obstacle.hindrance is Hindrance.CLAIMED and obstacle.op == anchor
                if place := rank(miss.ops, never_began or isinstance(obstacle.test, Selector)):
                    # Every op of one partition was claimed first, and to say so once is enough.
                    subject = self._claim_of(obstacle.op) if obstacle.hindrance is Hindrance.CLAIMED else obstacle.op
                    remark = near_miss_remark(matcher, miss, name, node, self._pass_text)
                    yield place, (remark.cause, subject), remark, miss.ops

    def _not_run(self, node: Node, name: str, status: Status, ops: tuple[int, ...]) -> Remark:
        policy = self._trace.plan.settings[POLICY]
        cause = "the pass is switched off" if status is Status.DISABLED else f"the {policy} policy filters the pass out"
        return _remark(node, name, would_have(self._matcher, self._pass_text(name), ops, but=cause), cause)

    def _never_taken(self, node: Node) -> Remark:
        takers = [name for name, each in FUSION_NAMED.items() if any(node.op in v.kinds for v in each.variants)]
        if node.op == "End":
            cause = "End only marks a tensor as an output"
        elif takers:
            cause = f"{node.op} is supported only inside a pattern, such as {takers[-1]}, and none matches here"
        else:
            cause = f"no pass takes a {node.op}"
        return _remark(node, FALLBACK, f"It is unsupported: {cause}.", cause)

    def _no_pattern(self, node: Node, group: Group, touched: set[int]) -> Iterator[Remark]:
        consumers = self._topology.consumers[node.id]
        readers = [op for op in consumers if op not in group.nodes and self._module[op].op != "End"]
        others = [op for op in readers or self._topology.producers[node.id] if op not in group.nodes]
        if others and touched.isdisjoint(others):
            chain, other = chain_text(self._module, group.nodes), named(self._module[others[0]])
            message = f"No pattern joins {chain} with the {other} that {'follows' if readers else 'precedes'} it here."
            yield Remark(node.id, "no-pattern", Outcome.NOTE, message, related=(others[0],), cause="no pattern goes on")


def _remark(node: Node, name: str, message: str, cause: str) -> Remark:
    return Remark(node.id, name, Outcome.DECLINED, message, cause=cause, pass_name=name)
