"""A placement, as `check` prints it."""

import shlex
from collections import Counter
from typing import Any

from passlens.debugger.offloading import Gain, Placement, bytes_text, spelled
from passlens.ir import Node, Outcome
from passlens.wording import counted
from passlens_app.terminal import print_line, print_table

MOST_ROWS = 15


def print_placement(placement: Placement, gains: list[Gain], everything: bool) -> None:
    print_line(f"{placement.label}. {placement.target.caveat}".strip())
    print_line(f"\n{placement.summary}.")
    verdicts = Counter(verdict.value for verdict in placement.verdicts.values())
    print_line(", ".join(f"{verdict}: {count:,}" for verdict, count in verdicts.most_common()))
    for remark in placement.model_remarks:
        print_line(f"{remark.outcome.value}: {remark.message}")
    if inputs := placement.dynamic_inputs:
        print_line(f"To fix them, put a size for each N in: {' '.join(map(_shape_option, inputs))}")
    nodes = placement.survey.nodes
    _print_rows(
        ["what to fix first", "nodes", "without it", "for example"],
        [[gain.cause, len(gain.nodes), gain.effect, _example(placement, gain)] for gain in gains],
        everything,
    )
    has_ends = any("ended_by" in group.details for group in placement.partitions)
    _print_rows(
        ["partition", "nodes", "from", "crossing", "ends at" if has_ends else "why"],
        [
            [
                group.label,
                len(group.nodes),
                nodes[group.nodes[0]].label,
                _crossing(group.details),
                group.details.get("ended_by", "") if has_ends else group.reason,
            ]
            for group in placement.partitions
        ],
        everything,
    )
    notes = Counter(
        each.message for each in placement.problems if each.outcome is Outcome.NOTE and each.node is not None
    )
    _print_rows(["note", "nodes"], [list(entry) for entry in notes.most_common()], everything)
    for node in placement.nodes if everything else ():
        print_line(f"\n{node.label} ({node.op}): {placement.verdicts[node.id].value}")
        first = placement.reasons(node.id)[:1]
        for remark in placement.remarks(node.id):
            print_line(f"  {'>' if remark in first else ' '} {remark.outcome.value:<15}{remark.message}")


def _print_rows(headings: list[str], rows: list[list[Any]], everything: bool) -> None:
    if rows:
        print_line("")
        print_table(headings, rows if everything else rows[:MOST_ROWS], numeric=["nodes"])
    if len(rows) > MOST_ROWS and not everything:
        print_line(f"… and {counted(len(rows) - MOST_ROWS, 'more row')}, which --all lists.")


def _example(placement: Placement, gain: Gain) -> str:
    node = placement.survey.nodes[gain.nodes[0]]
    values = [each.value for each in placement.reasons(node.id) if each.cause == gain.cause and each.value != node.op]
    return f"{node.label}: {spelled(values[0])}" if values and values[0] is not None else node.label


def _crossing(details: Any) -> str:
    sizes = [tensor["bytes"] for tensor in (*details["inputs"], *details["outputs"])]
    return bytes_text(sum(filter(None, sizes)), sizes.count(None))


def _shape_option(node: Node) -> str:
    type_ = node.outputs[0].type
    sizes = type_.shape if type_ and type_.shape is not None else (None, None)
    return "--shape " + shlex.quote(f"{node.name}={'x'.join(str(n) if isinstance(n, int) else 'N' for n in sizes)}")
