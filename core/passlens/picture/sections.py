"""Puts cards in reading order, scope by scope, and cuts that order into pieces that are laid out one by one."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from passlens.ir.module import post_order
from passlens.picture.arrangement import Folding
from passlens.picture.items import Item, Items
from passlens.picture.scene import Kind, Scope

MOST_IN_PIECE = 130
LEAST_IN_CUT_PIECE = 50
LEAST_IN_FRAME = 12
"""A smaller scope gets no frame of its own: it would only push its neighbours apart."""


@dataclass(slots=True, eq=False)
class Section:
    """Cards of one scope that follow each other. A scope that is left and entered again has several."""

    scope: Scope
    items: list[Item] = field(default_factory=list)


def cut_into_pieces(cards: Items, folding: Folding, frame_all: bool, name_of: Callable[[Item], str]) -> list[Section]:
    cutter = _Cutter(folding, 1 if frame_all else LEAST_IN_FRAME)
    order = _reading_order(cards.items)
    if not frame_all:
        _move_constant_work_to_its_readers(order)
    sections = cutter.sections([item for item in order if not item.floats], ())
    cards.contract(cutter.folds)
    if not frame_all:
        sections = _joined(part if len(part.items) >= LEAST_IN_FRAME else Section((), part.items) for part in sections)
    sections = _with_floating(sections, [item for item in order if item.floats])
    return [piece for section in sections for piece in _split(section, name_of)]


def _reading_order(items: list[Item]) -> list[Item]:
    """Producers first. The longest way to a card is walked first, so short side branches come just before it."""
    for place, item in enumerate(items):
        item.place = place
    producers = [[wire.source.place for wire in item.sources] for item in items]
    depth = [0] * len(items)
    for place in post_order(range(len(items)), producers.__getitem__):
        if earlier := producers[place]:
            if len(earlier) > 1:
                earlier.sort(key=depth.__getitem__, reverse=True)
            depth[place] = depth[earlier[0]] + 1
    sinks = [item.place for item in items if not item.wires]
    return [items[place] for place in post_order([*sinks, *range(len(items))], producers.__getitem__)]


def _move_constant_work_to_its_readers(order: list[Item]) -> None:
    """Operators that only prepare a weight are often named after it. They belong with the layer that reads it."""
    constant: dict[Item, None] = {}
    for item in order:
        if item.kind is Kind.NODE and not item.floats and all(wire.source in constant for wire in item.sources):
            constant[item] = None
    # Where most of a graph is such work, it is what the graph is about.
    for item in reversed(constant) if len(constant) < 0.9 * len(order) else ():
        readers = (target for wire in item.wires.values() for target in wire.targets if not target.floats)
        if (reader := next(readers, None)) is not None:
            item.scope = reader.scope


class _Cutter:
    def __init__(self, folding: Folding, least_in_frame: int) -> None:
        self._folding = folding
        self._folds_any = folding != Folding()
        self._least_in_frame = least_in_frame
        self.folds: dict[Item, list[Item]] = {}

    def sections(self, run: list[Item], scope: Scope) -> list[Section]:
        """`run` is in reading order, and all of it is in `scope`."""
        if scope and len(run) > 1 and self._folding.is_folded(scope):
            fold = Item(Kind.FOLD, run[0].node, scope, scope[-1])
            self.folds[fold] = run
            return [Section(scope[:-1], [fold])]
        if scope and len(run) <= MOST_IN_PIECE and not self._folds_any:
            return [Section(scope, run)]
        sections: list[Section] = []
        for part in _gathered(run, scope):
            inner = [part] if part.scope == scope else self.sections(part.items, part.scope)
            if sum(len(section.items) for section in inner) < self._least_in_frame:
                inner = [Section(scope, section.items) for section in inner]
            sections += inner
        if scope and sum(len(section.items) for section in sections) <= MOST_IN_PIECE:
            return [Section(scope, [item for section in sections for item in section.items])]
        return _joined(sections)


def _joined(sections: Iterable[Section]) -> list[Section]:
    neighbours = groupby(sections, key=lambda section: section.scope)
    return [Section(scope, [item for section in group for item in section.items]) for scope, group in neighbours]


def _gathered(run: list[Item], scope: Scope) -> list[Section]:
    """Gathers the cards of each inner scope, as far as producers can stay ahead of their readers.

    A scope's part is given its place when something outside first reads from it. Later cards of the scope join it
    if they need nothing that comes after it, and otherwise start another part.
    """
    depth = len(scope)
    if all(len(item.scope) == depth for item in run):
        return [Section(scope, run)]
    part_of: dict[Item, Section] = {}
    places: dict[Section, int] = {}
    latest: dict[str, Section] = {}
    for item in run:
        name = item.scope[depth] if len(item.scope) > depth else None
        part = None if name is None else latest.get(name)
        needs = -1
        for wire in item.sources:
            if (earlier := part_of.get(wire.source)) is not None and earlier is not part:
                needs = max(needs, places.setdefault(earlier, len(places)))
        if name is None:
            part = Section(scope)
            places[part] = len(places)
        elif part is None or places.get(part, needs) < needs:
            part = latest[name] = Section((*scope, name))
        part.items.append(item)
        part_of[item] = part
    return list(dict.fromkeys([*places, *part_of.values()]))


def _with_floating(sections: list[Section], floating: list[Item]) -> list[Section]:
    """Puts each input just before its first reader, and each output just after its producer."""
    order = {item: place for place, item in enumerate(item for section in sections for item in section.items)}
    before: dict[Item, list[Item]] = {}
    after: dict[Item, list[Item]] = {}
    alone = []
    for item in floating:
        readers = [target for wire in item.wires.values() for target in wire.targets if target in order]
        if readers:
            before.setdefault(min(readers, key=order.__getitem__), []).append(item)
        elif sources := [wire.source for wire in item.sources if wire.source in order]:
            after.setdefault(max(sources, key=order.__getitem__), []).append(item)
        else:
            alone.append(item)
    for section in sections:
        section.items = [near for item in section.items for near in (*before.get(item, ()), item, *after.get(item, ()))]
    # Those with a source go last, where their source is sure to be above them.
    first, last = [item for item in alone if not item.sources], [item for item in alone if item.sources]
    sections = sections or [Section(())]
    sections[0].items[:0] = first
    sections[-1].items += last
    return [section for section in sections if section.items]


def _split(section: Section, name_of: Callable[[Item], str]) -> Iterator[Section]:
    """Cuts where few wires cross. Ties go by content, so that equal regions get equal cuts."""
    items = section.items
    start = 0
    if len(items) > MOST_IN_PIECE:
        crossing = _wires_crossing(items)
        while len(items) - start > MOST_IN_PIECE:
            window = range(start + LEAST_IN_CUT_PIECE, min(start + MOST_IN_PIECE, len(items) - LEAST_IN_FRAME))
            fewest = min(crossing[window.start : window.stop])
            cut = min(
                (place for place in window if crossing[place] == fewest),
                key=lambda place: zlib.crc32("".join(map(name_of, items[place - 2 : place + 1])).encode()),
            )
            yield Section(section.scope, items[start:cut])
            start = cut
    yield Section(section.scope, items[start:])


def _wires_crossing(items: list[Item]) -> list[int]:
    """For each place, how many wires a cut just before it would cross. Far readers do not count: they get stubs."""
    places = {item: place for place, item in enumerate(items)}
    steps = [0] * (len(items) + 1)
    for place, item in enumerate(items):
        for wire in item.wires.values():
            last = place
            for target in wire.targets:
                if last < (reader := places.get(target, place)) <= place + MOST_IN_PIECE:
                    last = reader
            steps[place + 1] += 1
            steps[last + 1] -= 1
    return list(accumulate(steps))
