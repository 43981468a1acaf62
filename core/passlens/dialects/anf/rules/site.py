"""What the ANF substitutions are written with."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, cast

from msgspec.structs import replace

from passlens.dialects.anf.model import Printed, printed
from passlens.dialects.anf.rules.reach import Recursion, unreachable_with
from passlens.dialects.anf.rules.states import States
from passlens.ir import Node, Outcome, Port, Remark, Role, Type, Value
from passlens.ir.operands import with_operands
from passlens.passes import Match, Rule, rule
from passlens.passes.patterns import Pattern


class Site(Match):
    """A match in an ANF program. Its edits keep each constant in the graph of its one reader."""

    __slots__ = ()

    def text(self, value: Value) -> str:
        """A constant's text; empty for any other node."""
        node = self.module[value.node]
        return node.attrs["value"] if node.role is Role.CONSTANT else ""

    def called(self, value: Value) -> str:
        """A name for a sentence."""
        node = self.module[value.node]
        return f"@{node.name}" if node.role is Role.GRAPH else node.label

    def add_constant(self, text: str, type_: Type | None = None, graph: int | None = None) -> Value:
        home = self.root.graph if graph is None else graph
        fields: dict[str, Any] = {"role": Role.CONSTANT, "name": text, "graph": home}
        return self.edit.add("", beside=self.root, attrs={"value": text}, outputs=[Port("", type_)], **fields).value()

    def add(self, op: str, inputs: Iterable[Value], like: Node | None = None, type_: Type | None = None) -> Value:
        """A new CNode in the graph of `like`, with its source location. By default it stands in for the root."""
        like = like or self.root
        name = like.name if like.op == op else ""
        spelling = printed(like).spelling if like.op == op else ""
        return self.edit.add(
            op,
            [self.for_graph(value, like.graph) for value in inputs],
            beside=like,
            name=name,
            outputs=[Port(name or op, type_ or like.outputs[0].type)],
            extra=Printed(spelling, comments=printed(like).comments),
        ).value()

    def for_graph(self, value: Value, graph: int) -> Value:
        """The value as an operand in a graph: a constant is copied."""
        node = self.module[value.node]
        if node.role is not Role.CONSTANT:
            return value
        return self.edit.put(replace(node, id=self.edit.new_id(), graph=graph)).value()

    def substitute(self, old: Value, new: Value) -> None:
        """Redirects all uses, in every graph."""
        for user in self.module.users(old.node):
            changes = {index: self.for_graph(new, user.graph) for index in self.module.operand_index.places(user, old)}
            self.edit.update(user, inputs=with_operands(user.inputs, changes))

    def replace(self, new: Value) -> None:
        """Puts `new` in the place of the root, and drops all that can then no longer be reached."""
        self.substitute(self.root.value(), new)
        self.drop([self.root.id, new.node])

    def drop(self, ids: Iterable[int]) -> None:
        """Removes those of the nodes that nothing reaches, and then whatever only they reached."""
        module, pending = self.module, list(ids)
        while pending:
            node = module.nodes.get(pending.pop())
            if node is None or node.role is Role.INPUT:
                continue
            if node.role is Role.GRAPH:
                gone = [module[graph] for graph in unreachable_with(module, node.id)]
            else:
                gone = [] if module.is_used(node.id) else [node]
            for each in gone:
                inside = module.members(each.id) if each.role is Role.GRAPH else [each]
                pending += [target for member in inside for target in member.references()]
                self.edit.remove(each)

    def warn(self, node: Node, rule_name: str, cause: str, detail: str, related: Iterable[int] = ()) -> None:
        message = f"{cause}: {detail}"
        self.context.remark(Remark(node.id, rule_name, Outcome.WARNING, message, related=tuple(related), cause=cause))

    def first_reader(self) -> Node:
        """Where to leave a remark on a root that is about to go."""
        return self.module.users(self.root.id)[0]

    def is_recursive(self, graph: Node) -> bool:
        return self.context.shared(Recursion).is_recursive(graph.id)

    def monad_kind(self, value: Value) -> str | None:
        return self.context.shared(States).kind(value)


def substitution(name: str, pattern: Pattern) -> Callable[[Callable[[Site], str]], Rule]:
    """Like `rule`, for a function that takes a `Site`."""

    def define(rewrite: Callable[[Site], str]) -> Rule:
        return dataclasses.replace(rule(name, pattern)(cast("Callable[[Match], str]", rewrite)), match_type=Site)

    return define
