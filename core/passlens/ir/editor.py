"""The only way in which a pass changes a module."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from passlens.ir.module import Module
from passlens.ir.node import NO_ATTRS, NO_GRAPH, Group, Node, Port, Role, Value
from passlens.ir.operands import moved_operands, read_at, with_operands
from passlens.ir.step import Step


class InvalidEditError(Exception):
    """A step would have left the module broken."""


class Editor:
    """Collects one step. Edits show in the module at once; `commit` keeps them all, and `roll_back` none."""

    __slots__ = ("_before", "_groups", "_next_id", "module")

    def __init__(self, module: Module) -> None:
        self.module = module
        self._before: dict[int, Node | None] = {}
        self._groups: list[Group] = []
        self._next_id = module.next_id

    def new_id(self) -> int:
        """An id for a node that is built by hand and then given to `put`."""
        self._next_id += 1
        return self._next_id - 1

    def put(self, node: Node) -> Node:
        """Adds the node, or replaces the one that has its id."""
        self._swap(node.id, node)
        return node

    def add(
        self,
        op: str,
        inputs: Iterable[Value | None] = (),
        *,
        beside: Node,
        attrs: Mapping[str, Any] = NO_ATTRS,
        outputs: Iterable[Port] = (Port(),),
        **fields: Any,
    ) -> Node:
        """A new node with the graph, scope and place of `beside`. `fields` sets any other field of `Node`."""
        fields = {"graph": beside.graph, "scope": beside.scope, "order": beside.order, **fields}
        return self.put(Node(self.new_id(), op=op, inputs=tuple(inputs), outputs=tuple(outputs), attrs=attrs, **fields))

    def update(self, node: Node, **fields: Any) -> Node:
        """Changes fields of the node as it now stands."""
        return self.put(replace(self.module[node.id], **fields))

    def set_input(self, node: Node, index: int, value: Value | None) -> Node:
        node = self.module[node.id]
        if index >= len(node.inputs):
            return self.update(node, inputs=(*node.inputs, *[None] * (index - len(node.inputs)), value))
        return self.update(node, inputs=with_operands(node.inputs, {index: value}))

    def redirect(self, old: Value, new: Value) -> None:
        """Makes every reader of `old`, in any graph, read `new`; except the maker of `new`, which may wrap `old`."""
        index = self.module.operand_index
        for user in self.module.users(old.node):
            if user.id != new.node and (places := index.places(user, old)):
                self.put(replace(user, inputs=with_operands(user.inputs, dict.fromkeys(places, new))))

    def redirect_all(self, moves: Mapping[Value, Value]) -> None:
        """Makes the readers of each key read its value, with one edit to each reader."""
        changes: dict[Node, dict[int, Value]] = {}
        for old, new in moves.items():
            for user, index in self.module.uses(old) if old != new else ():
                changes.setdefault(user, {})[index] = new
        for user in sorted(changes, key=lambda user: user.id):
            self.put(replace(user, inputs=with_operands(user.inputs, changes[user])))

    def remove(self, node: Node) -> None:
        """Removes a node; for a graph, with all that is in it."""
        if node.role is Role.GRAPH:
            for member in list(self.module.descendants(node.id)):
                self._swap(member.id, None)
        self._swap(node.id, None)

    def sweep(self, ids: Iterable[int], removable: Callable[[Node], bool]) -> None:
        """Removes those of the nodes that nothing uses, and then whatever only they used."""
        module = self.module
        pending = list(ids)
        while pending:
            node = module.nodes.get(pending.pop())
            if node is not None and not module.is_used(node.id) and removable(node):
                inside = module.descendants(node.id) if node.role is Role.GRAPH else ()
                pending += [target for gone in (node, *inside) for target in gone.references()]
                self.remove(node)

    def released(self) -> list[int]:
        """The ids of all that the nodes edited so far may have let go of: where a sweep should start."""
        nodes = self.module.nodes
        edited = ((old, nodes.get(old.id)) for old in self._before.values() if old is not None)
        return [target for old, new in edited for target in read_at(old, moved_operands(old, new))]

    def group(self, group: Group) -> None:
        self._groups.append(group)

    def commit(self, rule: str, why: str, matched: Iterable[int] = (), inferred: bool = False) -> Step | None:
        """The step that was made, or None if nothing changed."""
        nodes = self.module.nodes
        edits = tuple([(old, new) for node, old in self._before.items() if (new := nodes.get(node)) is not old])
        if not edits and not self._groups:
            return None
        for before, after in edits:
            self._check(before, after)
        if self._groups:
            self._check_groups()
        step = Step(rule, why, tuple(matched), edits, tuple(self._groups), inferred)
        self.module.finish(step)
        return step

    def roll_back(self) -> None:
        for node_id, before in self._before.items():
            self.module.swap(self.module.nodes.get(node_id), before)
        self._before.clear()
        self._groups.clear()

    def _swap(self, node_id: int, new: Node | None) -> None:
        old = self.module.nodes.get(node_id)
        self._before.setdefault(node_id, old)
        self.module.swap(old, new)

    def _check(self, before: Node | None, after: Node | None) -> None:
        if after is not None and (
            before is None
            or after.inputs is not before.inputs
            or after.links is not before.links
            or after.graph != before.graph
        ):
            self._check_references(after, moved_operands(before, after))
        if before is not None and (after is None or len(after.outputs) < len(before.outputs)):
            if self.module.is_used(before.id):
                for user in self.module.users(before.id):
                    self._check_references(user)
            if after is None and before.role is Role.GRAPH:
                for member in self.module.members(before.id):
                    self._check_references(member)

    def _check_references(self, node: Node, places: list[int] | None = None) -> None:
        """With `places`, only those operands are new. Any other can break only by an edit of what it reads."""
        nodes = self.module.nodes
        if node.graph not in nodes and node.graph != NO_GRAPH:
            raise InvalidEditError(f"{node.label} is in a graph that does not exist")
        for value in node.inputs if places is None else [node.inputs[index] for index in places]:
            if value is not None and (value.node not in nodes or value.index >= len(nodes[value.node].outputs)):
                raise InvalidEditError(f"{node.label} would read a value that does not exist")
        for link in node.links:
            if link.node not in nodes:
                raise InvalidEditError(f"{node.label} would link to a node that does not exist")

    def _check_groups(self) -> None:
        grouped = [node for group in self._groups for node in group.nodes]
        if len(set(grouped)) < len(grouped) or any(node in self.module.group_of for node in grouped):
            raise InvalidEditError("a node would be in two groups")
