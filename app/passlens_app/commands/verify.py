from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from passlens.errors import InputError
from passlens_app.options import FILE, json_option, pipeline_options
from passlens_app.terminal import plain, print_first, print_json, print_line, print_message

MOST_ERRORS = 20


@click.command("verify")
@click.argument("file", type=FILE)
@click.option("--inputs", type=FILE, metavar="X.npz", help="Arrays by input name. Without it, seeded ones are made.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For inputs and random operators.")
@click.option("--tolerance", type=click.FloatRange(min=0), metavar="T", help="Relative; by default, that of the type.")
@click.option("--every-pass", is_flag=True, help="Also find a difference that later passes undo.")
@click.option("--reproducer", type=FILE, metavar="OUT.onnx", help="Save the diverging step's nodes and their inputs.")
@json_option
@pipeline_options
def command(
    file: Path,
    inputs: Path | None,
    seed: int,
    tolerance: float | None,
    every_pass: bool,
    reproducer: Path | None,
    as_json: bool,
    pipeline: dict[str, Any],
) -> int:
    """Find the first step that changes the model's results.

    Exit status 1 if there is one, or if a pass fails; 2 if the original cannot be run.
    """
    from passlens.debugger import verifying
    from passlens.debugger.document import Document
    from passlens.debugger.report import run_report

    if tolerance is not None and not math.isfinite(tolerance):
        raise InputError(f"--tolerance takes a finite number, not {tolerance}.")
    document = Document(file, mapped=True)
    trace = document.run(document.configure(**pipeline))
    with _progress() as show:
        found = verifying.verify(trace, inputs, seed, tolerance=tolerance, every_pass=every_pass, on_progress=show)
    errors = verifying.structural_errors(trace)
    lines = [
        f"After {error.blame}, {error.node_label or 'the model'} is invalid: {error.remark.message}" for error in errors
    ]
    if found.outcome is verifying.Verdict.COULD_NOT_RUN:
        raise InputError(" ".join([f"{file}: {found.message.removeprefix(f'{file}: ')}", *lines[:1]]))
    diverges = found.outcome is verifying.Verdict.DIVERGES
    saved = []
    if reproducer and diverges and found.blame:
        try:
            saved = verifying.save_reproducer(trace, reproducer, step=found.blame.step_index, inputs=inputs, seed=seed)
        except InputError as error:
            # What was found may have taken minutes, and is still told.
            print_message(f"No reproducer was saved. {error}")
    failure = run_report(document, trace)["error"] if trace.error else None
    if as_json:
        print_json(verifying.verification_report(found, errors) | {"error": failure, "reproducer": saved})
    else:
        print_line(f"{found.outcome.value.capitalize()}. {found.message}\nRun on {found.inputs}.")
        print_first(lines, MOST_ERRORS)
        if saved or (reproducer and not diverges):
            print_line(f"Saved {', '.join(map(str, saved))}." if saved else "No step diverges, so nothing was saved.")
        if failure:
            print_message(f"{failure['pass']} failed, so only the steps before were verified: {failure['message']}")
    return 1 if diverges or failure else 0


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """One line that changes, and goes at the end. It shows only on a terminal."""
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    if not console.file.isatty():
        yield lambda text: None
        return
    with console.status("") as status:
        yield lambda text: status.update(Text(plain(text)))
