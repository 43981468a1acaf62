"""Ways to cut one graph's accepted nodes into partitions. None lets two partitions wait for each other."""

from collections.abc import Sequence, Set
from itertools import groupby

from msgspec import Struct

from passlens.ir.module import post_order
from passlens.offload.survey import Flow


class Run(Struct, gc=False):
    nodes: list[int]
    """Producers first."""
    ended_by: int | None = None
    """The first node off the device that must run after it and before the next."""


def fewest_partitions(flow: Flow, graph: int, accepted: Set[int], least: int = 1) -> list[Run]:
    """Each takes all that can run before the host is needed again, connected or not. No cut has fewer partitions."""
    producers = flow.producers
    stages: dict[int, int] = {}
    runs: list[Run] = []
    for node in flow.operators[graph]:
        # A stage is the host's work, and then one partition.
        stage = 0
        if node in accepted:
            for producer in producers[node]:
                if (after := stages.get(producer, 0)) > stage:
                    stage = after
            if stage == len(runs):
                runs.append(Run([]))
            runs[stage].nodes.append(node)
        else:
            for producer in producers[node]:
                if producer in stages and (after := stages[producer] + (producer in accepted)) > stage:
                    stage = after
            if stage and runs[stage - 1].ended_by is None:
                runs[stage - 1].ended_by = node
        stages[node] = stage
    if least > 1:
        _postpone_stragglers(flow, graph, runs, stages, least)
    return [run for run in runs if run.nodes]


def _postpone_stragglers(flow: Flow, graph: int, runs: list[Run], stages: dict[int, int], least: int) -> None:
    """Moves nodes from partitions that are too small to the next one that is not, where their readers can wait."""
    next_large: dict[int, int] = {}
    large = None
    for stage in reversed(range(len(runs))):
        if len(runs[stage].nodes) >= least:
            large = stage
        elif large is not None:
            next_large.update(dict.fromkeys(runs[stage].nodes, large))
    kept = {node for run in runs if len(run.nodes) >= least for node in run.nodes}
    latest: dict[int, int] = {}
    latest_on_device: dict[int, int] = {}
    for node in reversed(flow.operators[graph]):
        deadline = latest.get(node, len(runs))
        if node in next_large and next_large[node] <= min(deadline, latest_on_device.get(node, deadline)):
            stages[node] = next_large[node]
            kept.add(node)
        for producer in flow.producers[node]:
            # The host's part of a stage comes first, so what it reads must be ready one partition earlier.
            needed = stages[node] if node in kept else deadline
            latest[producer] = min(latest.get(producer, len(runs)), needed)
            if node not in kept:
                latest_on_device[producer] = min(latest_on_device.get(producer, len(runs)), needed - 1)
    members = {node for run in runs for node in run.nodes}
    for run in runs:
        run.nodes = []
    for node in flow.operators[graph]:
        if node in members:
            runs[stages[node]].nodes.append(node)


def depth_first_order(flow: Flow, graph: int) -> list[int]:
    """Post-order from the graph's results, with operands from left to right. What no result needs comes last."""
    own = set(flow.operators[graph])
    roots = [*(value.node for value in flow.results[graph] if value.node in own), *flow.operators[graph]]
    return post_order(roots, lambda node: filter(own.__contains__, flow.producers[node]))


def unbroken_runs(order: Sequence[int], accepted: Set[int]) -> list[Run]:
    """Cuts a list of the nodes wherever one is not accepted, whatever is connected to what."""
    runs: list[Run] = []
    for is_accepted, nodes in groupby(order, accepted.__contains__):
        if is_accepted:
            runs.append(Run(list(nodes)))
        elif runs:
            runs[-1].ended_by = next(nodes)
    return runs
