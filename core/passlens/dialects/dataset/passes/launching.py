"""The two stages after the passes that can still fail: making the host's operators, and the device's model."""

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.columns import Columns, columns_by_node
from passlens.dialects.dataset.model import input_columns, is_cached, names, quoted
from passlens.dialects.dataset.operations import is_python, is_random, operations_of
from passlens.dialects.dataset.passes.cache_validation import random_error
from passlens.dialects.dataset.tree import children, device_maps, host_root, walk
from passlens.ir import Module, Node, Outcome, Remark
from passlens.passes import PassContext, PassError

_COLUMN_KEYS = {
    **dict.fromkeys((kinds.BATCH, kinds.MAP, kinds.RENAME), "input_columns"),
    kinds.PROJECT: "columns",
}


def build(context: PassContext) -> None:
    module = context.module
    for node in filter(is_cached, walk(module, kinds.MAP)):
        if random := [each for each in operations_of(node) if is_random(each) and not is_python(each)]:
            raise random_error(node, random)
    columns = columns_by_node(module)
    for node in map(module.__getitem__, columns):
        if node.op in _COLUMN_KEYS and node.inputs:
            given = columns[children(module, node)[0].id]
            if (missing := given.missing(names(node, _COLUMN_KEYS[node.op]))) is not None:
                message = f"{node.label} needs {quoted([missing])}, but {_absence(module, given, missing)}."
                raise PassError(f"{node.op.lower()}_missing_column", message, node)


def build_device_model(context: PassContext) -> None:
    module = context.module
    if not (maps := device_maps(module)):
        return
    for node in walk(module):
        if len(node.inputs) > 1 and node.op != kinds.CACHE_MERGE:
            message = f"A pipeline with a {node.op} cannot be offloaded. Set offload=False on {maps[0].label}"
            raise PassError("offload_multi_branch", message + (" and the other maps." if maps[1:] else "."), node)
    given = columns_by_node(module)[host_root(module).id]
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
    if columns and columns[0] not in given.present:
        message = f"The file does not list the source's columns, so {quoted(columns)} is taken to exist."
        context.remark(Remark(node.id, "offload_missing_column", Outcome.NOT_CHECKED, message))


def _absence(module: Module, given: Columns, column: str) -> str:
    remover = given.remover(column)
    if remover is not None:
        return f"it is gone after {module[remover].label}"
    return f"it is given only {quoted(list(given.present))}"
