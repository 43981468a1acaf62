"""A few nodes of a large graph, with their nearest neighbours, as a small comparison of their own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from passlens.ir import Change, Node, Role
from passlens.picture.arrangement import Arrangement
from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.hints import Hints
from passlens.picture.layout import Layout
from passlens.picture.span import Span

MOST_NEIGHBOURS = 3
"""On each side of a node. A mask that every layer reads would otherwise bring in the whole model."""


@dataclass(frozen=True)
class Excerpt:
    comparison: Comparison
    graph: Node | None
    """The graph that it is in, unless that is the main one or is named in the picture."""
    neighbours_left_out: int


def excerpt(
    span: Span,
    hints: Hints,
    nodes: Sequence[int],
    horizontal: bool,
    overlays: tuple[Overlay, Overlay],
    notes: Sequence[tuple[int, int, str]] = (),
    most_neighbours: int = MOST_NEIGHBOURS,
) -> Excerpt:
    """From the start of the span to its end, in the graph of the first node."""
    home = span.latest[nodes[0]]
    graph = home.id if home.role is Role.GRAPH else home.graph
    near, left_out = _neighbours(span, hints, nodes, most_neighbours)
    layout = Layout(span, hints, Arrangement(graph, horizontal), only=[*nodes, *near], ring=False)
    is_named = graph == span.root or hints.shows_all_graphs
    comparison = Comparison(layout, 0, len(span.steps), overlays, notes)
    return Excerpt(comparison, None if is_named else span.latest[graph], left_out)


def _neighbours(span: Span, hints: Hints, nodes: Sequence[int], most: int) -> tuple[list[int], int]:
    """Those that the steps edit come first."""
    core = set(nodes)
    edited = span.changes(0, len(span.steps))
    readers: dict[int, list[int]] = {node: [] for node in nodes}
    for reader in span.latest.values():
        for read in core.intersection(span.references(reader)):
            readers[read].append(reader.id)

    def carded(others: Iterable[int]) -> list[int]:
        outside = (other for other in dict.fromkeys(others) if other not in core)
        found = [other for other in outside if not all(map(hints.is_inline, span.versions(span.latest[other])))]
        return sorted(found, key=lambda other: other not in edited)

    kept: list[int] = []
    passed: set[int] = set()
    for node in nodes:
        sources = span.references(span.latest[node])
        # Who else reads a node that the steps merely look at says nothing about the change.
        is_bystander = node not in edited and not core.isdisjoint(edited)
        for side in (carded(sources), carded(each for each in readers[node] if not is_bystander or each in edited)):
            kept += side[:most]
            passed.update(side[most:])
    # A reader that is rewired comes with what it now reads, or it would seem to be left with nothing.
    for reader_id in [node for node in dict.fromkeys(kept) if edited.get(node) is Change.REWIRED]:
        old, *_, new = span.versions(span.latest[reader_id])
        read_before = set(old.references())
        kept += carded(read for read in new.references() if read not in read_before)[:most]
    return kept, len(passed.difference(kept))
