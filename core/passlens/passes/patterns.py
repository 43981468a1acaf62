"""The vocabulary of patterns, and the search that binds one to a graph or says why it cannot.

The search binds operators first and tests conditions after. So a failed condition means that the shape of the pattern
is there, and that the miss is worth telling the user about.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from passlens.ir import Module, Node, Outcome, Remark, Role, Value


class Decline(Struct, frozen=True, gc=False):
    """Why a pattern or rule does not apply."""

    node: int
    """The node at which it failed."""
    cause: str
    """A clause without particulars, such as "its result has other readers"."""
    detail: str = ""
    value: Any = None
    limit: Any = None
    related: tuple[int, ...] = ()
    near_miss: bool = True
    """False when the operators of the pattern are simply not there."""

    def remark(self, module: Module, root: Node, rule: str, pass_name: str = "") -> Remark:
        """The decline as it is shown on `root`, the node at which the match was tried."""
        culprit = module[self.node]
        where = "" if culprit.id == root.id else f"at {culprit.op or culprit.role.value} {culprit.label}, "
        return Remark(
            root.id,
            rule,
            Outcome.DECLINED,
            f"{where}{self.cause}{f' ({self.detail})' if self.detail else ''}",
            self.value,
            self.limit,
            related=tuple(node for node in (self.node, *self.related) if node != root.id),
            cause=self.cause,
            pass_name=pass_name,
        )


@dataclass(frozen=True)
class Condition:
    """A test of one node, with the reason that is given when it fails."""

    otherwise: str
    holds: Callable[[Module, Node], bool]

    def check(self, module: Module, node: Node) -> Decline | None:
        return None if self.holds(module, node) else Decline(node.id, self.otherwise)


ONLY_USE = Condition("its result has other readers", lambda module, node: module.is_used_once(node.id))
"""For an inner node that the rewrite does away with. A graph's output counts as a reader."""


@dataclass(frozen=True)
class Var:
    """Any operand. A name that is used twice must bind the same value."""

    name: str = ""
    where: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Const:
    """An operand that must be a constant."""

    name: str = ""
    where: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Maybe:
    """An operand that may be left out."""

    pattern: Pattern


class OneOf:
    """The first alternative that fits."""

    def __init__(self, *alternatives: Pattern) -> None:
        self.alternatives = alternatives


class Rest:
    """Any further operands."""


REST = Rest()


class Op:
    """A node with one of some operators (`"Add|Sub"`, or `"*"` for any), and exactly these operands."""

    def __init__(
        self,
        ops: str,
        *operands: Pattern | Rest,
        name: str = "",
        where: Iterable[Condition] = (),
        commutative: bool = False,
        output: int = 0,
    ) -> None:
        self.ops = None if ops == "*" else frozenset(ops.split("|"))
        self.operands = tuple(operand for operand in operands if not isinstance(operand, Rest))
        self.open_ended = len(self.operands) < len(operands)
        self.name = name
        self.where = tuple(where)
        self.commutative = commutative
        """The first two operands may be swapped."""
        self.output = output
        """The output that the enclosing pattern reads."""


Pattern = Op | Var | Const | Maybe | OneOf
Bound = tuple[tuple[Op | Var | Const, Value], ...]
"""Each part of a pattern with the value that it took, the root first."""


def root_ops(pattern: Pattern) -> frozenset[str] | None:
    """The operators at which a match can start; None for any node."""
    if isinstance(pattern, OneOf):
        each = [root_ops(alternative) for alternative in pattern.alternatives]
        return None if None in each else frozenset(op for ops in each for op in ops or ())
    return pattern.ops if isinstance(pattern, Op) else None


Outline = Callable[[Mapping[int, Node], Node], bool]


def outline(pattern: Pattern, is_root: bool = True) -> Outline | None:
    """A quick test that a node passes if it matches or nearly does. None if every node with a root operator would."""
    if isinstance(pattern, OneOf):
        each = [outline(alternative, is_root=False) for alternative in pattern.alternatives]
        tests = [test for test in each if test is not None]
        return (lambda nodes, node: any(test(nodes, node) for test in tests)) if len(tests) == len(each) else None
    if not isinstance(pattern, Op):
        return None
    ops = pattern.ops
    is_alone = is_root and all(isinstance(operand, Var | Const) for operand in pattern.operands)
    parts = [
        (index, test)
        for index, operand in enumerate(pattern.operands)
        if (test := _is_constant if is_alone and isinstance(operand, Const) else outline(operand, is_root=False))
    ]
    if is_root and not parts:
        return None
    orders = [parts]
    if pattern.commutative:
        orders.append([(1 - index if index < 2 else index, test) for index, test in parts])

    def fits(nodes: Mapping[int, Node], node: Node) -> bool:
        if ops is not None and node.op not in ops:
            return False
        inputs = node.inputs
        for order in orders:
            for index, test in order:
                if index >= len(inputs) or (value := inputs[index]) is None or not test(nodes, nodes[value.node]):
                    break
            else:
                return True
        return False

    return fits


