"""oneDNN's greedy walk of a pattern over a graph, and what stood in its way.

The walk starts at the anchor, matches each op's side inputs backwards, and goes on through its readers. It never
backtracks, so it can miss a match that exists: that is the library's behaviour, and the point of modelling it.
"""

from __future__ import annotations

import enum
import sys
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from passlens.dialects.onednn.conditions import Fatal, Selector
from passlens.dialects.onednn.kinds import SWAPPABLE
from passlens.dialects.onednn.language import CHAIN_LIMIT, Loop, Part, Variant
from passlens.dialects.onednn.topology import Topology, Use
from passlens.ir import Group, Module, Node
from passlens.passes import Condition

MOST_OBSTACLES_TRIED = 3
MANY_READERS = 64
FRAMES_PER_OP = 5


class Hindrance(enum.Enum):
    CYCLE = enum.auto()
    LIMIT = enum.auto()
    OPERAND = enum.auto()
    CLAIMED = enum.auto()
    OTHER_READER = enum.auto()
    OTHER_TENSOR = enum.auto()
    TEST = enum.auto()


class Obstacle(NamedTuple):
    """What kept out an op whose kind was right."""

    hindrance: Hindrance
    op: int
    other: int | None = None
    """The op on the cycle, or the one that reads the expected tensor."""
    ports: tuple[int, int] | None = None
    """The operand at which the op was entered, and the one that the pattern wants."""
    test: Condition | None = None


class Crash(NamedTuple):
    """Where the library's walk would end the process."""

    op: int
    cause: str


class NearMiss(NamedTuple):
    obstacle: Obstacle
    ops: tuple[int, ...]
    """The match that the walk finds when it overlooks the obstacle."""


