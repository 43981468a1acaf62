"""Where each node came from and what it became, read from the steps."""

from collections.abc import Sequence

from passlens.ir import Module, Role, Step
from passlens.passes.trace import Trace


class Lineage:
    def __init__(self, original: Module, steps: Sequence[Step]) -> None:
        self._original, self._steps = original, steps
        self._touches: dict[int, list[int]] = {}
        for index, step in enumerate(steps):
            touched = {node.id for edit in step.edits for node in edit if node is not None}
            for node_id in touched.union(step.matched, *(group.nodes for group in step.groups)):
                self._touches.setdefault(node_id, []).append(index)
        self._heirs: dict[int, frozenset[int]] = {}

    def steps_at(self, node: int) -> Sequence[int]:
        """The indexes of the steps that matched, edited or grouped the node."""
        return self._touches.get(node, ())

    def origins(self, node: int, steps: int | None = None) -> list[int]:
        """The nodes of the original graph whose work the node does, after so many steps (by default, all)."""
        found: set[int] = set()
        seen: set[int] = set()
        pending = [(node, len(self._steps) if steps is None else steps)]
        while pending:
            node, until = pending.pop()
            if node in self._original:
                found.add(node)
            for index in self.steps_at(node):
                if index < until and index not in seen and node in self._heirs_of(index):
                    seen.add(index)
                    step = self._steps[index]
                    parents = [gone.id for gone in step.removed] or (step.matched if node not in self._original else ())
                    pending += [(parent, index) for parent in parents]
        return sorted(found)

    def successors(self, node: int, steps: int | None = None) -> list[int]:
        """The nodes that do its work after so many steps: itself while it lasts, and none if its work was dropped."""
        until = len(self._steps) if steps is None else steps
        found: list[int] = []
        pending, seen = [node], {node}
        for node in pending:
            ends = (i for i in self.steps_at(node) if i < until and any(n.id == node for n in self._steps[i].removed))
            if (end := next(ends, None)) is None:
                found.append(node)
            else:
                heirs = sorted((self._heirs_of(end) or _stand_ins(self._steps[end])) - seen)
                seen.update(heirs)
                pending += heirs
        return found

    def _heirs_of(self, index: int) -> frozenset[int]:
        """What takes over from the nodes that a step removes: its new ones, and matched ones that it edits or uses."""
        if index not in self._heirs:
            step = self._steps[index]
            kept = {after.id for _, after in step.changed} | _stand_ins(step)
            self._heirs[index] = frozenset([node.id for node in step.added] + [n for n in step.matched if n in kept])
        return self._heirs[index]


def _stand_ins(step: Step) -> frozenset[int]:
    """The nodes that are now read in the place of removed ones."""
    removed = {node.id for node in step.removed}
    return frozenset(
        new.node
        for before, after in step.changed
        for old, new in zip(before.inputs, after.inputs, strict=False)
        if old is not None and new is not None and old.node in removed
    )


def origin_names(trace: Trace, state: Module) -> dict[int, list[str]]:
    """For each operator of a state that is not simply an original one, the names of those that it came from."""
    lineage, original = Lineage(trace.original, trace.steps[: state.steps_applied]), trace.original
    found = {
        node.id: [other for other in lineage.origins(node.id) if original[other].role is Role.OPERATOR]
        for node in state.nodes.values()
        if node.role is Role.OPERATOR
    }
    return {node: [original[other].label for other in ids] for node, ids in found.items() if ids != [node]}
