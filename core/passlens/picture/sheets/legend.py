"""The keys of a legend. Each sample is a tiny scene, so it looks just like what it explains."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from passlens.ir import Change, Outcome
from passlens.picture.hints import Family
from passlens.picture.scene import FALLBACK_TINT, NO_TINT, Box, Card, Edge, Kind, Label, Piece
from passlens.picture.sheets.sheet import Figure, Pane

Key = tuple[Pane, str]
HEIGHT = 28
LONGEST_FAMILY_NAME = 22

_SWATCH = Box(0, 0, 22, 12)
_OUTCOMES = {Outcome.ERROR: "error or failed rule", Outcome.WARNING: "warning", Outcome.DECLINED: "declined"}


def keys(figures: Iterable[Figure]) -> list[list[Key]]:
    """Of what the figures hold, and no more: a list for the marks, and one for the families of operators."""
    panes = [pane for figure in figures for pane in figure.panes]
    pieces = [piece for pane in panes for piece in pane.pieces]
    cards = [card for piece in pieces for card in piece.cards]
    titles: dict[Family, Counter[str]] = {}
    for card in cards:
        if card.kind is Kind.NODE and not card.ghost:
            titles.setdefault(card.family, Counter())[card.title] += 1
    marks = [*_change_keys(cards, pieces), *_other_keys(cards, pieces)]
    if any(pane.selected is not None for pane in panes):
        marks.append((_sample(8, selected=0), "selected"))
    colours = [(_sample(1, family=each), _family_name(each, titles[each])) for each in Family if each in titles]
    return [row for row in (marks, colours) if row]


def _family_name(family: Family, titles: Counter[str]) -> str:
    """By its commonest members: each dialect lends the colours to operators of its own."""
    if family is Family.BOUNDARY:
        return "input or output"
    names = [title for title, _ in titles.most_common(2)]
    names = names if len("".join(names)) <= LONGEST_FAMILY_NAME else names[:1]
    return ", ".join(names + ["…"] * (len(titles) > len(names)))


def _change_keys(cards: list[Card], pieces: list[Piece]) -> Iterator[Key]:
    changes = {card.change for card in cards if not card.ghost}
    for change in (Change.ADDED, Change.REMOVED, Change.CHANGED, Change.REWIRED):
        if change in changes:
            yield _sample(1 if change is Change.REWIRED else 8, change=change), change.value
    if ghost := next((card for card in cards if card.ghost), None):
        yield _sample(1, ghost=True, change=ghost.change), "not in this state"
    edges = {edge.change for piece in pieces for edge in piece.edges}
    for change in (Change.ADDED, Change.REMOVED):
        if change in edges:
            yield _edge_sample(change, dashed=False), f"{change.value} edge"
    if any(label.changed for piece in pieces for label in piece.labels):
        label = Label(_SWATCH, "f32", 0, changed=True)
        yield Pane("", _SWATCH, (Piece(0, _SWATCH, (), (), (label,), None),)), "new type"
    if any(card.changes_inside for card in cards):
        yield _sample(8, changes_inside=2, box=Box(4, 0, 22, 12)), "changes inside"


def _other_keys(cards: list[Card], pieces: list[Piece]) -> Iterator[Key]:
    if tinted := next((card for card in cards if card.tint not in (NO_TINT, FALLBACK_TINT)), None):
        yield _sample(8, tint=tinted.tint), "partition"
    if any(card.tint == FALLBACK_TINT for card in cards):
        yield _sample(8, tint=FALLBACK_TINT), "not accelerated"
    outcomes = {card.gravest for card in cards if not card.ghost}
    outcomes = {Outcome.ERROR if outcome is Outcome.FAILED else outcome for outcome in outcomes}
    for outcome, text in _OUTCOMES.items():
        if outcome in outcomes:
            yield _sample(8, problems=int(outcome.is_problem), gravest=outcome), text
    if any(card.note for card in cards):
        yield _sample(8, note=min(card.note for card in cards if card.note)), "has a note"
    if any(card.opens is not None for card in cards):
        yield _sample(7, opens=0), "holds a graph"
    if any(card.kind in (Kind.FOLD, Kind.GROUP) for card in cards):
        yield _sample(3, kind=Kind.FOLD), "folded"
    if any(card.kind is Kind.OUTER for card in cards):
        yield _sample(1, kind=Kind.OUTER), "from the enclosing graph"
    if any(card.is_stub for card in cards):
        yield _sample(1, kind=Kind.TO), "end of a long edge"
    if any(edge.dashed for piece in pieces for edge in piece.edges):
        yield _edge_sample(Change.NONE, dashed=True), "reference"


def _sample(overhang: float, selected: int | None = None, **fields: Any) -> Pane:
    card = Card(**{"node": 0, "kind": Kind.NODE, "box": _SWATCH, "title": "", "family": Family.ARITHMETIC, **fields})
    return Pane("", _SWATCH.grown(overhang), (Piece(0, _SWATCH, (card,), (), (), None),), selected=selected)


def _edge_sample(change: Change, dashed: bool) -> Pane:
    edge = Edge(((0, 6), (_SWATCH.width, 6)), 0, (), change, dashed, arrow=True)
    return Pane("", _SWATCH, (Piece(0, _SWATCH, (), (edge,), (), None),), horizontal=True)
