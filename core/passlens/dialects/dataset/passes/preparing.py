"""What happens to the tree before MindSpore's rewrites, and in its other modes."""

import json
from itertools import groupby

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import file_of, is_cached
from passlens.dialects.dataset.operations import (
    Operation,
    composed,
    is_declared_random,
    is_python,
    operations_of,
    parts_of,
    python_function,
    shown_name,
)
from passlens.dialects.dataset.settings import MODE, UNSERIALIZED, value_of
from passlens.dialects.dataset.tree import drop_keys, host_root, insert_above, set_keys, walk
from passlens.errors import InputError
from passlens.passes import PassContext

_HOOK = "PrintMetaDataHook"


def apply_facts(context: PassContext) -> None:
    module = context.module
    for facts in value_of(context, UNSERIALIZED):
        as_read = file_of(module).node_at(facts.path)
        if as_read is None:
            raise InputError(f"Setting 'unserialized': the pipeline has no node at the path {list(facts.path)}.")
        if (node := module.nodes.get(as_read.id)) is None:
            continue
        keys = facts.keys()
        if keys.get("cache") is True and is_cached(node):
            del keys["cache"]
        unset = [key for key, value in keys.items() if value is None or (key == "cache" and value is False)]
        attrs = {key: value for key, value in {**node.attrs, **keys}.items() if key not in unset}
        if attrs != node.attrs:
            told = ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
            with context.step("set-facts", f"{node.label} is given {told}.", [node]) as editor:
                editor.update(node, attrs=attrs)


def insert_debug_hooks(context: PassContext) -> None:
    """A file that was written in debug mode has its hooks already."""
    if file_of(context.module).settings[MODE.key].default == "debug":
        return
    for node in walk(context.module, kinds.MAP):
        operations = operations_of(node)
        if operations and None not in operations and not shown_name(operations[0]).startswith(_HOOK):
            why = f"Debug mode prints what goes into and comes out of each operation of {node.label}."
            with context.step("insert-hooks", why, [node]) as editor:
                set_keys(editor, node, operations=_with_hooks(operations))


def _with_hooks(operations: list[Operation]) -> list[Operation]:
    hook = python_function(_HOOK)
    hooked = [hook]
    for is_python_run, run in groupby(operations, is_python):
        members = list(run)
        if is_python_run:
            parts = [each for operation in members for part in parts_of(operation) for each in (part, hook)]
            hooked[-1] = composed([hook, *parts], random=any(map(is_declared_random, members)))
        else:
            hooked += [each for operation in members for each in (operation, hook)]
    return hooked


def deep_copy(context: PassContext) -> None:
    root = host_root(context.module)
    if root.op != kinds.TOP:
        why = f"MindSpore compiles a copy of the pipeline, with Top above {root.label}."
        with context.step("add-top", why, [root]) as editor:
            insert_above(editor, root, kinds.TOP, {})


def drop_caches(context: PassContext) -> None:
    for node in filter(is_cached, walk(context.module)):
        with context.step("drop-cache", f"Debug mode ignores the cache of {node.label}.", [node]) as editor:
            drop_keys(editor, node, "cache")


def clear_callbacks(context: PassContext) -> None:
    for node in walk(context.module, kinds.MAP):
        if node.attrs.get("callback"):
            why = f"A size or shape query does not run the callbacks of {node.label}."
            with context.step("clear-callbacks", why, [node]) as editor:
                set_keys(editor, node, callback=[])
