"""Passlens without the window: read a graph, run passes on it, and see what each did and why."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passlens.debugger.difference import compare
    from passlens.debugger.document import Document, run, save
    from passlens.debugger.offloading import place
    from passlens.debugger.verifying import verify
    from passlens.errors import InputError
    from passlens.passes import Config, Trace
    from passlens.recorder import Recorder, show

__all__ = ["Config", "Document", "InputError", "Recorder", "Trace", "compare", "place", "run", "save", "show", "verify"]

# Imported on first use, so that starting the window or the command line pays only for what it needs.
_HOMES = {
    "Config": "passes",
    "Document": "debugger.document",
    "InputError": "errors",
    "Recorder": "recorder",
    "Trace": "passes",
    "compare": "debugger.difference",
    "place": "debugger.offloading",
    "run": "debugger.document",
    "save": "debugger.document",
    "show": "recorder",
    "verify": "debugger.verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passlens' has no attribute '{name}'")
    return getattr(importlib.import_module(f"passlens.{_HOMES[name]}"), name)
