"""The words around the figures of an export: its title, counts, remarks and footnotes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from passlens.debugger import placing, tables
from passlens.debugger.difference import Pair
from passlens.debugger.document import Document
from passlens.debugger.messages import PassRow, Position
from passlens.debugger.stage import Scenery
from passlens.debugger.summary import summarize
from passlens.debugger.timeline import WHOLE, Timeline
from passlens.ir import Change, Outcome
from passlens.passes import Status
from passlens.picture.scene import Kind
from passlens.picture.sheets.composing import times
from passlens.picture.sheets.repeats import SIGNS
from passlens.picture.sheets.request import Extent, Request
from passlens.picture.sheets.sheet import Figure, Phrase, Story
from passlens.wording import counted, signed

MOST_FINDINGS = 6


def subject_name(document: Document) -> str:
    paths = [document.path, document.other_path] if isinstance(document, Pair) else [document.path]
    return " and ".join(path.resolve().name if path.name in ("", "..") else path.name for path in paths)


def run_name(row: PassRow) -> str:
    return row.name + (f", round {row.round}" if row.round > 1 else "")


@dataclass
class Caption:
    document: Document
    scenery: Scenery
    position: Position
    request: Request
    pinned: str

    def around(self, figures: list[Figure], caveats: list[Phrase], footnotes: list[Phrase]) -> Story:
        """`caveats` say what the figures leave out."""
        is_embedded = self.request.is_embedded
        if not is_embedded:
            footnotes = [*footnotes, *self._findings_in(figures)]
            if self.request.extent not in (Extent.VIEW, Extent.SELECTION):
                footnotes += self._notes_not_in(figures)
        title, about = self._heading(has_figures=bool(figures))
        title = title if is_embedded else f"{subject_name(self.document)} · {title}"
        failure = self._failure() if self.has_failed or not is_embedded else ()
        remarks = (*about, *self._offload(), *failure, *caveats)
        return Story(title, tuple(self._counts()), remarks, tuple(figures), tuple(footnotes))

    @cached_property
    def timeline(self) -> Timeline | None:
        trace = self.scenery.trace
        if trace is None or self.scenery.view.trace < 0:
            return None
        return Timeline(summarize(0, trace, self.document, running=False))

    @cached_property
    def row(self) -> PassRow | None:
        return self.timeline.row(self.position) if self.timeline and not self.pinned else None

    @property
    def has_failed(self) -> bool:
        return self.row is not None and self.row.status is Status.FAILED and self.position.step is None

    def _heading(self, has_figures: bool) -> tuple[str, list[Phrase]]:
        view, row, step = self.scenery.view, self.row, self.position.step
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
        if groups := sum(
            len(step.groups) for step in scenery.span.steps[scenery.comparison.before : scenery.comparison.after]
        ):
            yield f"+{counted(groups, 'partition')}", "accent"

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
