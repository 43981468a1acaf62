"""Checkers: the registry from operator to rules, and the sheet on which a rule writes what it finds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from passlens.ir import Outcome, Remark
from passlens.offload.limits import Limit, spelled
from passlens.offload.subject import Subject
from passlens.offload.verdict import Judgement, Verdict


class Check:
    """The check of one node. A failure does not end it, so that one fix does not merely reveal the next."""

    def __init__(self, node: Subject) -> None:
        self.node = node
        self.remarks: list[Remark] = []
        self.demands: list[str] = []
        """What each rule so far has asked for."""
        self.verdict = Verdict.OFFLOADED
        self.failing_means = Verdict.REJECTED
        """The verdict if the next rule is the first to fail."""

    @property
    def judgement(self) -> Judgement:
        return Judgement(self.verdict, tuple(self.remarks))

    def require(
        self,
        rule: str,
        holds: bool | None,
        demand: str,
        value: Any = None,
        limit: Any = None,
        input: int | None = None,
        *,
        found: str = "",
        cause: str = "",
    ) -> bool:
        """Records a rule; `holds` is None if that cannot be told. Returns whether the rule is known to hold.

        `demand` says what must be so, without this node's particulars, which go in `value` or `found`.
        """
        if holds is None:
            self.not_checked(rule, demand, found or "a type, size or value is unknown", limit, input)
            return False
        self.demands.append(demand)
        found = found or ("" if value is None else f"it is {spelled(value)}")
        message = f"{_capital(demand)}: {found}." if found else f"{_capital(demand)}."
        if holds:
            self.remarks.append(Remark(None, rule, Outcome.PASSED, message, value, limit, input))
            return True
        outcome = Outcome.ERROR if self.failing_means is Verdict.FAILS_IMPORT else Outcome.FAILED
        cause = cause or f"{self.node.op}: {demand}"
        self.remarks.append(Remark(None, rule, outcome, message, value, limit, input, cause=cause))
        if self.verdict.is_offloaded:
            self.verdict = self.failing_means
        return False

    def limit(self, rule: str, what: str, value: Any, limit: Limit, input: int | None = None) -> bool:
        """`what` must be within the limit. A value of None is unknown."""
        holds = limit.holds(value)
        found = "it is unknown" if holds is None else "" if holds else limit.excess(value)
        return self.require(rule, holds, f"{what} must be {limit}", value, limit.plain, input, found=found)

    def constant(self, index: int, is_wanted: bool = True) -> bool:
        """An input must be a constant, or must not. One that is left out is not applicable."""
        operand = self.node.input(index)
        demand = f"{self.node.input_name(index)} must {'' if is_wanted else 'not '}be constant"
        if operand is None:
            self.not_applicable("constant", demand, "it is left out", input=index)
            return False
        kinds = {True: "constant", False: "computed"}
        return self.require(
            "constant", operand.is_constant == is_wanted, demand, kinds[operand.is_constant], kinds[is_wanted], index
        )

    def not_checked(self, rule: str, demand: str, why: str, limit: Any = None, input: int | None = None) -> None:
        self.demands.append(demand)
        message = f"{_capital(demand)}. Not checked: {why}."
        self.remarks.append(Remark(None, rule, Outcome.NOT_CHECKED, message, None, limit, input))

    def not_applicable(self, rule: str, demand: str, why: str, limit: Any = None, input: int | None = None) -> None:
        self.demands.append(demand)
        message = f"{_capital(demand)}. Not applicable: {why}."
        self.remarks.append(Remark(None, rule, Outcome.NOT_APPLICABLE, message, None, limit, input))

    def note(self, rule: str, message: str) -> None:
        """Something to know about the verdict, such as a bug of the real system that decides it."""
        self.remarks.append(Remark(None, rule, Outcome.NOTE, message))

    def fatal(self, rule: str, message: str) -> None:
        """If the node is accepted, the target's tools fail on it later."""
        if self.verdict is Verdict.OFFLOADED:
            self.verdict = Verdict.FATAL
        outcome = Outcome.ERROR if self.verdict is Verdict.FATAL else Outcome.NOTE
        self.remarks.append(Remark(None, rule, outcome, message))


def _capital(text: str) -> str:
    """An attribute's name keeps its case."""
    return text[0].upper() + text[1:] if text.startswith(_OPENERS) else text


_OPENERS = ("a ", "an ", "each ", "input ", "it ", "its ", "output ", "the ", "two ", "with ")

Rule = Callable[[Check], object]


class Checkers:
    """A checker is the list of an operator's rules. Names are exact, and case matters."""

    def __init__(self) -> None:
        self._rules: dict[str, tuple[Rule, ...]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._rules)

    def get(self, op: str) -> tuple[Rule, ...] | None:
        return self._rules.get(op)

    def register(self, ops: str | Iterable[str], *rules: Rule) -> None:
        """Makes these the rules of the operators, in place of any that they had."""
        self._rules.update(dict.fromkeys(_names(ops), rules))

    def extend(self, ops: str | Iterable[str], *rules: Rule, first: bool = False) -> None:
        for op in _names(ops):
            old = self._rules.get(op, ())
            self._rules[op] = rules + old if first else old + rules

    def rule(self, *ops: str, first: bool = False) -> Callable[[Rule], Rule]:
        """Decorates a function as one more rule of these operators."""

        def add(rule: Rule) -> Rule:
            self.extend(ops, rule, first=first)
            return rule

        return add


def _names(ops: str | Iterable[str]) -> Iterable[str]:
    return [ops] if isinstance(ops, str) else ops
