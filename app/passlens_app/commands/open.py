from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passlens.errors import InputError
from passlens.files import refuse_overwriting
from passlens_app import qt
from passlens_app.commands import command_names
from passlens_app.launch import Launch
from passlens_app.options import FILE, offload_options, pipeline_options, place_options

if TYPE_CHECKING:
    from passlens.debugger.workspace import Place


@click.command("open")
@click.argument("files", type=FILE, nargs=-1, metavar="[FILE [OTHER]]")
@click.option("--example", metavar="NAME", help="Open a bundled example instead of a file.")
@click.option("--screenshot", type=FILE, metavar="OUT.png", help="Save the window's first picture, and exit.")
@click.option("--theme", type=click.Choice(["light", "dark"]))
@click.option("--size", metavar="1280x800", help="Of the window.")
@click.option("--view", type=click.Choice(["side-by-side", "overlay", "after", "text"]))
@place_options
@pipeline_options
@offload_options
def command(
    files: tuple[Path, ...],
    example: str | None,
    screenshot: Path | None,
    theme: str | None,
    size: str | None,
    pipeline: dict[str, Any],
    **start: Any,
) -> int:
    """Open the window on a graph, a dump folder or a workspace, or on two graphs side by side."""
    for path in files:
        _require_exists(path)
    if len(files) + 2 * bool(example) > 2:
        raise InputError("Give one file to open, two to compare, or --example.")
    if not (files or example) and (start["show_pass"] or start["target"] or any(pipeline.values())):
        raise InputError("These options need a file to open.")
    if size is not None and not re.fullmatch(r"[1-9][0-9]{2,3}x[1-9][0-9]{2,3}", size):
        raise InputError(f"--size takes a width and a height such as 1280x800, not '{size}'.")
    refuse_overwriting(screenshot, [*files, start["target"], pipeline["config"], *pipeline["plugins"]])
    if not screenshot:
        qt.require_display()
    launch = Launch.of_example(example, pipeline) if example else Launch.of_paths(files, pipeline) if files else None
    try:
        if launch:
            _aim(launch, **start)
        qt.application(offscreen=not qt.has_display())
        from passlens_app.window.run import run_window

        width, _, height = (size or "").partition("x")
        run_window(launch, theme, (int(width), int(height)) if size else None, screenshot)
    finally:
        if launch:
            launch.worker.stop()
    return 0


def _aim(
    launch: Launch,
    view: str | None,
    show_pass: str,
    step: int | None,
    adjust: Callable[[Place], Place],
    target: str | None,
    what_if: dict[str, Any],
) -> None:
    from msgspec.structs import replace

    from passlens.debugger.messages import Mode

    launch.place = replace(adjust(launch.place), mode=Mode(view) if view else launch.place.mode)
    launch.desk = replace(
        launch.desk, target=target or launch.desk.target, what_if=replace(launch.desk.what_if, **what_if)
    )
    if show_pass:
        launch.show_pass, launch.show_step = show_pass, step


def _require_exists(file: Path) -> None:
    if not file.exists():
        import difflib

        nearest = difflib.get_close_matches(str(file), command_names(), n=1)
        raise InputError(f"There is no file {file}." + (f" Did you mean 'passlens {nearest[0]}'?" if nearest else ""))
