"""A run of steps as one graph: every node that is alive at any of them. Laid out once, it lets stepping hold still."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from passlens.ir import Change, Module, Node, Step, Value, classify
from passlens.ir.operands import WIDE, moved_operands


class Span:
    """Times count steps: 0 is before the first, `len(steps)` after the last."""

    def __init__(self, start: Module, steps: Sequence[Step] = (), ends_only: bool = False) -> None:
        """With `ends_only`, it knows just the first state and the last, and needs no room for what is between."""
        self.steps, self.ends_only = steps, ends_only
        self.root = start.root
        self.latest = start.nodes.copy()
        """The last version of each node."""
        self._history: dict[int, tuple[list[int], list[Node | None]]] = {}
        self._news: dict[int, list[tuple[Node, list[int] | None]]] = {}
        self._places: dict[int, dict[int, list[int]]] = {}
        for time, step in enumerate(steps, 1):
            for before, after in step.edits:
                node = after or before
                assert node is not None
                times, versions = self._history.get(node.id) or self._history.setdefault(node.id, ([0], [before]))
                times.append(time)
                versions.append(after)
                self.latest[node.id] = node
        for node_id, (_, versions) in self._history.items() if ends_only else ():
            self._history[node_id] = [0, len(steps)], [versions[0], versions[-1]]
            if (kept := versions[-1] or versions[0]) is None:
                del self.latest[node_id]
            else:
                self.latest[node_id] = kept

    def at(self, node_id: int, time: int) -> Node | None:
        history = self._history.get(node_id)
        if history is None:
            return self.latest.get(node_id)
        return history[1][bisect_right(history[0], time) - 1]

    def versions(self, node: Node) -> Sequence[Node]:
        history = self._history.get(node.id)
        return (node,) if history is None else [version for version in history[1] if version is not None]

    def news(self, node: Node) -> Sequence[tuple[Node, list[int] | None]]:
        """Each version, with the `moved_operands` since the version before."""
        if node.id not in self._history:
            return ((node, None),)
        if node.id not in self._news:
            self._news[node.id] = [
                (new, moved_operands(old, new)) for old, new in pairwise([None, *self.versions(node)]) if new
            ]
        return self._news[node.id]

    def operands(self, node: Node) -> Iterable[Value]:
        """What any version reads, each value once."""
        return {
            value: None
            for version, moved in self.news(node)
            for value in (version.inputs if moved is None else map(version.input, moved))
            if value is not None
        }

    def places(self, node: Node) -> dict[int, list[int]]:
        """For each node that any version reads, the indexes at which one does."""
        if node.id not in self._places:
            places = self._places[node.id] = {}
            for version, moved in self.news(node):
                for index in range(len(version.inputs)) if moved is None else moved:
                    if (value := version.inputs[index]) is not None:
                        places.setdefault(value.node, []).append(index)
        return self._places[node.id]

    def reads(self, version: Node, value: Value) -> bool:
        if len(version.inputs) <= WIDE:
            return value in version.inputs
        return any(version.input(index) == value for index in self.places(version).get(value.node, ()))

    def references(self, node: Node) -> list[int]:
        """The nodes that any version reads or links to."""
        links = (link.node for version in self.versions(node) for link in version.links)
        return [*(value.node for value in self.operands(node)), *links]

    def nodes_at(self, time: int) -> Iterator[Node]:
        return (node for node_id in self.latest if (node := self.at(node_id, time)) is not None)

    def changes(self, before: int, after: int) -> dict[int, Change]:
        """The nodes that differ between two times."""
        touched = {node.id: None for step in self.steps[before:after] for edit in step.edits for node in edit if node}
        changes = {node: classify(self.at(node, before), self.at(node, after)) for node in touched}
        return {node: change for node, change in changes.items() if change is not Change.NONE}
