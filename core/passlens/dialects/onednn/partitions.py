"""The partitions of a state: their order, their report, and what is surprising about them."""

from collections.abc import Iterator
from typing import Any

from passlens.dialects.onednn.model import origin
from passlens.dialects.onednn.topology import Topology
from passlens.ir import Group, Module, Outcome, Remark
from passlens.ir.cycles import strong_components
from passlens.wording import counted

MOST_NAMED = 6


def in_library_order(module: Module) -> list[Group]:
    position = Topology.of(module).position
    return sorted(module.groups, key=lambda group: max(position.get(node, 0) for node in group.nodes))


def partitions_report(module: Module) -> list[dict[str, Any]]:
    return [
        {
            "pass": group.details.get("pass", group.label),
            "nodes": sorted(origin(module[node]).op_id for node in group.nodes),
            "supported": group.accelerated,
        }
        for group in in_library_order(module)
    ]


def chain_text(module: Module, ops: tuple[int, ...]) -> str:
    kinds = [module[op].op for op in ops]
    return " + ".join(kinds) if len(kinds) <= MOST_NAMED else f"{len(kinds)} ops, from {kinds[0]} to {kinds[-1]}"


def differences_from_file(module: Module, group: Group) -> Iterator[Remark]:
    """Where a partition is not the one that the library wrote into the file."""
    for op in group.nodes:
        recorded = origin(module[op]).recorded
        if recorded is None:
            continue
        if apart := sorted(set(recorded.nodes) ^ set(group.nodes)):
            theirs = f"of {counted(len(recorded.nodes), 'op')}, and here in one of {len(group.nodes)}"
            message = f"The library put it in partition {recorded.id}, {theirs} ({group.details['pass']})"
            message += " with other members." if len(recorded.nodes) == len(group.nodes) else "."
        elif recorded.supported != group.accelerated:
            theirs, ours = ("supported" if each else "unsupported" for each in (recorded.supported, group.accelerated))
            message = f"The library found it {theirs}, and here it is {ours}."
        else:
            return
        message += " Its version, policy, config or CPU may differ from the settings here."
        cause = "the library's partition in the file is different"
        yield Remark(
            op, "differs-from-library", Outcome.WARNING, message, related=tuple(apart[:MOST_NAMED]), cause=cause
        )


def mutual_dependences(module: Module) -> Iterator[Remark]:
    """The library's cycle check looks at one match at a time, so two partitions can each need the other."""
    topology, group_of = Topology.of(module), module.group_of
    if not any(
        len(module[op].outputs) > 1 and any(group_of[reader] is not group for reader in topology.consumers[op])
        for group in module.groups
        for op in group.nodes[:-1]
    ):
        return
    edges = ((group_of[op], group_of[reader]) for op in topology.ops for reader in topology.consumers[op])
    for component in strong_components(edges):
        if len(component) > 1:
            first, *others = sorted(group.nodes[0] for group in component)
            cause = "partitions depend on each other"
            message = f"{len(component)} {cause}, so they cannot run in any order. oneDNN returns them all the same."
            yield Remark(first, "partition-cycle", Outcome.WARNING, message, related=tuple(others), cause=cause)
