"""Offload checks: the one way in for scripts, the command line and the window."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from passlens.dialects import dialect_named
from passlens.errors import InputError, unknown_name
from passlens.ir import Module, Node, Outcome, Remark
from passlens.offload.boundaries import Summary, bytes_text
from passlens.offload.limits import spelled
from passlens.offload.offloading import Offloading
from passlens.offload.placement import Placement
from passlens.offload.ranking import Gain, rank_causes
from passlens.offload.target import Target
from passlens.offload.verdict import AS_IT_IS, Verdict, WhatIf

__all__ = [
    "Gain",
    "Placement",
    "Summary",
    "Target",
    "Verdict",
    "WhatIf",
    "bytes_text",
    "check_report",
    "find_target",
    "place",
    "rank_causes",
    "register_target",
    "require_matches",
    "spelled",
    "target_titles",
]


def _offloading(dialect: str) -> Offloading:
    found = dialect_named(dialect)
    if (offloading := found.offloading()) is None:
        raise InputError(f"There are no offload targets for {found.title}.")
    return offloading


def target_titles(dialect: str, probe: bool = False) -> dict[str, str]:
    """The dialect's targets by name, without loading any. Empty for a dialect that has none.

    With `probe`, the real devices of this machine are looked for too, which starts their runtime.
    """
    offloading = dialect_named(dialect).offloading()
    if offloading and probe:
        offloading.find_providers()
    return offloading.titles() if offloading else {}


def find_target(dialect: str, name: str | PathLike[str]) -> Target:
    """A target by its name, or a new one from a target file."""
    offloading, path = _offloading(dialect), Path(name)
    if name in offloading.titles() or (isinstance(name, str) and path.name == name and not path.suffix):
        return offloading.target(str(name))
    return offloading.read(path)


def register_target(dialect: str, target: Target) -> None:
    _offloading(dialect).register(target)


def place(module: Module, target: Target | str | PathLike[str], what_if: WhatIf = AS_IT_IS) -> Placement:
    """Where each node of any state would run. The module is not changed."""
    if not isinstance(target, Target):
        target = find_target(module.dialect, target)
    return Placement(_offloading(module.dialect).survey(module, target), target, what_if)


def require_matches(placement: Placement) -> None:
    """Raises `InputError` if the what-if names something that this state does not have."""
    what_if, nodes = placement.what_if, placement.nodes
    unwaived = placement.supposing(replace(what_if, waived=())) if what_if.waived else placement
    judgements = {*unwaived.judgements.values(), *placement.judgements.values()}
    for what, names, known in (
        ("node", what_if.nodes_on + what_if.nodes_off, {node.label for node in nodes}),
        ("operator", what_if.operators_on + what_if.operators_off, {node.op for node in nodes}),
        ("cause", what_if.waived, {cause for judgement in judgements for cause in judgement.causes}),
    ):
        for name in names:
            if name not in known:
                raise InputError(f"In the checked graph: {unknown_name(what, name, known)}")


def check_report(placement: Placement, gains: list[Gain], every_rule: bool = False) -> dict[str, Any]:
    """A placement as the plain data of `check --json`."""
    target, nodes = placement.target, placement.survey.nodes
    return {
        "target": {"name": target.name, "title": target.title, "rule_set": target.rule_set, "caveat": target.caveat},
        "prediction": placement.label,
        "summary": _summary_report(placement.summary),
        "remarks": [_remark_report(remark) for remark in placement.model_remarks],
        "dynamic_inputs": [node.name for node in placement.dynamic_inputs],
        "nodes": list(_node_reports(placement, every_rule)),
        "partitions": [
            {
                **group.details,
                "label": group.label,
                "nodes": [nodes[node].label for node in group.nodes],
                "reason": group.reason,
            }
            for group in placement.partitions
        ],
        "causes": [
            {
                "cause": gain.cause,
                "effect": gain.effect,
                "fatal": gain.is_fatal,
                "nodes": [nodes[node].label for node in gain.nodes],
                "what_if": msgspec.to_builtins(gain.what_if),
                "after": _summary_report(gain.after),
            }
            for gain in gains
        ],
        "what_if": msgspec.to_builtins(placement.what_if),
    }


def _summary_report(summary: Summary) -> dict[str, Any]:
    shares = {"node_share": summary.node_share, "multiply_add_share": summary.multiply_add_share}
    return asdict(summary) | shares


def _node_reports(placement: Placement, every_rule: bool) -> Iterator[dict[str, Any]]:
    homes = {node: index for index, group in enumerate(placement.partitions) for node in group.nodes}
    for node in placement.nodes:
        remarks = placement.remarks(node.id)
        report = {
            "name": node.label,
            "op": node.op,
            "offloaded": node.id in homes,
            "verdict": placement.verdicts[node.id].value,
            "partition": homes.get(node.id),
            "subgraph": _subgraph(placement, node),
            "reasons": [_remark_report(remark) for remark in placement.reasons(node.id)],
            "not_checked": [remark.rule for remark in remarks if remark.outcome is Outcome.NOT_CHECKED],
            "notes": [remark.message for remark in remarks if remark.outcome in (Outcome.NOTE, Outcome.WARNING)],
        }
        yield report | {"rules": list(map(_remark_report, remarks))} if every_rule else report


def _subgraph(placement: Placement, node: Node) -> str | None:
    survey = placement.survey
    return None if node.graph == survey.root else survey.nodes[node.graph].label


def _remark_report(remark: Remark) -> dict[str, Any]:
    return {
        "rule": remark.rule,
        "outcome": remark.outcome.value,
        "message": remark.message,
        "value": remark.value,
        "limit": remark.limit,
        "input": remark.input,
        "cause": remark.cause or None,
    }
