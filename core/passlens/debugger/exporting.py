"""Turns a view of a session into a sheet to export. A front end only has to paint it."""

from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from passlens.debugger import aiming, placing
from passlens.debugger.captions import Caption, run_name
from passlens.debugger.messages import OffloadSummary, Position, View
from passlens.debugger.session import Session
from passlens.debugger.stage import Scenery
from passlens.debugger.timeline import ORIGINAL
from passlens.errors import InputError, unknown_name
from passlens.ir import Node, Outcome, Remark, Role
from passlens.picture.arrangement import Arrangement, Folding
from passlens.picture.scene import Box, Kind, Side, oriented
from passlens.picture.sheets.composing import compose
from passlens.picture.sheets.digest import MOST_FIGURES, Digest, left_out, place_of
from passlens.picture.sheets.excerpts import excerpt
from passlens.picture.sheets.panes import panes_of
from passlens.picture.sheets.request import Extent, Request, Room
from passlens.picture.sheets.sheet import Figure, Phrase, Sheet, Story
from passlens.picture.span import Span
from passlens.wording import counted

HANDY_LENGTH = 8000
"""What a graph that has to be folded or cut short is brought down to."""
CAPTION_ROOM = 600
MOST_INNER_GRAPHS = 12
MOST_NEIGHBOURS_OF_SELECTION = 24


def offload_of(session: Session, view: View) -> OffloadSummary | None:
    placements = session.scenery(view).placements
    return placing.offload_summary(*placements) if placements else None


def sheet(session: Session, view: View, position: Position, request: Request, pinned: str = "") -> Sheet:
    return compose(story(session, view, position, request, pinned))


def story(session: Session, view: View, position: Position, request: Request, pinned: str = "") -> Story:
    """`position` is where the view is in the trace, and `pinned` the title of the pinned state, if it shows one."""
    arrangement = view.arrangement
    if request.extent is Extent.SUMMARY:
        arrangement = Arrangement(horizontal=arrangement.horizontal)
    elif request.extent is not Extent.VIEW:
        arrangement = replace(arrangement, changes_only=request.extent is Extent.CHANGES)
    is_drawn = request.extent is not Extent.SUMMARY or (position == ORIGINAL and not pinned)
    scenery = session.scenery(replace(view, arrangement=arrangement), is_drawn)
    return _Teller(session, scenery, position, request, pinned).story()


