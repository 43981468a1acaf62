"""The library's `dnnl_graph_passes.json`: what oneDNN makes of one, and writing one that it accepts."""

import codecs
import json
import re
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from passlens.dialects.onednn.catalog import FUSION_NAMED
from passlens.dialects.onednn.config_scanner import LARGEST_FLOAT, Entry, Scan, scan_config
from passlens.dialects.onednn.model import (
    BYPASS_POLICY,
    DIALECT_NAME,
    FALLBACK,
    GATE,
    LIBRARY_HASH,
    LIBRARY_VERSION,
    RECORDED,
)
from passlens.errors import InputError, unknown_name
from passlens.files import read_text, reading, write_text
from passlens.ir import Outcome, Remark
from passlens.passes import Config, PassEntry, Plan, Status
from passlens.passes.registry import Slot
from passlens.schema import parse_json
from passlens.wording import counted

FILE_NAME = "dnnl_graph_passes.json"
DEFAULT_PRIORITY = 5.0
NO_COMMIT = "N/A"
_NAMES = (GATE, *FUSION_NAMED)
_POSSIBLE_HASH = re.compile(f"{NO_COMMIT}|[0-9a-f]{{40}}")
_LIBRARY_MARK = re.compile(r'"(pass_name|hash)"\s*:|"version"\s*:\s*"')


def read_config(path: Path) -> tuple[Config, list[Remark]]:
    """A config in the library's format, or else in Passlens's own."""
    text = read_text(path)
    if not _LIBRARY_MARK.search(text):
        return Config.from_json(parse_json(text, path), path), []
    if re.search(r'"graph"\s*:\s*\[', text) and '"passes"' not in text:
        raise InputError(f"{path} is a oneDNN graph, not a pass config.")
    scan = scan_config(text)
    if scan.throws:
        raise InputError(f"{path} would crash oneDNN: its reader gives up at {scan.slip}.")
    settings: dict[str, object] = {LIBRARY_HASH.key: scan.hash} if _POSSIBLE_HASH.fullmatch(scan.hash) else {}
    if reason := _reason_to_ignore(scan):
        message = f"oneDNN ignores {path.name}, and runs its default passes, as Passlens does here: {reason}"
        return Config(dialect=DIALECT_NAME, settings=settings), [_remark("config-ignored", message)]
    _refuse_unknown_names(path, scan)
    priorities = {entry.name: _priority(entry) for entry in scan.entries if entry.enabled}
    entries = tuple(
        PassEntry(entry.name, entry.enabled, priorities.get(entry.name, _priority(entry)))
        for entry in scan.entries
        if entry.name in _NAMES and (entry.enabled or entry.name not in priorities)
    )
    config = Config(dialect=DIALECT_NAME, passes=entries, settings={**settings, BYPASS_POLICY.key: True})
    return config, [*_byte_order_mark(path), *_surprises(path.name, scan)]


def _remark(rule: str, message: str, outcome: Outcome = Outcome.WARNING) -> Remark:
    return Remark(None, rule, outcome, message)


def _priority(entry: Entry) -> float:
    """The shortest number that is the same 32-bit float, since that decides ties."""
    held = struct.pack("f", DEFAULT_PRIORITY if entry.priority is None else entry.priority)
    exact: float = struct.unpack("f", held)[0]
    roundings = (float(f"{exact:.{digits}g}") for digits in range(6, 10))
    return next((each for each in roundings if abs(each) <= LARGEST_FLOAT and struct.pack("f", each) == held), exact)


def _reason_to_ignore(scan: Scan) -> str | None:
    if missing := [name for name in ("version", "hash", "passes") if name not in scan.fields]:
        cause = f"its reader stops at {scan.slip}, before it has" if scan.slip else "the file lacks"
        return f'{cause} "{missing[0]}". The library reports a missing JSON field.'
    if not _POSSIBLE_HASH.fullmatch(scan.hash):
        return f"the hash '{scan.hash}' is that of no build, which has a commit of 40 digits, or {NO_COMMIT}."
    if len(scan.entries) > len(_NAMES):
        count = f"it has {len(scan.entries)} entries, and the library has only {len(_NAMES)} passes"
        return f"{count}. The library reports this as an incompatible hash."
    return None


