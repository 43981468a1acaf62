"""The report: all that a pipeline did to a graph, on one page that needs nothing else."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from passlens.debugger import exporting
from passlens.debugger.captions import run_name, subject_name
from passlens.debugger.messages import Finding, Hit, PassRow, Position, View
from passlens.debugger.timeline import ORIGINAL, WHOLE, position_of
from passlens.debugger.verifying import StructuralError, Verdict, Verification
from passlens.ir import Outcome
from passlens.passes import Status
from passlens.picture.arrangement import Arrangement
from passlens.picture.sheets.request import Extent, Request
from passlens.picture.sheets.sheet import Story
from passlens.wording import counted, signed
from passlens_app.exports.page import Content, Page, folded, inked, table, tag
from passlens_app.exports.subject import Subject

MOST_NODES_LISTED = 25
ROWS_IN_SIGHT = 15
MOST_ROWS = 500
MOST_IDLE_IN_TABLE = 30
LONGEST_PICTURE = 3000
"""Of a graph with its partitions. A longer one is drawn with each partition as one card, or else left out."""

_VERDICTS = {
    Verdict.EQUAL: ("Equal", "added"),
    Verdict.DIVERGES: ("Diverges", "error"),
    Verdict.AMPLIFIED_ROUNDING: ("Amplified rounding", "warning"),
    Verdict.COULD_NOT_RUN: ("Not compared", "muted"),
}
_OUTCOME_INKS = {Outcome.ERROR: "error", Outcome.FAILED: "error", Outcome.WARNING: "warning"}


@dataclass(frozen=True)
class Checks:
    verification: Verification
    structural_errors: Sequence[StructuralError]

    @property
    def failure(self) -> str:
        """Empty if they found nothing."""
        if self.verification.outcome is Verdict.DIVERGES:
            return self.verification.message
        return next((f"{_invalid(error)}: {error.remark.message}" for error in self.structural_errors), "")


def report_text(subject: Subject, checks: Checks | None, horizontal: bool = False) -> str:
    return _Report(subject, checks, horizontal).text()


class _Report:
    def __init__(self, subject: Subject, checks: Checks | None, horizontal: bool) -> None:
        self._subject, self._checks, self._page = subject, checks, Page()
        self._session, self._summary = subject.session, subject.timeline.summary
        self._arrangement = Arrangement(horizontal=horizontal or subject.place.arrangement.horizontal)
        self._active = [row for row in self._summary.rows if _is_active(row)]
        whole = self._view(WHOLE)
        self._result = replace(whole, start=whole.end, before=whole.end)
        subject.require_what_if(self._result)

    def _view(self, position: Position) -> View:
        return self._subject.view(position, self._arrangement)

    def text(self) -> str:
        sections = {
            "Verify": list(self._verify()),
            "Notes": list(self._notes()),
            "Pipeline": list(self._pipeline()),
            "Operator counts": list(self._operator_counts()),
            "Passes": list(self._passes()),
            "Partitions": list(self._partitions()),
            "Findings": list(self._findings()),
        }
        anchors = {title: title.lower().replace(" ", "-") for title, parts in sections.items() if parts}
        name, summary = subject_name(self._session.document), self._summary
        ran = len({row.name for row in summary.rows if row.status in (Status.RAN, Status.FAILED)})
        figures = (
            f"{counted(summary.nodes_before, 'node')} before, {summary.nodes_after:,} after. "
            f"{counted(ran, 'pass', 'passes')} made {counted(summary.steps, 'step')}."
        )
        error = summary.error
        header = tag(
            "header",
            tag("h1", name),
            tag("p", figures, style="ink-muted"),
            _notice(f"{error.pass_name} failed", "error", error.message, "The report ends there.") if error else None,
            tag("nav", *(tag("a", title, href=f"#{anchor}") for title, anchor in anchors.items())),
        )
        body = (tag("section", tag("h2", title), *sections[title], id=anchor) for title, anchor in anchors.items())
        return self._page.text(f"{name} · Passlens report", [header, tag("main", *body)])

    def _verify(self) -> Iterator[Content]:
        if self._checks is None:
            yield tag("p", "The results were not compared: the report was made with --no-verify.", style="ink-muted")
            return
        verification = self._checks.verification
        inputs = verification.inputs and f"Compared on {verification.inputs}"
        yield _notice(*_VERDICTS[verification.outcome], verification.message, inputs)
        if blame := verification.blame:
            at = self._subject.timeline.after_steps(blame.step_index + 1)
            yield self._page.figures(self._story(self._view(at), at, Extent.SUMMARY).figures)
        errors = self._checks.structural_errors
        for error in errors[:MOST_NODES_LISTED]:
            yield _notice(_invalid(error), "error", error.remark.message)
        yield _more(len(errors) - MOST_NODES_LISTED)

    def _notes(self) -> Iterator[Content]:
        for number, note in enumerate(self._subject.desk.notes, 1):
            yield _notice(f"{number}  {note.node.label}", "note", note.text)

    def _pipeline(self) -> Iterator[Content]:
        summary = self._summary
        columns = {"Pass": "", "Steps": "number", "Change": "number", "Nodes": "number", "What it does": "prose"}
        is_long = len(summary.rows) - len(self._active) > MOST_IDLE_IN_TABLE
        nodes, listed, idle = summary.nodes_before, list[list[Content]](), list[list[Content]]()
        for row in summary.rows:
            nodes += row.node_change
            name = run_name(row)
            steps = f"{row.steps:,}" if row.status is Status.RAN else row.status.value
            cells: list[Content] = [name, steps, signed(row.node_change), f"{nodes:,}", row.summary]
            if _is_active(row):
                listed.append([tag("a", name, href=f"#{self._anchor(row)}"), *cells[1:]])
            else:
                cells[2:4] = "", ""
                (idle if is_long else listed).append([tag("span", cell, style="ink-muted") for cell in cells])
        yield table(columns, listed) if listed else None
        if idle:
            yield folded([f"{counted(len(idle), 'pass', 'passes')} that changed nothing"], table(columns, idle))
        if not summary.rows:
            yield tag("p", "No pass ran.", style="ink-muted")
        if settings := summary.config.settings:
            rows = [(key, json.dumps(value, ensure_ascii=False, default=str)) for key, value in settings.items()]
            yield table({"Setting": "", "Value": ""}, rows, "compact")

    def _anchor(self, row: PassRow) -> str:
        return f"pass-{self._active.index(row) + 1}"

    def _operator_counts(self) -> Iterator[Content]:
        rows = (
            (op, f"{before:,}", f"{after:,}", _change(after - before))
            for op, before, after in self._session.operator_counts(replace(self._view(WHOLE), offload=None))
        )
        yield table({"Operator": "", "Before": "number", "After": "number", "Change": "number"}, rows, "compact")

    def _story(self, view: View, position: Position, extent: Extent) -> Story:
        request = Request(extent, is_embedded=True)
        return exporting.story(self._session, view, position, request)

    def _passes(self) -> Iterator[Content]:
        stories = [self._story(self._view(at), at, Extent.SUMMARY) for at in map(position_of, self._active)]
        if not stories:
            yield tag("p", "No pass changed the graph.", style="ink-muted")
        yield from self._page.legend([figure for story in stories for figure in story.figures])
        for row, story in zip(self._active, stories, strict=True):
            yield tag("h3", story.title, id=self._anchor(row))
            yield tag("p", *inked("span", story.counts), style="counts")
            yield from inked("p", story.remarks)
            yield self._page.figures(story.figures)
            if story.footnotes:
                yield folded([story.footnotes[0][0]], tag("ul", *inked("li", story.footnotes[1:])))

    def _partitions(self) -> Iterator[Content]:
        session, view = self._session, self._result
        groups = session.groups(view)
        if not groups and not view.offload:
            hint = " Name a target with --target to see what it would take." if session.targets() else ""
            yield tag("p", f"There are none.{hint}", style="ink-muted")
            return
        if offload := exporting.offload_of(session, view):
            yield _notice(offload.label, "accent", offload.figures, *offload.problems, offload.caveat)
        for fold_groups in (False, True):
            shown = replace(view, arrangement=replace(view.arrangement, fold_groups=fold_groups))
            if session.scenery(shown).layout.outline.length <= LONGEST_PICTURE:
                figures = self._story(shown, WHOLE if view.end else ORIGINAL, Extent.GRAPH).figures
                yield from (self._page.figures(figures), *self._page.legend(figures))
                break
        rows = [
            (group.label, f"{group.size:,}", group.crossing, tag("div", group.reason, _members(group.hits, group.size)))
            for group in groups[:MOST_ROWS]
        ]
        columns = {"Partition": "", "Nodes": "number", "Crossing": "number", "Why": "prose"}
        if not any(group.crossing for group in groups):
            del columns["Crossing"]
        yield from _long_table(columns, [row if "Crossing" in columns else (*row[:2], row[3]) for row in rows])
        yield _more(len(groups) - MOST_ROWS)
        if fixes := session.fixes(view):
            yield tag("h3", "What to fix first")
            lines = [(fix.cause, f"{fix.count:,}", fix.effect) for fix in fixes]
            yield from _long_table({"Cause": "prose", "Nodes": "number", "Without it": "prose"}, lines)

    def _findings(self) -> Iterator[Content]:
        findings = self._session.findings(self._summary.trace, self._result)
        if not findings:
            yield tag("p", "There are none.", style="ink-muted")
        yield from map(_finding, findings[:MOST_ROWS])
        yield _more(len(findings) - MOST_ROWS)


def _is_active(row: PassRow) -> bool:
    return bool(row.steps) or row.status is Status.FAILED


def _long_table(columns: dict[str, str], rows: Sequence[Sequence[Content]]) -> Iterator[Content]:
    """It starts with only its first rows in sight."""
    if rows:
        yield table(columns, rows[:ROWS_IN_SIGHT])
    if rest := rows[ROWS_IN_SIGHT:]:
        yield folded([f"{len(rest):,} more"], table(columns, rest))


def _notice(heading: str, ink: str, *lines: str) -> Element:
    paragraphs = (tag("p", line, style="note") for line in lines if line)
    return tag("div", tag("b", heading), *paragraphs, style=f"notice ink-{ink}")


def _invalid(error: StructuralError) -> str:
    return f"The graph is invalid after {error.blame}"


def _change(change: int) -> Element:
    return tag("span", signed(change), style="ink-added" if change > 0 else "ink-removed" if change else "ink-muted")


def _more(count: int, name: str = "p") -> Element | None:
    return tag(name, f"… and {count:,} more", style="ink-muted") if count > 0 else None


def _listed(hits: Sequence[Hit], count: int) -> Element:
    items = [tag("li", tag("b", hit.title), "  ", hit.text) for hit in hits[:MOST_NODES_LISTED]]
    return tag("ul", *items, _more(count - len(items), "li"))


def _members(hits: Sequence[Hit], count: int) -> Element:
    return folded(["Its nodes"], _listed([hit for hit in hits if hit.node is not None], count))


def _finding(finding: Finding) -> Element:
    summary: list[Content] = [
        tag("b", finding.outcome.value.capitalize(), style=f"ink-{_OUTCOME_INKS.get(finding.outcome, 'muted')}"),
        f" {finding.cause} ",
        tag("span", f"{finding.source} · × {finding.count:,}", style="ink-muted small"),
    ]
    return folded(summary, _listed(finding.hits, finding.count))
