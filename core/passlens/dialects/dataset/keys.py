"""The types that a node's keys must have. Only keys that Passlens reads are listed; any other is kept unread."""

from typing import Any

from msgspec import Struct

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.settings import Natural

Names = list[str] | str | None


class Sampler(Struct):
    sampler_name: str | None = None
    num_samples: int | None = None
    num_shards: int | None = None
    shard_id: int | None = None
    start_index: int | None = None
    child_sampler: "list[Sampler] | Sampler | None" = None


class Operation(Struct):
    tensor_op_name: str | None = None
    tensor_op_module: str | None = None
    tensor_op_params: dict[str, Any] | None = None


class AnyNode(Struct):
    offload: bool | None = None
    cache: bool | dict[str, Any] | None = None
    total_rows: Natural | None = None
    schema_columns: list[str] | None = None
    num_parallel_workers: int | None = None


class Operator(AnyNode):
    count: int | None = None
    buffer_size: int | None = None
    input_columns: Names = None
    output_columns: Names = None
    columns: Names = None
    column_order: Names = None
    project_columns: Names = None
    operations: list[Operation | None] | None = None
    pad_info: list[str] | dict[str, Any] | None = None
    bucket_columns: Names = None
    sampler: Sampler | None = None


class Leaf(AnyNode):
    sampler: Sampler | None = None
    columns_list: Names = None
    dataset_files: Names = None
    num_samples: int | None = None
    num_shards: int | None = None
    shard_id: int | None = None
    random_access: bool | None = None


def shape_of(op: str, has_children: bool) -> type[AnyNode]:
    if op in kinds.OPERATORS:
        return Operator
    return AnyNode if has_children and op not in kinds.SOURCES and op != kinds.CACHE_LOOKUP else Leaf
