"""Splits a large edit into its connected regions, each of which can commit on its own."""

from collections.abc import Iterable, Iterator, Mapping

from passlens.ir.cycles import closing_edges, strong_components
from passlens.ir.module import Module, post_order
from passlens.ir.node import Node, Role
from passlens.ir.parts import connected_parts
from passlens.ir.step import Change, Edit


def regions(edits: list[Edit], changes: Mapping[int, Change], module: Module) -> list[list[Edit]]:
    """In file order. `changes` tells the changed nodes from those only rewired; `module` is the state before.

    After each region, no reference dangles and there is no new cycle.
    """
    by_id = {node.id: edit for edit in edits for node in edit if node is not None}
    shared = {node for node, edit in by_id.items() if _is_loose_constant(edit, by_id)}
    in_order = sorted(by_id.keys() - shared, key=lambda node: (_latest(by_id[node]).order, node))
    ties = (*_ties(by_id, shared, changes, module), *_cycles(by_id, module))
    found = [[by_id[node] for node in part] for part in connected_parts(in_order, ties)]
    # A constant comes with its first reader and goes with its last, so sharing one does not join regions.
    for side, in_turn in ((1, found), (0, found[::-1])):
        for region in in_turn:
            read = [target for edit in region if (reader := edit[side]) is not None for target in reader.references()]
            region += [by_id[target] for target in dict.fromkeys(read) if target in shared]
            shared.difference_update(read)
    return [*found, [by_id[node] for node in sorted(shared)]] if shared else found


def _latest(edit: Edit) -> Node:
    node = edit[1] or edit[0]
    assert node is not None
    return node


def _is_loose_constant(edit: Edit, by_id: Mapping[int, Edit]) -> bool:
    node = _latest(edit)
    return None in edit and node.role is Role.CONSTANT and not node.inputs and None not in by_id.get(node.graph, ())


def _ties(
    by_id: Mapping[int, Edit], shared: set[int], changes: Mapping[int, Change], module: Module
) -> Iterator[tuple[int, int]]:
    boundaries: dict[tuple[int, Role], int] = {}
    for node_id, edit in by_id.items():
        for node in filter(None, edit):
            if None in by_id.get(node.graph, ()):
                yield node_id, node.graph
            if node.role in (Role.INPUT, Role.OUTPUT) and (None in edit or node.order != _latest(edit).order):
                if (node.graph, node.role) not in boundaries:
                    # A graph's signature changes together with its callers.
                    yield from ((node_id, user) for user in _callers(module, node.graph) if user in by_id)
                yield node_id, boundaries.setdefault((node.graph, node.role), node_id)
            for target in node.references():
                # Two nodes that are merely rewired have their own reasons, even if they are neighbours.
                is_tied = None in edit or changes.get(target) is not Change.REWIRED
                if target in by_id and target not in shared and is_tied:
                    yield node_id, target
        if changes.get(node_id) is Change.CHANGED and _latest(edit).role is Role.CONSTANT:
            yield from ((node_id, reader) for reader in module.user_ids(node_id))
    altered = {node for node, edit in by_id.items() if edit[0] and edit[1] and edit[0].role is Role.CONSTANT}
    for node_id, (old, new) in by_id.items() if altered else ():
        for target in old.references() if old and not new else ():
            if not altered.isdisjoint(module[target].references()):
                yield node_id, target


def _callers(module: Module, graph: int) -> Iterator[int]:
    """The nodes that name the graph, and those that take it from one of these as their first operand."""
    for user in module.user_ids(graph):
        yield user
        if not module[user].links:
            yield from (each for each in module.user_ids(user) if module[each].references()[0] == user)


def _cycles(by_id: Mapping[int, Edit], module: Module) -> Iterable[tuple[int, int]]:
    """Ties the nodes that old and new edges together put on a cycle, as when two operators change places."""
    if not any(old and new and old.inputs != new.inputs for old, new in by_id.values()):
        return []

    def operands(node: int) -> list[int]:
        versions = by_id.get(node) or (module[node],)
        return [value.node for version in versions if version for value in version.inputs if value]

    if not closing_edges(by_id, operands):
        return []
    edges = ((operand, node) for node in post_order(by_id, operands) for operand in operands(node))
    components = map(list, strong_components(edges))
    return [(node, component[0]) for component in components for node in component[1:]]
