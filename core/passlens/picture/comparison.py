"""Two times of a laid-out span, as scenes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from passlens.ir import Change, Group, Node, Outcome, Remark, Role, classify
from passlens.ir.operands import moved_operands
from passlens.ir.remark import GRAVITY
from passlens.ir.step import QUIET
from passlens.picture import metrics
from passlens.picture.faces import card_height, place_cells, type_label
from passlens.picture.items import Item, Use, Wire
from passlens.picture.layout import FRAME_MARGIN, FRAME_PADDING, Layout
from passlens.picture.scene import (
    FALLBACK_TINT,
    NO_TINT,
    Box,
    Card,
    Cell,
    Frame,
    Kind,
    Label,
    Mark,
    Piece,
    Side,
    oriented,
)
from passlens.picture.stickies import stickies
from passlens.picture.tags import with_tags_placed
from passlens.picture.wiring import Wiring

LOUDNESS = {change: place for place, change in enumerate(Change)}
MARK_STEPS = 400
WIDEST_TAG = 190


def group_tint(index: int, group: Group) -> int:
    return index if group.accelerated else FALLBACK_TINT


@dataclass(frozen=True)
class Overlay:
    """What is drawn on top of one state."""

    groups: Sequence[Group] = ()
    problems: Mapping[int, int] = field(default_factory=dict)
    """How many each node has."""
    gravest: Mapping[int, Outcome] = field(default_factory=dict)

    @classmethod
    def of(cls, groups: Sequence[Group], remarks: Iterable[Remark]) -> "Overlay":
        problems: Counter[int] = Counter()
        gravest: dict[int, Outcome] = {}
        for remark in remarks:
            if remark.node is not None and (remark.outcome.is_problem or remark.outcome is Outcome.DECLINED):
                if remark.outcome.is_problem:
                    problems[remark.node] += 1
                earlier = gravest.get(remark.node, remark.outcome)
                gravest[remark.node] = min(remark.outcome, earlier, key=GRAVITY.__getitem__)
        return cls(groups, problems, gravest)

    @cached_property
    def membership(self) -> dict[int, tuple[int, Group]]:
        """The tint and the group of each node that is in one."""
        return {
            node: (group_tint(index, group), group) for index, group in enumerate(self.groups) for node in group.nodes
        }


class Comparison:
    def __init__(
        self,
        layout: Layout,
        before: int,
        after: int,
        overlays: tuple[Overlay, Overlay],
        notes: Sequence[tuple[int, int, str]] = (),
    ) -> None:
        """Each of `notes` is a node, the note's number and its text."""
        self.notes = notes
        self._notes_on: dict[Item, list[tuple[int, str]]] = {}
        for node, number, text in notes:
            for item in layout.cards.cards_of(node)[:1]:
                self._notes_on.setdefault(item, []).append((number, text))
        self.layout, self.before, self.after = layout, before, after
        self._span = layout.span
        self.overlays = {Side.BEFORE: overlays[0], Side.AFTER: overlays[1], Side.OVERLAY: overlays[1]}
        self.changes = self._span.changes(before, after)
        readers = (reader for node in self.changes for reader in layout.cards.readers_of.get(node, ()))
        self._touched = {*self.changes, *readers}
        self._own: dict[Item, Change] = {}
        self._inside: Counter[Item] = Counter()
        self._mark_cards()
        earlier, later = map(self._count_problems, overlays)
        self._problems = {Side.BEFORE: earlier, Side.AFTER: later, Side.OVERLAY: later}

    def _mark_cards(self) -> None:
        cards = self.layout.cards
        for node in self._touched:
            item = cards.item_of.get(node)
            if item is None or item.kind is Kind.OUTER or (change := self.change_of(node)) is Change.NONE:
                continue
            if item.kind is Kind.NODE and item.node == node:
                self._own[item] = change
            elif change is not Change.ANNOTATED:
                self._inside[item] += 1

    def change_of(self, node_id: int) -> Change:
        """A card also changes when a constant in it gets other numbers."""
        old, new = self._span.at(node_id, self.before), self._span.at(node_id, self.after)
        change = classify(old, new)
        if old is not None and new is not None and change in QUIET:
            for index in self._operands_to_compare(old, new):
                was, now = self._constant(old, index, self.before), self._constant(new, index, self.after)
                if was is not None and now is not None and was is not now:
                    if was.attrs != now.attrs and self.constant_differs(node_id, index):
                        return Change.CHANGED
                    change = max(change, Change.ANNOTATED, key=LOUDNESS.__getitem__)
        return change

    def _operands_to_compare(self, old: Node, new: Node) -> Iterable[int]:
        if (moved := moved_operands(old, new)) is None or len(self.changes) > len(new.inputs):
            return range(max(len(old.inputs), len(new.inputs)))
        places = self._span.places(new)
        return {*moved, *(index for node in self.changes for index in places.get(node, ()))}

    def _constant(self, reader: Node | None, index: int, time: int) -> Node | None:
        value = None if reader is None else reader.input(index)
        source = None if value is None else self._span.at(value.node, time)
        return source if source is not None and self.layout.hints.is_inline(source) else None

    def constant_differs(self, node_id: int, index: int) -> bool:
        was, now = (self._constant(self._span.at(node_id, time), index, time) for time in (self.before, self.after))
        if was is None or now is None:
            return was is not now
        # Numbers that are not written out differ if the step made them. One that was there is another's equal.
        is_reused = was.id != now.id and self._span.at(now.id, self.before) is not None
        return was.attrs != now.attrs and not self.layout.faces.read_alike(was, now, is_reused)

    def _count_problems(self, overlay: Overlay) -> Counter[Item]:
        counts: Counter[Item] = Counter()
        for node, count in overlay.problems.items():
            for item in self.layout.cards.cards_of(node):
                counts[item] += count
        return counts

    @cached_property
    def changed_items(self) -> list[Item]:
        """The cards that differ or join a group, in reading order. Quiet changes count only if there are no others."""
        loud = [item for item, change in self._own.items() if change not in QUIET] + list(self._inside)
        for step in self._span.steps[self.before : self.after]:
            loud += [item for group in step.groups for node in group.nodes for item in self.layout.cards.cards_of(node)]
        return sorted(set(loud or self._own), key=lambda item: (item.row, item.place))

    def counts(self) -> dict[Change, int]:
        """Of the operators that differ, in any graph. A constant counts with the card that it is in."""
        nodes = (self._span.latest[node] for node in self._touched)
        return dict(Counter(self.change_of(n.id) for n in nodes if n.op and not self.layout.hints.is_inline(n)))

    def marks(self) -> tuple[Mark, ...]:
        interval = self.layout.outline.length / MARK_STEPS
        marks = {}
        changed = [(item, self._own.get(item, Change.CHANGED)) for item in self.changed_items]
        for item, change in [*changed, *((item, Change.NONE) for item in self._problems[Side.AFTER])]:
            along = self.layout.rows[item.row].start
            marks[int(along / interval), change] = Mark(along, change)
        return tuple(marks.values())

    def piece(self, index: int, side: Side) -> Piece:
        layout = self.layout
        block = layout.blocks[index]
        tagged: set[Group] = set()
        drawn = {
            item: card
            for row in block.rows
            for item in layout.rows[row].items
            if (card := self._card(item, side, tagged)) is not None
        }
        wiring = Wiring(
            layout,
            index,
            partial(self._edge_state, side=side),
            {item: card.box for item, card in drawn.items() if not card.ghost},
            partial(self._tint, side=side),
        )
        labels = [
            label
            for wire in wiring.own_wires
            if wire.label_width and wire.source in drawn and not drawn[wire.source].ghost
            if (label := self._label(wire, wiring.label_box(wire), side))
        ]
        box = self._piece_box(index)
        frame = None
        if block.scope and any(not card.is_stub for card in drawn.values()):
            inset = (FRAME_MARGIN, 0) if layout.horizontal else (0, FRAME_MARGIN)
            outline = Box(box.x + inset[0], box.y + inset[1], box.width - 2 * inset[0], box.height - 2 * inset[1])
            room = outline.width - metrics.ICON_WIDTH - 2 * metrics.SIDE_PADDING
            frame = Frame(
                outline, metrics.fitted(layout.outline.bands[index].caption, metrics.CAPTION, room), block.scope
            )
        noted = [(card.box, *note) for item, card in drawn.items() if card.note for note in self._notes_on[item]]
        notes = tuple(stickies(noted, box, layout.horizontal))
        edges = tuple(wiring.edges())
        cards = with_tags_placed(list(drawn.values()), edges, labels, layout.horizontal)
        return Piece(index, box, cards, edges, tuple(labels), frame, notes)

    def _piece_box(self, index: int) -> Box:
        layout = self.layout
        block, placement = layout.blocks[index], layout.placement(index)
        ports = [*layout.ports(block.rows[0]).values(), *layout.ports(block.rows[-1]).values(), 0]
        low, high = min(placement.low, *ports) - FRAME_PADDING, max(placement.high, *ports) + FRAME_PADDING
        if block.scope and layout.horizontal:
            low -= metrics.CAPTION_HEIGHT - 8
        elif block.scope:
            # The caption ends before the wires that come in at the top.
            caption = metrics.text_width(layout.outline.bands[index].caption, metrics.CAPTION)
            low = min(low, min(ports) - caption - metrics.ICON_WIDTH - 2.5 * metrics.SIDE_PADDING)
        return oriented(layout.horizontal, low, block.start, high - low, block.end - block.start)

    def _time(self, node_id: int, side: Side) -> int:
        """The time at which a side shows a node."""
        if side is Side.BEFORE or (side is Side.OVERLAY and self._span.at(node_id, self.after) is None):
            return self.before
        return self.after

    def _card(self, item: Item, side: Side, tagged: set[Group]) -> Card | None:
        layout, faces = self.layout, self.layout.faces
        time = self._time(item.node, side)
        node, change, ghost = self._span.at(item.node, time), self._own.get(item, Change.NONE), False
        if item.kind in (Kind.FROM, Kind.TO):
            wire = item.wires[0] if item.kind is Kind.FROM else item.sources[0]
            all_uses = wire.targets.values() if item.kind is Kind.FROM else [wire.targets[item]]
            if all(self._edge_state(uses, side) is None for uses in all_uses):
                return None
        if item.kind not in (Kind.NODE, Kind.OUTER):
            node = node or self._span.latest[item.node]
        elif node is None and change is not Change.NONE:
            time = self.after if side is Side.BEFORE else self.before
            node, ghost = self._span.at(item.node, time), True
        if node is None:
            return None
        entries = faces.entries(item, node, time)
        placed, _, lines = place_cells(tuple(entry for entry, _ in entries))
        differs = (
            self._differing_cells(item, entries) if change not in (Change.NONE, Change.ADDED, Change.REMOVED) else ()
        )
        box = layout.box_of(item)
        if item.kind is Kind.NODE and not layout.horizontal:
            box = Box(box.x, box.y, box.width, min(box.height, card_height(lines)))
        room = box.width - 2 * metrics.SIDE_PADDING
        cells = tuple(
            Cell(line, x, name, metrics.fitted(text, metrics.CELL, room - x), place in differs)
            for place, (line, x, name, text) in enumerate(placed)
            if card_height(line + 1) <= box.height
        )
        tint, tag = self._tint(item, side), ""
        if tint != NO_TINT and item.kind is Kind.NODE and not ghost:
            group = self.overlays[side].membership[item.node][1]
            tag = "" if group in tagged else metrics.fitted(group.label, metrics.CELL_NAME, WIDEST_TAG)
            tagged.add(group)
        return Card(
            item.node,
            item.kind,
            box,
            faces.title(item, node),
            faces.family(item, node),
            cells,
            change,
            ghost,
            self._inside.get(item, 0),
            self._problems[side].get(item, 0),
            tint,
            tag,
            layout.foldable(item.scope),
            self._graph_to_enter(node) if item.kind is Kind.NODE else None,
            " / ".join(item.scope) if item.kind is Kind.FOLD else item.title or node.label,
            self._notes_on[item][0][0] if item in self._notes_on and not ghost else 0,
            self._gravest(item, side),
        )

    def _gravest(self, item: Item, side: Side) -> Outcome | None:
        own = self.overlays[side].gravest.get(item.node) if item.kind is Kind.NODE else None
        has_problems_inside = item in self._problems[side] and not (own and own.is_problem)
        return Outcome.ERROR if has_problems_inside else own

    def _graph_to_enter(self, node: Node) -> int | None:
        return next((other for other in node.references() if self._span.latest[other].role is Role.GRAPH), None)

    def _differing_cells(self, item: Item, entries: list[tuple[tuple[str, str], int | None]]) -> set[int]:
        old, new = self._span.at(item.node, self.before), self._span.at(item.node, self.after)
        hints = self.layout.hints
        moved = set(hints.lines(old)) ^ set(hints.lines(new)) if old and new else set()
        return {
            place
            for place, ((_, text), index) in enumerate(entries)
            if (text in moved if index is None else self.constant_differs(item.node, index))
        }

    def _tint(self, item: Item, side: Side) -> int:
        member = self.overlays[side].membership.get(item.node) if item.kind in (Kind.NODE, Kind.GROUP) else None
        return NO_TINT if member is None else member[0]

    def _label(self, wire: Wire, box: Box, side: Side) -> Label | None:
        value = wire.value
        if value is None or all(self._edge_state(uses, side) is None for uses in wire.targets.values()):
            return None
        texts = {}
        for time in (self.before, self.after):
            if (node := self._span.at(value.node, time)) is not None and value.index < len(node.outputs):
                texts[time] = type_label(node.outputs[value.index].type)
        text = texts.get(self._time(value.node, side))
        is_changed = len(set(texts.values())) > 1
        return Label(box, text, wire.source.node, is_changed, self._tint(wire.source, side)) if text else None

    def _edge_state(self, uses: list[Use], side: Side) -> Change | None:
        was = self._is_read(uses, self.before)
        now = was if self.before == self.after else self._is_read(uses, self.after)
        if was == now:
            return Change.NONE if was else None
        if was:
            return None if side is Side.AFTER else Change.REMOVED
        return None if side is Side.BEFORE else Change.ADDED

    def _is_read(self, uses: list[Use], time: int) -> bool:
        at = self._span.at
        for reader_id, operand, value in uses:
            reader = at(reader_id, time)
            if reader is not None and at(value.node, time) is not None:
                if operand is not None and self._span.reads(reader, operand):
                    return True
                if operand is None and value.node in reader.references():
                    return True
        return False
