"""Turns a view of a session into a sheet to export. A front end only has to paint it."""

import queue
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from passlens.debugger import aiming, placing, tables
from passlens.debugger.difference import Pair
from passlens.debugger.document import Document
from passlens.debugger.messages import OffloadSummary, PassRow, Position, Summary, View
from passlens.debugger.session import Session
from passlens.debugger.stage import Scenery
from passlens.debugger.summary import summarize
from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline
from passlens.errors import InputError, unknown_name
from passlens.ir import Change, Node, Outcome, Remark, Role
from passlens.passes import Config, Status
from passlens.picture.arrangement import Arrangement, Folding
from passlens.picture.scene import Box, Kind, Side, oriented
from passlens.picture.sheets.composing import compose, times
from passlens.picture.sheets.digest import MOST_FIGURES, Digest, left_out, place_of
from passlens.picture.sheets.excerpts import excerpt
from passlens.picture.sheets.panes import panes_of
from passlens.picture.sheets.repeats import SIGNS
from passlens.picture.sheets.request import Extent, Request, Room
from passlens.picture.sheets.sheet import Figure, Phrase, Sheet, Story
from passlens.picture.span import Span
from passlens.wording import counted, signed

HANDY_LENGTH = 8000
"""What a graph that has to be folded or cut short is brought down to."""
CAPTION_ROOM = 600
MOST_INNER_GRAPHS = 12
MOST_FINDINGS = 6
MOST_NEIGHBOURS_OF_SELECTION = 24


def finished_session(document: Document, config: Config) -> tuple[Session, Summary]:
    """A session whose pipeline has run, for those who have nothing to do meanwhile."""
    events: queue.SimpleQueue[Summary | Exception] = queue.SimpleQueue()
    session = Session(document, events.put)
    session.run(config, 1)
    while isinstance(event := events.get(), Summary):
        if not event.running:
            return session, event
    raise event


def subject_name(document: Document) -> str:
    paths = [document.path, document.other_path] if isinstance(document, Pair) else [document.path]
    return " and ".join(path.resolve().name if path.name in ("", "..") else path.name for path in paths)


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
    scenery = session.scenery(replace(view, arrangement=arrangement))
    return _Teller(session, scenery, position, request, pinned).story()


