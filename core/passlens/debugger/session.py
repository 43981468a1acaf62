"""One open file, as a front end sees it. Every answer is small, whatever the size of the graph."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from passlens.debugger import aiming
from passlens.debugger.document import Document, save
from passlens.debugger.findings import MOST_HITS, group_by_cause
from passlens.debugger.inspection import inspect
from passlens.debugger.listing import text_diff
from passlens.debugger.messages import (
    Aim,
    Finding,
    Goal,
    GroupRow,
    Hit,
    Inspection,
    Line,
    Opened,
    Position,
    Selection,
    Shown,
    StepRow,
    Summary,
    View,
)
from passlens.debugger.report import every_node
from passlens.debugger.runner import Runner
from passlens.debugger.search import search
from passlens.debugger.stage import Scenery, Stage
from passlens.debugger.summary import step_row
from passlens.debugger.timeline import ORIGINAL
from passlens.ir import Node
from passlens.passes import Config, Trace
from passlens.picture.comparison import group_tint
from passlens.picture.scene import DETAIL_ZOOM, Box, Piece, Side

MOST_SEARCH_HITS = 200


class StaleViewError(Exception):
    """The view is of a trace that later runs have replaced."""


class Session:
    def __init__(self, path: Path, report: Callable[[Summary | Exception], None] = lambda event: None) -> None:
        """`report` is told, from another thread, how a run goes."""
        self.document = Document(path, mapped=True)
        self._runner = Runner(self.document, report)
        self._stage = Stage(self.document.module, self.document.dialect.hints)

    def opened(self) -> Opened:
        document, dialect = self.document, self.document.dialect
        return Opened(document.path, document.module.operator_count, dialect.save_suffixes, dialect.hints.plumbing_name)

    # Running

    def configure(self, options: dict[str, Any]) -> Summary:
        """The pass list for the keyword arguments of `Document.configure`. Nothing runs yet."""
        return self._runner.prepare(self.document.configure(**options))

    def run(self, config: Config, number: int) -> None:
        self._runner.start(config, number)

    def cancel(self) -> None:
        self._runner.cancel()

    def save(self, view: View, steps: int, path: Path) -> None:
        self.document.detach()
        save(self._stage.state(self._trace(view), steps), path)

    def _trace(self, view: View) -> Trace | None:
        trace = self._runner.traces.get(view.trace)
        if trace is None and view.end:
            raise StaleViewError
        return trace

    def scenery(self, view: View) -> Scenery:
        return self._stage.scenery(self._trace(view), view)

    # Pictures

    def lay_out_start(self) -> None:
        """Gets the first picture ready while the window is still starting."""
        scenery = self.scenery(View())
        scenery.pieces([Side.AFTER], scenery.layout.outline.bands_in(Box(0, 0, 1, 1500)))

    def show(self, view: View, aim: Aim, sides: Sequence[Side], selection: Selection | None) -> Shown:
        scenery = self.scenery(view)
        found = self._find_again(scenery, selection)
        if selection and found:
            aim = replace(aim, nodes=tuple(found.node if node == selection.node else node for node in aim.nodes))
        while (arrangement := aiming.arrangement_for(scenery, aim)) != view.arrangement:
            view = replace(view, arrangement=arrangement)
            scenery = self.scenery(view)
        goal, focus, box = aiming.locate(scenery, aim)
        comparison, outline, trace = scenery.comparison, scenery.layout.outline, self._trace(view)
        region = aim.region if box is None else box if goal is Goal.START else _around(box, aim.region, goal)
        is_step = view.after - view.before == 1
        step = scenery.span.steps[comparison.before] if is_step else None
        return Shown(
            view,
            scenery.layout_number,
            outline,
            comparison.marks(),
            aiming.crumbs(scenery),
            step_row(step) if step else None,
            step.matched[: aiming.MOST_FRAMED] if step else (),
            comparison.counts(),
            (self._stage.state(trace, view.before).operator_count, self._stage.state(trace, view.after).operator_count),
            goal,
            focus,
            box,
            found,
            scenery.pieces(sides, outline.bands_in(region)) if aim.zoom >= DETAIL_ZOOM or goal is Goal.START else {},
        )

    def _find_again(self, scenery: Scenery, selection: Selection | None) -> Selection | None:
        if selection is None:
            return None
        nodes = scenery.span.latest
        node = nodes.get(selection.node)
        if (
            selection.label
            and selection.node not in self.document.module
            and not (node and node.label == selection.label)
        ):
            node = next((other for other in nodes.values() if other.label == selection.label), None)
        return Selection(node.id, node.label) if node else selection

    def pieces(self, view: View, sides: Sequence[Side], indexes: Sequence[int]) -> dict[tuple[Side, int], Piece]:
        return self.scenery(view).pieces(sides, indexes)

    def text_diff(self, view: View) -> list[Line]:
        return text_diff(self.scenery(view))

    # Queries

    def inspect(self, view: View, node: int | None) -> Inspection:
        """Of the graph that is shown, if there is no node. A node that neither state has is shown as it last was."""
        trace, scenery = self._trace(view), self.scenery(view)
        graph = scenery.span.root if view.arrangement.graph is None else view.arrangement.graph
        for subject in (node, graph, scenery.span.root):
            if subject is not None and (steps := self._state_with(trace, view, subject)) is not None:
                return inspect(self.document.dialect, trace, scenery, self._stage.state(trace, steps), subject)
        raise AssertionError("the main graph is in every state")

    def _state_with(self, trace: Trace | None, view: View, node: int) -> int | None:
        span = self.scenery(view).span
        for steps in (view.after, view.before):
            if span.at(node, steps - view.start):
                return steps
        for index, step in enumerate(trace.steps if trace else ()):
            for before, after in step.edits:
                if index < view.before and after is None and before and before.id == node:
                    return index
                if index >= view.after and before is None and after and after.id == node:
                    return index + 1
        return None

    def steps(self, view: View, first: int, count: int) -> list[StepRow]:
        trace = self._trace(view)
        return [step_row(step) for step in trace.steps[first : first + count]] if trace else []

    def search(self, view: View, query: str) -> tuple[int, list[Hit]]:
        """How many nodes of the two states match, and the first of them."""
        scenery = self.scenery(view)
        times = scenery.comparison.before, scenery.comparison.after
        found = search({node.id: node for time in times for node in scenery.span.nodes_at(time)}.values(), query)
        return len(found), [self._hit(node) for node in found[:MOST_SEARCH_HITS]]

    def _hit(self, node: Node) -> Hit:
        type_ = next((port.type for port in node.outputs if port.type), "")
        title = self.document.dialect.hints.title(node) if node.op else node.role.value
        return Hit(node.id, node.label, f"{title}  {type_}".strip())

    def findings(self, view: View) -> list[Finding]:
        trace = self._trace(view)
        if trace is None:
            return []
        remarks = [(remark, ORIGINAL) for remark in trace.notes]
        listed: Counter[str] = Counter()
        for run in trace.runs[:]:
            listed[run.name] += run.round == 1 or bool(run.steps)
            remarks += [(remark, Position(run.name, listed[run.name] - 1)) for remark in run.remarks]
        return group_by_cause(remarks, every_node(trace))

    def operator_counts(self, view: View) -> list[tuple[str, int, int]]:
        """Each operator with its count before and after."""
        trace = self._trace(view)
        before, after = (self._stage.state(trace, steps).operator_counts() for steps in (view.before, view.after))
        rows = [(op, before.get(op, 0), after.get(op, 0)) for op in {**before, **after}]
        return sorted(rows, key=lambda row: (-abs(row[2] - row[1]), -row[2], row[0]))

    def groups(self, view: View) -> list[GroupRow]:
        module = self._stage.state(self._trace(view), view.after)
        return [
            GroupRow(
                group.label,
                group_tint(index, group),
                len(group.nodes),
                group.reason,
                tuple(self._hit(module[node]) for node in group.nodes[:MOST_HITS] if node in module),
            )
            for index, group in enumerate(module.groups)
        ]


def _around(box: Box, region: Box, goal: Goal) -> Box:
    """What may be in view once the box is: a node that is kept in place can be at any edge of it."""
    scale = 2 if goal is Goal.KEEP else 1
    x, y = box.centre
    return Box(x - region.width * scale / 2, y - region.height * scale / 2, region.width * scale, region.height * scale)
