from pathlib import Path
from typing import Any

import click

from passlens.errors import InputError
from passlens_app import qt
from passlens_app.options import FILE, offload_options, pipeline_options
from passlens_app.terminal import print_message


@click.command("report")
@click.argument("file", type=FILE)
@click.option("-o", "--output", type=FILE, required=True, metavar="OUT.html")
@click.option("--inputs", type=FILE, metavar="X.npz", help="Compare results on these inputs, not on seeded ones.")
@click.option("--no-verify", is_flag=True, help="Do not run the model to compare its results.")
@click.option("--left-to-right", is_flag=True)
@pipeline_options
@offload_options
def command(file: Path, output: Path, inputs: Path | None, no_verify: bool, left_to_right: bool, **options: Any) -> int:
    """Write all that the pipeline does as one HTML page. FILE may be a workspace. It needs no display.

    A pass that fails, or results that differ, give exit status 1.
    """
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML page, so name a .html file, not {output}.")
    if inputs and no_verify:
        raise InputError("--inputs are for verifying, which --no-verify leaves out.")
    qt.application(offscreen=True)
    from passlens.debugger import verifying
    from passlens.debugger.messages import View
    from passlens.files import write_text
    from passlens_app.exports.report import Checks, report_text
    from passlens_app.exports.subject import Subject

    subject = Subject.run(file, output, other_inputs=[inputs], **options)
    checks = None
    if not no_verify:
        trace = subject.session.trace_of(View(subject.timeline.summary.trace))
        checks = Checks(verifying.verify(trace, inputs), verifying.structural_errors(trace))
    write_text(output, report_text(subject, checks, left_to_right))
    if checks and checks.failure:
        print_message(checks.failure)
    return max(subject.exit_status(), bool(checks and checks.failure))
