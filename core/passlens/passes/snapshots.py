"""Passes whose result comes from outside: a dump, another file, another tool.

The difference is found by structural matching, and applied as inferred steps. A node that is only renamed keeps the
name that it had, so a snapshot that differs in nothing else takes no step.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from passlens.ir import NO_GRAPH, Change, Link, Module, Node, Remark, Role, Value
from passlens.ir.matching import Matching, Origin, match
from passlens.ir.module import file_order
from passlens.ir.regions import regions
from passlens.ir.step import Edit
from passlens.passes.passes import Pass, PassContext
from passlens.wording import counted

RULE = "inferred"
MOST_OPERATORS_NAMED = 3


def snapshot_pass(
    name: str, summary: str, snapshot: Callable[[PassContext], Module], origin: Origin | None = None, **options: Any
) -> Pass:
    """A pass that makes the module equivalent to what `snapshot` returns when the pass runs."""

    def run(context: PassContext) -> None:
        follow(context, snapshot(context), origin=origin)

    return Pass(name, summary, run, **options)


def follow(
    context: PassContext,
    snapshot: Module,
    *,
    origin: Origin | None = None,
    part: Module | None = None,
    ordered_interface: bool = True,
    renames_interface: bool = True,
) -> dict[int, int]:
    """Edits the module into the snapshot, and gives the id that each node of the snapshot now has.

    `part` holds the nodes that the snapshot stands for, if not all; nothing else may refer to them. With
    `renames_interface`, a new name on an input or output of the main graph is no mere rename. `origin` and
    `ordered_interface` are those of `match`.
    """
    matching = match(part or context.module.copy(), snapshot, origin, ordered_interface)
    delta = _Delta(matching, context.module.next_id)
    batches = [
        (edits, _describe(edits, delta.changes)) for edits in regions(delta.edits(), delta.changes, matching.old)
    ]
    if annotations := delta.annotations(renames_interface):
        batches.append((annotations, _describe_annotations(annotations)))
    for number, (edits, why) in enumerate(batches, 1):
        matched = sorted((old for old, _ in edits if old is not None), key=lambda node: _rank(node, delta.changes))
        with context.step(RULE, why, matched, inferred=True) as editor:
            for _, new in edits:
                if new is not None:
                    editor.put(new)
            for old, new in edits:
                if old is not None and new is None and old.id in context.module:
                    editor.remove(old)
            for graph, fields in delta.graph_details() if number == len(batches) else ():
                editor.update(graph, **fields)
    return delta.ids


def carried_over(remark: Remark, ids: Mapping[int, int], source: str) -> Remark:
    """A remark on a snapshot as one on the module. `ids` is what `follow` gave."""
    node = None if remark.node is None else ids[remark.node]
    related = tuple(ids[other] for other in remark.related)
    return replace(remark, node=node, related=related, message=f"{source}: {remark.message}")


class _Delta:
    """The nodes of the snapshot, in terms of the module's ids."""

    def __init__(self, matching: Matching, next_id: int) -> None:
        self._matching = matching
        self._old, self._new = matching.old, matching.new
        self.ids = dict(matching.earlier)
        self.changes = dict(matching.changes)
        self._orders: dict[int, float] = {}
        order = 0.0
        for node in sorted(self._new.nodes.values(), key=file_order) if matching.added else ():
            if node.id in self.ids:
                order = self._old[self.ids[node.id]].order
            else:
                self.ids[node.id], self._orders[node.id] = next_id, order
                next_id += 1
        self._renumber_boundaries()

    def _renumber_boundaries(self) -> None:
        """The order of a graph's inputs or outputs has meaning, so one that is added or moved takes all along."""
        matching = self._matching
        moved = [*matching.added, *(self._new[matching.pairs[node]] for node in matching.reordered)]
        for graph, role in {(node.graph, node.role) for node in moved}:
            for node in matching.boundary(graph, role):
                self._orders[node] = self._new[node].order
                old = self._old.nodes.get(matching.earlier.get(node, NO_GRAPH))
                if old and old.order != self._orders[node] and self.changes.get(old.id) is not Change.CHANGED:
                    self.changes[old.id] = Change.REWIRED

    def edits(self) -> list[Edit]:
        kept = (node for node, change in self.changes.items() if change is not Change.ANNOTATED)
        return [
            *((node, None) for node in self._matching.removed),
            *((None, self._translated(node)) for node in self._matching.added),
            *map(self._edit, kept),
        ]

    def annotations(self, renames_interface: bool) -> list[Edit]:
        nodes = [node for node, change in self.changes.items() if change is Change.ANNOTATED]
        for role in (Role.INPUT, Role.OUTPUT) if renames_interface else ():
            for new in self._matching.boundary(self._new.root, role):
                old = self._matching.earlier.get(new)
                if old is not None and old not in self.changes and self._old[old].name != self._new[new].name:
                    nodes.append(old)
        return [self._edit(node) for node in nodes]

    def graph_details(self) -> Iterable[tuple[Node, dict[str, Any]]]:
        """What the file says of each graph as a whole. It goes with the last step, and makes none of its own."""
        for graph in self._new.graphs():
            if graph.id in self._matching.earlier:
                yield self._old[self.ids[graph.id]], {"name": graph.name, "extra": graph.extra}

    def _edit(self, old_id: int) -> Edit:
        old, new = self._old[old_id], self._new[self._matching.pairs[old_id]]
        # Keeping equal attributes keeps one copy of each weight, and does not mark the node as changed.
        attrs = old.attrs if self._matching.has_same_content(old, new) else new.attrs
        return old, replace(self._translated(new, old.order), attrs=attrs)

    def _translated(self, node: Node, order: float = 0) -> Node:
        ids = self.ids
        return replace(
            node,
            id=ids[node.id],
            graph=ids.get(node.graph, NO_GRAPH),
            inputs=tuple([value and Value(ids[value.node], value.index) for value in node.inputs]),
            links=tuple([Link(link.label, ids[link.node]) for link in node.links]),
            order=self._orders.get(node.id, order),
        )


