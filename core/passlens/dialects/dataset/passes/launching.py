"""The two stages after the passes that can still fail: making the host's operators, and the device's model."""

from functools import partial

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.columns import Columns, trace_columns
from passlens.dialects.dataset.model import input_columns, is_cached, names, number, quoted
from passlens.dialects.dataset.operations import is_python, is_random, operations_of
from passlens.dialects.dataset.passes.cache_validation import random_error
from passlens.dialects.dataset.tree import device_maps, set_keys, walk
from passlens.ir import Module, Node, Outcome, Remark
from passlens.passes import PassContext, PassError
from passlens.wording import counted

_NEEDED_COLUMNS = {
    kinds.BATCH: ("input_columns", "batch_missing_column"),
    kinds.BUCKET_BATCH: ("bucket_columns", "bucket_missing_column"),
    kinds.MAP: ("input_columns", "map_missing_column"),
    kinds.PROJECT: ("columns", "project_missing_column"),
    kinds.RENAME: ("input_columns", "rename_missing_column"),
}
"""The key that names them, and the kind of the error if one is not there."""


def build(context: PassContext) -> None:
    module = context.module
    for node in filter(is_cached, walk(module, kinds.MAP)):
        if random := [each for each in operations_of(node) if is_random(each) and not is_python(each)]:
            raise random_error(node, random)
    for source in walk(module, kinds.CSV, *kinds.SPLIT_CSV):
        _limit_workers(context, source)
    trace_columns(module, partial(_check_columns, module))


def _limit_workers(context: PassContext, source: Node) -> None:
    if source.op == kinds.CSV:
        files = len(names(source, "dataset_files"))
    else:
        files = 2 if source.attrs.get("usage", "all") == "all" else 1
    if 0 < files < (workers := number(source, "num_parallel_workers")):
        why = f"A worker reads whole files, and {source.label} has {counted(files, 'file')} for its {workers} workers."
        with context.step("limit-workers", why, [source]) as editor:
            set_keys(editor, source, num_parallel_workers=files)


def _check_columns(module: Module, node: Node, given: Columns) -> None:
    if node.op in _NEEDED_COLUMNS:
        key, kind = _NEEDED_COLUMNS[node.op]
        if (missing := given.missing(names(node, key))) is not None:
            raise PassError(
                kind, f"{node.label} needs {quoted([missing])}, but {_absence(module, given, missing)}.", node
            )


def build_device_model(context: PassContext) -> None:
    module = context.module
    if not (maps := device_maps(module)):
        return
    for node in walk(module):
        if len(node.inputs) > 1 and node.op != kinds.CACHE_MERGE:
            message = f"A pipeline with a {node.op} cannot be offloaded. Set offload=False on {maps[0].label}"
            raise PassError("offload_multi_branch", message + (" and the other maps." if maps[1:] else "."), node)
    given = trace_columns(module)
    for node in maps:
        _check_entry(context, node, given)


def _check_entry(context: PassContext, node: Node, given: Columns) -> None:
    columns = input_columns(node)
    if len(columns) > 1:
        message = (
            f"The device takes one column for each map, and {node.label} has {quoted(columns)}. Write a map for each."
        )
        raise PassError("offload_multi_column", message, node)
    if (missing := given.missing(columns)) is not None:
        message = (
            f"On the device, {node.label} needs {quoted(columns)}, but {_absence(context.module, given, missing)}."
        )
        raise PassError("offload_missing_column", message, node)
    if columns and columns[0] not in given:
        message = f"The file does not list the source's columns, so {quoted(columns)} is taken to exist."
        context.remark(Remark(node.id, "offload_missing_column", Outcome.NOT_CHECKED, message))


def _absence(module: Module, given: Columns, column: str) -> str:
    remover = given.remover(column)
    if remover is not None:
        return f"it is gone after {module[remover].label}"
    return f"it is given only {quoted(given.present)}"
