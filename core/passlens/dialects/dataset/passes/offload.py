"""NodeOffload: which operations move to the device, and why the others stay."""

from dataclasses import dataclass

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import (
    extra_of,
    input_columns,
    output_columns,
    quoted,
)
from passlens.dialects.dataset.operations import Operation, is_python, listed, name_of, operations_of, shown_name
from passlens.dialects.dataset.passes.offload_hazards import warn_of_crossings, warn_of_lost_cache, warn_of_other_branch
from passlens.dialects.dataset.settings import AUTO_OFFLOAD, value_of
from passlens.dialects.dataset.tree import (
    ancestors,
    annotate,
    device_maps,
    host_root,
    insert_above,
    remove,
    set_keys,
    walk,
)
from passlens.ir import Group, Node, Outcome, Remark
from passlens.passes import PassContext

SUPPORTED = frozenset(
    {
        *("HwcToChw", "Normalize", "RandomColorAdjust", "RandomHorizontalFlip"),
        *("RandomSharpness", "RandomVerticalFlip", "Rescale", "TypeCast"),
    }
)
DEVICE = "device"


@dataclass(frozen=True)
class _Stay:
    """Why a map, or the head of one, stays on the host."""

    cause: str
    """For the list of findings; empty where nobody asked for offload."""
    reason: str
    """Follows "it stays on the host:"."""
    as_blocker: str
    """Follows "a later map on this column"."""
    blocker: Node | None = None


@dataclass(frozen=True)
class _Decision:
    node: Node
    """The map before any split."""
    kept: int
    """How many of its operations stay on the host."""
    stay: _Stay | None
    """None for a map that moves whole."""


def offload_maps(context: PassContext) -> None:
    for decision in _decide(context):
        node, stay, moved = decision.node, decision.stay, None
        if stay is None:
            _move(context, node)
            _explain_offloaded(context, node, None)
            continue
        if decision.kept < len(operations_of(node)):
            moved = _move(context, _split(context, node, decision.kept), head=node)
        _explain_staying(context, node, stay, decision.kept, moved)
    _group(context)


def _decide(context: PassContext) -> list[_Decision]:
    """The user's last map first, since a map that stays closes its columns to all before it."""
    closed: dict[str, tuple[Node, _Stay]] = {}
    decisions = []
    for node in walk(context.module, kinds.MAP):
        operations = operations_of(node)
        stay = _unwanted(context, node) or _ineligible(node, closed)
        kept = len(operations) if stay else _host_length(operations)
        if stay is None and kept:
            stay = _split_at(operations[kept - 1]) if kept < len(operations) else _ends_in(operations[-1])
        decisions.append(_Decision(node, kept, stay))
        # The nearest map that keeps a column on the host is the one to blame, unless it is itself only blocked.
        for column in input_columns(node):
            if stay and (stay.blocker is None or column not in closed):
                closed[column] = node, stay
    return decisions


def _unwanted(context: PassContext, node: Node) -> _Stay | None:
    flag = node.attrs.get("offload")
    if flag is False:
        return _Stay("", "its offload flag is False", "has offload=False")
    if flag is None and not value_of(context, AUTO_OFFLOAD):
        return _Stay("", "its offload flag is unset, and auto offload is off", "is not marked for offload")
    return None


def _ineligible(node: Node, closed: dict[str, tuple[Node, _Stay]]) -> _Stay | None:
    if len(node.inputs) != 1:
        return _Stay("The map does not have one input", "it does not have one input", "does not have one input")
    if input_columns(node) != output_columns(node):
        change = f"turns {quoted(input_columns(node))} into {quoted(output_columns(node))}"
        return _Stay("The map changes its columns", f"it {change}, and the device keeps columns as they are", change)
    for column in input_columns(node):
        if column in closed:
            blocker, stay = closed[column]
            reason = f"a later map on {quoted([column])}, {blocker.label}, {stay.as_blocker}"
            return _Stay("A later map on the same column stays on the host", reason, "stays on the host", blocker)
    return None


def _host_length(operations: list[Operation]) -> int:
    """How many operations are left without the longest tail that the device supports."""
    return max((place for place, each in enumerate(operations, 1) if name_of(each) not in SUPPORTED), default=0)


def _ends_in(operation: Operation) -> _Stay:
    ending = f"ends in {shown_name(operation)}, which cannot be offloaded"
    return _Stay("The map ends in an operation that cannot be offloaded", f"it {ending}", ending)


