"""NodeOffload: moves maps, or their tails, to the device."""

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import OUTPUT, extra_of, input_columns, quoted
from passlens.dialects.dataset.operations import listed, operations_of, shown_name
from passlens.dialects.dataset.passes.offload_hazards import (
    LaterSteps,
    warn_of_crossing,
    warn_of_lost_cache,
    warn_of_other_branch,
)
from passlens.dialects.dataset.passes.offload_reasons import Decider, explain_offloaded, explain_staying
from passlens.dialects.dataset.tree import annotate, device_maps, host_root, insert_above, remove, set_keys, visits
from passlens.ir import Group, Node
from passlens.passes import PassContext

DEVICE = "device"


def offload_maps(context: PassContext) -> None:
    offloader = _Offloader(context)
    for node, entering in list(visits(context.module)):
        if not entering:
            offloader.later.leave(node)
        elif node.op != kinds.MAP or offloader.stays(node):
            offloader.later.enter(node)
    _group(context)


class _Offloader:
    def __init__(self, context: PassContext) -> None:
        self._context = context
        self._decider = Decider(context)
        self.later = LaterSteps()
        self._last_moved = OUTPUT

    def stays(self, node: Node) -> bool:
        """Moves what it can of a map, and says whether any of it is left."""
        context = self._context
        kept, stay = self._decider.decide(node)
        if stay is None:
            if is_moved := self._move(node) is not None:
                explain_offloaded(context, node, None)
            return not is_moved
        tail = None
        if kept < len(operations_of(node)):
            tail = _split(context, node, kept)
            if tail.id not in context.module or (tail := self._move(tail, head=node)) is None:
                return True
        explain_staying(context, node, stay, kept, tail)
        if stay.blocker and stay.blocker not in self.later:
            warn_of_other_branch(context, node, stay.blocker)
        return True

    def _move(self, node: Node, head: Node | None = None) -> Node | None:
        """The map on the device, unless the user skips the step. As a new node, it lets both states share a layout."""
        context = self._context
        work = f"{listed(operations_of(node))} on {quoted(input_columns(node))}"
        with context.step("offload-map", f"{node.label} leaves the host: the device runs {work}.", [node]) as editor:
            remove(editor, node)
            moved = insert_above(editor, host_root(context.module, self._last_moved), kinds.MAP, node.attrs, node.label)
            annotate(editor, moved, on_device=True, place=extra_of(head or node).place)
        if moved.id not in context.module:
            return None
        self._last_moved = moved.id
        explain_offloaded(context, moved, head)
        warn_of_lost_cache(context, moved, head)
        warn_of_crossing(context, moved, self.later)
        return moved


def _split(context: PassContext, node: Node, kept: int) -> Node:
    head, tail = operations_of(node)[:kept], operations_of(node)[kept:]
    why = f"{shown_name(head[-1])} cannot be offloaded, so what follows it becomes a map of its own: {listed(tail)}."
    with context.step("split-map", why, [node]) as editor:
        set_keys(editor, node, operations=head)
        return insert_above(editor, node, kinds.MAP, {**node.attrs, "operations": tail}, f"{node.label} (tail)")


def _group(context: PassContext) -> None:
    maps = [node for node in reversed(device_maps(context.module)) if node.id not in context.module.group_of]
    if maps:
        operations = [operation for node in maps for operation in operations_of(node)]
        why = f"After the whole host pipeline, the device runs {listed(operations)}."
        with context.step("device-list", why, maps) as editor:
            editor.group(Group(DEVICE, tuple(node.id for node in maps), why))
