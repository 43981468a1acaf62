from pathlib import Path
from typing import Any

import click

from passlens.errors import InputError
from passlens_app.options import FILE, json_option, pipeline_options
from passlens_app.terminal import print_json, print_line, print_table


@click.command("passes")
@click.argument("file", type=FILE, required=False)
@click.option("--write-config", type=FILE, metavar="OUT.json", help="Save this pipeline as a config for --config.")
@click.option("--export-config", type=FILE, metavar="OUT.json", help="Save it in the modelled system's own format.")
@json_option
@pipeline_options
def command(
    file: Path | None, write_config: Path | None, export_config: Path | None, as_json: bool, pipeline: dict[str, Any]
) -> int:
    """List the passes in run order. With no FILE, those for ONNX."""
    from passlens.debugger.document import Document
    from passlens.debugger.examples import default_example
    from passlens.debugger.report import plan_report
    from passlens.picture.hints import value_text

    document = Document(file or default_example().path, mapped=True)
    plan = document.registry.plan(document.configure(**pipeline))
    if write_config:
        plan.config.write(write_config)
    if export_config:
        exports = list(document.dialect.config_exports().values())
        if not exports:
            raise InputError(f"The passes for {document.dialect.title} have no other format: use --write-config.")
        exports[0](plan, export_config)
    report = plan_report(plan)
    if as_json:
        print_json(report)
        return 0
    print_table(
        ["pass", "state", "repeats with", "what it does"],
        (
            [row["name"], "on" if row["enabled"] else row["status"], row["repeat_group"] or "", row["summary"]]
            for row in report["passes"]
        ),
    )
    if settings := document.registry.settings:
        print_line("")
        rows = ([setting.key, value_text(plan.settings[setting]), setting.help] for setting in settings)
        print_table(["setting (--set)", "value", "meaning"], rows)
    return 0
