"""Reads the JSON of `mindspore.dataset.serialize`. Nothing that the file names is imported, opened or contacted."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from passlens.dialects.dataset import kinds, samplers, settings
from passlens.dialects.dataset.keys import shape_of
from passlens.dialects.dataset.model import (
    DIALECT_NAME,
    GRAPH,
    OFFLOAD_LIST,
    OUTPUT,
    RUN_SETTINGS,
    Extra,
    File,
    Place,
    extra_of,
    number,
)
from passlens.dialects.dataset.operations import name_of, operations_of, params_of
from passlens.errors import InputError
from passlens.ir import NO_GRAPH, Link, Module, Node, Port, Role, Value
from passlens.schema import is_nested_over, read_json

DEEPEST = 150_000
"""Nodes from the root to a source."""
_ADDED_BY_PASSES = 6
"""The most that a written result is deeper than its input."""
DEEPEST_VALUE = 40
MOST_STEPS_NAMED = 20

_GAINED_A_DEVICE_TARGET = ("Decode", "Normalize", "Resize")


def read_pipeline(path: Path) -> Module:
    document = read_json(path, levels=2 * DEEPEST + DEEPEST_VALUE)
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a dataset pipeline: it must hold one JSON object.")
    recorded, offloaded = document.pop(RUN_SETTINGS, None), document.pop(OFFLOAD_LIST, [])
    wrapper = document if "op_type" not in document and "tree" in document else None
    if is_nested_over(DEEPEST_VALUE, [recorded, *(value for key, value in (wrapper or {}).items() if key != "tree")]):
        raise InputError(f"{path}: a value beside the tree is nested over {DEEPEST_VALUE} levels deep.")
    reader = _Reader(path, "tree" if wrapper else "")
    reader.read_tree(document["tree"] if wrapper else document)
    in_tree = {node.id: node for node in reader.nodes}
    reader.read_offloaded(offloaded)
    if not isinstance(recorded, dict | None):
        raise InputError(f"{path}, at {RUN_SETTINGS}: expected an object.")
    try:
        defaults = settings.with_defaults(_implied_settings(reader.nodes) | (recorded or {}))
    except InputError as error:
        raise InputError(f"{path}, at {RUN_SETTINGS}: {error}") from error
    nodes = _named(reader.nodes)
    graph = Node(GRAPH, NO_GRAPH, Role.GRAPH, name="pipeline")
    output = Node(OUTPUT, GRAPH, Role.OUTPUT, name="model", inputs=(nodes[-1].value(),), order=len(nodes))
    file = File(wrapper and {**wrapper, "tree": None}, recorded, defaults, in_tree)
    return Module(DIALECT_NAME, [graph, output, *nodes], GRAPH, file)


class _Reader:
    def __init__(self, path: Path, root_key: str) -> None:
        self._path, self._root_key = path, root_key
        self.nodes: list[Node] = []
        """In the order of the user's code: children before their parent."""

    def read_tree(self, root: Any) -> None:
        finished: list[Value] = []
        lookups: list[int] = []
        pending: list[tuple[Any, Place, bool]] = [(root, Place(), True)]
        while pending:
            data, place, entering = pending.pop()
            if entering:
                if place.depth and place.depth >= DEEPEST + _ADDED_BY_PASSES * (root["op_type"] == kinds.TOP):
                    raise InputError(f"{self._path}: the pipeline is over {DEEPEST:,} nodes deep, which is the limit.")
                self._check(data, place)
                pending.append((data, place, False))
                listed = list(enumerate(data.get("children", ())))
                pending += [(child, place.child(index), True) for index, child in reversed(listed)]
                continue
            first = len(finished) - len(data.get("children", ()))
            sampler = data.get("sampler")
            is_served = isinstance(sampler, dict) and samplers.name_of(sampler) == kinds.CACHE_LOOKUP
            links = (Link("sampler", lookups.pop()),) if is_served and lookups and first == len(finished) else ()
            node = self._add(data, finished[first:], Extra(place, data["op_type"], tuple(data)), links)
            finished[first:] = [node.value()]
            if node.op == kinds.CACHE_LOOKUP:
                lookups.append(node.id)

    def read_offloaded(self, entries: Any) -> None:
        if not isinstance(entries, list):
            raise InputError(f"{self._path}, at {OFFLOAD_LIST}: expected a list of maps.")
        for index, data in reversed(list(enumerate(entries))):
            self._check(data, f"{OFFLOAD_LIST}[{index}]")
            if kinds.modern_name(data["op_type"]) != kinds.MAP or data.get("children"):
                raise InputError(f"{self._path}, at {OFFLOAD_LIST}[{index}]: expected a Map without children.")
            self._add(data, [self.nodes[-1].value()], Extra(keys=tuple(data), on_device=True))

    def _add(self, data: dict[str, Any], inputs: Iterable[Value], extra: Extra, links: tuple[Link, ...] = ()) -> Node:
        node = Node(
            OUTPUT + 1 + len(self.nodes),
            GRAPH,
            op=kinds.modern_name(data["op_type"]),
            inputs=tuple(inputs),
            outputs=(Port(),),
            attrs={key: value for key, value in data.items() if key not in ("op_type", "children")},
            links=links,
            order=len(self.nodes),
            extra=extra,
        )
        self.nodes.append(node)
        return node

    def _check(self, data: Any, place: Place | str) -> None:
        if problem := _problem(data):
            if not isinstance(place, str):
                steps = [f"children[{index}]" for index in place.path]
                if len(steps) > MOST_STEPS_NAMED:
                    steps[2:-2] = [f"({len(steps) - 4:,} more)"]
                place = ".".join(filter(None, [self._root_key, *steps]))
            raise InputError(f"{self._path}, at {place or 'the root node'}: {problem}.")


