"""Works out where in a picture the user should be taken."""

from collections.abc import Iterable
from functools import reduce
from itertools import islice

from msgspec.structs import replace

from passlens.debugger.messages import Aim, Crumb, Goal
from passlens.debugger.stage import Scenery
from passlens.ir import NO_GRAPH, Role
from passlens.ir.step import QUIET
from passlens.picture.arrangement import Arrangement
from passlens.picture.framing import first_view
from passlens.picture.items import Item
from passlens.picture.scene import Box, Kind, oriented
from passlens.picture.span import Span

MOST_FRAMED = 40


def subjects(scenery: Scenery) -> list[int]:
    """The nodes that the view is about: a step's match, and then all that changes."""
    comparison = scenery.comparison
    steps = scenery.span.steps[comparison.before : comparison.after]
    matched = [node for node in steps[0].matched if node in scenery.span.latest] if len(steps) == 1 else []
    loud = [node for node, change in comparison.changes.items() if change not in QUIET]
    return matched + loud + [node for step in steps for group in step.groups for node in group.nodes[:1]]


def at_outcome(scenery: Scenery, aim: Aim) -> Aim:
    """A view of one state has no change to go to, so the aim becomes what is left of the steps that led there."""
    view, trace, nodes = scenery.view, scenery.trace, scenery.span.latest
    if aim.goal is Goal.CHANGE and trace is not None and aim.since < view.before == view.after:
        for step in trace.steps[aim.since : view.after]:
            touched = (
                *step.matched,
                *(after.id for _, after in step.edits if after),
                *(g.nodes[0] for g in step.groups),
            )
            if (node := next((node for node in touched if node in nodes and nodes[node].op), None)) is not None:
                return replace(aim, goal=Goal.NODE, nodes=(node,))
    return aim


def arrangement_for(scenery: Scenery, aim: Aim) -> Arrangement:
    """The view's arrangement, changed as far as needed for the aim to be seen."""
    arrangement, span, layout = scenery.view.arrangement, scenery.span, scenery.layout
    if arrangement.graph is not None and arrangement.graph not in span.latest:
        return replace(arrangement, graph=None)
    wanted = aim.nodes[:1] if aim.goal is Goal.NODE else subjects(scenery) if aim.goal is Goal.CHANGE else ()
    nodes = [span.latest[node] for node in wanted if node in span.latest]
    if not nodes:
        return arrangement
    if not layout.hints.shows_all_graphs:
        shown = span.root if arrangement.graph is None else arrangement.graph
        if aim.goal is Goal.NODE and nodes[0].role is Role.GRAPH:
            return replace(arrangement, graph=_or_main(span, nodes[0].id))
        carded = [node for node in nodes if not layout.hints.is_inline(node)]
        nodes = carded or nodes
        is_here = any(node.graph == shown for node in nodes) or nodes[0].id in layout.cards.readers_of
        if not is_here and nodes[0].graph != NO_GRAPH:
            return replace(arrangement, graph=_or_main(span, nodes[0].graph))
    if aim.goal is Goal.NODE:
        items = layout.cards.cards_of(nodes[0].id)
        if not items and nodes[0].role is not Role.GRAPH:
            return replace(arrangement, changes_only=False, hide_plumbing=False)
        if items and items[0].kind is Kind.GROUP:
            return replace(arrangement, fold_groups=False)
        if items and items[0].kind is Kind.FOLD:
            return replace(arrangement, folding=arrangement.folding.with_scope(items[0].scope, False))
    return arrangement


def _or_main(span: Span, graph: int) -> int | None:
    return None if graph == span.root else graph


def locate(scenery: Scenery, aim: Aim) -> tuple[Goal, int | None, Box | None]:
    """The goal that could be met, the node in focus, and its box."""
    layout, region = scenery.layout, aim.region
    if aim.goal is Goal.CHANGE and (items := _changed_cards(scenery)):
        return Goal.CHANGE, _changed_node(scenery, items[0]), _framed(scenery, items, region)
    if aim.goal in (Goal.KEEP, Goal.CHANGE):
        for node in aim.nodes:
            if item := layout.cards.item_of.get(node):
                return Goal.KEEP, node, layout.box_of(item)
        if not aim.nodes and layout.outline.bands_in(region):
            return Goal.KEEP, None, None
    elif aim.goal is Goal.NODE:
        if aim.nodes and (items := _cards(scenery, aim.nodes[0])):
            return Goal.NODE, aim.nodes[0], layout.box_of(items[0])
    elif aim.goal is not Goal.START:
        item = _neighbouring_change(scenery, aim)
        return (aim.goal, _changed_node(scenery, item), layout.box_of(item)) if item else (Goal.KEEP, None, None)
    return Goal.START, None, first_view(scenery.comparison, region.width * aim.zoom, region.height * aim.zoom)


