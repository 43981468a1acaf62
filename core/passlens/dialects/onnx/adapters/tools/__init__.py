"""One module for each tool, with `offers()` and `run(name, model, off)`. Only the sandbox imports them."""

import importlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from onnx import ModelProto

from passlens.dialects.onnx.adapters.workshop import Workpiece


@dataclass(frozen=True)
class Offer:
    """A pass of a tool. A tool offers its default list first, in order."""

    name: str
    summary: str = ""
    is_default: bool = True
    repeats: bool = False
    """Whether the tool runs it, with its neighbours, until nothing changes."""
    parts: tuple[str, ...] = ()
    """What can be switched off in it."""
    is_light: bool = False
    """Whether it either leaves the data of large weights alone, or raises an exception if the data is not there."""
    serializes: bool = False
    """Whether the model must fit in one protobuf."""


def _module(tool: str) -> Any:
    return importlib.import_module(f"{__name__}.{tool.replace('-', '_')}")


def offers_of(tool: str) -> list[Offer]:
    return list(_module(tool).offers())


def run(tool: str, offer: Offer, off: Sequence[str], piece: Workpiece) -> ModelProto | None:
    module = _module(tool)
    if hasattr(module, "is_idle") and module.is_idle(offer.name, piece):
        return None
    run_pass: Callable[[str, ModelProto, Sequence[str]], ModelProto | None] = module.run
    if offer.is_light:
        # Copying weights is most of what an idle pass costs.
        with suppress(Exception):
            return run_pass(offer.name, piece.light(), off)
    return run_pass(offer.name, piece.whole(), off)


def first_line(subject: object) -> str:
    return (subject.__doc__ or "").strip().partition("\n")[0]
