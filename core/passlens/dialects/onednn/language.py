"""How a fusion pattern is written, and the graph of parts that the matcher walks.

A pattern is a list of steps in the vocabulary of `passlens.passes.patterns`. Its first op is the anchor.

- An `Op` without operands reads the step before as operand 0. Otherwise `IT` marks where that result goes, and an
  operand that is an `Op` is a side input. Operands that are not mentioned, or are `ANY`, are free.
- `Maybe` and `Repeat` are parts that may be absent. An absent side input is replaced by its own first operand.
- `Var(name)` is the result of the `Op` with that name. If there is none, all such operands must be one tensor.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from passlens.dialects.onednn.conditions import Fatal
from passlens.dialects.onednn.kinds import FAMILY_NAMES
from passlens.passes.patterns import Condition, Maybe, Op, Pattern, Var

CHAIN_LIMIT = 19

IT = Var("it")
START = Var("start")
"""Inside a `Repeat`: the result of the step before the `Repeat`."""
ANY = Var()


class Repeat:
    """Steps that are taken as often as they fit, and never given back."""

    def __init__(self, *steps: Step, least: int = 0, most: int = CHAIN_LIMIT, rereads: bool = True) -> None:
        self.steps = steps
        self.least = least
        self.most = most
        self.rereads = rereads and most > 1
        """Whether its ops may read a second time a result from earlier in the match."""


class EveryOperand(Op):
    """An op whose operands all come from ops like the step before it."""

    MOST = 64


Step = Op | Maybe | Repeat


def optional(*steps: Step) -> Repeat:
    """All of the steps, or none."""
    return Repeat(*steps, most=1)


@dataclass(eq=False, slots=True)
class Part:
    """One op of a pattern, or, with a `loop`, a part that is optional or repeated."""

    kinds: frozenset[str] | None = None
    """None for any op, which then stays out of the partition."""
    tests: tuple[Condition, ...] = ()
    loop: Loop | None = None
    sources: list[tuple[int, Part]] = field(default_factory=list)
    readers: list[tuple[Part, int]] = field(default_factory=list)
    shares: list[tuple[int, str]] = field(default_factory=list)
    """The operands that are the same tensor wherever their name occurs."""
    start: int | None = None
    """The operand that is `START`."""
    rereads: bool = False
    is_variadic: bool = False
    may_end_here: bool = True
    """All that follows it is optional."""

    @property
    def is_optional(self) -> bool:
        return self.loop is not None and self.loop.least == 0


@dataclass(eq=False, slots=True)
class Loop:
    entries: list[tuple[Part, int]]
    exit: Part
    members: frozenset[Part]
    least: int
    most: int


Needs = list[frozenset[str] | None]
"""The kinds of each of several ops."""


class Risk(NamedTuple):
    """What a graph must have if a part is to crash the library. That is less than a match needs."""

    needs: Needs
    operand: int | None = None
    """Some op must have too few inputs for this one."""


class Variant:
    """A list of steps, as connected parts."""

    def __init__(self, steps: Sequence[Step], rereads: bool = False) -> None:
        self.parts: list[Part] = []
        self.entries: list[tuple[Part, int]] = []
        self._rereads = rereads
        self._named: dict[str, Part] = {}
        self._previous: Part | None = None
        self._previous_step: Step | None = None
        self._passed: Needs = []
        """What the steps before the one being added need."""
        self.most_ops = 0
        self.needs: Needs = []
        """The ops that every match has."""
        self.risks: list[Risk] = []
        self.kinds: set[str] = set()
        """Of all the ops that a match can have."""
        for step in steps:
            self._passed = self.needs.copy()
            self._previous = self._add_step(step)
            self._previous_step = step
        for part in reversed(self.parts):
            part.may_end_here = len(part.readers) <= 1 and all(
                reader.is_optional and reader.may_end_here for reader, _ in part.readers
            )

    @property
    def anchor(self) -> Part:
        return self.parts[0]

    def _add_step(self, step: Step) -> Part:
        if isinstance(step, Maybe):
            assert isinstance(step.pattern, Op)
            step = optional(step.pattern)
        if isinstance(step, Repeat):
            return self._add_loop(step, IT)
        if isinstance(step, EveryOperand):
            assert isinstance(self._previous_step, Op)
            like = Op("|".join(self._previous_step.ops or ()), where=self._previous_step.where)
            part = self._add_op(step, [IT, *[like] * (step.MOST - 1)])
            part.is_variadic, self.needs = True, [*self._passed, step.ops]
            return part
        return self._add_op(step, step.operands or (IT,))

    def _add_op(self, op: Op, operands: Sequence[Pattern]) -> Part:
        part = Part(op.ops, op.where, rereads=self._rereads)
        self._add(part, operands)
        if any(isinstance(test, Fatal) for test in op.where):
            self.risks.append(Risk([*self._passed, op.ops]))
        if part.start is not None:
            self.risks.append(Risk(self._passed, part.start))
        if self._passed:
            self.risks += [Risk(self._passed, index) for index, _ in part.shares]
        self.needs.append(op.ops)
        self.kinds.update(op.ops or ())
        self.most_ops += 1
        if op.name:
            self._named[op.name] = part
        return part

    def _add_loop(self, repeat: Repeat, operand: Pattern) -> Part:
        body = Variant(repeat.steps, repeat.rereads)
        members = frozenset(part for part in body.parts if part.loop is None)
        part = Part(loop=Loop(body.entries, body.parts[-1], members, repeat.least, repeat.most))
        self._add(part, [operand])
        self.risks += [Risk([*self._passed, *risk.needs], risk.operand) for risk in body.risks]
        self.needs += body.needs * repeat.least
        self.kinds |= body.kinds
        self.most_ops += body.most_ops * repeat.most
        return part

    def _add(self, part: Part, operands: Sequence[Pattern]) -> None:
        sources = [self._source(operand) for operand in operands]
        for index, (operand, source) in enumerate(zip(operands, sources, strict=True)):
            if source is not None:
                part.sources.append((index, source))
                source.readers.append((part, index))
            elif operand is IT or operand is START:
                self.entries.append((part, index))
                part.start = index if operand is START else part.start
            elif isinstance(operand, Var) and operand.name:
                part.shares.append((index, operand.name))
        self.parts.append(part)

    def _source(self, operand: Pattern) -> Part | None:
        if isinstance(operand, Op):
            return self._add_op(operand, operand.operands)
        if isinstance(operand, Maybe):
            op = operand.pattern
            assert isinstance(op, Op)
            alone = Op("|".join(op.ops or ()), where=op.where)
            return self._add_loop(optional(alone), op.operands[0] if op.operands else ANY)
        assert isinstance(operand, Var)
        return self._previous if operand is IT else self._named.get(operand.name)


def describe(steps: Sequence[Step]) -> str:
    """The steps on one line, with side inputs in brackets."""
    return " → ".join(map(_step_text, steps))


def _step_text(step: Step | Pattern) -> str:
    if isinstance(step, Repeat):
        text = describe(step.steps)
        return (f"({text})" if len(step.steps) > 1 else text) + ("?" if step.most == 1 else "+" if step.least else "*")
    if isinstance(step, Maybe):
        return f"{_step_text(step.pattern)}?"
    assert isinstance(step, Op)
    name = "any op" if step.ops is None else FAMILY_NAMES.get(step.ops) or "/".join(sorted(step.ops))
    sides = ", ".join(_side_texts(step))
    return f"{name}[{sides}]" if sides else name


def _side_texts(op: Op) -> Iterator[str]:
    return (_step_text(operand) for operand in op.operands if not isinstance(operand, Var))
