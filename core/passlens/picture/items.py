"""The graph that is drawn: an item for each card, and a wire for each value that passes between cards."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from passlens.ir import NO_GRAPH, Group, Node, Role, Value
from passlens.ir.module import file_order
from passlens.ir.parts import connected_parts
from passlens.picture.hints import Hints
from passlens.picture.scene import Kind, Scope
from passlens.picture.span import Span

DEEPEST_SCOPE = 50

Use = tuple[int, Value | None, Value]
"""A reader, its operand (None for a link or a capture), and the value that is drawn as its source."""


@dataclass(slots=True, eq=False)
class Item:
    kind: Kind
    node: int
    scope: Scope = ()
    title: str = ""
    """For a fold or a stub."""
    members: Collection[int] = ()
    """The nodes of a fold."""
    floats: bool = False
    """An input or an output: it belongs to no scope, and sits next to its neighbour."""
    wires: dict[int, Wire] = field(default_factory=dict)
    """By output."""
    sources: list[Wire] = field(default_factory=list)
    place: int = 0
    """Its index in the current order."""
    row: int = 0
    width: float = 0
    height: float = 0


@dataclass(slots=True, eq=False)
class Wire:
    source: Item
    value: Value | None
    """None when it bundles several values."""
    targets: dict[Item, list[Use]] = field(default_factory=dict)
    """Once there are rows, in their order."""
    label_width: float = 0


def connect(source: Item, port: int, value: Value | None, target: Item, uses: Iterable[Use]) -> None:
    wire = source.wires.get(port)
    if wire is None:
        wire = source.wires[port] = Wire(source, value)
    elif wire.value != value:
        wire.value = None
    if target in wire.targets:
        wire.targets[target].extend(uses)
    else:
        wire.targets[target] = list(uses)
        target.sources.append(wire)


def disconnect(items: Iterable[Item]) -> None:
    """Cards and wires refer to each other. Taken apart, they are freed at once, and not by a rare full collection."""
    for item in items:
        item.wires, item.sources = {}, []


class Items:
    """The cards of one graph, or of all where the dialect shows them together."""

    def __init__(
        self, span: Span, hints: Hints, graph: int, hide_plumbing: bool = False, near: Collection[int] | None = None
    ) -> None:
        """With `near`, only those nodes are sure to get cards, and the rest of the graph costs nothing."""
        self._span, self._hints, self._graph = span, hints, graph
        self._hide_plumbing = hide_plumbing
        self.items: list[Item] = []
        self.item_of: dict[int, Item] = {}
        """The card that stands for each node, for those in its subgraphs too."""
        self.readers_of: dict[int, list[int]] = {}
        """For each node that is drawn inside other cards, their nodes."""
        self._inline: set[int] = set()
        self._owners: dict[int, int] = {}
        self._nodes = self._nodes_near(near) if near is not None else span.latest.values()
        shown, nested = self._choose_nodes()
        self._make_items(shown)
        for node in shown:
            if node.id in self.item_of and (near is None or node.id in near):
                self._connect_operands(node)
        self._connect_nested(nested)

    def _nodes_near(self, ids: Collection[int]) -> Collection[Node]:
        span = self._span
        nodes = [span.latest[node] for node in ids if node in span.latest]
        if any(version.links for node in nodes for version in span.versions(node)):
            return span.latest.values()
        return [
            span.latest[node]
            for node in sorted({other for node in nodes for other in (node.id, *span.references(node))})
        ]

    def _choose_nodes(self) -> tuple[list[Node], list[Node]]:
        shown: list[Node] = []
        nested: list[Node] = []
        span, is_inline = self._span, self._hints.is_inline
        for node in self._nodes:
            if is_inline(node) and all(map(is_inline, span.versions(node))):
                self._inline.add(node.id)
            for version in span.versions(node):
                for link in version.links:
                    if span.latest[link.node].graph != NO_GRAPH:
                        self._owners[link.node] = node.id
            if node.role is not Role.GRAPH:
                (shown if self._hints.shows_all_graphs or node.graph == self._graph else nested).append(node)
        return sorted(shown, key=file_order), nested

    def _make_items(self, shown: list[Node]) -> None:
        boxes = self._function_boxes(shown) if self._hints.shows_all_graphs else {}
        needs_card = self._constants_without_a_card_to_sit_in()
        for node in shown:
            if (node.id not in self._inline or node.id in needs_card) and not self._is_hidden(node):
                if self._hints.shows_all_graphs:
                    item = Item(Kind.NODE, node.id, (boxes[node.graph],))
                else:
                    item = Item(Kind.NODE, node.id, node.scope[:DEEPEST_SCOPE], floats=node.role is not Role.OPERATOR)
                self.items.append(item)
                self.item_of[node.id] = item

    def _function_boxes(self, shown: list[Node]) -> dict[int, str]:
        """The caption of each graph's box. A node has one place, so graphs between which it moves share a box."""
        span = self._span
        moves = {(version.graph, node.graph) for node in shown for version in span.versions(node)}
        captions = {graph: span.latest[graph].label for move in moves for graph in move}
        lasting_first = sorted(captions, key=lambda graph: (span.at(graph, len(span.steps)) is None, graph))
        for graphs in connected_parts(lasting_first, moves):
            captions |= dict.fromkeys(graphs, " + ".join(captions[graph] for graph in graphs))
        return captions

    def _constants_without_a_card_to_sit_in(self) -> set[int]:
        lonely: set[int] = set()
        for time in {0, len(self._span.steps)}:
            alive = [version for node in self._nodes if (version := self._span.at(node.id, time)) is not None]
            read = {value.node for node in alive for value in node.inputs if value is not None}
            lonely.update(node.id for node in alive if node.id in self._inline and node.id not in read)
            outputs = (node for node in alive if node.role is Role.OUTPUT and not node.op)
            lonely.update(value.node for node in outputs for value in node.inputs if value is not None)
        return lonely

    def _is_hidden(self, node: Node) -> bool:
        return self._hide_plumbing and self._hints.is_plumbing(node)

    def _connect_operands(self, node: Node) -> None:
        item, latest = self.item_of[node.id], self._span.latest
        versions = self._span.versions(node)
        for operand in dict.fromkeys(node.inputs) if len(versions) == 1 else self._span.operands(node):
            value = operand
            while self._hide_plumbing and value is not None and self._is_hidden(latest[value.node]):
                value = latest[value.node].input(0)
            if value is None:
                continue
            if value.node in self._inline and (node.op or node.role is not Role.OUTPUT):
                self.readers_of.setdefault(value.node, []).append(node.id)
            else:
                source = self.item_of.get(value.node) or self._outer(value.node)
                connect(source, value.index, value, item, [(node.id, operand, value)])
        for linked in dict.fromkeys(link.node for version in versions for link in version.links):
            if linked in self.item_of:
                connect(self.item_of[linked], 0, Value(linked), item, [(node.id, None, Value(linked))])

    def _outer(self, node: int) -> Item:
        item = self.item_of[node] = Item(Kind.OUTER, node, floats=True)
        self.items.append(item)
        return item

    def _connect_nested(self, others: list[Node]) -> None:
        """A card stands for its subgraphs too, and reads what they capture."""
        latest = self._span.latest
        holders: dict[int, Item | None] = {}
        for graph in {node.graph for node in others}:
            owner = self._owners.get(graph)
            while owner is not None and latest[owner].graph != self._graph:
                owner = self._owners.get(latest[owner].graph)
            holders[graph] = None if owner is None else self.item_of.get(owner)
        inside = [(node, holder) for node in others if (holder := holders[node.graph])]
        for node, holder in inside:
            self.item_of[node.id] = holder
        for node, holder in inside:
            for value in self._span.operands(node):
                if value.node in self._inline:
                    self.readers_of.setdefault(value.node, []).append(node.id)
                elif (source := self.item_of.get(value.node) or self._outer(value.node)) is not holder:
                    connect(source, value.index, value, holder, [(node.id, None, value)])

    def cards_of(self, node: int) -> list[Item]:
        """Where a node shows: as a card, in a fold, or inside its readers."""
        if node in self.item_of:
            return [self.item_of[node]]
        return [self.item_of[reader] for reader in self.readers_of.get(node, ()) if reader in self.item_of]

    def keep_only(self, nodes: Iterable[int], ring: bool = True) -> None:
        """Leaves the cards of these nodes, and a ring of their neighbours."""
        core = {item for node in nodes for item in self.cards_of(node)}
        kept = set(core)
        for item in core if ring else ():
            kept.update(wire.source for wire in item.sources)
            kept.update(target for wire in item.wires.values() for target in wire.targets)
        disconnect(item for item in self.items if item not in kept)
        self.items = [item for item in self.items if item in kept]
        self.item_of = {node: item for node, item in self.item_of.items() if item in kept}
        for item in self.items:
            item.sources = [wire for wire in item.sources if wire.source in kept]
            for wire in item.wires.values():
                wire.targets = {target: uses for target, uses in wire.targets.items() if target in kept}
            item.wires = {port: wire for port, wire in item.wires.items() if wire.targets}

    def fold_groups(self, groups: Iterable[Group]) -> None:
        folds = {}
        for group in groups:
            members = [item for node in group.nodes if (item := self.item_of.get(node)) and item.node == node]
            if members:
                folds[Item(Kind.GROUP, members[0].node, (), group.label)] = members
        self.contract(folds)

    def contract(self, folds: dict[Item, list[Item]]) -> None:
        """Puts each fold in the place of its members. All that leaves a fold for one card becomes one wire."""
        if not folds:
            return
        fold_of = {member: fold for fold, members in folds.items() for member in members}
        wires = [(port, wire) for item in self.items for port, wire in item.wires.items()]
        for fold, members in folds.items():
            fold.members = [node for member in members for node in member.members or (member.node,)]
        disconnect(self.items)
        self.items = list(dict.fromkeys(fold_of.get(item, item) for item in self.items))
        self.item_of = {node: fold_of.get(item, item) for node, item in self.item_of.items()}
        for port, wire in wires:
            source = fold_of.get(wire.source, wire.source)
            for target, uses in wire.targets.items():
                if (target := fold_of.get(target, target)) is not source:
                    connect(source, port if source is wire.source else 0, wire.value, target, uses)