def _split_at(operation: Operation) -> _Stay:
    name = shown_name(operation)
    cause = "Only the tail of the map can be offloaded"
    return _Stay(cause, f"{name} cannot be offloaded", f"keeps {name} on the host, since it cannot be offloaded")


def _split(context: PassContext, node: Node, kept: int) -> Node:
    head, tail = operations_of(node)[:kept], operations_of(node)[kept:]
    why = f"{shown_name(head[-1])} cannot be offloaded, so what follows it becomes a map of its own: {listed(tail)}."
    with context.step("split-map", why, [node]) as editor:
        set_keys(editor, node, operations=head)
        return insert_above(editor, node, kinds.MAP, {**node.attrs, "operations": tail}, f"{node.label} (tail)")


def _move(context: PassContext, node: Node, head: Node | None = None) -> Node:
    """Returns the map on the device. It is a new node, so that before and after can share one layout."""
    module = context.module
    passed = list(ancestors(module, node))
    work = f"{listed(operations_of(node))} on {quoted(input_columns(node))}"
    with context.step("offload-map", f"{node.label} leaves the host: the device runs {work}.", [node]) as editor:
        remove(editor, node)
        moved = insert_above(editor, host_root(module), kinds.MAP, node.attrs, node.label)
        annotate(editor, moved, on_device=True, place=extra_of(head or node).place)
    _explain_offloaded(context, moved, head)
    warn_of_lost_cache(context, moved, head)
    warn_of_crossings(context, moved, passed)
    return moved


def _group(context: PassContext) -> None:
    maps = [node for node in reversed(device_maps(context.module)) if node.id not in context.module.group_of]
    if maps:
        operations = [operation for node in maps for operation in operations_of(node)]
        why = f"After the whole host pipeline, the device runs {listed(operations)}."
        with context.step("device-list", why, maps) as editor:
            editor.group(Group(DEVICE, tuple(node.id for node in maps), why))


# Reasons


def _explain_offloaded(context: PassContext, node: Node, head: Node | None) -> None:
    asked = "its offload flag is True" if node.attrs.get("offload") else "auto offload is on"
    what = f"this tail of {head.label}" if head else "every operation"
    message = (
        f"Runs on the device: {asked}, the device supports {what}, "
        f"and no later map keeps {quoted(input_columns(node))} on the host."
    )
    context.remark(Remark(node.id, "offload", Outcome.PASSED, message, related=(head.id,) if head else ()))
    for place, operation in enumerate(operations_of(node), 1):
        _explain_operation(context, node, place, Outcome.PASSED, f"{shown_name(operation)} runs on the device.")


def _explain_staying(context: PassContext, node: Node, stay: _Stay, kept: int, tail: Node | None) -> None:
    """`node` is the map before any split, and `kept` the number of its operations that stay."""
    operations = operations_of(node)
    if tail:
        message = f"Split: {stay.reason}, so only what follows it goes to the device, as {tail.label}."
    else:
        message = f"Stays on the host: {stay.reason}."
    other = tail or stay.blocker
    outcome = Outcome.DECLINED if stay.cause else Outcome.NOT_APPLICABLE
    context.remark(Remark(node.id, "offload", outcome, message, related=(other.id,) if other else (), cause=stay.cause))
    barrier = _host_length(operations)
    for place, operation in enumerate(operations[:kept], 1):
        blocker = None
        if is_python(operation):
            reason = "Python code cannot be offloaded"
        elif name_of(operation) not in SUPPORTED:
            reason = "the device has no such operation"
        elif place < barrier:
            reason = f"it is supported, but {shown_name(operations[barrier - 1])} comes after it and is not"
        else:
            reason, blocker = (
                f"it is supported, but {'' if stay.blocker else 'the map stays, as '}{stay.reason}",
                stay.blocker,
            )
        message = f"{shown_name(operation)} stays on the host: {reason}."
        _explain_operation(context, node, place, Outcome.NOT_APPLICABLE, message, blocker)
    for place, operation in enumerate(operations[kept:], kept + 1):
        _explain_operation(context, node, place, Outcome.PASSED, f"{shown_name(operation)} runs on the device.")
    if stay.blocker:
        warn_of_other_branch(context, node, stay.blocker)


def _explain_operation(
    context: PassContext, node: Node, place: int, outcome: Outcome, message: str, blocker: Node | None = None
) -> None:
    context.remark(Remark(node.id, f"operation {place}", outcome, message, related=(blocker.id,) if blocker else ()))
