from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passlens.errors import InputError
from passlens.files import is_among
from passlens.wording import counted
from passlens_app.options import FILE, json_option, offload_options, pipeline_options
from passlens_app.terminal import plain, print_json, print_line, print_message, print_table

if TYPE_CHECKING:
    from passlens.debugger.offloading import Gain, Placement
    from passlens.ir import Node

MOST_ROWS = 15
COUNT = click.IntRange(min=0)
PERCENT = click.FloatRange(0, 100)
CSV_HEADINGS = (
    "name",
    "op",
    "offloaded",
    "verdict",
    "partition",
    "rule",
    "outcome",
    "message",
    "value",
    "limit",
    "input",
)


@click.command("check")
@click.argument("file", type=FILE)
@offload_options
@json_option
@click.option(
    "--csv", "csv_path", type=FILE, metavar="OUT.csv", help="Write a row for each node and reason; - to print."
)
@click.option("--all", "everything", is_flag=True, help="List every node and rule, not only what failed.")
@click.option("--max-partitions", type=COUNT, metavar="N", help="Gate: at most this many partitions.")
@click.option("--min-nodes", type=PERCENT, metavar="PERCENT", help="Gate: at least this share of nodes offloaded.")
@click.option("--min-multiply-adds", type=PERCENT, metavar="PERCENT", help="Gate: the same for multiply-adds.")
@click.option("--max-crossing-bytes", type=COUNT, metavar="N", help="Gate: at most this many bytes crossing.")
@click.option("--must-convert", is_flag=True, help="Gate: nothing makes the target's converter fail.")
@pipeline_options
def command(
    file: Path,
    target: str | None,
    what_if: dict[str, Any],
    as_json: bool,
    csv_path: Path | None,
    everything: bool,
    pipeline: dict[str, Any],
    **limits: Any,
) -> int:
    """Say which nodes a device takes, why not the others, and what to fix first.

    The pipeline's result is checked; with --passes none, the file as it is. A missed gate gives exit status 1.
    """
    from passlens.debugger import offloading
    from passlens.debugger.document import Document
    from passlens.debugger.report import run_report

    prints_csv = str(csv_path) == "-"
    if prints_csv and as_json:
        raise InputError("--json and '--csv -' cannot both be printed. Give --csv a file.")
    if csv_path and is_among(csv_path, [file, Path(target or ""), Path(pipeline.get("config") or "")]):
        raise InputError(f"--csv would overwrite {csv_path}, which is an input.")
    document = Document(file, mapped=True)
    config = document.configure(**pipeline)  # First, since a plugin may bring the target.
    if target is None and (names := offloading.target_titles(document.dialect.name)):
        raise InputError(f"--target is needed: one of {', '.join(names)}, or a .toml file.")
    device = offloading.find_target(document.dialect.name, target or "")
    trace = document.run(config)
    placement = offloading.place(trace.result, device, offloading.WhatIf(**what_if))
    offloading.require_matches(placement)
    gains = offloading.rank_causes(placement)
    gates = list(_gates(placement, limits))
    run = run_report(document, trace)
    error, faults = run["error"], [remark for remark in run["remarks"] if remark["outcome"] == "error"]
    report = offloading.check_report(placement, gains, everything) if as_json or csv_path else {}
    if csv_path:
        _export(report, None if prints_csv else csv_path)
    if as_json:
        print_json(report | {"gates": gates, "error": error, "graph_errors": faults})
    elif not prints_csv:
        _print_placement(placement, gains, everything)
    missed = [gate for gate in gates if not gate["met"]]
    for gate in [] if as_json else missed:
        print_message(gate["message"])
    if error and not as_json:
        print_message(f"{error['pass']} failed, so the last good state was checked: {error['message']}")
    elif faults and not as_json:
        print_message(f"The graph has {counted(len(faults), 'error')}, which 'run' lists: {faults[0]['message']}")
    return 1 if missed or error else 0


def _gates(placement: Placement, limits: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A gate on a figure that is unknown is missed."""
    from passlens.ir import Outcome

    summary = placement.summary
    work = _percentage(summary.offloaded_multiply_adds, summary.multiply_adds)
    figures = {
        "max_partitions": summary.partitions,
        "min_nodes": _percentage(summary.offloaded_nodes, summary.nodes),
        "min_multiply_adds": None if summary.uncounted_nodes else work,
        "max_crossing_bytes": None if summary.unsized_tensors else summary.crossing_bytes,
    }
    for key, value in figures.items():
        if (limit := limits[key]) is not None:
            name = f"--{key.replace('_', '-')}"
            is_met = value is not None and (value <= limit if key.startswith("max") else value >= limit)
            found = "it is unknown, as some sizes are dynamic" if value is None else f"it is {round(value, 3):,}"
            message = f"{name} {limit:.12g} is {'met' if is_met else 'missed'}: {found}."
            yield {"gate": name, "met": is_met, "value": value, "limit": limit, "message": message}
    if limits["must_convert"]:
        errors = [remark.message for remark in placement.model_remarks if remark.outcome is Outcome.ERROR]
        message = f"--must-convert is missed. {errors[0]}" if errors else "--must-convert is met."
        yield {"gate": "--must-convert", "met": not errors, "value": len(errors), "limit": 0, "message": message}


def _percentage(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 100


def _export(report: dict[str, Any], path: Path | None) -> None:
    from passlens.debugger.offloading import spelled
    from passlens_app.spreadsheet import csv_text, write_csv

    rows = []
    for node in report["nodes"]:
        partition = None if node["partition"] is None else report["partitions"][node["partition"]]["label"]
        for remark in node.get("rules", node["reasons"]) or [{}]:
            cells = map((node | remark | {"partition": partition}).get, CSV_HEADINGS)
            rows.append([spelled(cell) if isinstance(cell, tuple) else cell for cell in cells] + [report["prediction"]])
    headings = (*CSV_HEADINGS, "basis")
    if path:
        write_csv(path, headings, rows)
    else:
        print(plain(csv_text(headings, rows).replace("\r\n", "\n")), end="")


def _print_placement(placement: Placement, gains: list[Gain], everything: bool) -> None:
    from passlens.ir import Outcome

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
    from passlens.debugger.offloading import spelled

    node = placement.survey.nodes[gain.nodes[0]]
    values = [each.value for each in placement.reasons(node.id) if each.cause == gain.cause and each.value != node.op]
    return f"{node.label}: {spelled(values[0])}" if values and values[0] is not None else node.label


def _crossing(details: Any) -> str:
    from passlens.debugger.offloading import bytes_text

    sizes = [tensor["bytes"] for tensor in (*details["inputs"], *details["outputs"])]
    return bytes_text(sum(filter(None, sizes)), sizes.count(None))


def _shape_option(node: Node) -> str:
    type_ = node.outputs[0].type
    sizes = type_.shape if type_ and type_.shape is not None else (None, None)
    return "--shape " + shlex.quote(f"{node.name}={'x'.join(str(n) if isinstance(n, int) else 'N' for n in sizes)}")