def _problem(data: Any) -> str:
    if not isinstance(data, dict):
        return "a node must be a JSON object"
    if not isinstance(op_type := data.get("op_type"), str) or not op_type:
        return "a node needs an 'op_type', which is the name of its kind"
    if not isinstance(data.get("children", []), list):
        return f"'children' of {op_type} must be a list"
    if is_nested_over(DEEPEST_VALUE, [value for key, value in data.items() if key != "children"]):
        return f"a value of {op_type} is nested over {DEEPEST_VALUE} levels deep"
    try:
        msgspec.convert(data, shape_of(kinds.modern_name(op_type), bool(data.get("children"))))
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        return f"'{key.rstrip('`')}' of {op_type}: {problem}"
    return ""


def _named(nodes: list[Node]) -> list[Node]:
    """Nodes of one kind are numbered in the order of the user's code."""
    totals, seen = Counter(node.op for node in nodes), Counter[str]()
    named = []
    for node in nodes:
        seen[node.op] += 1
        named.append(replace(node, name=f"{node.op} {seen[node.op]}" if totals[node.op] > 1 else node.op))
    return named


def _implied_settings(nodes: list[Node]) -> dict[str, Any]:
    """MindSpore allows a node no more workers than the machine has threads, and gives it that many by default."""
    threads = max(settings.CPU_THREADS.default, *(number(node, "num_parallel_workers") for node in nodes))
    release = {settings.RELEASE.key: "v2.0"} if any(map(_is_old_spelling, nodes)) else {}
    return {settings.CPU_THREADS.key: threads, **release}


def _is_old_spelling(node: Node) -> bool:
    if "op_module" in node.attrs or "project_columns" in node.attrs or extra_of(node).op_type not in ("", node.op):
        return True
    if "children_flag_and_nums" in node.attrs and "children_sizes" not in node.attrs:
        return True
    for sampler in samplers.chain(samplers.sampler_of(node)):
        if ("reshuffle_each_epoch" in sampler or "even_dist" in sampler) and "shuffle_mode" not in sampler:
            return True
    return node.op == kinds.MAP and any(
        name_of(operation) in _GAINED_A_DEVICE_TARGET
        and params_of(operation)
        and "device_target" not in params_of(operation)
        for operation in operations_of(node)
    )
