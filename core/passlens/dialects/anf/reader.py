"""Builds the IR of an `.ir` file. It takes broken files too, and remarks on what is wrong, by line."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from passlens.dialects.anf import model
from passlens.dialects.anf.details import read_attributes, read_type_lines
from passlens.dialects.anf.failures import Failure
from passlens.dialects.anf.listing import Body, Declaration, Listing, Statement
from passlens.dialects.anf.model import CALL, RETURN, UNDEFINED, Printed
from passlens.dialects.anf.syntax import read_type
from passlens.dialects.base import Reading, first_error
from passlens.errors import InputError
from passlens.ir import NO_GRAPH, Module, Node, Outcome, Port, Remark, Role, Type, Value
from passlens.ir.cycles import closing_edges
from passlens.wording import first_of, shortened

_PARAMETER = re.compile(r"para(\d{0,19})(?:_(.*))?")
_FREE = re.compile(r"\$\(@?(.+):%?([^:]*)\)")
_HINTED_CALLEE = re.compile(r"(%\w+|\$\(.*\))\[.*\]|(.+?)\[(?:@.*|.*\.\d+|FuncUnion.*)\]")
"""In brackets is the graph that inference found it to be. 1.x leaves out the `@`."""
_GRAPH_PORTS = (Port(),)
LONGEST_QUOTE = 80
MOST_CANDIDATES_NAMED = 10


@dataclass(eq=False)
class _Graph:
    id: int
    body: Body
    parameters: list[int] = field(default_factory=list)
    named: dict[str, list[int]] = field(default_factory=dict)
    """Its parameters, by each name and spelling."""
    numbered: dict[str, int] = field(default_factory=dict)
    labelled: dict[str, list[int]] = field(default_factory=dict)
    statements: list[tuple[int, Statement]] = field(default_factory=list)
    referrers: list[_Graph] = field(default_factory=list)


@dataclass(frozen=True)
class _Doubt:
    """An operand that several nodes may stand for."""

    reader: int
    index: int
    text: str
    type: Type | None
    candidates: list[int]


def read_program(text: str, path: Path) -> Reading:
    listing = Listing(text)
    if not listing.bodies:
        said = "".join(f" Line {line} is: {shortened(text, LONGEST_QUOTE)}" for line, text in listing.unknown[:1])
        raise InputError(f"{path} is not an ANF dump: it has no line such as 'subgraph @name(%x) {{'.{said}")
    return _Reader(listing).read()


class _Reader:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._ids = itertools.count()
        self._nodes: dict[int, Node] = {}
        self._lines: dict[int, int] = {}
        self._remarks: list[Remark] = []
        bodies = sorted(listing.bodies, key=lambda body: body.name != listing.entry)
        self._graphs = [_Graph(next(self._ids), body) for body in bodies]
        self._by_name: dict[str, _Graph] = {}
        self._by_number: dict[str, list[int]] = {}
        self._undefined: dict[tuple[int, str], int] = {}
        self._doubts: list[_Doubt] = []
        self._definers: dict[str, set[_Graph]] = {}
        """The graphs that have a parameter or a CNode of each name."""
        for graph in self._graphs:
            if self._by_name.setdefault(graph.body.name, graph) is not graph:
                self._error(graph.id, graph.body.line, "A name is defined twice", f"@{graph.body.name}")
        self._root = self._find_root()

    def read(self) -> Reading:
        for line, text in self._listing.unknown:
            message = f"Line {line} is not understood, and was skipped: {shortened(text, LONGEST_QUOTE)}"
            self._remarks.append(Remark(None, "unknown-line", Outcome.WARNING, message, cause="A line was skipped"))
        for graph in self._graphs:
            self._declare(graph)
        for graph in self._graphs:
            for node, statement in graph.statements:
                self._build(graph, node, statement)
        self._settle_doubts()
        module = Module(model.DIALECT_NAME, self._nodes.values(), self._root.id)
        self._check(module)
        if self._listing.failure:
            # Such a file leaves out what inference did not reach, so only its own error counts.
            others = (remark for remark in self._remarks if remark.outcome is not Outcome.ERROR)
            self._remarks = [self._inference_error(self._listing.failure), *others]
        return Reading(module, tuple(self._remarks), first_error(self._remarks))

    def _inference_error(self, failure: Failure) -> Remark:
        later = (
            (each.line, node) for graph in self._graphs for node, each in graph.statements if each.line > failure.line
        )
        line, node = min(later, default=(failure.line, None))
        message = f"Line {line}: MindSpore's type inference failed here. {failure.message}".strip()
        return Remark(node, "inference-failed", Outcome.ERROR, message, cause="Type inference failed")

    def _find_root(self) -> _Graph:
        for graph in self._graphs:
            for statement in graph.body.statements:
                for text in (statement.callee.removeprefix("call").lstrip(), *statement.operands):
                    if text[:1] == "@" and (named := self._by_name.get(text[1:])) and named is not graph:
                        named.referrers.append(graph)
        if entry := self._by_name.get(self._listing.entry):
            return entry
        if self._listing.entry:
            self._error(None, 1, "The entry graph is not in the file", f"@{self._listing.entry}")
        return next((graph for graph in self._graphs if not graph.referrers), self._graphs[0])

    def _declare(self, graph: _Graph) -> None:
        body = graph.body
        extra = Printed(comments=tuple(body.comments), flags=body.flags)
        self._put(Node(graph.id, NO_GRAPH, Role.GRAPH, "", body.name, (), _GRAPH_PORTS, extra=extra), body.line)
        declarations = body.parameters
        if graph is self._root:
            in_header = {_identity(each.spelling) for each in self._listing.top_parameters}
            others = [each for each in declarations if _identity(each.spelling) not in in_header]
            declarations = [*others, *self._listing.top_parameters] or self._undeclared_parameters()
        types = body.parameter_types if len(body.parameter_types) == len(declarations) else ()
        for declaration, type_ in itertools.zip_longest(declarations, types):
            self._add_parameter(graph, declaration, read_type(declaration.type) or type_)
        for statement in body.statements:
            graph.statements.append((node := next(self._ids), statement))
            graph.labelled.setdefault(statement.label, []).append(node)
            if statement.number is not None and graph.numbered.setdefault(statement.number, node) != node:
                self._error(node, statement.line, "A name is defined twice", f"%{statement.number}")
        for name in (*graph.named, *graph.numbered):
            self._definers.setdefault(name, set()).add(graph)
        if (returns := sum(statement.number is None for statement in body.statements)) != 1:
            self._error(graph.id, body.line, f"A graph has {'several Returns' if returns else 'no Return'}", body.name)

    def _undeclared_parameters(self) -> list[Declaration]:
        """A program that is typed without a header has the numbered parameters that it uses."""
        if self._listing.entry and any(graph.body.flags or graph.body.comments for graph in self._graphs):
            return []
        declared = {_identity(each.spelling) for graph in self._graphs for each in graph.body.parameters}
        used = {
            int(found[1]): Declaration(statement.line, text[1:])
            for graph in self._graphs
            for statement in graph.body.statements
            for text in statement.operands
            if text[:1] == "%" and (found := _PARAMETER.fullmatch(text[1:])) and found[1] and found[1] not in declared
        }
        return [used[number] for number in sorted(used)]

    def _add_parameter(self, graph: _Graph, declaration: Declaration, type_: Type | None) -> None:
        node, found = next(self._ids), _PARAMETER.fullmatch(declaration.spelling)
        name = declaration.name or ((found[2] or "") if found else declaration.spelling)
        ports, extra = (Port(name or declaration.spelling, type_),), Printed(declaration.rest.strip(" :"))
        self._put(Node(node, graph.id, Role.INPUT, "", name, (), ports, extra=extra), declaration.line)
        graph.parameters.append(node)
        for key in {name, declaration.spelling}:
            graph.named.setdefault(key, []).append(node)
        if found and found[1]:
            self._by_number.setdefault(found[1], []).append(node)

    def _build(self, graph: _Graph, node: int, statement: Statement) -> None:
        operand_types, result, kernel, scopes = read_type_lines(statement.types)
        texts = statement.operands
        if len(operand_types) != len(texts):
            operand_types = (None,) * len(texts)
        if statement.number is not None and (callee := self._callee(graph, statement.callee)):
            op, spelling = CALL, ""
            texts, operand_types = [callee, *texts], (None, *operand_types)
        else:
            op, spelling = model.operator_named(statement.callee) or statement.callee, statement.callee
        self._lines[node] = statement.line
        inputs = tuple(
            [
                Value(self._operand(graph, node, index, text, type_))
                for index, (text, type_) in enumerate(zip(texts, operand_types, strict=True))
            ]
        )
        attrs, instance, primal, rest = read_attributes(statement.attributes)
        if rest:
            message = (
                f"The end of line {statement.line} is not understood, and was skipped: {shortened(rest, LONGEST_QUOTE)}"
            )
            self._remarks.append(Remark(node, "unknown-line", Outcome.WARNING, message, cause="A line was skipped"))
        if kernel:
            attrs = {**attrs, model.KERNEL: kernel}
        extra = Printed(spelling, instance, primal, (*scopes, *statement.comments))
        if statement.number is None:
            role, name, ports = Role.OUTPUT, "", (Port(RETURN),)
            if len(inputs) != 1:
                self._error(node, statement.line, "A Return takes one operand", f"it has {len(inputs)}")
        else:
            name = statement.label or ("" if statement.number.isdigit() else statement.number)
            role, ports = Role.OPERATOR, (Port(name or f"%{statement.number}", result),)
        self._nodes[node] = Node(node, graph.id, role, op, name, inputs, ports, attrs, (), (), node, extra)

    def _callee(self, graph: _Graph, text: str) -> str:
        """As an operand; empty for a primitive. A Parameter is printed bare, also one of an enclosing graph."""
        hinted = _HINTED_CALLEE.fullmatch(text) if text[-1:] == "]" else None
        text = hinted[1] or hinted[2] if hinted else text
        if text.startswith(("%", "$(", "@", "call @", "call %")):
            return text.removeprefix("call ")
        is_parameter = hinted or (text in self._definers and self._nearest([graph], f"para_{text}"))
        return f"%para_{text}" if is_parameter else ""

    def _is_lost_outer_node(self, graph: _Graph, reader: int, type_: Type | None) -> bool:
        """MindSpore 1.0 prints any CNode of another graph as `%0`. It shows only where the graph's own cannot fit."""
        if not self._listing.entry or graph is self._root or graph.body.statements[-1].callee != "return":
            return False
        own = graph.numbered.get("0", reader)
        return own >= reader or (type_ is not None and self._nodes[own].outputs[0].type not in (None, type_))

    def _operand(self, graph: _Graph, reader: int, index: int, text: str, type_: Type | None) -> int:
        if text == "%0" and self._is_lost_outer_node(graph, reader, type_):
            return self._lost_outer_node(graph, reader, index, type_)
        if text[:1] == "%":
            candidates = self._local(graph, text[1:], is_callee=index == 0)
        elif text[:1] == "@":
            candidates = [self._by_name[text[1:]].id] if text[1:] in self._by_name else []
        elif free := _FREE.fullmatch(text):
            owner = self._by_name.get(free[1])
            candidates = self._free(owner, free[2]) if owner else []
        else:
            node, ports = next(self._ids), (Port("", type_),)
            self._nodes[node] = Node(node, graph.id, Role.CONSTANT, "", text, (), ports, {"value": text}, order=reader)
            return node
        if not candidates:
            return self._undefined_name(graph, reader, text, type_)
        if len(candidates) > 1:
            self._doubts.append(_Doubt(reader, index, text, type_, candidates))
        elif (
            type_ and (used := self._nodes.get(candidates[0])) and used.role is Role.INPUT and not used.outputs[0].type
        ):
            self._nodes[used.id] = replace(used, outputs=(Port(used.outputs[0].name, type_),))
        return candidates[0]

    def _local(self, graph: _Graph, name: str, is_callee: bool) -> list[int]:
        if name in graph.numbered:
            return [graph.numbered[name]]
        if found := self._parameter(graph, name):
            return found
        if (numbered := self._by_number.get(_identity(name), [])) and len(numbered) == 1:
            return numbered
        if not name.isdigit():
            # A name that one graph alone defines needs no search.
            definers = [self._definers.get(each, set()) for each in {name, name.removeprefix("para_")}]
            start = set().union(*definers) if sum(map(len, definers)) == 1 else [graph]
            if found := self._nearest(list(start), name):
                return found
        return self._parameter(self._root, name) or (self._unnamed(graph, name) if is_callee else [])

    def _nearest(self, level: list[_Graph], name: str) -> list[int]:
        """What the name stands for in these graphs, or else in the nearest of those that lead to them."""
        seen = set(level)
        while level:
            if found := [node for each in level for node in self._parameter(each, name) or _own(each.numbered, name)]:
                return found
            level = list(dict.fromkeys(above for each in level for above in each.referrers if above not in seen))
            seen.update(level)
        return []

    def _parameter(self, graph: _Graph, name: str) -> list[int]:
        numbered = [node for node in self._by_number.get(_identity(name), ()) if self._nodes[node].graph == graph.id]
        return numbered or graph.named.get(name) or graph.named.get(name.removeprefix("para_"), [])

    def _free(self, owner: _Graph, name: str) -> list[int]:
        found = owner.labelled.get(name) or self._parameter(owner, name) or _own(owner.numbered, name)
        return found or self._unnamed(owner, name)

    def _unnamed(self, graph: _Graph, name: str) -> list[int]:
        """A parameter with no name is declared bare, and gets a made-up one where it is called."""
        unnamed = [node for node in graph.parameters if not self._nodes[node].name]
        return unnamed if name.removeprefix("para_").startswith("Parameter_") else []

    def _add_stand_in(self, graph: _Graph, text: str, type_: Type | None) -> int:
        node, ports, attrs = next(self._ids), (Port(text, type_),), {UNDEFINED: True}
        self._put(Node(node, graph.id, Role.INPUT, "", text, (), ports, attrs, extra=Printed(text)), 0)
        return node

    def _lost_outer_node(self, graph: _Graph, reader: int, index: int, type_: Type | None) -> int:
        line = self._lines[reader]
        node = self._add_stand_in(graph, f"$(@?:line_{line}_{index})", type_)
        message = f"Line {line}: %0 is a node of another graph. MindSpore 1.0 does not print which."
        self._remarks.append(Remark(node, "outer-value", Outcome.NOTE, message, cause="A free variable is not named"))
        return node

    def _undefined_name(self, graph: _Graph, reader: int, text: str, type_: Type | None) -> int:
        if (graph.id, text) not in self._undefined:
            node = self._undefined[graph.id, text] = self._add_stand_in(graph, text, type_)
            if (free := _FREE.fullmatch(text)) and free[1] not in self._by_name and self._listing.entry:
                message = f"Line {self._lines[reader]}: {text} belongs to a graph that this dump leaves out."
                self._remarks.append(Remark(node, "outer-value", Outcome.NOTE, message))
            else:
                self._error(reader, self._lines[reader], "A name is used that nothing defines", text)
        return self._undefined[graph.id, text]

    def _settle_doubts(self) -> None:
        """Narrows by type, and then to a node with no other reader, since only nodes that are read get printed."""
        open_places = {(doubt.reader, doubt.index) for doubt in self._doubts}
        read = {
            target
            for node in (self._nodes.values() if open_places else ())
            for index, target in enumerate(node.references())
            if (node.id, index) not in open_places
        }
        for doubt in self._doubts:
            left = doubt.candidates
            left = [node for node in left if self._nodes[node].outputs[0].type == doubt.type] or left
            left = [node for node in left if node not in read] or left
            reader = self._nodes[doubt.reader]
            # A closure is made from values that exist already, so the earliest cannot depend on it.
            inputs = (*reader.inputs[: doubt.index], Value(left[0]), *reader.inputs[doubt.index + 1 :])
            self._nodes[reader.id] = replace(reader, inputs=inputs)
            if len(left) > 1:
                lines = first_of(list(dict.fromkeys(str(self._lines[node]) for node in left)), MOST_CANDIDATES_NAMED)
                self._remarks.append(
                    Remark(
                        reader.id,
                        "ambiguous-free-variable",
                        Outcome.WARNING,
                        f"Line {self._lines[reader.id]}: {doubt.text} is ambiguous. It may be any of the nodes on "
                        f"lines {lines}; the first is taken.",
                        input=doubt.index,
                        related=tuple(left[:MOST_CANDIDATES_NAMED]),
                        cause="A free variable is ambiguous",
                    )
                )

    def _put(self, node: Node, line: int) -> None:
        self._nodes[node.id] = replace(node, order=node.id)
        self._lines[node.id] = line

    def _check(self, module: Module) -> None:
        nodes = module.nodes
        on_cycles = {node for node, _ in closing_edges(nodes, lambda node: nodes[node].references())}
        for node in sorted(on_cycles):
            self._error(node, self._lines[node], "A node depends on its own result", nodes[node].label)
        for owner in sorted(model.captured_graphs(module)[module.root]):
            cause = "A graph's values are used where it does not enclose the reader"
            self._error(owner, self._lines[owner], cause, f"@{nodes[owner].name}")

    def _error(self, node: int | None, line: int, cause: str, detail: str) -> None:
        message = f"Line {line}: {cause[0].lower()}{cause[1:]} ({shortened(detail, LONGEST_QUOTE)})."
        self._remarks.append(Remark(node, "invalid", Outcome.ERROR, message, cause=cause))


def _own(numbered: dict[str, int], name: str) -> list[int]:
    return [numbered[name]] if name in numbered else []


def _identity(spelling: str) -> str:
    """A parameter's number if it has one, since its name may differ between declaration and use."""
    found = _PARAMETER.fullmatch(spelling)
    return found[1] if found and found[1] else f"%{spelling}"
