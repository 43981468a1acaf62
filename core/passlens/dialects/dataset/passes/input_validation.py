"""InputValidation, less the checks that need the training machine: its files and its threads."""

from collections.abc import Iterator

from passlens.dialects.dataset import kinds, samplers
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import count_of, input_columns, names, number, output_columns, source_kind
from passlens.dialects.dataset.operations import operations_of
from passlens.dialects.dataset.settings import NUM_EPOCHS, value_of
from passlens.dialects.dataset.tree import host_root, walk
from passlens.ir import Node
from passlens.passes import PassContext, PassError
from passlens.wording import counted

INVALID = "invalid_parameter"


def validate_input(context: PassContext) -> None:
    for problem in _endless_or_positive("num_epochs", value_of(context, NUM_EPOCHS)):
        raise PassError(INVALID, f"The run's {problem}.", host_root(context.module))
    for node in walk(context.module):
        for problem in _shape_problems(node):
            raise PassError("invalid_tree", f"{node.label} {problem}.", node)
        for problem in _parameter_problems(node):
            raise PassError(INVALID, f"{node.label}: {problem}.", node)


def _shape_problems(node: Node) -> Iterator[str]:
    has = counted(len(node.inputs), "input")
    if source_kind(node) and node.inputs:
        yield f"is a source, but has {has}"
    elif node.op in kinds.JOINS and len(node.inputs) < 2:
        yield f"needs two or more inputs, but has {has}"
    elif node.op in kinds.OPERATORS and node.op not in kinds.JOINS and len(node.inputs) != 1:
        yield f"needs one input, but has {has}"


def _parameter_problems(node: Node) -> Iterator[str]:
    if (workers := number(node, "num_parallel_workers", 1)) < 1:
        yield f"num_parallel_workers must be 1 or more, not {workers}"
    if node.op in (*kinds.COUNTERS, kinds.TAKE):
        yield from _endless_or_positive("count", count_of(node))
    if node.op == kinds.BATCH:
        yield from _endless_or_positive("batch_size", number(node, "batch_size", 1))
    if node.op == kinds.SKIP and count_of(node) < 0:
        yield f"count must be 0 or more, not {count_of(node)}"
    if node.op == kinds.SHUFFLE and number(node, "buffer_size") < 2:
        yield f"buffer_size must be 2 or more, not {number(node, 'buffer_size')}"
    if node.op == kinds.MAP and not operations_of(node):
        yield "it has no operation"
    if node.op == kinds.PROJECT and not names(node, "columns"):
        yield "it keeps no column"
    if node.op == kinds.RENAME and not 0 < len(input_columns(node)) == len(names(node, "output_columns")):
        yield "input_columns and output_columns must be equally long, and not empty"
    if node.op in kinds.OPERATORS:
        yield from _column_problems("input_columns", input_columns(node))
        yield from _column_problems("output_columns", output_columns(node))
        yield from _column_problems("columns", names(node, "columns"))
    if source_kind(node):
        yield from _source_problems(node)


def _source_problems(node: Node) -> Iterator[str]:
    yield from _column_problems("columns_list", names(node, "columns_list"))
    own = [node.attrs] if source_kind(node) is Source.STREAM else []
    for keys in (*own, *samplers.chain(samplers.sampler_of(node))):
        shards, shard = keys.get("num_shards"), keys.get("shard_id") or 0
        if shards is not None and not 0 <= shard < shards:
            yield f"shard_id must be 0 or more and below num_shards ({shards}), not {shard}"
        if (keys.get("num_samples") or 0) < 0:
            yield f"num_samples must be 0 or more, not {keys['num_samples']}"
    files, shards = len(names(node, "dataset_files")), number(node, "num_shards", 1)
    if node.op == kinds.TF_RECORD and 0 < files < shards and not node.attrs.get("shard_equal_rows"):
        yield f"{counted(files, 'file')} cannot fill {shards} shards; add files, or set shard_equal_rows"


def _endless_or_positive(key: str, value: int) -> Iterator[str]:
    if value <= 0 and value != -1:
        yield f"{key} must be above 0, or -1, not {value}"


def _column_problems(key: str, columns: list[str]) -> Iterator[str]:
    seen = set()
    for column in columns:
        if not column:
            yield f"{key} has an empty name"
        if column in seen:
            yield f"{key} names '{column}' twice"
        seen.add(column)
