import re
from pathlib import Path
from typing import Any

import click

from passlens.errors import InputError
from passlens_app import qt
from passlens_app.commands import command_names
from passlens_app.launch import Launch
from passlens_app.options import FILE, pipeline_options


@click.command("open")
@click.argument("files", type=FILE, nargs=-1, metavar="[FILE [OTHER]]")
@click.option("--example", metavar="NAME", help="Open a bundled example instead of a file.")
@click.option("--pass", "show_pass", metavar="NAME", default="", help="Start at this pass.")
@click.option("--step", type=int, metavar="N", help="Start at this step of the pass, from 1.")
@click.option("--view", type=click.Choice(["side-by-side", "overlay", "after", "text"]), default="side-by-side")
@click.option("--theme", type=click.Choice(["light", "dark"]))
@click.option("--size", metavar="1280x800", help="Of the window.")
@click.option("--screenshot", type=FILE, metavar="OUT.png", help="Save the window's first picture, and exit.")
@pipeline_options
def command(
    files: tuple[Path, ...],
    example: str | None,
    show_pass: str,
    step: int | None,
    view: str,
    theme: str | None,
    size: str | None,
    screenshot: Path | None,
    pipeline: dict[str, Any],
) -> int:
    """Open the window. This is what `passlens [FILE]` does."""
    for path in files:
        _require_exists(path)
    if len(files) > 2:
        raise InputError("Give one file to open, or two to compare.")
    file = files[0] if files else None
    if file and example:
        raise InputError("Give a file or --example, not both.")
    if step is not None and not show_pass:
        raise InputError("--step needs --pass.")
    if not (file or example) and (show_pass or any(pipeline.values())):
        raise InputError("Pipeline options need a file to open.")
    if size is not None and not re.fullmatch(r"[1-9][0-9]{2,3}x[1-9][0-9]{2,3}", size):
        raise InputError(f"--size takes a width and a height such as 1280x800, not '{size}'.")
    if not screenshot:
        qt.require_display()
    launch = Launch.of_example(example, pipeline) if example else Launch(file, pipeline) if file else None
    try:
        if launch and show_pass:
            launch.show_pass, launch.show_step = show_pass, step
        qt.application(offscreen=not qt.has_display())
        from passlens_app.window.run import run_window

        width, _, height = (size or "").partition("x")
        run_window(launch, theme, (int(width), int(height)) if size else None, view, screenshot)
    finally:
        if launch:
            launch.worker.stop()
    return 0


def _require_exists(file: Path) -> None:
    if not file.exists():
        import difflib

        nearest = difflib.get_close_matches(str(file), command_names(), n=1)
        raise InputError(f"There is no file {file}." + (f" Did you mean 'passlens {nearest[0]}'?" if nearest else ""))
