"""A run of steps as one graph: every node that is alive at any of them. Laid out once, it lets stepping hold still."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from passlens.ir import Change, Module, Node, Step, Value, classify
from passlens.ir.node import Operands
from passlens.ir.operands import moved_operands


class Span:
    """Times count steps: 0 is before the first, `len(steps)` after the last."""

    def __init__(self, start: Module, steps: Sequence[Step] = (), ends_only: bool = False) -> None:
        """With `ends_only`, it knows just the first state and the last, and needs no room for what is between."""
        self.steps, self.ends_only = steps, ends_only
        self.root = start.root
        self.latest = start.nodes.copy()
        """The last version of each node."""
        self._history: dict[int, tuple[list[int], list[Node | None]]] = {}
        self._news: dict[int, list[tuple[Node, Operands]]] = {}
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

    def news(self, node: Node) -> Sequence[tuple[Node, Operands]]:
        """Each version with its operands; of a wide node, only those that the version before did not have there."""
        if node.id not in self._history:
            return ((node, node.inputs),)
        if node.id not in self._news:
            versions = self.versions(node)
            news = self._news[node.id] = [(versions[0], versions[0].inputs)]
            for old, new in pairwise(versions):
                moved = moved_operands(old, new)
                news.append((new, new.inputs if moved is None else tuple(new.inputs[at] for at in moved)))
        return self._news[node.id]

    def operands(self, node: Node) -> Iterable[Value]:
        """What any version reads, each value once."""
        return {value: None for _, operands in self.news(node) for value in operands if value is not None}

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