def _refuse_unknown_names(path: Path, scan: Scan) -> None:
    for entry in scan.entries:
        if entry.enabled and entry.name not in _NAMES:
            if entry.name:
                cause = f"on an enabled pass that it does not have. {unknown_name('pass', entry.name, _NAMES)}"
            else:
                slip = f" Its reader loses its way at {scan.slip}." if scan.slip else ""
                cause = f'on an enabled entry without a "pass_name".{slip}'
            raise InputError(f"{path}, line {entry.line}: oneDNN {LIBRARY_VERSION} would crash {cause}")


def _byte_order_mark(path: Path) -> Iterator[Remark]:
    with reading(path) as file:
        if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            message = f"oneDNN would ignore {path.name}, because it starts with a byte-order mark. Save it without."
            yield _remark("config-ignored", f"{message} These are the partitions that it will then give.")


def _surprises(name: str, scan: Scan) -> Iterator[Remark]:
    enabled = [entry for entry in scan.entries if entry.enabled]
    if scan.slip:
        read = counted(len(enabled), "enabled pass", "enabled passes")
        message = f"oneDNN stops reading {name} at {scan.slip}. It says nothing, and runs the {read} read by then."
        yield _remark("config-cut-short", message)
    if not enabled:
        yield _remark("config-empty", f"With {name}, oneDNN runs no pass: every op is unsupported, with no warning.")
    elif absent := len(set(_NAMES) - {entry.name for entry in scan.entries}):
        message = (
            f"{name} leaves out {absent} of the {len(_NAMES)} passes. oneDNN does not run a pass that is left out."
        )
        yield _remark("config-incomplete", message)
    for entry in enabled:
        if entry.priority is None:
            message = f"{name}, line {entry.line}: {entry.name} has no priority, so it gets 5, not its own."
            yield _remark("config-priority", message)
    for repeated, count in Counter(entry.name for entry in enabled).items():
        if count > 1:
            message = f"{name} lists {repeated} {count} times. It runs that often, always with the last priority given."
            yield _remark("config-repeated", message)
    for entry in scan.entries:
        if entry.name not in _NAMES and entry.name:
            message = f"{name}, line {entry.line}: oneDNN has no pass {entry.name}, and would crash if it were enabled."
            yield _remark("config-unknown-pass", message, Outcome.NOTE)
    if scan.hash != NO_COMMIT:
        message = f"Only the oneDNN build of commit {scan.hash} accepts {name}. One with another hash ignores it."
        yield _remark("config-hash", message)
    message = f"oneDNN applies no policy once it accepts {name}: debug then fuses too. It never compares the version."
    yield _remark("config-accepted", message, Outcome.NOTE)


def write_library_config(plan: Plan, path: Path) -> None:
    """A config that gives the plan's partitions. It overrides the policy, so a filtered pass is written as off."""
    build = plan.settings[LIBRARY_HASH].strip()
    if not _POSSIBLE_HASH.fullmatch(build):
        problem = f"'{build}' is not one" if build else "that is not known"
        raise InputError(
            f"oneDNN accepts a config only with the hash of its own build, and {problem}. Run your program once with "
            f"ONEDNN_GRAPH_DUMP=pattern, and load the {FILE_NAME} that it writes; or set {LIBRARY_HASH.key} to the "
            f"hash in that file (40 digits, or {NO_COMMIT})."
        )
    slots: dict[str, Slot] = {}
    for slot in plan.slots:
        if slot.name in _NAMES:
            if slot.name not in slots or slots[slot.name].status is not Status.PENDING:
                slots.pop(slot.name, None)
                slots[slot.name] = slot
        elif slot.name not in (FALLBACK, RECORDED) and slot.status is Status.PENDING:
            raise InputError(f"oneDNN has no pass '{slot.name}', and would crash on it. Switch it off to export.")
    entries = [
        {
            "pass_name": name,
            "pass_backend": "dnnl_backend" if name == GATE else "dnnl",
            "priority": max(-LARGEST_FLOAT, min(LARGEST_FLOAT, slot.priority)),
            "enable": int(slot.status is Status.PENDING),
            "kind": "undef" if name == GATE else FUSION_NAMED[name].kind,
        }
        for name, slot in slots.items()
    ]
    write_text(path, json.dumps({"version": LIBRARY_VERSION, "hash": build, "passes": entries}, indent=2) + "\n")
