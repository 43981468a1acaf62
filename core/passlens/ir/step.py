"""A step is one rewrite, kept as a small reversible delta."""

import enum

from msgspec import Struct

from passlens.ir.node import Group, Node, NodeName

Edit = tuple[Node | None, Node | None]
"""A node before and after. None on the left means added; on the right, removed."""


class Change(enum.Enum):
    NONE = ""
    ANNOTATED = "annotated"
    REWIRED = "rewired"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"


QUIET = (Change.NONE, Change.ANNOTATED, Change.REWIRED)
"""The node still does what it did."""


def classify(before: Node | None, after: Node | None) -> Change:
    if before is after:
        return Change.NONE
    if before is None:
        return Change.ADDED
    if after is None:
        return Change.REMOVED
    if before.op != after.op or before.role is not after.role or before.attrs != after.attrs:
        return Change.CHANGED
    if before.inputs != after.inputs or before.links != after.links or before.graph != after.graph:
        return Change.REWIRED
    if before.outputs != after.outputs or before.name != after.name:
        return Change.ANNOTATED
    return Change.NONE


class Step(Struct, frozen=True, gc=False, eq=False):
    rule: str
    why: str
    """One sentence."""
    matched: tuple[int, ...]
    """The ids of the nodes that the rule looked at, the root of its pattern first."""
    edits: tuple[Edit, ...]
    groups: tuple[Group, ...] = ()
    """The groups that it formed."""
    inferred: bool = False
    """True when the delta was worked out by comparing two graphs."""

    @property
    def subject(self) -> NodeName:
        """The node that it happens at: the root of its match, or else the first that it edits."""
        nodes = (before or after for before, after in self.edits)
        root = next((node for node in nodes if node and node.id in (self.matched[:1] or (node.id,))), None)
        return (
            NodeName.of(root)
            if root
            else NodeName("", (*self.matched, *(g.nodes[0] for g in self.groups if g.nodes), -1)[0])
        )

    @property
    def added(self) -> list[Node]:
        return [after for before, after in self.edits if before is None and after is not None]

    @property
    def removed(self) -> list[Node]:
        return [before for before, after in self.edits if after is None and before is not None]

    @property
    def changed(self) -> list[tuple[Node, Node]]:
        return [(before, after) for before, after in self.edits if before is not None and after is not None]