def _rank(node: Node, changes: dict[int, Change]) -> tuple[bool, bool]:
    return node.role is not Role.OPERATOR, changes.get(node.id) is Change.REWIRED


def _describe(edits: list[Edit], changes: dict[int, Change]) -> str:
    kept = [(changes[new.id], new) for old, new in edits if old is not None and new is not None]
    kinds = {
        "removes": [old for old, new in edits if old is not None and new is None],
        "adds": [new for old, new in edits if new is not None and old is None],
        "changes": [node for change, node in kept if change is Change.CHANGED],
    }
    if not any(node.role is Role.OPERATOR for nodes in kinds.values() for node in nodes):
        rewired = [node for change, node in kept if change is Change.REWIRED]
        kinds["rewires"] = [node for node in rewired if node.inputs or not any(kinds.values())]
    sentence = "; ".join(f"{verb} {_listed(nodes)}" for verb, nodes in kinds.items() if nodes)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _listed(nodes: list[Node]) -> str:
    if len(nodes) == 1 and nodes[0].role is not Role.OPERATOR:
        return f"the {nodes[0].role.value} {nodes[0].label}"
    ops = Counter(node.op for node in nodes if node.role is Role.OPERATOR)
    parts = [op if count == 1 else f"{count:,} × {op}" for op, count in ops.most_common(MOST_OPERATORS_NAMED)]
    if others := sum(count for _, count in ops.most_common()[MOST_OPERATORS_NAMED:]):
        parts.append(counted(others, "other operator"))
    roles = Counter(node.role for node in nodes if node.role is Role.GRAPH or not ops)
    return ", ".join([*parts, *(counted(count, role.value) for role, count in roles.items())])


def _describe_annotations(edits: list[Edit]) -> str:
    pairs = [(old, new) for old, new in edits if old is not None and new is not None]
    respelt = sum(old.op != new.op for old, new in pairs)
    retyped = sum([port.type for port in old.outputs] != [port.type for port in new.outputs] for old, new in pairs)
    parts = [f"writes {counted(respelt, 'constant')} another way"] if respelt else []
    parts += [f"gives {counted(retyped, 'node')} another type"] if retyped else []
    return f"{'; '.join(parts).capitalize() or 'Renames inputs or outputs'}."
