"""Writes a graph as it was read; with partitions, in the form of the library's `graph-N-partitioning.json`."""

from pathlib import Path
from typing import Any

from passlens.dialects.onednn import notation
from passlens.dialects.onednn.model import FALLBACK, FALLBACK_BACKEND, PARTITION_ATTRS, Source
from passlens.dialects.onednn.partitions import in_library_order
from passlens.errors import InputError
from passlens.files import write_text
from passlens.ir import Module


def write_graph(module: Module, path: Path) -> None:
    source: Source = module.extra
    if module.operator_count != len(source.ops) or any(module.nodes.get(op.id) is not op for op in source.ops.values()):
        raise InputError(f"Cannot write {path}: a pass changed the ops, and only partitions can be written.")
    document = source.document
    if any(group.details.get("pass") != FALLBACK for group in module.groups):
        numbers = {group: number for number, group in enumerate(in_library_order(module))}
        ops = list(document["graph"])
        for index, node in source.ops.items():
            attrs: dict[str, Any] = {k: v for k, v in ops[index].get("attrs", {}).items() if k not in PARTITION_ATTRS}
            if group := module.group_of.get(node.id):
                values = str(numbers[group]), "dnnl_backend" if group.accelerated else FALLBACK_BACKEND
                attrs |= {k: {"type": "string", "value": v} for k, v in zip(PARTITION_ATTRS, values, strict=True)}
            ops[index] = {**ops[index], "attrs": attrs}
        document = {**document, "graph": ops}
    write_text(path, notation.dump(document))
