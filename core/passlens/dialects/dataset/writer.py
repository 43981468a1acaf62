"""A module as JSON: the file's own format, and the summary that `run --json` prints."""

from functools import partial
from pathlib import Path
from typing import Any

from passlens.dialects.dataset import kinds, samplers
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import (
    OFFLOAD_LIST,
    RUN_SETTINGS,
    count_of,
    extra_of,
    file_of,
    input_columns,
    is_cached,
    number,
    output_columns,
    source_kind,
)
from passlens.dialects.dataset.operations import operations_of
from passlens.dialects.dataset.settings import FACT_KEYS
from passlens.dialects.dataset.tree import device_maps, fold
from passlens.files import write_text
from passlens.ir import Module, Node
from passlens.json_text import indented

Json = dict[str, Any]


def write_pipeline(module: Module, path: Path) -> None:
    file = file_of(module)
    tree = fold(module, _as_written)
    document = {**file.wrapper, "tree": tree} if file.wrapper else tree
    if offloaded := offload_list(module):
        document[OFFLOAD_LIST] = offloaded
    if file.run_settings is not None:
        document[RUN_SETTINGS] = file.run_settings
    write_text(path, indented(document) + "\n")


def offload_list(module: Module) -> list[Json]:
    """As MindSpore gives it: root first, and without the facts that it does not serialize."""
    entries = []
    for node in device_maps(module):
        kept = {key: value for key, value in node.attrs.items() if key not in FACT_KEYS}
        entries.append({**({"cache": node.attrs["cache"]} if is_cached(node) else {}), **kept, "op_type": node.op})
    return entries


def tree_summary(module: Module) -> Json:
    return fold(module, partial(_summary, module))


def _as_written(node: Node, children: list[Json]) -> Json:
    extra = extra_of(node)
    data = {**node.attrs, "op_type": extra.op_type or node.op}
    if children or "children" in extra.keys:
        data["children"] = children
    return {key: data[key] for key in extra.keys if key in data} | data


def _summary(module: Module, node: Node, children: list[Json]) -> Json:
    summary: Json = {"op_type": node.op, "name": node.name}
    if node.op in (*kinds.COUNTERS, kinds.TAKE, kinds.SKIP):
        summary["count"] = count_of(node)
    if node.op == kinds.MAP:
        summary["input_columns"], summary["output_columns"] = input_columns(node), output_columns(node)
        summary["num_ops"] = len(operations_of(node))
    if source_kind(node) is Source.STREAM:
        summary["num_samples"] = number(node, "num_samples")
        summary["num_shards"], summary["shard_id"] = number(node, "num_shards", 1), number(node, "shard_id")
    if (repeats := extra_of(node).total_repeats) is not None:
        summary["total_repeats"] = repeats
    if workers := number(node, "num_parallel_workers"):
        summary["workers"] = workers
    served = (user for user in module.users(node.id) if node.op == kinds.CACHE_LOOKUP and not user.inputs)
    if sampler := samplers.reported(node, next(served, node)):
        summary["sampler"] = sampler
    return {**summary, "children": children}
