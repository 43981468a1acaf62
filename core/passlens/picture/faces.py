"""What is written on a card, and the room that it takes."""

import re
from functools import lru_cache

from passlens.errors import InputError
from passlens.ir import Node, Role, Tensor, Type
from passlens.ir.operands import read_at
from passlens.picture import metrics
from passlens.picture.hints import Family, Hints, is_listed
from passlens.picture.items import Item
from passlens.picture.metrics import CELL, CELL_NAME, NAME_GAP, SIDE_PADDING, TITLE, fitted, text_width
from passlens.picture.scene import Kind
from passlens.picture.span import Span
from passlens.wording import counted

NARROWEST = 44
WIDEST_TITLE = 200
WIDEST_CELL = 230
WIDEST_SHARED_LINE = 150
WIDEST_LABEL = 150
WIDEST_STUB = 150
CELL_GAP = 9
MOST_CELLS = 14
MOST_LABELS = 4

Entry = tuple[str, str]
"""The name and text of a cell. A line of the dialect's own has no name."""
PlacedEntry = tuple[int, float, str, str]

_SHORT_TYPES = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i", "complex": "c"}


@lru_cache(maxsize=1 << 14)
def type_label(type_: Type | None) -> str:
    if type_ is None or type_.text:
        return fitted(type_.text, CELL, WIDEST_LABEL) if type_ else ""
    dtype = type_.dtype
    for long, short in _SHORT_TYPES.items():
        if dtype.startswith(long):
            dtype = short + dtype.removeprefix(long)
            break
    if type_.shape is None:
        return dtype
    dims = ["?" if dim is None else str(dim) for dim in type_.shape]
    # `sequence_length` first becomes `sequence`, and then `seq…`. The inspector has it whole.
    words = [re.sub(r"^([^\W\d_]{3,})(_[^\W\d_]+)+$", r"\1", dim) for dim in dims]
    cut = [word if len(word) <= 5 or word.isdigit() else f"{word[:3]}…" for word in words]
    for spelling, room in ((dims, 0.7 * WIDEST_LABEL), (words, WIDEST_LABEL), (cut, WIDEST_LABEL)):
        label = f"{dtype}[{'×'.join(spelling)}]"
        if text_width(label, CELL) <= room:
            break
    return fitted(label, CELL, WIDEST_LABEL)


@lru_cache(maxsize=1 << 14)
def place_cells(entries: tuple[Entry, ...]) -> tuple[tuple[PlacedEntry, ...], float, int]:
    """Where each cell goes, and the width and number of lines that all take. Short constants share a line."""
    if len(entries) > MOST_CELLS:
        entries = (*entries[: MOST_CELLS - 1], ("", f"and {len(entries) - MOST_CELLS + 1:,} more"))
    placed = []
    line, end, widest = -1, float(WIDEST_CELL), 0.0
    for name, text in entries:
        name = fitted(name, CELL_NAME, WIDEST_CELL / 2)
        name_width = text_width(name, CELL_NAME) + NAME_GAP if name else 0
        text = fitted(text, CELL, WIDEST_CELL - name_width)
        width = name_width + text_width(text, CELL)
        x = end + CELL_GAP
        if not name or x + width > WIDEST_SHARED_LINE:
            line, x = line + 1, 0
        placed.append((line, x, name, text))
        widest = max(widest, x + width)
        end = x + width if name else WIDEST_CELL
    return tuple(placed), widest, line + 1


def card_height(lines: int) -> float:
    return metrics.HEADER_HEIGHT + (lines * metrics.LINE_HEIGHT + 2 * metrics.BODY_PADDING if lines else 0)


