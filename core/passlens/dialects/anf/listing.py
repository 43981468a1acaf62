"""Sorts the lines of an `.ir` file into graphs and statements. Names are still text."""

import re
from dataclasses import dataclass, field

from passlens.dialects.anf.failures import respell_failure
from passlens.dialects.anf.syntax import groups, is_unfinished, left_open, read_types, split_application
from passlens.ir import Type

ENTRY = re.compile(r"#\s*IR entry\s*:\s*@?(.+)")
_GRAPH = re.compile(r"subgraph\s+@?(.+?)(?:\s+parent:\s*\[subgraph @.+\])?\s*\((.*)\)\s*\{")
_PARAMETER = re.compile(r"%?([^\s,:]+)(?:\s*:\s*(<.*?>))?")
_ASSIGNMENT = re.compile(r"%([^\s(=]+)(?:\((.*?)\))?\s*=\s*(.*)")
_RETURN = re.compile(r"[Rr]eturn\s*\(")
_TOP_PARAMETER = re.compile(
    r"%(para\d+[^\s:=]*|[^\s:=(]+(?=\s*(?::|$)))(?:\s*=\s*([^\s:(]*))?\s*(?::\s*(<.*?>(?=\s*(?:[:#]|$)))?(.*))?"
)
_ORDER_ENTRY = re.compile(r"#\s*\d+: ")
_FLAG = re.compile(r"([\w.\-]+)\s*:\s*(.*)")
_FLAGS_OF_PROGRAM = re.compile(r"#\s*attrs\s*:", re.IGNORECASE)
_TOTALS = ("Node counting information", "Total number of", "subgraph instance:")
_BEFORE_A_GRAPH = ("indirect:", "switch_input:", "switch_layer_input:")
IMPLIED_GRAPH = "main"
NAMELESS = "nameless"
"""Stands for a callee that MindSpore prints as nothing."""


@dataclass(slots=True)
class Statement:
    line: int
    number: str | None
    """What follows `%`; None for a return."""
    label: str
    callee: str
    operands: list[str]
    attributes: str
    types: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Declaration:
    line: int
    spelling: str
    """Without its `%`."""
    name: str = ""
    """Where it is given apart from the spelling."""
    type: str = ""
    rest: str = ""


@dataclass
class Body:
    line: int
    name: str
    parameters: list[Declaration] = field(default_factory=list)
    parameter_types: tuple[Type | None, ...] = ()
    flags: dict[str, str] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)


class Listing:
    def __init__(self, text: str) -> None:
        self.entry = ""
        self.top_parameters: list[Declaration] = []
        self.bodies: list[Body] = []
        self.unknown: list[tuple[int, str]] = []
        """The lines that were skipped, with their numbers."""
        self._open: Body | None = None
        self._implied: Body | None = None
        self._next = Body(0, "")
        self._flags: dict[str, str] | None = None
        self._lines = [line.strip() for line in text.split("\n")]
        self.failure = respell_failure(self._lines)
        for index, line in enumerate(self._lines):
            if line and not self._take(index + 1, line):
                self.unknown.append((index + 1, line))

    def _take(self, number: int, line: str) -> bool:
        body, first = self._open, line[0]
        if body is not None and first == "#":
            (body.statements[-1] if body.statements else body).comments.append(line[1:].strip())
        elif body is not None and first == ":" and body.statements:
            body.statements[-1].types.append(line[1:].strip())
        elif body is not None and first == "{" and body.statements:
            return _add_strategy(body.statements[-1], line)
        elif first == "#":
            self._comment(self._with_continuation(number, line) if _ORDER_ENTRY.match(line) else line)
        elif body is None and first == "%" and (declared := _TOP_PARAMETER.fullmatch(line)):
            self.top_parameters.append(Declaration(number, *(part or "" for part in declared.groups())))
        elif first == "%" or _RETURN.match(line):
            return self._statement(number, line)
        elif first == "}" and line[1:].lstrip()[:1] in ("", "#"):
            self._open = self._flags = None
        else:
            return self._heading(number, line)
        return True

    def _comment(self, line: str) -> None:
        comment = line[1:].strip()
        if entry := ENTRY.fullmatch(line):
            self.entry = entry[1]
        elif _FLAGS_OF_PROGRAM.match(line):
            self._flags = {}  # They are printed again with the entry graph.
        elif comment.startswith("Parameters:"):
            self._next.parameter_types = read_types(comment.partition(",")[2])
        elif self._flags is self._next.flags:
            self._next.comments.append(comment)

    def _heading(self, number: int, line: str) -> bool:
        if graph := _GRAPH.fullmatch(line.partition(" #")[0].rstrip()):
            body = self._open = self._next
            body.line, body.name = number, graph[1]
            for name, type_ in _PARAMETER.findall(graph[2]):
                body.parameters.append(Declaration(number, name, type=type_))
            self.bodies.append(body)
            self._next, self._flags = Body(0, ""), None
        elif line == "subgraph attr:":
            self._open, self._flags = None, self._next.flags
        elif self._open is not None:
            return False
        elif line == "jit config {":
            self._flags = {}
        elif not line.startswith(_TOTALS + _BEFORE_A_GRAPH):
            if self._flags is None or not (flag := _FLAG.fullmatch(line)):
                return False
            self._flags[flag[1]] = flag[2]
        return True

    def _statement(self, number: int, line: str) -> bool:
        line = self._with_continuation(number, line)
        assignment = _ASSIGNMENT.fullmatch(line)
        application = assignment[3] if assignment else line
        parts = split_application(NAMELESS + application if self.entry and application[:1] == "(" else application)
        if parts is None or (assignment is None and line[0] == "%"):
            return False
        if self._open is None:
            if self.bodies and self._implied is None:
                return False
            if self._implied is None:
                self._implied = Body(number, self.entry or IMPLIED_GRAPH)
                self.bodies.append(self._implied)
            self._open = self._implied
        name, label = (assignment[1], assignment[2] or "") if assignment else (None, "")
        self._open.statements.append(Statement(number, name, label, *parts))
        return True

    def _with_continuation(self, number: int, line: str) -> str:
        """A tensor of two or more dimensions is printed over several lines."""
        if not is_unfinished(line):
            return line
        lines, depth, end = self._lines, left_open(line), number
        while depth > 0:
            if end == len(lines) or lines[end].startswith((": (", "}", "#", "subgraph ")) or _is_statement(lines[end]):
                return line
            depth, end = depth + left_open(lines[end]), end + 1
        joined = " ".join([line, *lines[number:end]])
        lines[number:end] = [""] * (end - number)
        return joined


def _add_strategy(statement: Statement, line: str) -> bool:
    """Around 1.5, a parallel strategy is printed at the start of the line of types."""
    end = next(groups(line), (0, 0))[1]
    types = line[end:].strip()
    if "strategy:" not in line[:end] or types[:1] not in ("", ":"):
        return False
    statement.attributes += f" {line[:end]}"
    statement.types += [types[1:].strip()] if types else []
    return True


def _is_statement(line: str) -> bool:
    return bool(_ASSIGNMENT.fullmatch(line) or _RETURN.match(line))
