"""What the inspector says about one node."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from passlens.debugger.history import history_rows, titled
from passlens.debugger.messages import Inspection, Row
from passlens.debugger.placing import group_facts, verdict_rows
from passlens.debugger.stage import Scenery
from passlens.debugger.weights import describe_tensor
from passlens.debugger.why_not import verdicts
from passlens.dialects.base import Dialect
from passlens.ir import NO_GRAPH, Change, Group, Module, Node, Outcome, Remark, Role, Tensor, Value
from passlens.ir.remark import GRAVITY
from passlens.passes import Status
from passlens.picture.hints import Family, value_text
from passlens.picture.scene import Kind, Side
from passlens.wording import shortened

MOST_ROWS = 40
MOST_RELATED = 6
LONGEST_TEXT = 600
LONGEST_FACT = 300
LONGEST_TRACEBACK = 3000


def find_state(scenery: Scenery, node: int) -> int | None:
    """A state that has the node: one of the two that are shown, or else its last before them or its first after."""
    view, trace = scenery.view, scenery.trace
    for steps in (view.after, view.before):
        if scenery.span.at(node, steps - view.start):
            return steps
    for index in scenery.stage.lineage(trace)[0].steps_at(node) if trace else ():
        assert trace is not None
        if index < view.after and any(gone.id == node for gone in trace.steps[index].removed):
            return index
        if index >= view.after and any(new.id == node for new in trace.steps[index].added):
            return index + 1
    return None


def inspect(dialect: Dialect, scenery: Scenery, wanted: int | None, rule: str | None = None) -> Inspection:
    hints, comparison, trace = dialect.hints, scenery.comparison, scenery.trace
    candidates = (each for each in (wanted, scenery.view.arrangement.graph, scenery.span.root) if each is not None)
    node_id, steps = next((each, steps) for each in candidates if (steps := find_state(scenery, each)) is not None)
    module = scenery.stage.state(trace, steps, to_edit=rule is not None)
    node = module[node_id]
    old, new = (scenery.span.at(node_id, time) for time in (comparison.before, comparison.after))
    describer = _Describer(dialect, scenery, module, node, old if old and new else node)
    own = [r for r in scenery.remarks if r.node == node_id or (r.node is None and node_id == module.root)]
    is_finished = trace is not None and bool(trace.runs) and Status.PENDING not in trace.statuses
    explained = (
        dialect.explain(trace, trace.original[node_id]) if trace and is_finished and node_id in trace.original else []
    )
    said = {(remark.rule, remark.cause) for remark in explained}
    asked = (
        [verdict.remark for verdict in verdicts(module, trace.plan, node, rule)] if trace and rule and node.op else []
    )
    group = comparison.overlays[Side.AFTER].membership.get(node_id)
    notes = (Row(str(number), text) for other, number, text in comparison.notes if other == node_id)
    sections = [
        ("Notes", notes),
        ("Folded away", _fold_rows(scenery, node_id)),
        ("Why not here?", _remark_rows(scenery, asked)),
        ("Offload", _offload_rows(scenery, node_id)),
        ("Findings", _remark_rows(scenery, sorted((r for r in own if (r.rule, r.cause) not in said), key=_gravity))),
        ("Traceback", _traceback_rows(scenery, node_id)),
        ("Partition", _group_rows(group[1]) if group else ()),
        ("Why", _remark_rows(scenery, explained)),
        ("Attributes", describer.attributes()),
        ("Inputs", describer.graph_members(Role.INPUT) if node.role is Role.GRAPH else describer.inputs()),
        ("Outputs", describer.graph_members(Role.OUTPUT) if node.role is Role.GRAPH else describer.outputs()),
        ("Graphs", describer.other_graphs()),
        ("History", history_rows(trace, *scenery.stage.lineage(trace), node, steps) if trace and trace.steps else ()),
        ("About", (Row(name, _text(text.strip(), LONGEST_FACT)) for name, text in hints.facts(node))),
    ]
    graphs = [(link.node, link.label) for link in node.links]
    graphs += [(value.node, module[value.node].label) for value in node.inputs if value is not None]
    return Inspection(
        node_id,
        node.op,
        hints.title(node) if node.op else node.role.value.capitalize(),
        node.label,
        hints.family(node) if node.role is Role.OPERATOR else Family.BOUNDARY,
        comparison.change_of(node_id),
        tuple((title, kept) for title, rows in sections if (kept := _limited(list(rows)))),
        tuple((graph, label) for graph, label in graphs if module[graph].role is Role.GRAPH),
        tuple(dialect.node_options(module, node, trace.plan.settings)) if trace else (),
        next((value.node for value in node.inputs if value and not hints.is_inline(module[value.node])), None),
        next((user.id for user in module.users(node_id)), None),
    )


def _limited(rows: list[Row]) -> tuple[Row, ...]:
    return (
        tuple(rows) if len(rows) <= MOST_ROWS else (*rows[:MOST_ROWS], Row("", f"and {len(rows) - MOST_ROWS:,} more"))
    )


def _text(value: Any, longest: int = LONGEST_TEXT) -> str:
    if isinstance(value, list | tuple) and value and all(isinstance(item, Mapping) for item in value):
        text = "\n".join(
            "• " + ", ".join(value_text(part) for part in item.values() if part is not None) for item in value
        )
    else:
        text = str(value.type) if isinstance(value, Tensor) else value_text(value)
    return shortened(text, longest)


def _numbers(attrs: Mapping[str, Any]) -> str:
    return next((describe_tensor(value) for value in attrs.values() if isinstance(value, Tensor)), "")


class _Describer:
    def __init__(self, dialect: Dialect, scenery: Scenery, module: Module, node: Node, old: Node) -> None:
        self._hints, self._scenery, self._module = dialect.hints, scenery, module
        self._node, self._old = node, old

    def attributes(self) -> Iterator[Row]:
        old, new = self._old.attrs, self._node.attrs
        if self._old.op != self._node.op:
            yield Row("operator", self._node.op, was=self._old.op, change=Change.CHANGED)
        for name in {**new, **old}:
            if name not in new:
                yield Row(name, "", was=_text(old[name]), change=Change.REMOVED)
            elif name not in old:
                yield Row(name, _text(new[name]), _numbers({name: new[name]}), change=Change.ADDED)
            elif old[name] is new[name] or old[name] == new[name]:
                yield Row(name, _text(new[name]), _numbers({name: new[name]}))
            else:
                yield Row(name, _text(new[name]), _numbers({name: new[name]}), _text(old[name]), Change.CHANGED)

    def inputs(self) -> Iterator[Row]:
        module, node, span = self._module, self._node, self._scenery.span
        for index in range(max(len(node.inputs), len(self._old.inputs))):
            value, earlier = node.input(index), self._old.input(index)
            name = self._hints.input_name(node, index)
            was = None if earlier is None or earlier == value else self._name(span.latest[earlier.node], earlier)
            if value is None:
                if was is not None:
                    yield Row(name, "", was=was, change=Change.REMOVED)
                continue
            source = module[value.node]
            notes = [str(type_) if (type_ := module.type_of(value)) else ""]
            change = Change.NONE if earlier == value else Change.ADDED if earlier is None else Change.REWIRED
            if self._hints.is_inline(source) and index < MOST_ROWS:
                notes.append(_numbers(source.attrs) or (self._hints.inline_text(source) if source.attrs else ""))
                if earlier and self._old is not node and self._scenery.comparison.constant_differs(node.id, index):
                    change = Change.CHANGED
            text = self._name(source, value)
            notes = [note for note in dict.fromkeys(notes) if note != text]
            yield Row(name, text, "\n".join(filter(None, notes)), None if was == text else was, change, node=source.id)
        for link in node.links:
            yield Row(link.label, module[link.node].label, node=link.node)

    def _name(self, source: Node, value: Value) -> str:
        return (source.outputs[value.index].name if value.index < len(source.outputs) else "") or source.label

    def outputs(self) -> Iterator[Row]:
        node, old = self._node, self._old
        for index, port in enumerate(node.outputs if node.op or node.role is not Role.OUTPUT else ()):
            is_retyped = index < len(old.outputs) and old.outputs[index].type != port.type
            was = str(old.outputs[index].type or "no type") if is_retyped else None
            change = Change.ANNOTATED if is_retyped else Change.NONE
            yield Row(str(index), port.name or node.label, str(port.type or ""), was, change)
            for user in dict.fromkeys(user for user, _ in self._module.uses(node.value(index))):
                yield Row("read by", titled(user, self._hints.title(user)), node=user.id)

    def graph_members(self, role: Role) -> Iterator[Row]:
        members = [node for node in self._module.members(self._node.id, role) if not self._hints.is_inline(node)]
        for index, node in enumerate(members):
            type_ = (node.outputs[0].type if node.outputs else None) or self._module.type_of(node.input(0))
            yield Row(str(index), node.label, str(type_ or ""), node=node.id)

    def other_graphs(self) -> Iterator[Row]:
        if self._node.id == self._module.root:
            for graph in self._module.members(NO_GRAPH):
                if graph is not self._node:
                    yield Row("function", graph.label, node=graph.id)


def _gravity(remark: Remark) -> int:
    return GRAVITY[remark.outcome]


def _figure(value: Any) -> str:
    """In a shape, None is a size that is unknown."""
    is_shape = isinstance(value, list | tuple) and None in value
    return _text(["?" if size is None else size for size in value] if is_shape else value)


def _remark_rows(scenery: Scenery, remarks: Iterable[Remark]) -> Iterator[Row]:
    for remark in remarks:
        figures = [("value", remark.value), ("limit", remark.limit), ("input", remark.input)]
        unsaid = ((name, _figure(figure)) for name, figure in figures if figure is not None)
        is_said = remark.outcome is Outcome.PASSED or remark.outcome is Outcome.NOT_APPLICABLE
        note = ", ".join(
            f"{name} {text}" for name, text in unsaid if not (is_said and (name == "input" or text in remark.message))
        )
        yield Row(remark.rule, remark.message, note, outcome=remark.outcome)
        for other in remark.related[:MOST_RELATED]:
            if other in scenery.span.latest:
                yield Row("see", scenery.span.latest[other].label, node=other)


def _fold_rows(scenery: Scenery, node: int) -> Iterator[Row]:
    item = scenery.layout.cards.item_of.get(node)
    if item is not None and item.members:
        members = (scenery.span.at(member, scenery.comparison.after) for member in item.members)
        counts = Counter(scenery.layout.hints.title(member) for member in members if member and member.op)
        yield Row("in", " / ".join(item.scope) if item.kind is Kind.FOLD else item.title)
        yield Row("holds", _text(", ".join(f"{count:,} {title}" for title, count in counts.most_common())))


def _traceback_rows(scenery: Scenery, node: int) -> Iterator[Row]:
    failure = scenery.trace.error if scenery.trace else None
    if failure and failure.traceback and node == (scenery.span.root if failure.node is None else failure.node):
        # Carets point at nothing once lines wrap.
        lines = (line for line in failure.traceback.splitlines() if line.strip(" ^~"))
        yield Row("", "", "\n".join(lines)[-LONGEST_TRACEBACK:])


def _offload_rows(scenery: Scenery, node: int) -> Iterator[Row]:
    if scenery.placements:
        earlier, placement = scenery.placements
        placement = placement if node in placement.verdicts else earlier
        yield from verdict_rows(placement, earlier, node)
        remarks = scenery.placements[1].model_remarks if node == scenery.span.root else placement.remarks(node)
        yield from _remark_rows(scenery, sorted(remarks, key=_gravity))


def _group_rows(group: Group) -> Iterator[Row]:
    yield Row("in", group.label, group.reason)
    for name, text in group_facts(group):
        first, _, rest = text.partition("\n")
        yield Row(name, first, rest)
