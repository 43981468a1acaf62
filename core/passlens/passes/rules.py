"""A rewrite rule: a pattern, conditions that each give their reason for declining, and a replacement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

from passlens.ir import Editor, Node, Value
from passlens.passes.passes import PassContext
from passlens.passes.patterns import Bound, Decline, OneOf, Op, Outline, Pattern, outline, root_ops


class DeclinedError(Exception):
    def __init__(self, decline: Decline) -> None:
        self.decline = decline


class Match:
    """What a rule's function is given: the bound names, and the editor of its step."""

    __slots__ = ("_bound", "_further", "context", "edit", "module", "root")

    def __init__(self, context: PassContext, bound: Bound) -> None:
        self.context = context
        self.module = context.module
        self.edit = Editor(context.module)
        self.root = context.module[bound[0][1].node]
        self._bound = bound
        self._further: list[int] = []

    def get(self, name: str) -> Value | None:
        """The value bound to a name; None for a `Maybe` that is absent, or an alternative not taken."""
        for part, value in self._bound:
            if part.name == name:
                return value
        return None

    def __getitem__(self, name: str) -> Value:
        value = self.get(name)
        if value is None:
            raise KeyError(name)
        return value

    def node(self, name: str) -> Node:
        return self.module[self[name].node]

    def constant(self, name: str) -> Any:
        """What the constant bound to a name holds."""
        return self.node(name).attrs["value"]

    @property
    def operators(self) -> list[int]:
        """The ids of the matched operators, the root first."""
        bound = [value.node for part, value in self._bound if isinstance(part, Op)]
        return list(dict.fromkeys([self.root.id, *bound, *self._further]))

    def include(self, node: Node) -> None:
        """Counts a node that the rule found by itself among the matched ones."""
        self._further.append(node.id)

    def require(self, holds: object, otherwise: str, **particulars: Any) -> None:
        """Declines unless the condition holds. `particulars` are those of `decline`."""
        if not holds:
            self.decline(otherwise, **particulars)

    def decline(
        self,
        cause: str,
        *,
        at: Node | None = None,
        detail: str = "",
        value: Any = None,
        limit: Any = None,
        near_miss: bool = True,
    ) -> NoReturn:
        """Gives up and undoes any edits. With `near_miss=False` the reason is told only to a user who asks."""
        raise DeclinedError(Decline((at or self.root).id, cause, detail, value, limit, near_miss=near_miss))


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    summary: str
    pattern: Pattern
    rewrite: Callable[[Match], str]
    """Edits through `match.edit`, and returns one sentence that says why the rewrite is right."""
    screen: Callable[[PassContext], Callable[[Node], object]] | None = None
    """For speed: makes a test that is false only where the rule would decline, and not as a near miss."""
    match_type: type[Match] = Match
    """A dialect's own kind of match, with its helpers."""

    @property
    def is_switch(self) -> bool:
        return self.root_ops == frozenset()

    @cached_property
    def root_ops(self) -> frozenset[str] | None:
        return root_ops(self.pattern)

    @cached_property
    def outline(self) -> Outline | None:
        return outline(self.pattern)


def switch(name: str, summary: str) -> Rule:
    """A part of a pass that has no pattern of ours. It can be switched off, and the pass reads `context.rules`."""
    return Rule(name, summary, OneOf(), lambda match: summary)


def rule(name: str, pattern: Pattern) -> Callable[[Callable[[Match], str]], Rule]:
    """Makes a rule of a function. The first line of its docstring is the rule's summary."""

    def define(rewrite: Callable[[Match], str]) -> Rule:
        return Rule(name, (rewrite.__doc__ or "").strip().partition("\n")[0], pattern, rewrite)

    return define
