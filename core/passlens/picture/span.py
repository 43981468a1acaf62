"""A run of steps as one graph: every node that is alive at any of them. Laid out once, it lets stepping hold still."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from passlens.ir import Change, Module, Node, Step, classify


class Span:
    """Times count steps: 0 is before the first, `len(steps)` after the last."""

    def __init__(self, start: Module, steps: Sequence[Step] = (), ends_only: bool = False) -> None:
        """With `ends_only`, it knows just the first state and the last, and needs no room for what is between."""
        self.steps, self.ends_only = steps, ends_only
        self.root = start.root
        self.latest = start.nodes.copy()
        """The last version of each node."""
        self._history: dict[int, tuple[list[int], list[Node | None]]] = {}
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

    def nodes_at(self, time: int) -> Iterator[Node]:
        return (node for node_id in self.latest if (node := self.at(node_id, time)) is not None)

    def changes(self, before: int, after: int) -> dict[int, Change]:
        """The nodes that differ between two times."""
        touched = {node.id: None for step in self.steps[before:after] for edit in step.edits for node in edit if node}
        changes = {node: classify(self.at(node, before), self.at(node, after)) for node in touched}
        return {node: change for node, change in changes.items() if change is not Change.NONE}
