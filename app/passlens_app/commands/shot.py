from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passlens.errors import InputError
from passlens_app import qt
from passlens_app.options import FILE, offload_options, pipeline_options, place_options

if TYPE_CHECKING:
    from passlens.debugger.messages import Position
    from passlens.debugger.timeline import Timeline
    from passlens.debugger.workspace import Place


@click.command("shot")
@click.argument("file", type=FILE)
@click.option("-o", "--output", type=FILE, required=True, metavar="OUT.png|svg|pdf")
@place_options
@click.option(
    "--show",
    type=click.Choice(["summary", "changes", "graph", "selection"]),
    help="What to draw. By default the graph; with --pass its summary, where a change that repeats is shown once.",
)
@click.option("--view", type=click.Choice(["side-by-side", "overlay", "before", "after"]))
@click.option("--scale", type=float, metavar="N", help="Of a PNG. By default 2, or 1 for a very large one.")
@click.option("--theme", type=click.Choice(["light", "dark"]), default="light")
@pipeline_options
@offload_options
def command(
    file: Path,
    output: Path,
    show_pass: str,
    step: int | None,
    adjust: Callable[[Place], Place],
    show: str | None,
    view: str | None,
    scale: float | None,
    theme: str,
    **options: Any,
) -> int:
    """Draw a graph, a pass or a step as PNG, SVG or PDF. FILE may be a workspace. It needs no display."""
    qt.application(offscreen=True)
    from passlens.debugger import exporting
    from passlens.debugger.timeline import ORIGINAL
    from passlens.debugger.workspace import Place
    from passlens.picture.sheets.request import SIDES, Extent, Request
    from passlens_app.exports.formats import BITMAP_ROOM, SCALES, format_of, save_sheet
    from passlens_app.exports.subject import Subject
    from passlens_app.theme import theme_named

    if scale is not None and not SCALES[0] <= scale <= SCALES[1]:
        raise InputError(f"--scale takes a number from {SCALES[0]} to {SCALES[1]}, not {scale:g}.")
    is_bitmap = format_of(output) == "png"
    subject = Subject.run(file, output, **options)
    place, typed = adjust(subject.place), adjust(Place())
    position = _position(subject.timeline, place, show_pass, step)
    if show in ("summary", "changes") and position == ORIGINAL and not subject.timeline.summary.error:
        raise InputError(f"--show {show} needs --pass. For the whole pipeline, use --pass all.")
    if show or typed.selection:
        extent = Extent(show or "selection")
    elif place.arrangement.changes_only:
        extent = Extent.CHANGES
    else:
        extent = Extent.GRAPH if position == ORIGINAL or typed.arrangement.folding.depth else Extent.SUMMARY
    may_shrink = is_bitmap and not (show or scale or typed.arrangement.folding.depth or typed.arrangement.changes_only)
    sides = SIDES.get(view or place.mode.value, SIDES["side-by-side"])
    request = Request(extent, sides, place.selection, room=BITMAP_ROOM if may_shrink else None)
    shown = subject.view(position, place.arrangement)
    subject.require_what_if(shown)
    save_sheet(exporting.sheet(subject.session, shown, position, request), output, theme_named(theme), scale)
    return subject.exit_status()


def _position(timeline: Timeline, place: Place, name: str, step: int | None) -> Position:
    """What lies beyond a failure is drawn up to there."""
    from passlens.debugger.messages import Position
    from passlens.debugger.timeline import ORIGINAL, position_of
    from passlens.passes import Status

    rows = timeline.summary.rows
    row = timeline.row(Position(name.partition("#")[0]) if name else place.position)
    if timeline.summary.error and row and row.status is Status.NOT_REACHED:
        return next((position_of(row) for row in rows if row.status is Status.FAILED), ORIGINAL)
    if row and row.status is Status.FAILED and step is not None and step > row.steps:
        return position_of(row)
    return timeline.named(name, step) if name else timeline.settled(place.position) or ORIGINAL
