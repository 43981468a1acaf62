"""Breakpoints. The trace is already there, so to continue is to look ahead in it, and to go back is as cheap."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from passlens.debugger.messages import NodeName
from passlens.ir import Change, Node, Step, classify
from passlens.passes import Trace


class Breakpoint(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    on: Literal["pass", "rule", "operator", "node"]
    name: str
    id: int = -1
    """Of a node, to tell it from others of its name."""

    @property
    def description(self) -> str:
        verbs = {"pass": "runs", "rule": "fires", "operator": "is rewritten", "node": "changes"}
        return f"{self.on} {self.name} {verbs[self.on]}"


def stops(
    steps: Iterable[Step], breakpoints: Iterable[Breakpoint], nodes: dict[int, Node]
) -> Iterator[tuple[int, Breakpoint]]:
    """The index of each step that meets a breakpoint. Those on passes are met by the timeline, which knows idle passes.

    `nodes` has every node of the trace. Giving a node its inferred type does not count as changing it.
    """
    rules = {point.name: point for point in breakpoints if point.on == "rule"}
    ops = {point.name: point for point in breakpoints if point.on == "operator"}
    named = ((NodeName(point.name, point.id).find_in(nodes), point) for point in breakpoints if point.on == "node")
    watched = {node.id: point for node, point in named if node is not None}
    for index, step in enumerate(steps):
        met = rules.get(step.rule)
        for before, after in step.edits if (ops or watched) and not met else ():
            node = after or before
            if node is not None and (change := classify(before, after)) not in (Change.NONE, Change.ANNOTATED):
                is_rewritten = change is not Change.REWIRED or node.id in step.matched
                met = (
                    met
                    or watched.get(node.id)
                    or (ops.get(node.op) or ops.get((before or node).op) if is_rewritten else None)
                )
        for grouped in (node for group in step.groups for node in group.nodes):
            met = met or watched.get(grouped) or ops.get(nodes[grouped].op)
        if met:
            yield index, met


def possible(trace: Trace, nodes: Iterable[Node]) -> list[Breakpoint]:
    """One for each pass, rule and operator of a trace."""
    rules = [rule.name for slot in trace.plan.slots for rule in slot.definition.rules] + [s.rule for s in trace.steps]
    return [
        *(Breakpoint("pass", name) for name in dict.fromkeys(slot.name for slot in trace.plan.slots)),
        *(Breakpoint("rule", name) for name in dict.fromkeys(rules)),
        *(Breakpoint("operator", op) for op in sorted({node.op for node in nodes if node.op})),
    ]