class Faces:
    def __init__(self, span: Span, hints: Hints) -> None:
        self._span, self._hints = span, hints
        self._inline_texts: dict[Node, str] = {}
        self._growing: dict[int, list[Node]] = {}

    def title(self, item: Item, node: Node) -> str:
        if item.kind is Kind.NODE:
            return fitted(self._hints.title(node), TITLE, WIDEST_TITLE)
        if item.kind is Kind.OUTER:
            return fitted(next((port.name for port in node.outputs if port.name), node.label), TITLE, WIDEST_TITLE)
        if item.kind is Kind.TO and len(item.members) > 1:
            return counted(len(item.members), "reader")
        if item.kind is Kind.FROM and item.wires[0].value is None:
            return counted(len({use[2] for uses in item.wires[0].targets.values() for use in uses}), "value")
        if item.kind in (Kind.FROM, Kind.TO):
            return fitted(self._short_name(node), CELL, WIDEST_STUB)
        return fitted(item.title, TITLE, WIDEST_TITLE)

    def _short_name(self, node: Node) -> str:
        title = self._hints.title(node)
        last = node.name.rpartition("/")[2]
        name = last if title in last else f"{title} {last}".strip()
        return f"{node.scope[-1]}/{name}" if node.scope else name

    def family(self, item: Item, node: Node) -> Family:
        is_operator = item.kind is Kind.NODE and node.role is Role.OPERATOR
        return self._hints.family(node) if is_operator else Family.BOUNDARY

    def entries(self, item: Item, node: Node, time: int | None) -> list[tuple[Entry, int | None]]:
        """The cells of a card, each with the operand that it shows. With no time, constants are as they last were."""
        if item.kind is not Kind.NODE:
            return [(("", counted(len(item.members), "node")), None)] if item.kind in (Kind.FOLD, Kind.GROUP) else []
        hints = self._hints
        found: list[tuple[Entry, int | None]] = [(("", line), None) for line in hints.lines(node)]
        if hints.is_inline(node):
            found.append((("", self._inline_text(node)), None))
        for index, value in enumerate(node.inputs if node.op or node.role is not Role.OUTPUT else ()):
            if value is not None:
                source = self._span.latest[value.node] if time is None else self._span.at(value.node, time)
                if source is not None and hints.is_inline(source):
                    found.append(((hints.input_name(node, index), self._inline_text(source)), index))
        for link in node.links:
            if (graph := self._span.latest[link.node]).role is Role.GRAPH:
                found.append(((link.label, graph.name), None))
        return found

    def read_alike(self, one: Node, other: Node, shape_is_enough: bool) -> bool:
        """Whether two constants have the same text, and that text is their numbers."""
        values = [node.attrs.get("value") for node in (one, other)]
        listed = all(not isinstance(value, Tensor) or is_listed(value) for value in values)
        return (listed or shape_is_enough) and self._inline_text(one) == self._inline_text(other)

    def _inline_text(self, node: Node) -> str:
        text = self._inline_texts.get(node)
        if text is None:
            try:
                text = self._hints.inline_text(node)
            except InputError:
                text = "unreadable"
            self._inline_texts[node] = text
        return text

    def size(self, item: Item, node: Node, entries: tuple[Entry, ...]) -> tuple[float, float]:
        title = self.title(item, node)
        if item.kind in (Kind.FROM, Kind.TO):
            return text_width(title, CELL) + metrics.ICON_WIDTH + SIDE_PADDING + 2, metrics.STUB_HEIGHT
        width = text_width(title, TITLE) + (metrics.ICON_WIDTH if item.kind is not Kind.NODE else 0)
        _, body_width, lines = place_cells(entries)
        padding = 2 * SIDE_PADDING + (0 if node.op and item.kind is Kind.NODE else 6)
        return max(max(width, body_width) + padding, NARROWEST), card_height(lines)

    def _versions_that_may_grow(self, node: Node) -> list[Node]:
        """Of a wide node's rewirings, only the last and the first few that bring it a constant: they fill its cells."""
        if node.id not in self._growing:
            latest, before = self._span.latest, node
            kept, filling = list[Node](), list[Node]()
            for version, moved in self._span.news(node):
                if moved is None or (before.op, before.attrs) != (version.op, version.attrs):
                    kept.append(version)
                elif any(self._hints.is_inline(latest[source]) for source in read_at(version, moved)):
                    filling.append(version)
                before = version
            self._growing[node.id] = [*kept, *filling[:MOST_CELLS], *filling[MOST_CELLS:][-1:]]
        return self._growing[node.id]

    def measure(self, item: Item) -> None:
        """Gives the card, and the labels under it, room for every version of it."""
        span = self._span
        versions = span.versions(span.latest[item.node])
        for node in versions if len(versions) == 1 else self._versions_that_may_grow(versions[0]):
            width, height = self.size(item, node, tuple([entry for entry, _ in self.entries(item, node, None)]))
            item.width, item.height = max(item.width, width), max(item.height, height)
        if item.kind is not Kind.FROM and len(item.wires) <= MOST_LABELS:
            for wire in item.wires.values():
                if (value := wire.value) is not None:
                    for node in versions if value.node == item.node else span.versions(span.latest[value.node]):
                        if value.index < len(node.outputs) and (label := type_label(node.outputs[value.index].type)):
                            wire.label_width = max(wire.label_width, text_width(label, CELL) + 6)
