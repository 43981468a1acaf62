"""One open file, as a front end sees it. Every answer is small, whatever the size of the graph."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from passlens.debugger import aiming, breakpoints, offloading, placing, tables
from passlens.debugger.document import Document, save
from passlens.debugger.inspection import find_state, inspect
from passlens.debugger.listing import text_diff
from passlens.debugger.messages import (
    Aim,
    Finding,
    Fix,
    Goal,
    GroupRow,
    Hit,
    Inspection,
    Line,
    NodeName,
    Opened,
    Shown,
    StepRow,
    Summary,
    ToolRow,
    Verdict,
    View,
)
from passlens.debugger.pinning import Pin
from passlens.debugger.report import every_node
from passlens.debugger.runner import Runner
from passlens.debugger.search import search
from passlens.debugger.stage import Scenery, Stage
from passlens.debugger.summary import skip_of, step_row
from passlens.debugger.why_not import verdicts
from passlens.debugger.workspace import Input, Workspace, content_hash
from passlens.errors import unknown_name
from passlens.ir import Dim, Role
from passlens.passes import Config, Trace
from passlens.picture.scene import DETAIL_ZOOM, Box, Piece, Side

MOST_SEARCH_HITS = 200


class StaleViewError(Exception):
    """The view is of a trace that later runs have replaced."""


class Session:
    def __init__(self, document: Document, report: Callable[[Summary | Exception], None] = lambda event: None) -> None:
        """`report` is told, from another thread, how a run goes."""
        self.document = document
        self._runner = Runner(document, report)
        self._stage = Stage(document.module, document.dialect.hints)
        self._pin: Pin | None = None

    def opened(self) -> Opened:
        document, dialect = self.document, self.document.dialect
        return Opened(
            document.path,
            document.module.operator_count,
            dialect.save_suffixes,
            dialect.hints.plumbing_name,
            dialect.hides_idle_passes(document.module),
            tuple(dialect.config_exports()),
            dialect.verifier() is not None,
        )

    # Running

    def configure(self, options: dict[str, Any]) -> Summary:
        """The pass list for the keyword arguments of `Document.configure`. Nothing runs yet."""
        return self._runner.prepare(self.document.configure(**options))

    def default_config(self) -> Config:
        return self.document.registry.plan().config

    def tools(self) -> list[ToolRow]:
        tools = self.document.registry.tools()
        return [ToolRow(tool.name, tool.title, "" if tool.is_installed else tool.install_command) for tool in tools]

    @classmethod
    def finished(cls, document: Document, config: Config) -> tuple[Self, Summary]:
        """One whose pipeline has run, for those who have nothing to do meanwhile."""
        events: list[Summary | Exception] = []
        session = cls(document, events.append)
        session.run(config, 1)
        session._runner.wait()
        if isinstance(last := events[-1], Exception):
            raise last
        return session, last

    def run(self, config: Config, number: int) -> None:
        self._runner.start(config, number)

    def cancel(self) -> None:
        self._runner.cancel()

    def _trace(self, view: View) -> Trace | None:
        trace = (self._pin.traces if self._pin and view.trace < 0 else self._runner.traces).get(view.trace)
        if trace is None and (view.end or view.trace < 0):
            raise StaleViewError
        return trace

    def trace_of(self, view: View) -> Trace:
        if (trace := self._trace(view)) is None:
            raise StaleViewError
        return trace

    def scenery(self, view: View, is_drawn: bool = True) -> Scenery:
        trace, stage = self._trace(view), self._stage_of(view)
        if view.pinned and self._pin and trace:
            return self.scenery(self._pin.view_to(view, trace, self._stage), is_drawn)
        return stage.scenery(trace, view) if is_drawn else stage.undrawn(trace, view)

    def _stage_of(self, view: View) -> Stage:
        return self._pin.stage if self._pin and view.trace < 0 else self._stage

    # Files

    def save(self, view: View, steps: int, path: Path) -> None:
        self.document.detach()
        save(self.scenery(view).state(steps), path)

    def export_config(self, title: str, config: Config, path: Path) -> None:
        self.document.dialect.config_exports()[title](self.document.registry.plan(config), path)

    def hashed(self, inputs: Sequence[Input]) -> tuple[Input, ...]:
        return tuple(Input(each.path, content_hash(Path(each.path))) for each in inputs)

    def changed_inputs(self, workspace: Workspace) -> list[Path]:
        return workspace.changed_inputs()

    # Pictures

    def lay_out_start(self) -> None:
        """Gets the first picture ready while the window is still starting."""
        scenery = self.scenery(View())
        scenery.pieces([Side.AFTER], scenery.layout.outline.bands_in(Box(0, 0, 1, 1500)))

    def show(self, view: View, aim: Aim, sides: Sequence[Side], selection: NodeName | None) -> Shown:
        scenery = self.scenery(view)
        found = selection.find_in(scenery.span.latest) if selection else None
        nodes = (found.id if found and selection and node == selection.id else node for node in aim.nodes)
        sought = aim.sought.find_in(scenery.span.latest) if aim.sought else None
        if aim.sought and sought is None and aim.sought == NodeName(aim.sought.label):
            # A name without an id was typed. A stored one may be gone for good reason.
            raise unknown_name("node", aim.sought.label, (node.label for node in scenery.span.latest.values()))
        aim = aiming.at_outcome(scenery, replace(aim, nodes=(sought.id,) if sought else tuple(nodes)))
        while (arrangement := aiming.arrangement_for(scenery, aim)) != scenery.view.arrangement:
            scenery = self.scenery(replace(scenery.view, arrangement=arrangement))
        view, comparison, outline = scenery.view, scenery.comparison, scenery.layout.outline
        goal, focus, box = aiming.locate(scenery, aim)
        region = aim.region if box is None else box if goal is Goal.START else aiming.around(box, aim.region, goal)
        first = aim.since if view.before == view.after and view.trace > 0 else view.before
        step = scenery.trace.steps[first] if scenery.trace and view.after - first == 1 else None
        return Shown(
            view,
            scenery.layout_number,
            outline,
            comparison.marks(),
            aiming.crumbs(scenery),
            step_row(step, skip_of(scenery.trace, first)) if step and scenery.trace else None,
            aiming.pointed_at(scenery, step.matched) if step and not step.inferred else (),
            comparison.counts(),
            (scenery.state(view.before).operator_count, scenery.state(view.after).operator_count),
            placing.offload_summary(*scenery.placements) if scenery.placements else None,
            goal,
            focus,
            box,
            NodeName.of(found) if found else selection,
            scenery.pieces(sides, outline.bands_in(region)) if aim.zoom >= DETAIL_ZOOM or goal is Goal.START else {},
        )

    def pieces(self, view: View, sides: Sequence[Side], indexes: Sequence[int]) -> dict[tuple[Side, int], Piece]:
        return self.scenery(view).pieces(sides, indexes)

    def text_diff(self, view: View) -> list[Line]:
        return text_diff(self.scenery(view))

    def pin(self, view: View) -> None:
        self._pin = Pin(self.scenery(view))

    # Nodes

    def inspect(self, view: View, node: int | None, rule: str | None = None) -> Inspection:
        """Of the graph that is shown, if there is no node. With a rule, it says why that does not apply."""
        return inspect(self.document.dialect, self.scenery(view), node, rule)

    def why_not(self, view: View, node: int) -> list[Verdict]:
        scenery, plan = self.scenery(view), self.trace_of(view).plan
        if (steps := find_state(scenery, node)) is None:
            return []
        module = scenery.stage.state(scenery.trace, steps, to_edit=True)
        return verdicts(module, plan, module[node])

    def find_nodes(self, view: View, names: Sequence[NodeName]) -> list[tuple[int, int | None] | None]:
        """For each, its id and, if the view does not have it, a state that does. None for one that never exists."""
        scenery = self.scenery(view)
        every = scenery.stage.lineage(scenery.trace)[1] if scenery.trace else scenery.span.latest
        found = (name.find_in(every) for name in names)
        return [
            (node.id, None if node.id in scenery.span.latest else find_state(scenery, node.id)) if node else None
            for node in found
        ]

    def search(self, view: View, query: str) -> tuple[int, list[Hit]]:
        """How many nodes of the two states match, and the first of them."""
        scenery = self.scenery(view)
        times = scenery.comparison.before, scenery.comparison.after
        found = search({node.id: node for time in times for node in scenery.span.nodes_at(time)}.values(), query)
        return len(found), [tables.node_hit(node, scenery.layout.hints) for node in found[:MOST_SEARCH_HITS]]

    # Steps

    def steps(self, view: View, first: int, count: int) -> list[StepRow]:
        return [step_row(step) for step in self.trace_of(view).steps[first : first + count]]

    def stops(self, view: View, points: Sequence[breakpoints.Breakpoint]) -> list[tuple[int, breakpoints.Breakpoint]]:
        trace = self.trace_of(view)
        return list(breakpoints.stops(trace.steps, points, self._stage.lineage(trace)[1]))

    def possible_breakpoints(self, view: View) -> list[breakpoints.Breakpoint]:
        trace = self.trace_of(view)
        return breakpoints.possible(trace, every_node(trace).values())

    # Tables

    def findings(self, trace_number: int, shown: View | None) -> list[Finding]:
        """Those of the whole trace, and those of the target on the state that is shown."""
        trace = self.trace_of(View(trace_number))
        remarks = tables.placed_remarks(trace)
        if shown is not None and shown.offload and (placements := self.scenery(shown).placements):
            remarks += [(remark, None) for remark in placements[1].problems]
        return tables.findings(remarks, every_node(trace))

    def operator_counts(self, view: View) -> list[tuple[str, int, int]]:
        trace, stage = self._trace(view), self._stage_of(view)
        return tables.operator_counts(
            *(stage.state(trace, steps).operator_counts() for steps in (view.before, view.after))
        )

    def groups(self, view: View) -> list[GroupRow]:
        has_any = view.offload or self._stage_of(view).state(self._trace(view), view.after).groups
        return tables.groups(self.scenery(view)) if has_any else []

    # Offload

    def targets(self) -> dict[str, str]:
        return offloading.target_titles(self.document.dialect.name)

    def check_target(self, name: str) -> None:
        offloading.find_target(self.document.dialect.name, name)

    def fixes(self, view: View) -> list[Fix]:
        placements = self.scenery(view).placements
        return placing.fixes(placements[1]) if placements else []

    def partition_count(self, view: View) -> int:
        """After the view, which is not laid out for this."""
        assert view.offload is not None
        return self._stage.placement(self._trace(view), view.after, view.offload).summary.partitions

    def inputs(self, view: View) -> list[tuple[str, tuple[Dim, ...] | None, tuple[Dim, ...] | None]]:
        """The name of each input of the main graph, with its shape in the file and at the end of the trace."""
        original, trace = self.document.module, self.trace_of(view)
        result = self._stage.state(trace, len(trace.steps))
        nodes = [n for n in original.members(original.root, Role.INPUT) if not self.document.dialect.hints.is_inline(n)]
        types = ((n.name, n.outputs[0].type, result.nodes.get(n.id, n).outputs[0].type) for n in nodes)
        return [
            (name, declared.shape if declared else None, now.shape if now else None) for name, declared, now in types
        ]

    def shape_settings(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
        return self.document.dialect.shape_settings(shapes)
