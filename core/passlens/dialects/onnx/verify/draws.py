"""Gives each random operator a seed that follows it through the trace, so that all states draw the same numbers."""

import random
from collections.abc import Callable, Iterator
from functools import cache

from msgspec.structs import replace
from onnx import FunctionProto

from passlens.dialects.onnx.model import FUNCTION, find_schema, outermost_graph, schema_of
from passlens.ir import Editor, Link, Module, Node, Value
from passlens.ir.module import file_order
from passlens.passes import Cursor, Trace

Draw = tuple[int, ...]
"""The calls that lead from the main graph to a random operator, and then that operator."""
Draws = dict[Draw, Node]

SEEDS = 1 << 24
"""A seed is a float32, which holds whole numbers up to this."""
_LIKENESSES: tuple[Callable[[Node], object], ...] = (
    lambda node: id(node.extra or node),
    lambda node: (node.op, node.outputs[0].name),
    lambda node: node.op,
    lambda node: node.op.removesuffix("Like"),
)
"""Ways to tell which new operator stands in for one that a step removed, the surest first."""


class Seeds:
    def __init__(self, trace: Trace, seed: int) -> None:
        self._random = random.Random(seed)
        self._seeds: dict[Draw, int] = {}
        cursor, before = Cursor(trace.original), _draws(trace.original)
        self._inherit({}, before)
        for count, step in enumerate(trace.steps if before else (), 1):
            if any(node.links or _takes_seed(node.op) for edit in step.edits for node in edit if node):
                after = _draws(cursor.seek(trace.steps, count))
                self._inherit(before, after)
                before = after

    def _inherit(self, before: Draws, after: Draws) -> None:
        gone = [draw for draw in before if draw not in after]
        new = [draw for draw in after if draw not in self._seeds]
        for likeness in _LIKENESSES if gone else ():
            for draw in new:
                twin = next((old for old in gone if likeness(before[old]) == likeness(after[draw])), None)
                if twin is not None and draw not in self._seeds:
                    self._seeds[draw] = self._seeds[twin]
                    gone.remove(twin)
        for draw in new:
            self._seed_of(draw)

    def _seed_of(self, draw: Draw) -> int:
        if draw not in self._seeds:
            self._seeds[draw] = self._random.randrange(1, SEEDS)
        return self._seeds[draw]

    def seeded(self, module: Module) -> Module:
        """A state, or a part of one, with a seed on each random operator that has none of its own."""
        draws = [draw for draw, node in _draws(module).items() if "seed" not in node.attrs]
        if not draws:
            return module
        editor = Editor(module.copy())
        copies: dict[Draw, dict[int, int]] = {}
        for draw in draws:
            ids: dict[int, int] = {}
            # Two calls of one function draw different numbers, so each gets a copy of it.
            for depth, call in enumerate(draw[:-1], 1):
                if draw[:depth] not in copies:
                    copies[draw[:depth]] = _call_a_copy(editor, module, module[call], ids.get(call, call))
                ids = copies[draw[:depth]]
            node = editor.module[ids.get(draw[-1], draw[-1])]
            editor.update(node, attrs={**node.attrs, "seed": self._seed_of(draw)})
        editor.commit("seed", "")
        return editor.module


@cache
def _takes_seed(op: str) -> bool:
    schema = find_schema(op) if op else None
    return schema is not None and "seed" in schema.attributes


def _draws(module: Module) -> Draws:
    """In file order."""
    found = [
        path
        for node in module.with_op(*filter(_takes_seed, module.operator_counts()))
        if (schema := schema_of(module, node)) and "seed" in schema.attributes and node.outputs
        if node.op != "Dropout" or node.input(2)
        for path in _paths(module, (node,))
    ]
    found.sort(key=lambda path: list(map(file_order, path)))
    return {tuple(node.id for node in path): path[-1] for path in found}


def _paths(module: Module, tail: tuple[Node, ...]) -> Iterator[tuple[Node, ...]]:
    graph = outermost_graph(module, tail[0])
    if graph.id == module.root:
        yield tail
    for call in module.users(graph.id):
        if call not in tail:
            yield from _paths(module, (call, *tail))


def _call_a_copy(editor: Editor, module: Module, call: Node, caller: int) -> dict[int, int]:
    """Makes `caller` call a new copy of the function that `call` calls. Gives the id of each node's copy."""
    function = module[call.links[0].node]
    nodes = [function, *module.descendants(function.id)]
    ids = {node.id: editor.new_id() for node in nodes}
    for node in nodes:
        inputs = tuple(value and Value(ids[value.node], value.index) for value in node.inputs)
        links = tuple(Link(link.label, ids.get(link.node, link.node)) for link in node.links)
        editor.put(replace(node, id=ids[node.id], graph=ids.get(node.graph, node.graph), inputs=inputs, links=links))
    copy, proto = editor.module[ids[function.id]], FunctionProto()
    proto.CopyFrom(function.extra)
    proto.name = f"{proto.name}__{copy.id}"
    editor.update(copy, extra=proto)
    links = (Link(FUNCTION, copy.id), *editor.module[caller].links[1:])
    editor.update(editor.module[caller], op=f"{call.op}__{copy.id}", links=links)
    return ids
