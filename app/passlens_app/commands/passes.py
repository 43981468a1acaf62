from pathlib import Path
from typing import Any

import click

from passlens.errors import InputError, unknown_name
from passlens.files import refuse_overwriting
from passlens_app.options import FILE, json_option, pipeline_options
from passlens_app.terminal import print_json, print_line, print_table


@click.command("passes")
@click.argument("file", type=FILE, required=False)
@click.option("--write-config", type=FILE, metavar="OUT.json", help="Save this pipeline as a config for --config.")
@click.option("--export-config", type=FILE, metavar="OUT.json", help="Save it in the modelled system's own format.")
@click.option("--tool", metavar="NAME", help="List the passes of another optimizer instead.")
@json_option
@pipeline_options
def command(
    file: Path | None,
    write_config: Path | None,
    export_config: Path | None,
    tool: str | None,
    as_json: bool,
    pipeline: dict[str, Any],
) -> int:
    """List the passes in run order. With no FILE, those for ONNX."""
    from passlens.debugger.document import Document
    from passlens.debugger.examples import default_example
    from passlens.debugger.report import plan_report, tool_report
    from passlens.picture.hints import value_text

    document = Document(file or default_example().path, mapped=True)
    config = document.configure(**pipeline)
    for output in (write_config, export_config):
        refuse_overwriting(output, document.files)
    plan, tools = document.registry.plan(config), {each.name: each for each in document.registry.tools()}
    if tool is not None:
        if tool not in tools:
            raise unknown_name("tool", tool, tools)
        (print_json if as_json else _print_tool)(tool_report(tools[tool], with_passes=True))
        return 0
    if write_config:
        plan.config.write(write_config)
    if export_config:
        exports = list(document.dialect.config_exports().values())
        if not exports:
            raise InputError(f"The passes for {document.dialect.title} have no other format: use --write-config.")
        exports[0](plan, export_config)
    report = plan_report(plan) | {"tools": [tool_report(each) for each in tools.values()]}
    if as_json:
        print_json(report)
        return 0
    print_table(
        ["pass", "state", "priority", "repeats with", "what it does"],
        (
            [
                row["name"],
                "on" if row["enabled"] else row["status"],
                f"{row['priority']:g}",
                row["repeat_group"] or "",
                row["summary"],
            ]
            for row in report["passes"]
        ),
    )
    if settings := document.registry.settings:
        print_line("")
        rows = ([setting.key, value_text(plan.settings[setting]), setting.help] for setting in settings)
        print_table(["setting (--set)", "value", "meaning"], rows)
    if tools:
        print_line("")
        print_table(["other optimizer", "state", "how to use it"], map(_tool_row, report["tools"]))
    return 0


def _tool_row(tool: dict[str, Any]) -> list[str]:
    name = tool["name"]
    if not tool["installed"]:
        return [name, "not installed", tool["install"]]
    return [name, "installed", f"--passes {name}:default runs it; --tool {name} lists its passes"]


def _print_tool(tool: dict[str, Any]) -> None:
    rows = ([each["name"], "yes" if each["default"] else "", each["summary"]] for each in tool["passes"])
    print_table(["pass", "in default", "what it does"], rows)
    if parts := dict.fromkeys(rule for each in tool["passes"] for rule in each["rules"]):
        print_line(f"\nEach of these can be given to --disable, or run alone: {', '.join(parts)}")