def around(box: Box, region: Box, goal: Goal) -> Box:
    """What may be in view once the box is: a node that is kept in place can be at any edge of it."""
    scale = 2 if goal is Goal.KEEP else 1
    x, y = box.centre
    return Box(x - region.width * scale / 2, y - region.height * scale / 2, region.width * scale, region.height * scale)


def _cards(scenery: Scenery, node_id: int) -> list[Item]:
    cards = scenery.layout.cards
    node = scenery.span.latest.get(node_id)
    if node is not None and node.role is Role.GRAPH:
        if not scenery.layout.hints.shows_all_graphs:
            return []
        members = (item for other, item in cards.item_of.items() if scenery.span.latest[other].graph == node_id)
        return sorted(members, key=lambda item: item.row)
    return cards.cards_of(node_id)


def _changed_node(scenery: Scenery, item: Item) -> int:
    """A fold goes by its first node, which need not be one that changes."""
    if not item.members:
        return item.node
    item_of, nodes = scenery.layout.cards.item_of, scenery.span.latest
    return next((node for node in subjects(scenery) if item_of.get(node) is item and nodes[node].op), item.node)


def pointed_at(scenery: Scenery, nodes: Iterable[int]) -> tuple[int, ...]:
    """With the folds that hide any of them."""
    items = {node: scenery.layout.cards.item_of.get(node) for node in islice(nodes, MOST_FRAMED)}
    return tuple(dict.fromkeys([*items, *(item.node for item in items.values() if item and item.members)]))


def _changed_cards(scenery: Scenery) -> list[Item]:
    comparison = scenery.comparison
    if comparison.after - comparison.before != 1 or not scenery.span.steps[comparison.before].matched:
        return sorted(comparison.changed_items[:MOST_FRAMED], key=lambda item: not scenery.span.latest[item.node].op)
    nodes = subjects(scenery)[:MOST_FRAMED]
    return [item for node in nodes for item in scenery.layout.cards.cards_of(node)[:1]] or comparison.changed_items[:1]


def _framed(scenery: Scenery, items: list[Item], region: Box) -> Box:
    """The first card, with what fits in view beside it: other cards, and then the graph's breadth around it."""
    layout = scenery.layout
    reach = region.width if layout.horizontal else region.height
    first = layout.rows[items[0].row].start

    def widened(box: Box, other: Box) -> Box:
        both = box.joined(other)
        return both if both.width < 0.9 * region.width and both.height < 0.8 * region.height else box

    cards = [layout.box_of(item) for item in items if abs(layout.rows[item.row].start - first) < reach]
    piece = layout.placement(layout.piece_at(items[0].row)).cards
    near = [item for item in piece if abs(layout.rows[item.row].start - first) <= reach / 2]
    sides = [piece[item] + side * layout.breadth_of(item) / 2 for item in near for side in (-1, 1)]
    return reduce(widened, [*cards, oriented(layout.horizontal, min(sides), first, max(sides) - min(sides), 0)])


def _neighbouring_change(scenery: Scenery, aim: Aim) -> Item | None:
    """From the node in focus, or else from the middle of the view. It wraps round at the ends."""
    layout, changed = scenery.layout, scenery.comparison.changed_items
    if not changed:
        return None
    current = next((item for node in aim.nodes for item in layout.cards.cards_of(node)), None)
    middle = aim.region.centre[0 if layout.horizontal else 1]
    here = (layout.rows[current.row].start, current.place) if current else (middle, -1)
    if aim.goal is Goal.NEXT_CHANGE:
        return next((item for item in changed if (layout.rows[item.row].start, item.place) > here), changed[0])
    return next((item for item in reversed(changed) if (layout.rows[item.row].start, item.place) < here), changed[-1])


def crumbs(scenery: Scenery) -> tuple[Crumb, ...]:
    span, graph = scenery.span, scenery.view.arrangement.graph
    path: list[Crumb] = []
    while graph is not None and graph not in (span.root, NO_GRAPH):
        node = span.latest[graph]
        links = ((other, link) for other in span.latest.values() for link in other.links if link.node == graph)
        holder, link = next(links, (span.latest[span.root], None))
        is_branch = link is not None and node.graph != NO_GRAPH
        path.insert(0, Crumb(f"{holder.label}: {link.label}" if link and is_branch else node.label, holder.id))
        graph = node.graph
    return (Crumb(span.latest[span.root].name or "main", span.root), *path)
