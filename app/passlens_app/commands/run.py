import sys
from pathlib import Path
from typing import Any

import click

from passlens.files import is_among, refuse_overwriting
from passlens.wording import counted, duration, signed
from passlens_app.options import FILE, json_option, pipeline_options
from passlens_app.terminal import plain, print_first, print_json, print_line, print_message, print_table

MOST_FINDINGS = 20
MOST_IDLE_PASSES = 40


@click.command("run")
@click.argument("file", type=FILE)
@click.option("-o", "--output", type=FILE, metavar="OUT", help="Write the result here. Not done if a pass fails.")
@click.option("--provenance", is_flag=True, help="Record in each rewritten node which nodes it came from.")
@json_option
@pipeline_options
def command(file: Path, output: Path | None, provenance: bool, as_json: bool, pipeline: dict[str, Any]) -> int:
    """Run the pipeline, and write the result in the input's format."""
    from passlens.debugger.document import Document, save
    from passlens.debugger.report import run_report

    refuse_overwriting(output, [pipeline["config"], *pipeline["plugins"]])
    document = Document(file, mapped=output is None or not is_among(output, [file]))
    trace = document.run(document.configure(**pipeline))
    if output and not trace.error:
        save(trace.result, output, trace if provenance else None)
    report = run_report(document, trace)
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    return 1 if trace.error else 0


def _print_report(report: dict[str, Any]) -> None:
    runs = [run for run in report["passes"] if run["steps"] or len(report["passes"]) <= MOST_IDLE_PASSES]
    rows = [
        [
            run["name"] + (f" (round {run['round']})" if run["round"] > 1 else ""),
            f"{run['steps']:,}",
            f"{run['nodes_after']:,}",
            signed(run["nodes_after"] - run["nodes_before"]),
            duration(run["seconds"]),
        ]
        for run in runs
    ]
    if rows:
        print_table(["pass", "steps", "nodes", "change", "time"], rows, numeric=["steps", "nodes", "change", "time"])
    if idle := len(report["passes"]) - len(runs):
        print_line(f"{counted(idle, 'other pass', 'other passes')} changed nothing.")
    if partitions := report.get("partitions"):
        print_line("")
        listed = (
            [each["pass"], "yes" if each["supported"] else "no", ", ".join(map(str, each["nodes"]))]
            for each in partitions
        )
        print_table(["partition of", "supported", "nodes"], listed)
    print_line(f"{counted(report['nodes_before'], 'node')} before, {report['nodes_after']:,} after.")
    error = report["error"]
    findings = [
        remark
        for remark in report["remarks"]
        if remark["outcome"] in ("error", "failed", "warning") and not (error and remark["message"] in error["message"])
    ]
    print_first([f"{each['outcome']}{_at(each['node'])}: {each['message']}" for each in findings], MOST_FINDINGS)
    if error:
        print_message(f"{error['pass']} failed{_at(error['node'])}: {error['message']}")
        if "traceback" in error:
            print(plain(error["traceback"].rstrip()), file=sys.stderr)


def _at(node: str | None) -> str:
    return f" at {node}" if node else ""