def _is_constant(nodes: Mapping[int, Node], node: Node) -> bool:
    return node.role is Role.CONSTANT


class Search:
    """All the ways in which a pattern fits at one node."""

    __slots__ = ("_depth", "decline", "module")

    def __init__(self, module: Module) -> None:
        self.module = module
        self.decline: Decline | None = None
        """The failure that got furthest."""
        self._depth = -1.0

    def matches(self, pattern: Pattern, root: Node) -> Iterator[Bound]:
        for bound in self._bind(pattern, Value(root.id), root, ()):
            if self._conditions_hold(bound):
                yield bound

    def fail(self, decline: Decline, depth: float = float("inf")) -> None:
        if depth > self._depth:
            self.decline, self._depth = decline, depth

    def _miss(self, node: Node, bound: Bound, cause: str, detail: str = "") -> None:
        if len(bound) > self._depth:
            self.fail(Decline(node.id, cause, detail, near_miss=False), len(bound))

    def _bind(self, pattern: Pattern, value: Value | None, reader: Node, bound: Bound) -> Iterator[Bound]:
        if isinstance(pattern, Maybe):
            yield from (bound,) if value is None else self._bind(pattern.pattern, value, reader, bound)
        elif isinstance(pattern, OneOf):
            for alternative in pattern.alternatives:
                yield from self._bind(alternative, value, reader, bound)
        elif value is None:
            self._miss(reader, bound, "an operand is missing")
        elif pattern.name and any(part.name == pattern.name and other != value for part, other in bound):
            self._miss(reader, bound, "it reads another value than the rest of the pattern", pattern.name)
        elif isinstance(pattern, Op):
            yield from self._bind_op(pattern, value, bound)
        else:
            yield (*bound, (pattern, value))

    def _bind_op(self, pattern: Op, value: Value, bound: Bound) -> Iterator[Bound]:
        node = self.module.nodes[value.node]
        wanted = len(pattern.operands)
        if node.role is not Role.OPERATOR if pattern.ops is None else node.op not in pattern.ops:
            self._miss(node, bound, f"it is not {' or '.join(sorted(pattern.ops or ['an operator']))}")
        elif bound and value.index != pattern.output:
            self._miss(node, bound, "another of its outputs is read")
        elif not pattern.open_ended and any(node.inputs[wanted:]):
            self._miss(node, bound, "it has too many operands", f"{len(node.inputs)}, not {wanted}")
        else:
            bound = (*bound, (pattern, value))
            if not wanted:
                yield bound
                return
            operands = [node.input(index) for index in range(wanted)]
            yield from self._bind_operands(pattern.operands, operands, node, bound)
            if pattern.commutative:
                yield from self._bind_operands(pattern.operands, [operands[1], operands[0], *operands[2:]], node, bound)

    def _bind_operands(
        self, patterns: tuple[Pattern, ...], values: list[Value | None], reader: Node, bound: Bound
    ) -> Iterator[Bound]:
        if not patterns:
            yield bound
            return
        for longer in self._bind(patterns[0], values[0], reader, bound):
            yield from self._bind_operands(patterns[1:], values[1:], reader, longer)

    def _conditions_hold(self, bound: Bound) -> bool:
        module = self.module
        beyond_structure = 1000
        for place, (part, value) in enumerate(bound):
            node = module.nodes[value.node]
            if isinstance(part, Const) and node.role is not Role.CONSTANT:
                # Alone, "an Add whose operand is computed" is no near miss: it would mark every Add.
                near_miss = sum(isinstance(other, Op) for other, _ in bound) > 1
                decline = Decline(node.id, f"{part.name or 'an operand'} is not a constant", near_miss=near_miss)
                self.fail(decline, beyond_structure + place)
                return False
        for place, (part, value) in enumerate(bound):
            for condition in part.where:
                if failure := condition.check(module, module.nodes[value.node]):
                    self.fail(failure, 2 * beyond_structure + place)
                    return False
        return True
