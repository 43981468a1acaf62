"""One state of a program: its nodes, with the indexes that make a step cost only what it touches."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from operator import attrgetter
from typing import Any

from passlens.ir.node import NO_GRAPH, Group, Node, Port, Role, Type, Value
from passlens.ir.operands import WIDE, OperandIndex, moved_operands, read_at
from passlens.ir.step import Step

file_order = attrgetter("order", "id")


class Module:
    """Passes read it freely, and change it only through an `Editor`.

    Every query answers in file order, so a state reached by stepping back behaves like one reached directly.
    """

    def __init__(self, dialect: str, nodes: Iterable[Node], root: int, extra: Any = None) -> None:
        self.dialect = dialect
        self.root = root
        """The id of the main graph."""
        self.extra = extra
        """What the dialect keeps of the file besides its graphs."""
        self.nodes: dict[int, Node] = {}
        self.groups: list[Group] = []
        self.group_of: dict[int, Group] = {}
        self.steps_applied = 0
        self.derived: dict[object, Any] = {}
        """What analyses worked out about this state or an earlier one. Each brings its own entry up to date."""
        self.operand_index = OperandIndex()
        self._earlier_next_ids: list[int] = []
        self._users: dict[int, dict[int, int]] = {}
        self._members: dict[int, set[int]] = {}
        self._by_op: dict[str, set[int]] = {}
        for node in nodes:
            self.swap(None, node)
        self.next_id = max(self.nodes, default=-1) + 1

    def __getitem__(self, node_id: int) -> Node:
        return self.nodes[node_id]

    def __contains__(self, node_id: int) -> bool:
        return node_id in self.nodes

    def copy(self) -> Module:
        """Another state that shares the nodes and weights of this one."""
        twin = Module(self.dialect, (), self.root, self.extra)
        twin.nodes = self.nodes.copy()
        twin.groups = self.groups.copy()
        twin.group_of = self.group_of.copy()
        twin.steps_applied = self.steps_applied
        twin.next_id = self.next_id
        twin.derived = self.derived.copy()
        twin._earlier_next_ids = self._earlier_next_ids.copy()
        twin._users = {node: users.copy() for node, users in self._users.items()}
        twin._members = {graph: ids.copy() for graph, ids in self._members.items()}
        twin._by_op = {op: ids.copy() for op, ids in self._by_op.items()}
        return twin

    def forget_derived(self) -> None:
        """Analyses refer back to their module, so with them it is freed only by a full garbage collection."""
        self.derived = {}

    # Counting and listing

    @property
    def operator_count(self) -> int:
        return len(self.nodes) - len(self._by_op.get("", ()))

    def operator_counts(self) -> dict[str, int]:
        return {op: len(ids) for op, ids in self._by_op.items() if op and ids}

    def with_op(self, *ops: str) -> list[Node]:
        return self._in_order(node for op in ops for node in self._by_op.get(op, ()))

    def members(self, graph: int, role: Role | None = None) -> list[Node]:
        """The nodes directly in a graph. Those of `NO_GRAPH` are the outermost graphs."""
        ids = self._members.get(graph, ())
        return self._in_order(ids if role is None else (node for node in ids if self.nodes[node].role is role))

    def graphs(self) -> list[Node]:
        return self._in_order(node for node in self._by_op.get("", ()) if self.nodes[node].role is Role.GRAPH)

    def descendants(self, graph: int) -> Iterator[Node]:
        """The nodes of a graph and of the graphs nested in it."""
        pending = [graph]
        while pending:
            for node in self.members(pending.pop()):
                yield node
                if node.role is Role.GRAPH:
                    pending.append(node.id)

    # Following edges

    def producer(self, value: Value | None) -> Node | None:
        return None if value is None else self.nodes[value.node]

    def port(self, value: Value) -> Port:
        return self.nodes[value.node].outputs[value.index]

    def type_of(self, value: Value | None) -> Type | None:
        return None if value is None else self.nodes[value.node].outputs[value.index].type

    def is_used(self, node_id: int) -> bool:
        return node_id in self._users

    def use_count(self, node_id: int) -> int:
        """How many operands and links refer to any output of the node."""
        return sum(self._users.get(node_id, {}).values())

    def is_used_once(self, node_id: int) -> bool:
        users = self._users.get(node_id, {})
        return len(users) == 1 and 1 in users.values()

    def user_ids(self, node_id: int) -> Collection[int]:
        """The ids of `users`, at no cost and in no order. Do not edit while going through them."""
        return self._users.get(node_id, ())

    def users(self, node_id: int) -> list[Node]:
        """The nodes that read from or link to this one, in any graph."""
        return self._in_order(self._users.get(node_id, ()))

    def uses(self, value: Value) -> list[tuple[Node, int]]:
        """Each reader of the value, with the index of the operand."""
        return [(user, index) for user in self.users(value.node) for index in self.operand_index.places(user, value)]

    def captures(self, node: Node) -> list[Value]:
        """The outer values that are read inside the nested graphs that `node` links to."""
        captured: dict[Value, None] = {}
        for link in node.links:
            graph = self.nodes[link.node]
            if graph.role is Role.GRAPH and graph.graph != NO_GRAPH:
                inside = {member.id: member for member in self.descendants(graph.id)}
                for member in inside.values():
                    captured.update((value, None) for value in member.inputs if value and value.node not in inside)
        return list(captured)

    def operands(self, node: Node) -> list[Value]:
        """All that must be computed before `node`: its inputs, and what its nested graphs capture."""
        values = [value for value in node.inputs if value is not None]
        return values + self.captures(node) if node.links else values

    def topological(self, graph: int) -> list[Node]:
        """The members of a graph, producers first, and otherwise in file order."""
        nodes = self.nodes

        def producers(node_id: int) -> list[int]:
            return [value.node for value in self.operands(nodes[node_id]) if nodes[value.node].graph == graph]

        return [nodes[node] for node in post_order((node.id for node in self.members(graph)), producers)]

    def _in_order(self, ids: Iterable[int]) -> list[Node]:
        return sorted(map(self.nodes.__getitem__, ids), key=file_order)

    # Moving between states

    def apply(self, step: Step) -> None:
        for before, after in step.edits:
            self.swap(before, after)
        self.finish(step)

    def finish(self, step: Step) -> None:
        """Completes a step whose nodes are already in place."""
        for group in step.groups:
            self.groups.append(group)
            self.group_of.update(dict.fromkeys(group.nodes, group))
        self._earlier_next_ids.append(self.next_id)
        for _, after in step.edits:
            if after is not None and after.id >= self.next_id:
                self.next_id = after.id + 1
        self.steps_applied += 1

    def revert(self, step: Step) -> None:
        for before, after in step.edits:
            self.swap(after, before)
        for _ in step.groups:
            for node in self.groups.pop().nodes:
                del self.group_of[node]
        self.next_id = self._earlier_next_ids.pop()
        self.steps_applied -= 1

    def swap(self, old: Node | None, new: Node | None) -> None:
        """Puts `new` in the place of `old`, unchecked. For the editor and for replaying steps."""
        users, moved = self._users, None
        if old is None or new is None:
            rewired = refiled = True
        else:
            rewired = old.inputs is not new.inputs or old.links is not new.links
            refiled = old.graph != new.graph or old.op != new.op
            if rewired and len(old.inputs) > WIDE and (moved := moved_operands(old, new)) is not None:
                self.operand_index.follow(old, new, moved)
        if old is not None:
            if new is None:
                del self.nodes[old.id]
            if refiled:
                self._members[old.graph].remove(old.id)
                self._by_op[old.op].remove(old.id)
            for target in read_at(old, moved) if rewired else ():
                counts = users[target]
                if counts[old.id] > 1:
                    counts[old.id] -= 1
                elif len(counts) > 1:
                    del counts[old.id]
                else:
                    del users[target]
        if new is not None:
            self.nodes[new.id] = new
            if refiled:
                self._members.setdefault(new.graph, set()).add(new.id)
                self._by_op.setdefault(new.op, set()).add(new.id)
            for target in read_at(new, moved) if rewired else ():
                counts = users.setdefault(target, {})
                counts[new.id] = counts.get(new.id, 0) + 1


def post_order(roots: Iterable[int], children: Callable[[int], Iterable[int]]) -> list[int]:
    """Depth first, children before their parent. It needs no recursion, and ignores an edge that closes a cycle."""
    order: list[int] = []
    seen: set[int] = set()
    for root in roots:
        if root in seen:
            continue
        seen.add(root)
        stack = [(root, iter(children(root)))]
        while stack:
            for child in stack[-1][1]:
                if child not in seen:
                    seen.add(child)
                    stack.append((child, iter(children(child))))
                    break
            else:
                order.append(stack.pop()[0])
    return order
