"""Two states as a text diff, one node to a line."""

from collections.abc import Iterator
from itertools import islice

from passlens.debugger.messages import Line
from passlens.debugger.stage import Scenery
from passlens.errors import InputError
from passlens.ir import Change, Node, Role, Tensor, Value
from passlens.ir.module import file_order
from passlens.picture.hints import value_text
from passlens.picture.scene import Scope
from passlens.wording import counted

CONTEXT = 2
SCOPE_DEPTH = 4
MOST_LINES = 20_000
LONGEST_LINE = 400


def text_diff(scenery: Scenery) -> list[Line]:
    """The changed lines with some context; the whole listing where nothing changes."""
    lines = list(islice(_lines(scenery), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        lines[-1] = Line(Change.NONE, None, f"Only the first {MOST_LINES:,} lines are shown.")
    return lines


def _lines(scenery: Scenery) -> Iterator[Line]:
    span, comparison = scenery.span, scenery.comparison
    times = comparison.before, comparison.after
    alive = (node for node in span.latest.values() if any(span.at(node.id, time) for time in times))
    nodes = sorted((n for n in alive if n.role is not Role.GRAPH), key=lambda n: (n.graph, *file_order(n)))
    # Inferred types are on nearly every line, and would bury any other change.
    changes = {
        node: how for node, how in comparison.changes.items() if how is not Change.ANNOTATED
    } or comparison.changes
    changed = [place for place, node in enumerate(nodes) if node.id in changes]
    wanted = {near for place in changed for near in range(place - CONTEXT, place + CONTEXT + 1)}
    heading: tuple[int, Scope] | None = None
    skipped = 0
    for place, node in enumerate(nodes):
        if changed and place not in wanted:
            skipped += 1
            continue
        scope = node.scope[:SCOPE_DEPTH] if node.op or node.scope or not heading else heading[1]
        if skipped:
            yield Line(Change.NONE, None, f"… {counted(skipped, 'unchanged line')}")
            skipped = 0
        if heading != (node.graph, scope):
            heading = node.graph, scope
            yield Line(Change.NONE, None, " / ".join([span.latest[node.graph].label, *scope]))
        old, new = (_line(scenery, node.id, time, scope) for time in times)
        is_only_typed = node.id in comparison.changes and node.id not in changes
        if is_only_typed or (old == new and changes.get(node.id) is not Change.CHANGED):
            yield Line(Change.NONE, node.id, new)
        else:
            yield from (Line(c, node.id, text) for c, text in ((Change.REMOVED, old), (Change.ADDED, new)) if text)


def _line(scenery: Scenery, node_id: int, time: int, scope: Scope) -> str:
    """Names leave out the scope that the heading gives."""
    span = scenery.span
    node = span.at(node_id, time)
    if node is None:
        return ""

    def name(value: Value | None) -> str:
        source = None if value is None else span.at(value.node, time)
        if source is None or value is None:
            return "_"
        whole = source.outputs[value.index].name or source.label + (f"#{value.index}" if value.index else "")
        return whole.removeprefix(f"/{'/'.join(scope)}/").removeprefix(f"{'/'.join(scope)}/") if scope else whole

    results = ", ".join(name(node.value(index)) for index in range(len(node.outputs))) or node.label
    text = f"{results} = {node.op or node.role.value}"
    if node.inputs:
        text += f"({', '.join(map(name, node.inputs))})"
    if details := _details(node) + [f"{link.label}=@{span.latest[link.node].label}" for link in node.links]:
        text += f" {{{', '.join(details)}}}"
    if any(port.type for port in node.outputs):
        text += f" : {', '.join(str(port.type or '?') for port in node.outputs)}"
    return " ".join(text[:LONGEST_LINE].split()) + ("…" if len(text) > LONGEST_LINE else "")


def _details(node: Node) -> list[str]:
    try:
        return [f"{name}={value_text(value)}" for name, value in node.attrs.items()]
    except InputError:
        return [f"{name}={'?' if isinstance(v, Tensor) else value_text(v)}" for name, v in node.attrs.items()]
