"""Sorts the changes of a run of steps into kinds, so that one which repeats can be shown once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from passlens.ir import Change, Node, Role, Step
from passlens.ir.module import file_order
from passlens.ir.operands import moved_operands, read_at
from passlens.ir.parts import connected_parts
from passlens.ir.step import QUIET
from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.layout import Layout

SIGNS = {Change.ADDED: "+", Change.REMOVED: "−", Change.CHANGED: "~"}
MOST_NAMED = 5
MOST_QUIET_SHOWN = 2


@dataclass(frozen=True)
class Occurrence:
    time: int
    """The index of its step in the span."""
    nodes: tuple[int, ...]
    """Those with a card that it is about. The first is where it happens."""
    count: int = 1
    """More for a sweep that leaves every card as it was, where the nodes are only a sample."""


@dataclass
class Repeat:
    """Changes that one rule makes to the same operators, joined in the same way. Sizes and neighbours may differ."""

    rule: str
    summary: str
    """Such as `−BatchNormalization ~Conv`."""
    occurrences: list[Occurrence] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(occurrence.count for occurrence in self.occurrences)


def repeats(layout: Layout, before: int, after: int) -> list[Repeat]:
    """In the order in which they first happen. The layout's span must know every state between the two times."""
    found: dict[Hashable, Repeat] = {}
    for time in range(before, after):
        reader = _StepReader(layout, time)
        for signature, summary, occurrence in reader.occurrences():
            rule = reader.step.rule
            found.setdefault((rule, summary, signature), Repeat(rule, summary)).occurrences.append(occurrence)
    return list(found.values())


def most_telling(found: Sequence[Repeat]) -> list[Repeat]:
    """The commonest of each rule come first, so that a rare rule is not crowded out by variants of a busy one."""
    seen: Counter[str] = Counter()
    ranked = []
    for repeat in sorted(found, key=lambda repeat: -repeat.count):
        ranked.append((bool(seen[repeat.rule]), repeat))
        seen[repeat.rule] += 1
    return [repeat for _, repeat in sorted(ranked, key=lambda entry: entry[0])]


class _StepReader:
    def __init__(self, layout: Layout, time: int) -> None:
        self._span, self._hints, self._time = layout.span, layout.hints, time
        self._readers_of = layout.cards.readers_of
        self.step: Step = layout.span.steps[time]
        comparison = Comparison(layout, time, time + 1, (Overlay(), Overlay()))
        self._edited = comparison.changes
        readers = (reader for node in self._edited for reader in self._readers_of.get(node, ()))
        self._cards = {node: comparison.change_of(node) for node in self._carded([*self._edited, *readers])}
        loud = (layout.span.latest[node] for node, change in self._cards.items() if change not in QUIET)
        self._loud = [
            node.id for node in sorted(loud, key=lambda node: (node.role is not Role.OPERATOR, *file_order(node)))
        ]

    def occurrences(self) -> Iterator[tuple[Hashable, str, Occurrence]]:
        step, loud = self.step, self._loud
        # An inferred step has no pattern: its match is merely all that it edits, neighbours included.
        matched = [] if step.inferred else self._carded(step.matched)
        is_on_constants = step.matched and not (step.inferred or matched or step.groups)
        if is_on_constants and all(self._edited.get(node, Change.NONE) in QUIET for node in loud):
            yield self._quiet(matched)
        elif loud and len(step.groups) <= 1 and (step.matched or step.groups):
            nodes = self._carded([*loud, *(node for group in step.groups for node in group.nodes)])
            yield self._shape([*matched, *nodes]), self._summary(nodes), self._at([*matched, *nodes])
        elif loud or step.groups:
            parts = [(group.accelerated, self._carded(group.nodes)) for group in step.groups]
            connected = connected_parts(loud, self._ties(set(loud)) if len(loud) > 1 else ())
            for is_accelerated, nodes in [*parts, *((None, part) for part in connected)]:
                yield (is_accelerated, self._shape(nodes)), self._summary(nodes), self._at(nodes)
        else:
            yield self._quiet(matched)

    def _quiet(self, matched: list[int]) -> tuple[Hashable, str, Occurrence]:
        """It changes only constants, types or wiring."""
        latest = self._span.latest
        touched = sorted(self._cards, key=lambda node: (self._cards[node] is Change.NONE, not latest[node].op))
        unread = [node for node in self._edited if latest[node].role is not Role.GRAPH]
        loudest = max(self._edited.values(), key=list(Change).index, default=Change.NONE)
        summary = "constants" if loudest not in QUIET else loudest.value
        is_sweep = self.step.inferred or not self.step.matched
        count = max(sum(change is loudest for change in self._edited.values()), 1) if is_sweep else 1
        return None, summary, self._at(matched or (touched or unread)[:MOST_QUIET_SHOWN], count)

    def _at(self, nodes: Iterable[int], count: int = 1) -> Occurrence:
        return Occurrence(self._time, tuple(dict.fromkeys(nodes)), count)

    def _versions(self, node: int) -> list[Node]:
        return [version for time in (self._time, self._time + 1) if (version := self._span.at(node, time))]

    def _carded(self, nodes: Iterable[int]) -> list[int]:
        return [
            node
            for node in dict.fromkeys(nodes)
            if any(each.role is not Role.GRAPH and not self._hints.is_inline(each) for each in self._versions(node))
        ]

    def _name(self, node: int) -> str:
        versions = self._versions(node)
        names = (each.op or each.role.value for each in versions)
        return SIGNS.get(self._cards.get(node, Change.NONE), "") + " to ".join(dict.fromkeys(names))

    def _summary(self, nodes: Iterable[int]) -> str:
        names = sorted(Counter(map(self._name, nodes)).items())
        words = [name if count == 1 else f"{name} ({count:,})" for name, count in names]
        return ", ".join(words[:MOST_NAMED] + ["…"] * (len(words) > MOST_NAMED))

    def _shape(self, nodes: Sequence[int]) -> Hashable:
        """For each node its operator, the attributes that change, and the operators among `nodes` that it reads."""
        names = {node: self._name(node) for node in nodes}
        described = []
        for node, name in names.items():
            versions = self._versions(node)
            old, new = versions[0].attrs, versions[-1].attrs
            keys = [] if old is new else sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
            # Of a wide node, only the operands that the step changes.
            moved = moved_operands(versions[0], versions[-1])
            reads = [tuple(sorted(names[each] for each in read_at(v, moved) if each in names)) for v in versions]
            described.append((name, tuple(keys), tuple(reads)))
        return tuple(sorted(described))

    def _ties(self, nodes: set[int]) -> Iterator[tuple[int, int]]:
        for node in nodes:
            for version in self._versions(node):
                yield from ((node, other) for other in version.references() if other in nodes)
        # A node that takes the place of another belongs with it, though the two never meet.
        for versions in map(self._versions, self._cards):
            for old, new in zip(versions[0].inputs, versions[-1].inputs, strict=False) if versions else ():
                if old and new and old.node in nodes and new.node in nodes:
                    yield old.node, new.node
