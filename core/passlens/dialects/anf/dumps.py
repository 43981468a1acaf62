"""The files of a dump folder: their order, their lanes, and how their steps nest."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from passlens.dialects.anf import failures
from passlens.dialects.anf.listing import ENTRY
from passlens.dialects.anf.model import without_serial_numbers
from passlens.dialects.folders import files_under, natural_order
from passlens.errors import InputError
from passlens.files import reading, require_content

FRONT_END = "front end"
SIDE = "side graphs"
HEAD_BYTES = 4096

_SIDE_MARKS = ("hwopt_", "mindrt_unify_mindir", failures.FILE_STEM)
_COUNTER = re.compile(r"(?P<first>\d{4,})_(?P<rest>.+)|(?P<name>.+)_(?P<last>\d{4,})")
_STAGE = re.compile(r"(\d{1,3})_(.+)")
_PASS = re.compile(r"opt_pass_\d+_(.+)")
_SUBSTEP = re.compile(r"opt_substep_(.+?)_r(\d+)(?:_j\d+)?_\d+_(.+)")
_SWEEP = re.compile(r"(.+?)\.r(\d+)\.(.+?)\.(.+)")
_BACK_END_PASS = re.compile(r"hwopt_(?!.*graph_?\d)(.+?)_\d+_(.+)")
_KERNEL_GRAPH = re.compile(r"kernel_graph_?(\d+)")


@dataclass(eq=False)
class Dump:
    path: Path
    file: str
    """Its path within the folder."""
    counter: int | None
    stem: str
    """Its name without the counter."""
    entry: str
    """The name of its entry graph, without serial numbers."""
    lane: str
    process: str = ""
    """Its subfolder, where the folder holds the dumps of several processes."""
    compilation: int = 1
    step: str = ""
    section: tuple[str, ...] = ()
    name: str = ""


def find_dumps(folder: Path) -> list[Dump]:
    """The files that hold a graph, in the order in which they were written."""
    dumps = [dump for path in files_under(folder, (".ir",)) if (dump := _dump(folder, path))]
    if not dumps:
        raise InputError(f"{folder} holds no ANF dump: none of its .ir files has an 'IR entry' or a 'subgraph' line.")
    counters = [dump.counter for dump in dumps if dump.counter is not None]
    if len(set(counters)) < len(counters):
        for dump in dumps:
            dump.process = "/".join(part for part in dump.file.split("/")[:-1] if part != "verbose_ir_files")
    dumps.sort(key=lambda d: (natural_order(d.process), d.counter is None, d.counter, natural_order(d.file)))
    for earlier, dump in pairwise(dumps):
        stage = _STAGE.fullmatch(dump.stem)
        starts_anew = dump.process != earlier.process or bool(stage and int(stage[1]) == 0)
        dump.compilation = earlier.compilation + starts_anew
    _set_aside_helpers(dumps)
    _nest(dumps)
    _name(dumps)
    return dumps


def _dump(folder: Path, path: Path) -> Dump | None:
    """A file that cannot be read is listed too, so that its pass says why."""
    try:
        with reading(path) as file:
            head = file.read(HEAD_BYTES).decode("utf-8-sig", errors="replace")
        require_content(path, head)
    except InputError:
        head = ""
    entry = ENTRY.search(head)
    if head and entry is None and not re.search(r"^\s*subgraph\s", head, re.MULTILINE):
        return None
    if kernel_graph := _KERNEL_GRAPH.match(entry[1] if entry else ""):
        lane = f"kernel graph {kernel_graph[1]}"
    else:
        lane = SIDE if any(mark in path.stem for mark in _SIDE_MARKS) else FRONT_END
    found = _COUNTER.fullmatch(path.stem)
    counter, stem = (
        (int(found["first"] or found["last"]), found["rest"] or found["name"]) if found else (None, path.stem)
    )
    return Dump(
        path,
        path.relative_to(folder).as_posix(),
        counter,
        stem,
        without_serial_numbers(entry[1].strip() if entry else ""),
        lane,
    )


def _set_aside_helpers(dumps: list[Dump]) -> None:
    """Stages and passes show the program. Other files may show a helper instead, such as an operator's expansion."""
    programs: dict[int, set[str]] = {}
    for dump in dumps:
        if dump.lane == FRONT_END and (_STAGE.fullmatch(dump.stem) or _PASS.fullmatch(dump.stem)):
            programs.setdefault(dump.compilation, set()).add(dump.entry)
    for dump in dumps:
        if dump.lane == FRONT_END and dump.entry not in programs.get(dump.compilation, {dump.entry}):
            dump.lane = SIDE


def _nest(dumps: list[Dump]) -> None:
    """A parent is written after its children, so this goes backwards. A parent is listed last under its own heading."""
    stage: tuple[str, ...] = ()
    later_pass = ""
    last: Dump | None = None
    for dump in reversed(dumps):
        if last and last.compilation != dump.compilation:
            stage, later_pass = (), ""
        last = dump
        inner: tuple[str, ...] = ()
        if dump.lane != FRONT_END:
            found = _BACK_END_PASS.fullmatch(dump.stem)
            dump.step, inner = (found[2], (found[1],)) if found else (dump.stem.removeprefix("hwopt_"), ())
        elif found := _SUBSTEP.fullmatch(dump.stem) or _SWEEP.fullmatch(dump.stem):
            optimizer, round_, *steps = found.groups()
            # With files left out, the next pass may be another than the one that ran this optimizer.
            is_its_pass = later_pass and optimizer.removeprefix("opt_") in later_pass
            heading = later_pass if is_its_pass else optimizer
            dump.step, inner = steps[-1], (*dict.fromkeys((*stage, heading)), f"round {round_}", *steps[:-1])
        elif found := _PASS.fullmatch(dump.stem):
            dump.step = later_pass = found[1]
            inner = stage
        elif found := _STAGE.fullmatch(dump.stem):
            dump.step, stage, later_pass = found[2], (found[2],), ""
        else:
            dump.step, inner = dump.stem, stage
        dump.section = (*_outer_headings(dump, dumps[-1].compilation > 1), *inner)
    for child, dump in pairwise(dumps):
        if child.section[: len(dump.section) + 1] == (*dump.section, dump.step):
            dump.section = (*dump.section, dump.step)


def _outer_headings(dump: Dump, has_several: bool) -> Iterator[str]:
    if has_several:
        yield f"compilation {dump.compilation}{f' ({dump.process})' if dump.process else ''}"
    yield dump.lane


def _name(dumps: list[Dump]) -> None:
    for dump in dumps:
        dump.name = dump.step if dump.counter is None else f"{dump.counter:04}_{dump.step}"
    counts = Counter(dump.name for dump in dumps)
    for dump in dumps:
        if counts[dump.name] > 1:
            dump.name = dump.file
