"""The options that every command shares."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from passlens.errors import InputError

if TYPE_CHECKING:
    from passlens.debugger.workspace import Place

Command = Callable[..., int]
FILE = click.Path(path_type=Path, readable=False)
SHAPE_PATTERN = r"([0-9]{1,18}([xX×,][0-9]{1,18})*)?"

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def pipeline_options(command: Command) -> Command:
    """Gives the command `pipeline`: the keyword arguments of `Document.configure`, as plain data."""

    @click.option("--passes", metavar="A,B,C", help="Run exactly these: ours, TOOL:PASS, TOOL:default; or 'none'.")
    @click.option("--enable", metavar="NAMES", multiple=True, help="Switch passes or rules on.")
    @click.option("--disable", metavar="NAMES", multiple=True, help="Switch passes or rules off.")
    @click.option("--config", metavar="FILE.json", help="Start from this pass config: a file, or the JSON itself.")
    @click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Change a setting.")
    @click.option("--shape", "shapes", metavar="INPUT=1x3x224x224", multiple=True, help="Fix an input's shape.")
    @click.option("--plugin", "plugins", metavar="FILE.py", multiple=True, help="Run this plugin, or an installed one.")
    @wraps(command)
    def with_pipeline(
        passes: str | None,
        enable: tuple[str, ...],
        disable: tuple[str, ...],
        config: str | None,
        settings: tuple[str, ...],
        shapes: tuple[str, ...],
        plugins: tuple[str, ...],
        **others: Any,
    ) -> int:
        pipeline = {
            "passes": None if passes is None else [] if passes == "none" else _names([passes]),
            "enable": _names(enable),
            "disable": _names(disable),
            "config": config,
            "settings": dict(map(_setting, settings)),
            "shapes": dict(map(_shape, shapes)),
            "plugins": list(plugins),
        }
        run = partial(command, pipeline=pipeline, **others)
        # The window has a worker to lose.
        if plugins and click.get_current_context().command.name != "open":
            from passlens_app.supervisor import supervised

            return supervised(run)
        return run()

    return with_pipeline


def _names(lists: Iterable[str]) -> list[str]:
    return [name.strip() for listed in lists for name in listed.split(",") if name.strip()]


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, not '{text}'.")
    return key.strip(), value.strip()


def _shape(text: str) -> tuple[str, list[int]]:
    name, _, sizes = text.rpartition("=")
    if not name or not re.fullmatch(SHAPE_PATTERN, sizes):
        raise InputError(f"--shape takes INPUT=1x3x224x224, not '{text}'.")
    return name, parse_sizes(sizes)


def parse_sizes(text: str) -> list[int]:
    return [int(size) for size in re.findall(r"[0-9]+", text)]


WHAT_IF_OPTIONS = {
    "force-on": ("nodes_on", "NODE", "What if this node were offloaded?"),
    "force-off": ("nodes_off", "NODE", "What if this node stayed on the CPU?"),
    "force-op-on": ("operators_on", "OP", "What if all nodes of this operator were offloaded?"),
    "force-op-off": ("operators_off", "OP", "What if they all stayed on the CPU?"),
    "waive": ("waived", "CAUSE", "What if this cause were removed?"),
}


def offload_options(command: Command) -> Command:
    """Gives the command `target`, and `what_if`: the keyword arguments of `WhatIf`."""

    @click.option("--no-conditions", is_flag=True, help="Judge by the target's list of operators alone.")
    @wraps(command)
    def with_what_if(no_conditions: bool, **others: Any) -> int:
        what_if = {field: values for field, _, _ in WHAT_IF_OPTIONS.values() if (values := others.pop(field))}
        return command(what_if=what_if | ({"conditions": False} if no_conditions else {}), **others)

    decorated: Command = with_what_if
    for name, (field, metavar, text) in reversed(WHAT_IF_OPTIONS.items()):
        decorated = click.option(f"--{name}", field, metavar=metavar, multiple=True, help=text)(decorated)
    return click.option("--target", metavar="NAME|X.toml", help="A built-in target or a target file.")(decorated)


def place_options(command: Command) -> Command:
    """Gives the command `show_pass`, `step`, and `adjust`, which applies the other options to a `Place`."""

    @click.option(
        "--pass", "show_pass", metavar="NAME", default="", help="This pass; NAME#2 for its second run, or 'all'."
    )
    @click.option("--step", type=int, metavar="N", help="This step of the pass, from 1.")
    @click.option("--select", metavar="NODE", help="This node.")
    @click.option("--changes-only", is_flag=True, help="Only what changes, with its neighbours.")
    @click.option("--left-to-right", is_flag=True)
    @click.option("--fold", type=click.IntRange(min=1), metavar="DEPTH", help="Fold the scopes of this depth.")
    @wraps(command)
    def with_place(select: str | None, changes_only: bool, left_to_right: bool, fold: int | None, **others: Any) -> int:
        if others["step"] is not None and not others["show_pass"]:
            raise InputError("--step needs --pass.")

        def adjust(place: Place) -> Place:
            from msgspec.structs import replace

            from passlens.ir.node import NodeName
            from passlens.picture.arrangement import Folding

            chosen = {"changes_only": changes_only, "horizontal": left_to_right, "folding": fold and Folding(fold)}
            arrangement = replace(place.arrangement, **{field: value for field, value in chosen.items() if value})
            return replace(
                place, arrangement=arrangement, **({"selection": NodeName(select), "anchor": None} if select else {})
            )

        return command(adjust=adjust, **others)

    return with_place
