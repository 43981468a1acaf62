"""The options that every command shares."""

import re
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from passlens.errors import InputError

Command = Callable[..., int]
FILE = click.Path(path_type=Path, readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def pipeline_options(command: Command) -> Command:
    """Gives the command `pipeline`: the keyword arguments of `Document.configure`, as plain data."""

    @click.option("--passes", metavar="A,B,C", help="Run exactly these passes; 'none' for no pass.")
    @click.option("--enable", metavar="NAMES", multiple=True, help="Switch passes or rules on.")
    @click.option("--disable", metavar="NAMES", multiple=True, help="Switch passes or rules off.")
    @click.option("--config", metavar="FILE.json", help="Start from this pass config.")
    @click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Change a setting.")
    @click.option("--shape", "shapes", metavar="INPUT=1x3x224x224", multiple=True, help="Fix an input's shape.")
    @wraps(command)
    def with_pipeline(
        passes: str | None,
        enable: tuple[str, ...],
        disable: tuple[str, ...],
        config: str | None,
        settings: tuple[str, ...],
        shapes: tuple[str, ...],
        **others: Any,
    ) -> int:
        pipeline = {
            "passes": None if passes is None else [] if passes == "none" else _names([passes]),
            "enable": _names(enable),
            "disable": _names(disable),
            "config": config,
            "settings": dict(map(_setting, settings)),
            "shapes": dict(map(_shape, shapes)),
        }
        return command(pipeline=pipeline, **others)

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
    if not name or not re.fullmatch(r"([0-9]+([xX×,][0-9]+)*)?", sizes):
        raise InputError(f"--shape takes INPUT=1x3x224x224, not '{text}'.")
    return name, [int(size) for size in re.findall(r"[0-9]+", sizes)]
