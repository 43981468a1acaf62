"""Walking and editing a module as the tree that it is."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import OUTPUT, extra_of
from passlens.ir import Editor, Module, Node

T = TypeVar("T")


def children(module: Module, node: Node) -> list[Node]:
    return [module[value.node] for value in node.inputs if value is not None]


def parent(module: Module, node: Node) -> Node:
    """For the last node, the output. A source that links to a lookup is not its parent."""
    return next(user for user in module.users(node.id) if user.inputs)


def device_maps(module: Module) -> list[Node]:
    """The offloaded maps, the one that is applied last first."""
    maps = []
    [node] = children(module, module[OUTPUT])
    while extra_of(node).on_device:
        maps.append(node)
        [node] = children(module, node)
    return maps


def host_root(module: Module, start: int = OUTPUT) -> Node:
    """`start` may be any offloaded map, which saves going through those that are applied after it."""
    [node] = children(module, module[start])
    while extra_of(node).on_device:
        [node] = children(module, node)
    return node


def visits(module: Module, root: Node | None = None) -> Iterator[tuple[Node, bool]]:
    """Each node of the host's tree twice, depth first: with True on entering it, and with False on leaving it."""
    pending = [(root or host_root(module), True)]
    while pending:
        node, entering = pending.pop()
        yield node, entering
        if entering:
            pending.append((node, False))
            pending += [(child, True) for child in reversed(children(module, node))]


def walk(module: Module, *ops: str, root: Node | None = None) -> list[Node]:
    """The host's nodes, or those of the given kinds: a node, then its children from left to right."""
    return [node for node, entering in visits(module, root) if entering and (not ops or node.op in ops)]


def fold(module: Module, combine: Callable[[Node, list[T]], T]) -> T:
    """What `combine` makes of the host's root, and of what it made of each of its children."""
    finished: list[T] = []
    for node, entering in visits(module):
        if not entering:
            first = len(finished) - len(node.inputs)
            finished[first:] = [combine(node, finished[first:])]
    return finished[0]


def last_step(module: Module) -> Node:
    """The node whose rows leave the pipeline: the one below Top and Transfer."""
    node = host_root(module)
    while node.op in (kinds.TOP, kinds.TRANSFER) and node.inputs:
        node = children(module, node)[0]
    return node


def set_keys(editor: Editor, node: Node, **keys: Any) -> Node:
    return editor.update(node, attrs={**editor.module[node.id].attrs, **keys})


def drop_keys(editor: Editor, node: Node, *keys: str) -> Node:
    attrs = editor.module[node.id].attrs
    return editor.update(node, attrs={key: value for key, value in attrs.items() if key not in keys})


def annotate(editor: Editor, node: Node, **fields: Any) -> Node:
    return editor.update(node, extra=replace(extra_of(editor.module[node.id]), **fields))


def add_node(editor: Editor, op: str, attrs: Mapping[str, Any], beside: Node, name: str = "") -> Node:
    """A node that is not yet in the tree."""
    others = editor.module.operator_counts().get(op, 0)
    return editor.add(op, beside=beside, attrs=attrs, name=name or (f"{op} {others + 1}" if others else op))


def insert_above(editor: Editor, child: Node, op: str, attrs: Mapping[str, Any], name: str = "") -> Node:
    node = add_node(editor, op, attrs, child, name)
    editor.redirect(child.value(), node.value())
    return editor.update(node, inputs=(child.value(),))


def remove(editor: Editor, node: Node) -> None:
    """The node's one child takes its place."""
    [child] = children(editor.module, editor.module[node.id])
    editor.redirect(node.value(), child.value())
    editor.remove(node)