@dataclass
class _Teller:
    session: Session
    scenery: Scenery
    position: Position
    request: Request
    pinned: str
    _caveats: list[Phrase] = field(default_factory=list)
    """For the caption: what choosing the figures has to own up to."""

    def story(self) -> Story:
        extent, view = self.request.extent, self.scenery.view
        footnotes: list[Phrase] = []
        if extent is Extent.VIEW:
            figures = self._view()
        elif extent is Extent.SELECTION:
            figures = self._selection()
        elif extent is Extent.GRAPH or (self.position == ORIGINAL and not self.pinned):
            figures = self._graphs()
        elif view.before == view.after:
            figures = self._findings()
        elif extent is Extent.CHANGES and self.position.step is None:
            figures = self._graphs()
        else:
            figures, footnotes = self._digest().figures()
            figures += self._findings() if self._caption.has_failed else []
        return self._caption.around(figures, self._caveats, footnotes)

    @cached_property
    def _caption(self) -> Caption:
        return Caption(self.session.document, self.scenery, self.position, self.request, self.pinned)

    @property
    def _times(self) -> tuple[int, int]:
        return self.scenery.comparison.before, self.scenery.comparison.after

    def _digest(self) -> Digest:
        scenery, start, timeline = self.scenery, self.scenery.view.start, self._caption.timeline

        def step_name(time: int) -> str:
            if self._caption.row is None and timeline:
                at = timeline.after_steps(start + time + 1)
                if (row := timeline.row(at)) and at.step is not None:
                    return f"step {at.step + 1:,} of {run_name(row)}"
            return f"step {time + 1:,}"

        return Digest(
            scenery.comparison,
            self.request.sides,
            lambda time: scenery.state(start + time),
            step_name,
            scenery.placements is not None,
        )

    def _findings(self) -> list[Figure]:
        """Where a pass failed; or, for one that changed nothing, what it said instead. One node for each cause."""
        scenery, trace, row = self.scenery, self.scenery.trace, self._caption.row
        if trace is None or row is None:
            return []
        module, hints = scenery.state(scenery.view.after), scenery.layout.hints
        causes: dict[tuple[str, str], list[Remark]] = {}
        for remark in scenery.remarks:
            is_told = remark.outcome.is_problem or remark.outcome is Outcome.DECLINED
            is_wanted = remark.outcome is Outcome.ERROR if self._caption.has_failed else is_told
            if is_wanted and remark.pass_name == row.name and remark.node in module.nodes:
                causes.setdefault((remark.rule, remark.cause or remark.message), []).append(remark)
        overlay, span, figures = scenery.comparison.overlays[Side.AFTER], Span(module), []
        for same in sorted(causes.values(), key=len, reverse=True)[:MOST_FIGURES]:
            remark = same[0]
            nodes = [node for node in (remark.node, *remark.related) if node is not None and node in module.nodes]
            part = excerpt(span, hints, nodes, scenery.layout.horizontal, (overlay, overlay), scenery.comparison.notes)
            place = ", ".join([f"At {module[nodes[0]].label}", *place_of(part)])
            remarks = ((remark.message, "text"), (place, "muted"), *left_out(part))
            heading = f"{remark.rule}: {remark.outcome.value}"
            figures.append(Figure(panes_of(part.comparison, [Side.AFTER]), heading, len(same), remarks))
        if len(causes) > MOST_FIGURES:
            self._caveats.append((f"Drawn: the commonest {MOST_FIGURES} of {len(causes):,} findings.", "muted"))
        return figures

    def _view(self) -> list[Figure]:
        selected = node.id if (node := self._selected()) else None
        panes = panes_of(self.scenery.comparison, self.request.sides, self.request.region, selected)
        self._caveats.append(("A part of the graph, as it was in view.", "muted"))
        return [Figure(panes, self._graph_title(self.scenery))] if panes else []

    def _selected(self) -> Node | None:
        selection, comparison = self.request.selection, self.scenery.comparison
        node = selection.find_in(self.scenery.span.latest) if selection else None
        times = comparison.before, comparison.after
        return node if node and any(self.scenery.span.at(node.id, time) for time in times) else None

    def _selection(self) -> list[Figure]:
        scenery, view, node = self.scenery, self.scenery.view, self._selected()
        if self.request.selection is None:
            raise InputError("No node is selected.")
        if node is None:
            labels = (each.label for time in self._times for each in scenery.span.nodes_at(time))
            raise unknown_name("node", self.request.selection.label, labels)
        chosen = [
            node.id,
            *(
                other
                for other in self.request.also_selected
                if any(scenery.span.at(other, time) for time in self._times)
            ),
        ]
        cards = (item for each in chosen for item in scenery.layout.cards.cards_of(each))
        folds = (item for item in cards if item.kind in (Kind.FOLD, Kind.GROUP))
        nodes = [*chosen, *(member for item in folds for member in item.members)]
        span = Span(scenery.state(view.before), scenery.span.steps[self._times[0] : self._times[1]], ends_only=True)
        overlays, layout = scenery.comparison.overlays, scenery.layout
        part = excerpt(
            span,
            layout.hints,
            nodes,
            layout.horizontal,
            (overlays[Side.BEFORE], overlays[Side.AFTER]),
            scenery.comparison.notes,
            MOST_NEIGHBOURS_OF_SELECTION,
        )
        heading = ", ".join([node.label, *place_of(part)])
        panes = panes_of(part.comparison, self.request.sides, selected=node.id)
        return [Figure(panes, heading, remarks=tuple(left_out(part)))]

    def _graphs(self) -> list[Figure]:
        """The graph that is in view and then those inside it, since nobody can enter them from a picture."""
        scenery, region = self._fitted()
        panes = panes_of(scenery.comparison, self.request.sides, region)
        inner, view = self._inner_graphs(), self.scenery.view
        figures = [Figure(panes, self._graph_title(scenery) or ("Main graph" if inner else ""))] if panes else []
        room, drawn = self.request.room, 0
        length = scenery.layout.outline.length + CAPTION_ROOM
        for graph in inner[:MOST_INNER_GRAPHS] if scenery is self.scenery and region is None else ():
            other = self.session.scenery(replace(view, arrangement=replace(view.arrangement, graph=graph)))
            length += other.layout.outline.length + CAPTION_ROOM / 4
            if room and length > room.side:
                break
            if panes := panes_of(other.comparison, self.request.sides):
                figures.append(Figure(panes, self._graph_title(other)))
            drawn += 1
        if len(inner) > drawn:
            self._caveats.append((f"Not drawn: {counted(len(inner) - drawn, 'inner graph')}.", "muted"))
        return figures

    def _graph_title(self, scenery: Scenery) -> str:
        return " › ".join(crumb.title for crumb in aiming.crumbs(scenery)[1:])

    def _inner_graphs(self) -> list[int]:
        scenery, span = self.scenery, self.scenery.span
        arrangement = scenery.view.arrangement
        if scenery.layout.hints.shows_all_graphs or (arrangement.graph is not None and not arrangement.changes_only):
            return []
        if arrangement.changes_only and span.steps:
            graphs = {span.latest[node].graph for node in scenery.comparison.changes}
        else:
            graphs = {node.id for time in self._times for node in span.nodes_at(time) if node.role is Role.GRAPH}
        shown = span.root if arrangement.graph is None else arrangement.graph
        return sorted(graph for graph in graphs if graph != shown and graph in span.latest)

    def _fitted(self) -> tuple[Scenery, Box | None]:
        """Folded no further than it must be; failing that, the part that it starts with."""
        scenery, room = self.scenery, self.request.room
        view = scenery.view
        if room is None or self._fits(scenery, room):
            if (depth := view.arrangement.folding.depth) is not None:
                self._caveats.append((f"Scopes are folded from depth {depth}.", "muted"))
            return scenery, None
        handy = Room(min(room.side, HANDY_LENGTH), room.area)
        for depth in range(max((len(item.scope) for item in scenery.layout.cards.items), default=0), 0, -1):
            folded = self.session.scenery(replace(view, arrangement=replace(view.arrangement, folding=Folding(depth))))
            if self._fits(folded, handy if depth > 1 else room):
                self._caveats.append(
                    (f"It is too large to draw whole, so scopes are folded from depth {depth}.", "text")
                )
                return folded, None
        outline = scenery.layout.outline
        length = handy.side - 2 * CAPTION_ROOM
        share = max(round(100 * length / outline.length), 1)
        self._caveats.append((f"It is too large to draw whole: this is its start, about {share}% of it.", "text"))
        return scenery, oriented(outline.horizontal, -room.side / 8, 0, room.side / 4, length)

    def _fits(self, scenery: Scenery, room: Room) -> bool:
        layout, panes = scenery.layout, len(self.request.sides) if len(set(self._times)) > 1 else 1
        length = layout.outline.length + CAPTION_ROOM
        if length > room.side:
            return False
        placements = [layout.placement(piece) for piece in range(len(layout.blocks))]
        low, high = (
            min((each.low for each in placements), default=0),
            max((each.high for each in placements), default=0),
        )
        return room.holds(panes * (high - low) + CAPTION_ROOM, length)
