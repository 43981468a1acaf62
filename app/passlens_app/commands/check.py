from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passlens.errors import InputError
from passlens.files import refuse_overwriting
from passlens.wording import counted
from passlens_app.options import FILE, json_option, offload_options, pipeline_options
from passlens_app.terminal import plain, print_json, print_message

if TYPE_CHECKING:
    from passlens.debugger.offloading import Placement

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
    from passlens_app.placement_text import print_placement

    prints_csv = str(csv_path) == "-"
    if prints_csv and as_json:
        raise InputError("--json and '--csv -' cannot both be printed. Give --csv a file.")
    document = Document(file, mapped=True)
    config = document.configure(**pipeline)  # First, since a plugin may bring the target.
    refuse_overwriting(csv_path, [*document.files, target, pipeline["config"]])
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
        print_placement(placement, gains, everything)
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
