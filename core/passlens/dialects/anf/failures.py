"""`analyze_fail.ir`, which MindSpore writes when type inference fails: part of a program, in a spelling of its own."""

import re
from typing import NamedTuple

from passlens.dialects.anf.syntax import groups, split

FILE_STEM = "analyze_fail"
_ARROW = re.compile(r"#-{8,}> \d+")
_LOG_START, _LOG_END = "# The following shows the last analyze fail log", "# The following shows the IR"
_EXCEPTION = re.compile(r"- Caught exception:\n-+\n(.*?)(?:\n-{8,}|\nIn file |$)", re.DOTALL)
_CALLEE = re.compile(r"(%\S+ = )?(?:\w+::(?=[\w-]+\{prim_type))?([A-Za-z_][\w-]*)(?:\{prim_type=\d+\})?(?=[\[(])")


class Failure(NamedTuple):
    line: int
    """That of the last arrow. The statement after it is the one that failed."""
    message: str
    """The exception, in the releases that print it."""


def respell_failure(lines: list[str]) -> Failure | None:
    """Turns the lines of such a file into those of a dump, each in its place. None for any other file."""
    arrows = [number for number, line in enumerate(lines, 1) if line[:2] == "#-" and _ARROW.fullmatch(line)]
    if not arrows:
        return None
    message = _take_log(lines)
    for index, line in enumerate(lines):
        if line.startswith("subgraph @") and line.endswith("("):
            line = _take_header(lines, index)
        if line == "No more function graphs." or _ARROW.fullmatch(line):
            lines[index] = ""
        elif line[:1] != "#":
            # Parameters that have no number get 0, and a graph is "called" wherever it is named.
            line = re.sub(r"(?<=[%:])para0_", "para_", line).replace("(call @", "(@").replace(", call @", ", @")
            lines[index] = _with_plain_callee(line)
    return Failure(arrows[-1], message)


def _take_log(lines: list[str]) -> str:
    start, end = (
        next((at for at, line in enumerate(lines) if line.startswith(mark)), 0) for mark in (_LOG_START, _LOG_END)
    )
    if not lines[start].startswith(_LOG_START) or end < start:
        return ""
    found = _EXCEPTION.search("\n".join(lines[start:end]))
    lines[start:end] = [""] * (end - start)
    return " ".join(found[1].split()) if found else ""


def _take_header(lines: list[str], start: int) -> str:
    """One that has a line for each parameter."""
    end = start + 1
    while end < len(lines) and lines[end].startswith(("%", ",")):
        end += 1
    header = " ".join(re.sub(r">\s+:\s.*", ">", line) for line in lines[start : end + 1])
    lines[start + 1 : end + 1] = [""] * len(lines[start + 1 : end + 1])
    return header


def _with_plain_callee(line: str) -> str:
    """From `Primitive::Mul{prim_type=1}[name=value](…)`, or from `Mul[name: value](…)`."""
    if not (callee := _CALLEE.match(line)):
        return line
    start, rest = (callee[1] or "") + callee[2], line[callee.end() :]
    end = next(groups(rest), (0, 0))[1]
    if not re.match(r"\[\w+(=|: )", rest):
        return start + rest
    attributes = ", ".join(re.sub(r"^(\w+)=", r"\1: ", each) for each in split(rest[1 : end - 1]))
    return f"{start}{rest[end:]} primitive_attrs: {{{attributes}}}"