class Matcher:
    def __init__(self, module: Module, claim_of: Callable[[int], Group | None], *, thorough: bool = False) -> None:
        """With `thorough`, a test that only tells one pattern from another is an obstacle too."""
        self.module = module
        self.topology = Topology.of(module)
        self.claim_of = claim_of
        self.obstacles: list[Obstacle] = []
        """Those that the latest `match` met."""
        self.crashes: list[Crash] = []
        """Likewise. The walk takes each for a mismatch, and goes on."""
        self._ops = self.topology.ops
        self._uses: Mapping[int, list[Use]] = self.topology.uses
        self._thorough = thorough
        self._bound: dict[int, Part] = {}
        self._overlooked: Collection[Obstacle] = ()
        self._overlooks_claims = False
        self._most_ops = 0
        self._crowded: set[int] = set()
        """The ops whose many readers have been overlooked once, which costs a visit to each."""

    def could_match(self, variant: Variant) -> bool:
        return self.topology.has(variant.needs)

    def could_crash(self, variant: Variant) -> bool:
        fewest = self.topology.fewest_inputs
        return any((index is None or fewest <= index) and self.topology.has(needs) for needs, index in variant.risks)

    def match(self, variant: Variant, anchor: int, overlooked: Collection[Obstacle] = ()) -> tuple[int, ...]:
        """The ops that the pattern takes from this anchor; none if it does not match."""
        bound = self._bound = {}
        self.obstacles, self.crashes = [], []
        self._overlooked = overlooked
        self._overlooks_claims = bool(overlooked) and any(each.hindrance is Hindrance.CLAIMED for each in overlooked)
        # Shared side inputs can lead the walk from one site to the next without end, and never to a match.
        if self._most_ops != 2 * variant.most_ops:
            self._most_ops = 2 * variant.most_ops
            sys.setrecursionlimit(max(sys.getrecursionlimit(), 500 + FRAMES_PER_OP * self._most_ops))
        if not self._visit(anchor, variant.anchor, 0, None):
            return ()
        if not all(self._shares_tensors(self._ops[op], part) for op, part in bound.items() if part.shares):
            return ()
        return tuple([op for op, part in bound.items() if part.kinds is not None])

    def near_misses(
        self, variant: Variant, anchor: int, matched: Collection[int], nearness: Callable[[int], int] | None = None
    ) -> Iterator[NearMiss]:
        """Each obstacle of the latest `match` that alone kept it from taking more than it did.

        Where a result has several readers, the walk tries the library's choice, and then the least in `nearness`.
        """
        for obstacle in list(dict.fromkeys(self.obstacles))[:MOST_OBSTACLES_TRIED]:
            is_crowded = obstacle.hindrance is Hindrance.OTHER_READER and len(self._uses[obstacle.op]) > MANY_READERS
            if is_crowded and not self._thorough:
                if obstacle.op in self._crowded:
                    continue
                self._crowded.add(obstacle.op)
            misses = [self._without(obstacle, variant, anchor, matched)]
            if nearness and obstacle.hindrance is Hindrance.OTHER_READER:
                uses = self.topology.uses
                self._uses = ChainMap({obstacle.op: sorted(uses[obstacle.op], key=lambda use: nearness(use[0]))}, uses)
                misses.append(self._without(obstacle, variant, anchor, matched))
                self._uses = uses
            yield from filter(None, misses)

    def _without(self, obstacle: Obstacle, variant: Variant, anchor: int, matched: Collection[int]) -> NearMiss | None:
        ops = self.match(variant, anchor, (obstacle,))
        if obstacle.op in ops and any(op not in matched for op in ops):
            return NearMiss(obstacle, ops)
        # A cycle starts at another reader, which is met first; but the cycle is the deeper reason.
        cycle = next((each for each in self.obstacles if each.hindrance is Hindrance.CYCLE), None)
        if cycle and cycle.op in (ops := self.match(variant, anchor, (obstacle, cycle))):
            return NearMiss(cycle, ops)
        return None

    def _stops(self, obstacle: Obstacle) -> bool:
        if obstacle in self._overlooked:
            return False
        self.obstacles.append(obstacle)
        return True

    def _undo(self, size: int) -> None:
        bound = self._bound
        while len(bound) > size:
            bound.popitem()

    def _visit(self, op: int, part: Part, port: int, wanted: int | None) -> bool:
        """Binds the op, and then all that hangs on it.

        Going forwards, the op is entered at operand `port` and the part at `wanted`. Going backwards, `wanted` is
        None and `port` is the op's output.
        """
        bound = self._bound
        if (loop := part.loop) is not None:
            if bound.get(op) in loop.members:
                return True
            size = len(bound)
            if self._go_back(op, part, loop, port) if wanted is None else self._go_round((op, port), part, loop):
                return True
            self._undo(size)
            return False
        if op in bound:
            return bound[op] is part
        node = self._ops[op]
        if (part.shares or part.start is not None) and self._lacks_shared_operand(node, part):
            return False
        if (part.kinds is not None and node.op not in part.kinds) or not self._admits(node, part, port, wanted):
            return False
        bound[op] = part
        if (
            (not part.sources or self._sources_fit(node, part, port, wanted))
            and not self._closes_cycle(op)
            and (not part.readers or self._readers_fit(op, part))
        ):
            return True
        del bound[op]
        return False

    def _lacks_shared_operand(self, node: Node, part: Part) -> bool:
        """The library compares a tensor that several parts read before it looks at the op's kind, or at its claim."""
        for index in (part.start, *(index for index, name in part.shares if self._first_to_share(name))):
            if index is not None and index >= len(node.inputs):
                wanted = " or ".join(sorted(part.kinds or ()))
                cause = f"it is tried as a pattern's {wanted}, and has no operand {index} to compare"
                self.crashes.append(Crash(node.id, cause))
                return True
        return False

    def _admits(self, node: Node, part: Part, port: int, wanted: int | None) -> bool:
        if len(self._bound) > self._most_ops or (wanted is None and port):
            return False
        if not self._overlooks_claims and self.claim_of(node.id):
            self.obstacles.append(Obstacle(Hindrance.CLAIMED, node.id))
            return False
        if wanted is not None and port != wanted:
            pair = SWAPPABLE.get(node.op, ())
            is_swap = port in pair and wanted in pair
            if not is_swap and self._stops(Obstacle(Hindrance.OPERAND, node.id, ports=(port, wanted))):
                return False
        for test in part.tests:
            if test.holds(self.module, node):
                continue
            if isinstance(test, Fatal):
                self.crashes.append(Crash(node.id, test.otherwise))
            if isinstance(test, Selector) and not self._thorough:
                return False
            if self._stops(Obstacle(Hindrance.TEST, node.id, test=test)):
                return False
        # The library checks some ops only when the walk is over.
        return not (part.shares and part.sources) or node.op in SWAPPABLE or self._shares_tensors(node, part)

    def _first_to_share(self, name: str) -> Use | None:
        uses = ((op, index) for op, part in self._bound.items() for index, each in part.shares if each == name)
        return next(uses, None)

    def _shares_tensors(self, node: Node, part: Part) -> bool:
        for index, name in part.shares:
            other, other_index = self._first_to_share(name) or (node.id, index)
            is_same = node.input(index) == self._ops[other].input(other_index)
            if not is_same and self._stops(Obstacle(Hindrance.OTHER_TENSOR, node.id, other)):
                return False
        return True

    def _sources_fit(self, node: Node, part: Part, port: int, wanted: int | None) -> bool:
        size, pair = len(self._bound), SWAPPABLE.get(node.op, ())
        taken = [] if wanted is None else [port]
        for index, source in part.sources[: len(node.inputs)] if part.is_variadic else part.sources:
            if index == wanted:
                continue
            for candidate in pair if index in pair else (index,):
                if candidate not in taken and self._source_fits(node, candidate, source):
                    taken.append(candidate)
                    break
            else:
                self._undo(size)
                return False
        return True

    def _source_fits(self, node: Node, index: int, source: Part) -> bool:
        value = node.input(index)
        if value is None or value.node not in self._ops:
            return source.is_optional and not source.sources
        return self._visit(value.node, source, value.index, None)

    def _closes_cycle(self, op: int) -> bool:
        """Whether an operand comes from outside the match and depends on an op inside it."""
        bound, producers, depth = self._bound, self.topology.producers, self.topology.depth
        if len(bound) == 1 or not (outside := [producer for producer in producers[op] if producer not in bound]):
            return False
        position = self.topology.position
        deepest, earliest = max(map(depth.__getitem__, bound)), min(map(position.__getitem__, bound))
        seen: set[int] = set()
        for start in outside:
            pending = [start]
            while pending:
                if (other := pending.pop()) in bound:
                    return self._stops(Obstacle(Hindrance.CYCLE, op, start))
                if other not in seen and depth[other] < deepest and position[other] > earliest:
                    seen.add(other)
                    pending += producers[other]
        return False

    def _readers_fit(self, op: int, part: Part) -> bool:
        """Every use of the op's result must be inside the match, or else the match must be able to end here."""
        bound, uses, size = self._bound, self._uses[op], len(self._bound)
        is_lenient = bool(self._overlooked) and Obstacle(Hindrance.OTHER_READER, op) in self._overlooked
        served: set[int] = set()
        for user, port in uses:
            for place, (reader, wanted) in enumerate(part.readers):
                if place in served:
                    if reader.loop is not None and user in bound:
                        break
                    if reader.loop is None or len(reader.loop.entries) == 1:
                        continue
                if self._visit(user, reader, port, wanted) and (not is_lenient or user in bound):
                    served.add(place)
                    break
            else:
                if user in bound and bound[user].rereads:
                    continue
                if len(uses) == 1 or self._stops(Obstacle(Hindrance.OTHER_READER, op)):
                    break
        else:
            if len(served) == len(part.readers):
                return True
        self._undo(size)
        return part.may_end_here

    def _go_round(self, first: Use, part: Part, loop: Loop) -> bool:
        rounds, last, offers = 0, None, [first]
        while offers and (end := self._one_round(loop, offers)) is not None:
            rounds, last, offers = rounds + 1, end, self._uses[end]
            if rounds == loop.most:
                is_cut_short = loop.most == CHAIN_LIMIT and len(offers) == 1
                if not is_cut_short or self._stops(Obstacle(Hindrance.LIMIT, offers[0][0])):
                    break
            elif rounds > 2 * loop.most or (len(offers) > 1 and self._stops(Obstacle(Hindrance.OTHER_READER, end))):
                break
        if rounds < loop.least:
            return False
        if not part.readers:
            return True
        if last is not None:
            return self._readers_fit(last, part)
        reader, wanted = part.readers[0]
        return self._visit(first[0], reader, first[1], wanted)

    def _one_round(self, loop: Loop, offers: list[Use]) -> int | None:
        """The last op of one more round, if it fits."""
        bound, size = self._bound, len(self._bound)
        entry, wanted = loop.entries[0]
        for op, port in offers:
            if self._visit(op, entry, port, wanted) and len(bound) > size:
                return next(other for other in reversed(bound) if bound[other] is loop.exit)
            self._undo(size)
        return None

    def _go_back(self, op: int, part: Part, loop: Loop, output: int) -> bool:
        """An optional side input. No pattern repeats one."""
        size = len(self._bound)
        if self._visit(op, loop.exit, output, None) and (
            len(self._uses[op]) <= 1 or not self._stops(Obstacle(Hindrance.OTHER_READER, op))
        ):
            return all(self._source_fits(self._ops[op], 0, source) for _, source in part.sources)
        self._undo(size)
        return loop.least == 0 and all(self._visit(op, source, output, None) for _, source in part.sources)
