from pathlib import Path
from typing import Any

import click

from passlens_app.options import FILE, json_option
from passlens_app.terminal import print_first, print_json, print_line, print_message

MARKS = {"removed": "−", "added": "+", "changed": "~", "rewired": ">"}
MOST_WARNINGS = 5


@click.command("diff")
@click.argument("a", type=FILE)
@click.argument("b", type=FILE)
@json_option
def command(a: Path, b: Path, as_json: bool) -> int:
    """Say what differs between two graphs, whatever their names, numbering and order."""
    from passlens.debugger.difference import compare

    report = compare(a, b).report()
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    return 0 if report["same"] and not report["error"] else 1


def _print_report(report: dict[str, Any]) -> None:
    error = report["error"]
    warnings = [each for each in report["warnings"] if not error or each != error["message"]]
    print_first(warnings, MOST_WARNINGS, print_message)
    if error:
        print_message(f"read failed, so what could be read was compared: {error['message']}")
    entries = [{**entry, "change": change} for change in MARKS for entry in report[change]]
    for entry in (*entries, *report["others"]):
        name = "" if entry["name"] == entry["op"] else f"  {entry['name']}"
        details = f"  ({'; '.join(entry['details'])})" if entry.get("details") else ""
        print_line(f"{MARKS[entry['change']]} {entry['op']}{name}{details}")
    counts = [f"{len(report[change]):,} {change}" for change in MARKS]
    others = f". Inputs, outputs, weights and graphs: {len(report['others']):,}" if report["others"] else ""
    print_line("The graphs are the same." if report["same"] else f"Operators: {', '.join(counts)}{others}.")