@dataclass
class _Teller:
    session: Session
    scenery: Scenery
    position: Position
    request: Request
    pinned: str
    _remarks: list[Phrase] = field(default_factory=list)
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
            figures += self._findings() if self._has_failed else []
        is_embedded = self.request.is_embedded
        if not is_embedded:
            footnotes += self._findings_in(figures)
        if extent not in (Extent.VIEW, Extent.SELECTION) and not is_embedded:
            footnotes += self._notes_not_in(figures)
        title, about = self._caption(has_figures=bool(figures))
        title = title if is_embedded else f"{subject_name(self.session.document)} · {title}"
        failure = self._failure() if self._has_failed or not is_embedded else ()
        remarks = (*about, *self._offload(), *failure, *self._remarks)
        return Story(title, tuple(self._counts()), remarks, tuple(figures), tuple(footnotes))

    # The caption

    @cached_property
    def _timeline(self) -> Timeline | None:
        trace = self.scenery.trace
        if trace is None or self.scenery.view.trace < 0:
            return None
        return Timeline(summarize(0, trace, self.session.document, running=False))

    @cached_property
    def _row(self) -> PassRow | None:
        return self._timeline.row(self.position) if self._timeline and not self.pinned else None

    @property
    def _has_failed(self) -> bool:
        return self._row is not None and self._row.status is Status.FAILED and self.position.step is None

    def _caption(self, has_figures: bool) -> tuple[str, list[Phrase]]:
        view, row, step = self.scenery.view, self._row, self.position.step
        steps = view.after - view.before
        about = row.summary if row else ""
        if self.pinned:
            what = self.pinned
            about = "The differences are inferred by comparing the two graphs." if view.trace < 0 else ""
        elif self.position == WHOLE:
            what = f"whole pipeline · {counted(steps, 'step')}" if steps else "result"
        elif row is None:
            what = "original graph"
        else:
            what = run_name(row) + ("" if step is None else f" · step {step + 1:,} of {row.steps:,}")
            if not row.steps:
                idle = "It changed nothing." if row.status in (Status.RAN, Status.FAILED) else "It did not run."
                about = f"{about} {idle}".strip()
            elif not steps:
                what = f"after {what}"
            elif step is None:
                what += f" · {counted(steps, 'step')}"
            elif self.request.extent not in (Extent.SUMMARY, Extent.CHANGES):
                about = self.scenery.span.steps[self.scenery.comparison.before].why
        if not has_figures and not (row and not row.steps):
            about = f"{about} There are no nodes to show.".strip()
        return what, [(about, "muted")] if about else []

    def _counts(self) -> Iterator[Phrase]:
        scenery, view = self.scenery, self.scenery.view
        before, after = (scenery.state(steps).operator_count for steps in (view.before, view.after))
        yield counted(before, "node") + (f" before, {after:,} after" if after != before else ""), "text"
        counts = scenery.comparison.counts()
        for change, sign in SIGNS.items():
            if counts.get(change):
                yield f"{sign}{counts[change]:,} {change.value}", change.value
        # Operators that are drawn inside cards have no mark of their own, yet they are among the nodes.
        if constants := after - before - counts.get(Change.ADDED, 0) + counts.get(Change.REMOVED, 0):
            yield f"{signed(constants)} constant {'node' if abs(constants) == 1 else 'nodes'}", "muted"
        if groups := sum(len(step.groups) for step in scenery.span.steps[self._times[0] : self._times[1]]):
            yield f"+{counted(groups, 'partition')}", "accent"

    @property
    def _times(self) -> tuple[int, int]:
        return self.scenery.comparison.before, self.scenery.comparison.after

    def _offload(self) -> Iterator[Phrase]:
        if placements := self.scenery.placements:
            summary = placing.offload_summary(*placements)
            was, now = summary.partitions
            change = f" Before: {counted(was, 'partition')}." if was != now else ""
            label = placements[1].target.name if self.request.is_embedded else summary.label
            yield f"{label}: {summary.figures.removesuffix('.')}.{change}", "text"

    def _failure(self) -> Iterator[Phrase]:
        if (trace := self.scenery.trace) and (error := trace.error):
            yield f"{error.pass_name} failed: {error.message}", "error"

    def _findings_in(self, figures: list[Figure]) -> list[Phrase]:
        """What the badges on the cards stand for, by cause. A picture has no inspector to ask."""
        scenery = self.scenery
        pieces = (piece for figure in figures for pane in figure.panes for piece in pane.pieces)
        badged = {card.node for piece in pieces for card in piece.cards if card.gravest and card.kind is Kind.NODE}
        badged &= scenery.span.latest.keys()
        told = {text for figure in figures for text, _ in figure.remarks}
        remarks = [*scenery.remarks, *(each for placement in scenery.placements or () for each in placement.problems)]
        placed = [(each, None) for each in remarks if each.node in badged and each.message not in told]
        found = [each for each in tables.findings(placed, scenery.span.latest) if each.outcome is not Outcome.NOTE]
        # Several passes may decline one node in the same words.
        texts = dict.fromkeys(
            f"{'!' if each.outcome.is_problem else '?'}  {each.hits[0].title}: {each.hits[0].text}"
            + (f" ({times(each.count)})" if each.count > 1 else "")
            for each in found
        )
        lines = [(text, "text") for text in texts][:MOST_FINDINGS]
        if more := len(texts) - len(lines):
            lines.append((f"… and {counted(more, 'more cause')}.", "muted"))
        return lines

    def _notes_not_in(self, figures: list[Figure]) -> list[Phrase]:
        pieces = (piece for figure in figures for pane in figure.panes for piece in pane.pieces)
        drawn = {note.number for piece in pieces for note in piece.notes}
        return [
            (f"Note {number}, on {note.node.label} (not drawn): {note.text}", "text")
            for number, note in enumerate(self.scenery.view.notes, 1)
            if number not in drawn
        ]

    # The figures

    def _digest(self) -> Digest:
        scenery, start = self.scenery, self.scenery.view.start

        def step_name(time: int) -> str:
            if self._row is None and self._timeline:
                at = self._timeline.after_steps(start + time + 1)
                if (row := self._timeline.row(at)) and at.step is not None:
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
        scenery, trace, row = self.scenery, self.scenery.trace, self._row
        if trace is None or row is None:
            return []
        module, hints = scenery.state(scenery.view.after), scenery.layout.hints
        causes: dict[tuple[str, str], list[Remark]] = {}
        for remark in scenery.remarks:
            is_told = remark.outcome.is_problem or remark.outcome is Outcome.DECLINED
            is_wanted = remark.outcome is Outcome.ERROR if self._has_failed else is_told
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
            self._remarks.append((f"Drawn: the commonest {MOST_FIGURES} of {len(causes):,} findings.", "muted"))
        return figures

    def _view(self) -> list[Figure]:
        selected = node.id if (node := self._selected()) else None
        panes = panes_of(self.scenery.comparison, self.request.sides, self.request.region, selected)
        self._remarks.append(("A part of the graph, as it was in view.", "muted"))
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
            self._remarks.append((f"Not drawn: {counted(len(inner) - drawn, 'inner graph')}.", "muted"))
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
                self._remarks.append((f"Scopes are folded from depth {depth}.", "muted"))
            return scenery, None
        handy = Room(min(room.side, HANDY_LENGTH), room.area)
        for depth in range(max(len(node.scope) for node in scenery.span.latest.values()), 0, -1):
            folded = self.session.scenery(replace(view, arrangement=replace(view.arrangement, folding=Folding(depth))))
            if self._fits(folded, handy if depth > 1 else room):
                self._remarks.append(
                    (f"It is too large to draw whole, so scopes are folded from depth {depth}.", "text")
                )
                return folded, None
        outline = scenery.layout.outline
        length = handy.side - 2 * CAPTION_ROOM
        share = max(round(100 * length / outline.length), 1)
        self._remarks.append((f"It is too large to draw whole: this is its start, about {share}% of it.", "text"))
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


def run_name(row: PassRow) -> str:
    return row.name + (f", round {row.round}" if row.round > 1 else "")
