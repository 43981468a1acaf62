"""Where each node came from and what it became, read from the steps."""

from collections.abc import Sequence

from passlens.ir import Module, Role, Step
from passlens.ir.operands import moved_operands
from passlens.passes.trace import Trace


class Lineage:
    def __init__(self, original: Module, steps: Sequence[Step]) -> None:
        self._original, self._steps = original, steps
        self._touches: dict[int, list[int]] = {}
        for index, step in enumerate(steps):
            touched = {node.id for edit in step.edits for node in edit if node is not None}
            for node_id in touched.union(step.matched, *(group.nodes for group in step.groups)):
                self._touches.setdefault(node_id, []).append(index)
        self._handovers: dict[int, _Handover] = {}

    def steps_at(self, node: int) -> Sequence[int]:
        """The indexes of the steps that matched, edited or grouped the node."""
        return self._touches.get(node, ())

    def origins(self, node: int, steps: int | None = None) -> list[int]:
        """The nodes of the original graph whose work the node does, after so many steps (by default, all)."""
        found: set[int] = set()
        seen: set[tuple[int, int]] = set()
        pending = [(node, len(self._steps) if steps is None else steps)]
        while pending:
            node, until = pending.pop()
            if node in self._original:
                found.add(node)
            for index in self.steps_at(node):
                if index < until and (node, index) not in seen:
                    seen.add((node, index))
                    pending += [(parent, index) for parent in self._parents(node, index)]
        return sorted(found)

    def successors(self, node: int, steps: int | None = None) -> list[int]:
        """The nodes that do its work after so many steps: itself while it lasts, and none if its work was dropped."""
        until = len(self._steps) if steps is None else steps
        found: list[int] = []
        pending, seen = [node], {node}
        for node in pending:
            end = next((i for i in self.steps_at(node) if i < until and node in self._handover(i).removed), None)
            if end is None:
                found.append(node)
            elif (heir := self._handover(end).heirs.get(node)) is not None and heir not in seen:
                seen.add(heir)
                pending.append(heir)
        return found

    def _parents(self, node: int, index: int) -> Sequence[int]:
        """What a node takes over in one step. A node that is merely read in another's place takes over nothing."""
        step, handover = self._steps[index], self._handover(index)
        if node not in handover.added:
            return handover.legacies.get(node, ()) if node in step.matched else ()
        return handover.legacies.get(node) or (() if step.inferred else [*handover.removed] or step.matched)

    def _handover(self, index: int) -> "_Handover":
        if index not in self._handovers:
            self._handovers[index] = _Handover(self._steps[index])
        return self._handovers[index]


class _Handover:
    """Which node stands in for each that a step removes: the one now read in its place, or in its readers' place."""

    def __init__(self, step: Step) -> None:
        self.added = {node.id for node in step.added}
        self.removed = {node.id: node for node in step.removed}
        self.heirs: dict[int, int] = {}
        for before, after in step.changed:
            # The root of a match that is edited in place has taken in the producers that it no longer reads.
            takes_in = after.id in step.matched[:1] and not step.inferred
            for index in moved_operands(before, after) or range(len(before.inputs)):
                if (old := before.inputs[index]) is not None and old.node in self.removed:
                    new = after.input(index)
                    is_own = new is None or (takes_in and new.node not in self.added)
                    self.heirs.setdefault(old.node, after.id if is_own or new is None else new.node)
        pending = list(self.heirs)
        for gone in pending:
            for source in self.removed[gone].references():
                if source in self.removed and source not in self.heirs:
                    self.heirs[source] = self.heirs[gone]
                    pending.append(source)
        self.legacies: dict[int, list[int]] = {}
        for gone, heir in self.heirs.items():
            self.legacies.setdefault(heir, []).append(gone)


def origin_names(trace: Trace, state: Module) -> dict[int, list[str]]:
    """For each operator of a state that is not simply an original one, the names of those that it came from."""
    lineage, original = Lineage(trace.original, trace.steps[: state.steps_applied]), trace.original
    found = {
        node.id: [other for other in lineage.origins(node.id) if original[other].role is Role.OPERATOR]
        for node in state.nodes.values()
        if node.role is Role.OPERATOR
    }
    return {node: [original[other].label for other in ids] for node, ids in found.items() if ids != [node]}
