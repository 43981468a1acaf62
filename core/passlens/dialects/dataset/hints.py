"""What the cards of a pipeline say."""

from collections.abc import Iterator

from passlens.dialects.dataset import kinds, samplers
from passlens.dialects.dataset.columns import is_unparsed
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import (
    ONCE_ONLY,
    RESET_ANCESTOR,
    count_of,
    extra_of,
    has_batch_size_function,
    input_columns,
    is_cached,
    is_shuffled,
    names,
    number,
    output_columns,
    source_kind,
)
from passlens.dialects.dataset.operations import operations_of, params_of, shown_name
from passlens.ir import Node
from passlens.picture.hints import Family, Hints, value_text
from passlens.wording import counted, first_of

_FAMILIES = {
    kinds.MAP: Family.LAYER,
    **dict.fromkeys((kinds.BATCH, kinds.BUCKET_BATCH), Family.POOLING),
    **dict.fromkeys(kinds.CACHE_NODES, Family.NORMALIZATION),
    **dict.fromkeys((kinds.CONCAT, kinds.ZIP, kinds.PROJECT, kinds.RENAME), Family.SHAPE),
    **dict.fromkeys((kinds.FILTER, kinds.SHUFFLE, kinds.SKIP, kinds.TAKE), Family.ARITHMETIC),
    **dict.fromkeys((*kinds.COUNTERS, kinds.TOP, kinds.TRANSFER), Family.CONTROL),
}
_MOST_OPERATIONS = 10


class DatasetHints(Hints):
    keeps_operand_order = True

    def title(self, node: Node) -> str:
        return node.label

    def family(self, node: Node) -> Family:
        return Family.DATA if source_kind(node) else _FAMILIES.get(node.op, Family.OTHER)

    def lines(self, node: Node) -> list[str]:
        if not node.op:
            return []
        lines = [*_own_lines(node), *_sampler_lines(node)]
        if RESET_ANCESTOR in node.attrs:
            lines.append(f"restarted by {node.attrs[RESET_ANCESTOR]}")
        flag = node.attrs.get("offload") if node.op == kinds.MAP else None
        flags = [] if flag is None else [f"offload={flag}"]
        if is_cached(node):
            flags.append("cache (unused)" if extra_of(node).on_device else "cached")
        return [*lines, " · ".join(flags)] if flags else lines

    def input_name(self, node: Node, index: int) -> str:
        return ("hits", "misses")[index] if node.op == kinds.CACHE_MERGE and index < 2 else str(index)

    def facts(self, node: Node) -> list[tuple[str, str]]:
        if not node.op:
            return []
        extra, kind = extra_of(node), source_kind(node)
        facts = [("runs on", "the device" if extra.on_device else "the host")]
        if kind:
            facts.append(("source", kind.value))
        if extra.total_repeats is not None:
            facts.append(("total_repeats", f"{extra.total_repeats}{' (for ever)' if extra.total_repeats < 0 else ''}"))
        for place, operation in enumerate(operations_of(node) if node.op == kinds.MAP else (), 1):
            params = ", ".join(f"{key}={value_text(value)}" for key, value in params_of(operation).items())
            facts.append((f"operation {place}", f"{shown_name(operation)}({params})"))
        if extra.place is not None:
            facts.append(("path", str(list(extra.place.path))))
        return facts


def _own_lines(node: Node) -> Iterator[str]:
    if node.op in (kinds.MAP, kinds.RENAME) or (node.op == kinds.FILTER and input_columns(node)):
        old, new = (", ".join(columns) or "the first column" for columns in (input_columns(node), output_columns(node)))
        yield f"on {old}" if old == new else f"{old} → {new}"
    if node.op == kinds.MAP:
        operations = operations_of(node)
        shown = operations if len(operations) <= _MOST_OPERATIONS + 1 else operations[:_MOST_OPERATIONS]
        yield from (f"• {shown_name(operation)}" for operation in shown)
        if len(shown) < len(operations):
            yield f"and {len(operations) - len(shown):,} more"
    elif node.op == kinds.BATCH:
        size = "sized by a function" if has_batch_size_function(node) else counted(number(node, "batch_size"), "row")
        yield size + (", drops the rest" if node.attrs.get("drop_remainder") else "")
        if node.attrs.get("per_batch_map"):
            yield f"per_batch_map on {', '.join(input_columns(node)) or 'all columns'}"
    elif node.op in kinds.COUNTERS:
        unit = "time" if node.op == kinds.REPEAT else "epoch"
        yield "for ever" if count_of(node) == -1 else counted(count_of(node), unit)
    elif node.op in (kinds.SKIP, kinds.TAKE):
        rows = "all rows" if node.op == kinds.TAKE and count_of(node) == -1 else counted(count_of(node), "row")
        yield rows + (", once" if node.attrs.get(ONCE_ONLY) else "")
    elif node.op == kinds.SHUFFLE:
        yield f"buffer of {counted(number(node, 'buffer_size'), 'row')}"
    elif node.op == kinds.PROJECT:
        yield ", ".join(names(node, "columns"))
    elif node.op == kinds.TRANSFER and node.attrs.get("device_type"):
        yield f"to {node.attrs['device_type']}"
    elif source_kind(node):
        yield from _source_lines(node)


def _source_lines(node: Node) -> Iterator[str]:
    if files := names(node, "dataset_files"):
        yield first_of(files, 1)
    elif folder := node.attrs.get("dataset_dir"):
        yield str(folder)
    if rows := number(node, "total_rows"):
        yield counted(rows, "row")
    if source_kind(node) is Source.STREAM:
        rows, shards = number(node, "num_samples"), number(node, "num_shards", 1)
        parts = [counted(rows, "row") if rows else "all rows", "shuffled" if is_shuffled(node) else "in order"]
        yield ", ".join([f"shard {number(node, 'shard_id')} of {shards}", *parts] if shards > 1 else parts)
    if is_unparsed(node):
        yield "gives raw records"


def _sampler_lines(node: Node) -> Iterator[str]:
    for depth, sampler in enumerate(samplers.chain(samplers.sampler_of(node))):
        if samplers.name_of(sampler) == kinds.CACHE_LOOKUP:
            yield "reads what the lookup misses"
        else:
            yield ("over " if depth else "") + samplers.describe(sampler)
