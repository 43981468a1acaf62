"""The shell command that brings back what the window shows."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator

import msgspec

from passlens.debugger.messages import Mode
from passlens.debugger.timeline import WHOLE, WHOLE_NAME
from passlens.debugger.workspace import Workspace
from passlens.passes import Config, PassEntry
from passlens_app.options import WHAT_IF_OPTIONS


def command_for(workspace: Workspace, defaults: Config) -> str:
    words = ["passlens", *(str(path.absolute()) for path in workspace.paths)]
    # With `=`, a name that starts with a dash is still a value.
    words += [f"--{name}" if value is None else f"--{name}={value}" for name, value in _options(workspace, defaults)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _options(workspace: Workspace, defaults: Config) -> Iterator[tuple[str, object]]:
    yield from (("plugin", path) for path in workspace.plugins)
    yield from _pipeline_options(workspace.config, defaults)
    desk, view = workspace.desk, workspace.view
    if desk.target:
        yield "target", desk.target
        yield from (
            (name, value) for name, (field, _, _) in WHAT_IF_OPTIONS.items() for value in getattr(desk.what_if, field)
        )
        yield from [] if desk.what_if.conditions else [("no-conditions", None)]
    if name := view.position.name:
        run = f"{name}#{view.position.repeat + 1}" if view.position.repeat else name
        yield "pass", WHOLE_NAME if view.position == WHOLE else run
    if view.position.step is not None:
        yield "step", view.position.step + 1
    if view.mode is not Mode.SIDE_BY_SIDE:
        yield "view", view.mode.value
    if view.selection and view.selection.label:
        yield "select", view.selection.label
    arrangement = view.arrangement
    yield from [("changes-only", None)] * arrangement.changes_only + [("left-to-right", None)] * arrangement.horizontal
    if arrangement.folding.depth is not None:
        yield "fold", arrangement.folding.depth


def _pipeline_options(config: Config, defaults: Config) -> Iterator[tuple[str, object]]:
    entries, usual = config.passes or (), defaults.passes or ()
    only_toggled = [msgspec.structs.replace(a, enabled=b.enabled) for a, b in zip(entries, usual, strict=False)] == [
        *usual
    ]
    if config.skips or len(entries) != len(usual) or not only_toggled or any("," in entry.name for entry in entries):
        running = [{"name": entry.name, **_particulars(entry, usual)} for entry in entries if entry.enabled]
        skips = {"skips": msgspec.to_builtins(config.skips)} if config.skips else {}
        yield "config", json.dumps({"passes": running, **skips}, separators=(",", ":"), ensure_ascii=False)
    else:
        for option, on in (("enable", True), ("disable", False)):
            if names := [
                a.name for a, b in zip(entries, usual, strict=True) if a.enabled is on and b.enabled is not on
            ]:
                yield option, ",".join(names)
    for key, value in config.settings.items():
        yield "set", f"{key}={json.dumps(value, separators=(',', ':'), ensure_ascii=False)}"


def _particulars(entry: PassEntry, usual: tuple[PassEntry, ...]) -> dict[str, object]:
    priority = next((other.priority for other in usual if other.name == entry.name), None)
    fields: dict[str, object] = {"priority": entry.priority} if entry.priority != priority else {}
    return fields | ({"disabled_rules": entry.disabled_rules} if entry.disabled_rules else {})
