"""What the tables under the graph list."""

from collections import Counter
from collections.abc import Iterable, Mapping

from passlens.debugger.messages import Finding, GroupRow, Hit, Position
from passlens.debugger.placing import MOST_HITS, group_facts
from passlens.debugger.stage import Scenery
from passlens.debugger.timeline import ORIGINAL
from passlens.ir import Node, Outcome, Remark
from passlens.passes import Trace
from passlens.picture.comparison import group_tint
from passlens.picture.hints import Hints
from passlens.picture.scene import Side

LISTED = (Outcome.ERROR, Outcome.FAILED, Outcome.WARNING, Outcome.DECLINED, Outcome.NOTE)
MOST_GROUPS = 2000

Placed = tuple[Remark, Position | None]
"""A remark, with the pass that made it; None for one on the state that is shown."""


def placed_remarks(trace: Trace) -> list[Placed]:
    current = set(map(id, trace.remarks))
    remarks: list[Placed] = [(remark, ORIGINAL) for remark in trace.notes]
    listed: Counter[str] = Counter()
    for run in trace.runs:
        listed[run.name] += run.round == 1 or bool(run.steps)
        remarks += [(each, Position(run.name, listed[run.name] - 1)) for each in run.remarks if id(each) in current]
    return remarks


def findings(remarks: Iterable[Placed], nodes: Mapping[int, Node]) -> list[Finding]:
    """By cause: the gravest first, and then the commonest."""
    causes: dict[tuple[Outcome, str, str], dict[object, Placed]] = {}
    for remark, position in remarks:
        if remark.outcome in LISTED:
            is_near_miss = remark.outcome is Outcome.DECLINED and position is not None
            source = remark.rule if is_near_miss else remark.pass_name or remark.rule
            same = causes.setdefault((remark.outcome, remark.cause or remark.message, source), {})
            same.setdefault((remark.node, remark.message), (remark, position))
    found = [
        Finding(*cause, len(same), tuple(_remark_hit(*placed, nodes) for placed in [*same.values()][:MOST_HITS]))
        for cause, same in causes.items()
    ]
    return sorted(found, key=lambda finding: (LISTED.index(finding.outcome), -finding.count))


def _remark_hit(remark: Remark, position: Position | None, nodes: Mapping[int, Node]) -> Hit:
    node = None if remark.node is None else nodes.get(remark.node)
    return Hit(node.id, node.label, remark.message, position) if node else Hit(None, "the whole graph", remark.message)


def node_hit(node: Node, hints: Hints) -> Hit:
    type_ = next((port.type for port in node.outputs if port.type), "")
    return Hit(node.id, node.label, f"{hints.title(node) if node.op else node.role.value}  {type_}".strip())


def operator_counts(before: Mapping[str, int], after: Mapping[str, int]) -> list[tuple[str, int, int]]:
    """Each operator with its count before and after."""
    rows = [(op, before.get(op, 0), after.get(op, 0)) for op in {**before, **after}]
    return sorted(rows, key=lambda row: (-abs(row[2] - row[1]), -row[2], row[0]))


def groups(scenery: Scenery) -> list[GroupRow]:
    nodes, hints = scenery.span.latest, scenery.layout.hints
    rows = []
    for index, group in enumerate(scenery.comparison.overlays[Side.AFTER].groups[:MOST_GROUPS]):
        facts = [Hit(None, name, text.replace("\n", "  ")) for name, text in group_facts(group)]
        members = [node_hit(nodes[node], hints) for node in group.nodes[:MOST_HITS] if node in nodes]
        crossing = next((fact.text for fact in facts if fact.title == "bytes"), "")
        rows.append(
            GroupRow(
                group.label,
                group_tint(index, group),
                len(group.nodes),
                group.reason,
                crossing,
                (*members, *facts[:MOST_HITS]),
            )
        )
    return rows
