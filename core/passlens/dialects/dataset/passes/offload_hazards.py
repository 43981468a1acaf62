"""Where offloading does harm that MindSpore does not report."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

from passlens.dialects.dataset import kinds, quirks
from passlens.dialects.dataset.model import input_columns, is_cached, names, output_columns, padded_columns, quoted
from passlens.dialects.dataset.operations import listed, operations_of
from passlens.ir import Node
from passlens.passes import PassContext

_DROPPED = "By then {} is dropped, so training fails to start."


class _Maps(enum.Enum):
    """The maps that a node harms, where one column does not tell."""

    ALL = enum.auto()
    WITHOUT_NAMED_COLUMNS = enum.auto()


class _Crossing(NamedTuple):
    depth: int
    node: Node
    effect: str
    """What goes wrong when work is put off until after the node. `{}` stands for the columns."""


class LaterSteps:
    """The host's nodes that come after a place in a walk, filed by the columns that they depend on."""

    def __init__(self) -> None:
        self._filed_under: dict[int, list[str | _Maps]] = {}
        self._crossings: dict[str | _Maps, list[_Crossing]] = {}
        self._projects: list[tuple[_Crossing, dict[str, _Crossing | None]]] = []
        """Each with, for the columns that it keeps, the next Project that does not."""

    def __contains__(self, node: Node) -> bool:
        return node.id in self._filed_under

    def enter(self, node: Node) -> None:
        depth, effects = len(self._filed_under), dict(_effects(node))
        self._filed_under[node.id] = list(effects)
        for key, effect in effects.items():
            self._crossings.setdefault(key, []).append(_Crossing(depth, node, effect))
        if node.op == kinds.PROJECT:
            droppers = {column: self._dropper(column) for column in names(node, "columns")}
            self._projects.append((_Crossing(depth, node, _DROPPED), droppers))

    def leave(self, node: Node) -> None:
        for key in self._filed_under.pop(node.id, ()):
            self._crossings[key].pop()
        if node.op == kinds.PROJECT:
            self._projects.pop()

    def nearest(self, columns: list[str]) -> _Crossing | None:
        """The first that harms a map on these columns."""
        keys: list[str | _Maps] = [*columns, _Maps.ALL] if columns else list(_Maps)
        found = [crossings[-1] for key in keys if (crossings := self._crossings.get(key))]
        return max([*found, *filter(None, map(self._dropper, columns))], key=lambda each: each.depth, default=None)

    def _dropper(self, column: str) -> _Crossing | None:
        if not self._projects:
            return None
        nearest, droppers = self._projects[-1]
        return droppers.get(column, nearest)


def _effects(node: Node) -> Iterator[tuple[str | _Maps, str]]:
    """Of two for one key, the second counts."""

    def reading(columns: list[str], effect: str) -> Iterator[tuple[str | _Maps, str]]:
        keys: list[str | _Maps] = [*columns, _Maps.WITHOUT_NAMED_COLUMNS if columns else _Maps.ALL]
        return ((key, effect) for key in keys)

    if node.op == kinds.BUCKET_BATCH or (node.op == kinds.BATCH and padded_columns(node)):
        padded = padded_columns(node) if node.op == kinds.BATCH else []
        yield from reading(padded, "It then measures or pads {} untransformed, and any padding is transformed too.")
    if node.op == kinds.BATCH and node.attrs.get("per_batch_map"):
        yield from reading(input_columns(node), "Its per_batch_map then gets {} untransformed.")
    elif node.op == kinds.FILTER:
        yield from reading(input_columns(node), "The filter then judges {} untransformed, and may keep other rows.")
    elif node.op == kinds.MAP:
        effect = (
            "A map without input_columns works on the first column, so the two may swap places and change the data."
        )
        yield from reading(input_columns(node), effect)
    elif node.op == kinds.RENAME:
        effect = "By then {} is renamed, so training fails to start, or another column is transformed."
        yield from ((column, effect) for column in (*input_columns(node), *output_columns(node)))
    elif node.op == kinds.PROJECT:
        yield _Maps.WITHOUT_NAMED_COLUMNS, "The device takes the first column that is left, which may be another one."


def warn_of_crossing(context: PassContext, node: Node, later: LaterSteps) -> None:
    if crossing := later.nearest(input_columns(node)):
        above, effect = crossing.node, crossing.effect.format(quoted(input_columns(node)))
        harm = f"On the device, this map runs after {above.label} instead of before it. {effect}"
        other_way = "name the input_columns of every map" if above.op == kinds.MAP else f"put it after {above.label}"
        quirks.BLIND_OFFLOAD.warn(context, node, harm, f"set offload=False on this map, or {other_way}.", [above])


def warn_of_other_branch(context: PassContext, node: Node, blocker: Node) -> None:
    harm = (
        f"{node.label} is kept on the host by {blocker.label}, which is in another branch and never sees "
        "its rows: MindSpore tracks columns by name for the whole tree."
    )
    advice = "set offload=False on it, since a pipeline with branches cannot be offloaded in any case."
    quirks.BLIND_OFFLOAD.warn(context, node, harm, advice, [blocker])


def warn_of_lost_cache(context: PassContext, node: Node, head: Node | None) -> None:
    if not is_cached(node):
        return
    work = listed(operations_of(node))
    if head:
        harm = (
            f"The cache holds only what {head.label} keeps on the host. The tail carries a cache key that nothing "
            f"uses, so every epoch runs {work} again."
        )
        advice = "write two maps: a cached one with offload=False, and then an offloaded one without a cache."
    else:
        harm = (
            f"{node.label} goes to the device and takes its cache with it, silently: nothing is cached here, and "
            "every epoch redoes all the work up to this point."
        )
        advice = "set offload=False on this map, or move the cache to the step before it."
    quirks.LOST_CACHE.warn(context, node, harm, advice, [head] if head else [])
