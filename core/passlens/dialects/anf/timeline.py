"""A dump folder as a pipeline: one pass for each file, which brings its lane to the state that the file shows.

All lanes live in one module, side by side. The lane of the first file holds the root; the graphs of the others carry
their lane's key.
"""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from passlens.dialects.anf.dumps import SIDE, Dump, find_dumps
from passlens.dialects.anf.model import DIALECT_NAME, printed, without_serial_numbers
from passlens.dialects.anf.reader import read_program
from passlens.dialects.anf.syntax import frames
from passlens.dialects.base import Reading
from passlens.errors import InputError
from passlens.files import read_text
from passlens.ir import NO_GRAPH, Module, Node, Outcome, Remark, Role
from passlens.passes import Pass, PassContext, Trace
from passlens.passes.snapshots import carried_over, follow


def origin(node: Node) -> Hashable:
    """What a node keeps from dump to dump: its source lines, or a graph's name less the numbers around it."""
    if node.role is Role.GRAPH:
        return without_serial_numbers(node.name)
    return frames(printed(node).comments) or None


class Timeline:
    """The `extra` of a dump folder's module."""

    def __init__(self, folder: Path) -> None:
        self._dumps = find_dumps(folder)
        self._counts: dict[str, int] = {}
        """The CNodes of each file that has been read."""

    def first(self) -> Reading:
        """What is wrong with a dump is said by its pass, and stops nothing."""
        problems = []
        for dump in self._dumps:
            try:
                module = read_program(read_text(dump.path), dump.path).module
            except InputError as error:
                problems.append(error)
            else:
                self._main, module.extra = dump, self
                self._first_count = module.operator_count
                return Reading(module)
        raise problems[0]

    def passes(self) -> list[Pass]:
        return [
            Pass(
                dump.name,
                f"The graph as {dump.file} shows it. The steps are inferred.",
                partial(self._run, dump),
                section=dump.section,
                details={"file": dump.file, "lane": dump.lane},
            )
            for dump in self._dumps
        ]

    def _key(self, dump: Dump) -> str:
        return "" if dump.lane == self._main.lane else f"{dump.compilation}/{dump.lane}"

    def _run(self, dump: Dump, context: PassContext) -> None:
        key, module = self._key(dump), context.module
        try:
            text = read_text(dump.path)
            # Most steps change nothing, and then their dump is the last one over again.
            last_text, count = module.derived.get((Timeline, key), (None, 0))
            reading = None if text == last_text else read_program(text, dump.path)
        except InputError as error:
            context.remark(Remark(None, "unreadable-dump", Outcome.WARNING, str(error), cause="A dump was skipped"))
            return
        self._counts[dump.file] = count = reading.module.operator_count if reading else count
        if reading is not None:
            module.derived[Timeline, key] = text, count
            self._follow(context, dump, reading, is_first=last_text is None)
        self._close_lanes(context, dump)

    def _follow(self, context: PassContext, dump: Dump, reading: Reading, is_first: bool) -> None:
        key, module = self._key(dump), context.module
        snapshot = _in_lane(reading.module, key, dump)
        ids = follow(context, snapshot, origin=origin, part=_lane(module, key), renames_interface=False)
        for remark in reading.remarks:
            if context.steps or is_first or remark.outcome is Outcome.ERROR or remark.node is None:
                context.remark(carried_over(remark, ids, dump.file))

    def _close_lanes(self, context: PassContext, dump: Dump) -> None:
        """Those of earlier compilations go, and a graph that was shown alone goes with the next change elsewhere."""
        keys = {printed(graph).lane for graph in context.module.members(NO_GRAPH)} - {""}
        over = {key for key in keys if not key.startswith(f"{dump.compilation}/")}
        if context.steps and dump.lane != SIDE:
            over.update(key for key in keys if key.endswith(SIDE))
        if over:
            graphs = [graph for graph in context.module.members(NO_GRAPH) if printed(graph).lane in over]
            with context.step("end-of-lane", "No later dump shows these graphs.", graphs, inferred=True) as editor:
                for graph in graphs:
                    editor.remove(graph)
            for key in over:
                context.module.derived.pop((Timeline, key), None)

    def report(self, trace: Trace) -> dict[str, Any]:
        """The figures of each file's own lane, in place of those of the whole module."""
        by_file = {dump.file: dump for dump in self._dumps}
        latest = {"": self._first_count}
        runs = []
        for run in trace.passes:
            details = trace.plan.slots[run.slot].definition.details
            dump = by_file.get(details.get("file", ""))
            key = self._key(dump) if dump else ""
            before = latest.get(key, 0)
            # A pass without a file is a plugin's.
            latest[key] = self._counts.get(dump.file, before) if dump else before + run.nodes_after - run.nodes_before
            figures = {"steps": len(run.steps), "nodes_before": before, "nodes_after": latest[key]}
            output = {"output": run.output} if run.output else {}
            runs.append({"name": run.name, **figures, "seconds": run.seconds, "round": run.round, **output, **details})
        return {"passes": runs, "nodes_after": latest[""]}


def _lane(module: Module, key: str) -> Module:
    graphs = [graph for graph in module.members(NO_GRAPH) if printed(graph).lane == key]
    if len(graphs) == len(module.members(NO_GRAPH)):
        return module.copy()
    nodes = [node for graph in graphs for node in (graph, *module.members(graph.id))]
    entry = next((graph.id for graph in graphs if graph.id == module.root or printed(graph).is_entry), NO_GRAPH)
    return Module(DIALECT_NAME, nodes, entry)


def _in_lane(snapshot: Module, key: str, dump: Dump) -> Module:
    for graph in snapshot.graphs() if key else ():
        extra = replace(printed(graph), lane=key, is_entry=graph.id == snapshot.root)
        name = f"{graph.name} (alone)" if dump.lane == SIDE else graph.name
        snapshot.swap(graph, replace(graph, name=name, extra=extra))
    return snapshot
