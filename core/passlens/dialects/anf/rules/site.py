"""What the ANF substitutions are written with."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, cast

from msgspec.structs import replace

from passlens.dialects.anf import constants
from passlens.dialects.anf.model import Printed, graph_operands, operands, printed
from passlens.ir import Module, Node, Outcome, Port, Remark, Role, Type, Value
from passlens.ir.module import post_order
from passlens.passes import Match, PassContext, Rule, rule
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
            inputs = [self.for_graph(new, user.graph) if value == old else value for value in user.inputs]
            self.edit.update(user, inputs=tuple(inputs))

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
                gone = [module[graph] for graph in _with_dead_closures(module, _cut_off(module, node.id))]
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
        """`U` or `IO` for a state token. A program without types shows its tokens by how it uses them."""
        node, is_state = self.module[value.node], False
        while not node.outputs[0].type and node.op in ("UpdateState", "Depend") and node.inputs:
            is_state = is_state or node.op == "UpdateState"
            node = self.module[operands(node)[0].node]
        if type_ := node.outputs[0].type:
            return constants.monad(type_.text)
        if node.role is Role.CONSTANT:
            return constants.monad(node.attrs["value"])
        uses = ((user.op, index) for user, index in self.module.uses(node.value()))
        return "U" if is_state or any(use in (("UpdateState", 0), ("Load", 1)) for use in uses) else None


def _cut_off(module: Module, graph: int) -> list[int]:
    """The graph and all that name it, if the entry graph is not among them. A loop keeps itself in use."""
    seen = {graph}
    stack = [iter(module.user_ids(graph))]
    while stack and module.root not in seen:
        for user in stack[-1]:
            if (owner := module[user].graph) not in seen:
                seen.add(owner)
                stack.append(iter(module.user_ids(owner)))
                break
        else:
            stack.pop()
    return [] if module.root in seen else sorted(seen)


def _with_dead_closures(module: Module, graphs: list[int]) -> list[int]:
    """A file may hold a graph that nothing names. It goes with the graph whose values it uses."""
    found = set(graphs)
    for graph in graphs:
        for reader in {module[user].graph for member in module.members(graph) for user in module.user_ids(member.id)}:
            if reader not in found:
                graphs += (more := [each for each in _cut_off(module, reader) if each not in found])
                found.update(more)
    return graphs


class Recursion:
    """Which graphs can reach themselves. A graph that cannot is remembered, so asking is linear over a run."""

    def __init__(self, context: PassContext) -> None:
        self._module = context.module
        self._plain: set[int] = set()

    def forget(self) -> None:
        """For a rewrite that hands a graph to another, which may close a cycle."""
        self._plain.clear()

    def is_recursive(self, graph: int) -> bool:
        if graph in self._plain:
            return False
        named: dict[int, list[int]] = {}

        def successors(each: int) -> list[int]:
            named[each] = [other for other in graph_operands(self._module, each) if other not in self._plain]
            return named[each]

        for each in post_order([graph], successors):
            if self._plain.issuperset(named[each]):
                self._plain.add(each)
        if any(graph in others for others in named.values()):
            return True
        self._plain.add(graph)
        return False


def substitution(name: str, pattern: Pattern) -> Callable[[Callable[[Site], str]], Rule]:
    """Like `rule`, for a function that takes a `Site`."""

    def define(rewrite: Callable[[Site], str]) -> Rule:
        return dataclasses.replace(rule(name, pattern)(cast("Callable[[Match], str]", rewrite)), match_type=Site)

    return define
