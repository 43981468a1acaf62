"""Remarks, grouped by cause."""

from collections.abc import Iterable, Mapping

from passlens.debugger.messages import Finding, Hit, Position
from passlens.ir import Node, Outcome, Remark

LISTED = (Outcome.ERROR, Outcome.FAILED, Outcome.WARNING, Outcome.DECLINED, Outcome.NOTE)
MOST_HITS = 300


def group_by_cause(remarks: Iterable[tuple[Remark, Position | None]], nodes: Mapping[int, Node]) -> list[Finding]:
    """Each remark comes with the pass that made it. The gravest causes come first, and then the commonest."""
    causes: dict[tuple[Outcome, str, str], dict[object, tuple[Remark, Position | None]]] = {}
    for remark, position in remarks:
        if remark.outcome in LISTED:
            source = remark.rule if remark.outcome is Outcome.DECLINED else remark.pass_name or remark.rule
            same = causes.setdefault((remark.outcome, remark.cause or remark.message, source), {})
            same.setdefault((remark.node, remark.message), (remark, position))
    findings = [
        Finding(
            *cause,
            len(found),
            tuple(_hit(remark, position, nodes) for remark, position in [*found.values()][:MOST_HITS]),
        )
        for cause, found in causes.items()
    ]
    return sorted(findings, key=lambda finding: (LISTED.index(finding.outcome), -finding.count))


def _hit(remark: Remark, position: Position | None, nodes: Mapping[int, Node]) -> Hit:
    node = None if remark.node is None else nodes.get(remark.node)
    return Hit(node.id, node.label, remark.message, position) if node else Hit(None, "the whole graph", remark.message)
