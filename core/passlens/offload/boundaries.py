"""What crosses the borders of partitions, and the figures of a whole placement."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from passlens.ir import Group, Value
from passlens.offload.survey import Flow
from passlens.wording import byte_size, counted


class Boundary(Struct, gc=False):
    """Each tensor once, in order of first use. Weights stay inside."""

    inputs: dict[Value, None]
    outputs: dict[Value, None]


def boundaries(flow: Flow, partitions: Sequence[Group]) -> list[Boundary]:
    found = [Boundary({}, {}) for _ in partitions]
    homes = {node: boundary for group, boundary in zip(partitions, found, strict=True) for node in group.nodes}
    survey, reads, home_of = flow.survey, flow.reads, homes.get
    carried = {body for owner, bodies in survey.bodies.items() if owner in homes for body in bodies}
    for group, boundary in zip(partitions, found, strict=True):
        for node in group.nodes:
            if not carried or survey.nodes[node].graph not in carried:
                for value in reads.get(node, ()):
                    if (source := home_of(value.node)) is not boundary:
                        boundary.inputs[value] = None
                        if source is not None:
                            source.outputs[value] = None
    on_host = [values for node, values in reads.items() if node not in homes]
    for values in (*on_host, *(values for graph, values in flow.results.items() if graph not in carried)):
        for value in values:
            if (source := home_of(value.node)) is not None:
                source.outputs[value] = None
    return found


class Summary(Struct, frozen=True, kw_only=True):
    nodes: int
    """Those that reach the check."""
    offloaded_nodes: int
    multiply_adds: int
    """Of the nodes whose sizes are known."""
    offloaded_multiply_adds: int
    uncounted_nodes: int
    """How many nodes have multiply-adds that depend on an unknown size."""
    partitions: int
    crossing_bytes: int
    """Into and out of all partitions, of the tensors whose sizes are known."""
    unsized_tensors: int

    @property
    def node_share(self) -> float:
        return self.offloaded_nodes / self.nodes if self.nodes else 0.0

    @property
    def multiply_add_share(self) -> float | None:
        """None if there are none, or some cannot be counted."""
        if self.uncounted_nodes or not self.multiply_adds:
            return None
        return self.offloaded_multiply_adds / self.multiply_adds

    def __str__(self) -> str:
        parts = [f"{self.offloaded_nodes:,} of {counted(self.nodes, 'node')} offloaded ({percent(self.node_share)})"]
        if self.multiply_add_share is not None:
            parts.append(f"{percent(self.multiply_add_share)} of multiply-adds")
        elif self.uncounted_nodes:
            parts.append("share of multiply-adds unknown")
        parts.append(counted(self.partitions, "partition"))
        if self.partitions:
            parts.append(f"{bytes_text(self.crossing_bytes, self.unsized_tensors)} crossing")
        return ", ".join(parts)


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def bytes_text(known: int, unsized: int) -> str:
    if not unsized:
        return byte_size(known)
    unknown = f"{counted(unsized, 'tensor')} of unknown size"
    return f"{byte_size(known)} and {unknown}" if known else unknown


def summarize(flow: Flow, partitions: Sequence[Group], borders: Sequence[Boundary]) -> Summary:
    survey = flow.survey
    offloaded = {node for group in partitions for node in group.nodes}
    work = {node: count for node, count in survey.work.items() if node in flow.reads}
    sizes = [
        survey.byte_count(value) for border in borders for side in (border.inputs, border.outputs) for value in side
    ]
    return Summary(
        nodes=len(flow.reads),
        offloaded_nodes=len(offloaded),
        multiply_adds=sum(filter(None, work.values())),
        offloaded_multiply_adds=sum(count for node, count in work.items() if count and node in offloaded),
        uncounted_nodes=sum(count is None for count in work.values()),
        partitions=len(partitions),
        crossing_bytes=sum(filter(None, sizes)),
        unsized_tensors=sizes.count(None),
    )
