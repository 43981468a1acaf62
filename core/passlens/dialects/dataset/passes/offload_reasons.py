"""Which operations of a map can move to the device, and why the others stay."""

from dataclasses import dataclass

from passlens.dialects.dataset.model import input_columns, output_columns, quoted
from passlens.dialects.dataset.operations import Operation, is_python, name_of, operations_of, shown_name
from passlens.dialects.dataset.settings import AUTO_OFFLOAD, value_of
from passlens.ir import Node, Outcome, Remark
from passlens.passes import PassContext

SUPPORTED = frozenset(
    {
        *("HwcToChw", "Normalize", "RandomColorAdjust", "RandomHorizontalFlip"),
        *("RandomSharpness", "RandomVerticalFlip", "Rescale", "TypeCast"),
    }
)


@dataclass(frozen=True)
class Stay:
    """Why a map, or the head of one, stays on the host."""

    cause: str
    """For the list of findings; empty where nobody asked for offload."""
    reason: str
    """Follows "it stays on the host:"."""
    as_blocker: str
    """Follows "a later map on this column"."""
    blocker: Node | None = None


class Decider:
    """Is asked about the user's last map first, since a map that stays closes its columns to all before it."""

    def __init__(self, context: PassContext) -> None:
        self._context = context
        self._closed: dict[str, tuple[Node, Stay]] = {}

    def decide(self, node: Node) -> tuple[int, Stay | None]:
        """How many of the map's operations stay on the host, and why. None for a map that moves whole."""
        operations = operations_of(node)
        stay = _unwanted(self._context, node) or _ineligible(node, self._closed)
        kept = len(operations) if stay else _host_length(operations)
        if stay is None and kept:
            stay = _split_at(operations[kept - 1]) if kept < len(operations) else _ends_in(operations[-1])
        # The nearest map that keeps a column on the host is the one to blame, unless it is itself only blocked.
        for column in input_columns(node):
            if stay and (stay.blocker is None or column not in self._closed):
                self._closed[column] = node, stay
        return kept, stay


def _unwanted(context: PassContext, node: Node) -> Stay | None:
    flag = node.attrs.get("offload")
    if flag is False:
        return Stay("", "its offload flag is False", "has offload=False")
    if flag is None and not value_of(context, AUTO_OFFLOAD):
        return Stay("", "its offload flag is unset, and auto offload is off", "is not marked for offload")
    return None


def _ineligible(node: Node, closed: dict[str, tuple[Node, Stay]]) -> Stay | None:
    if len(node.inputs) != 1:
        return Stay("The map does not have one input", "it does not have one input", "does not have one input")
    if input_columns(node) != output_columns(node):
        change = f"turns {quoted(input_columns(node))} into {quoted(output_columns(node))}"
        return Stay("The map changes its columns", f"it {change}, and the device keeps columns as they are", change)
    for column in input_columns(node):
        if column in closed:
            blocker, stay = closed[column]
            reason = f"a later map on {quoted([column])}, {blocker.label}, {stay.as_blocker}"
            return Stay("A later map on the same column stays on the host", reason, "stays on the host", blocker)
    return None


def _host_length(operations: list[Operation]) -> int:
    """How many operations are left without the longest tail that the device supports."""
    return max((place for place, each in enumerate(operations, 1) if name_of(each) not in SUPPORTED), default=0)


def _ends_in(operation: Operation) -> Stay:
    ending = f"ends in {shown_name(operation)}, which cannot be offloaded"
    return Stay("The map ends in an operation that cannot be offloaded", f"it {ending}", ending)


def _split_at(operation: Operation) -> Stay:
    name = shown_name(operation)
    cause = "Only the tail of the map can be offloaded"
    return Stay(cause, f"{name} cannot be offloaded", f"keeps {name} on the host, since it cannot be offloaded")


def explain_offloaded(context: PassContext, node: Node, head: Node | None) -> None:
    asked = "its offload flag is True" if node.attrs.get("offload") else "auto offload is on"
    what = f"this tail of {head.label}" if head else "every operation"
    message = (
        f"Runs on the device: {asked}, the device supports {what}, "
        f"and no later map keeps {quoted(input_columns(node))} on the host."
    )
    context.remark(Remark(node.id, "offload", Outcome.PASSED, message, related=(head.id,) if head else ()))
    for place, operation in enumerate(operations_of(node), 1):
        _explain_operation(context, node, place, Outcome.PASSED, f"{shown_name(operation)} runs on the device.")


def explain_staying(context: PassContext, node: Node, stay: Stay, kept: int, tail: Node | None) -> None:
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


def _explain_operation(
    context: PassContext, node: Node, place: int, outcome: Outcome, message: str, blocker: Node | None = None
) -> None:
    context.remark(Remark(node.id, f"operation {place}", outcome, message, related=(blocker.id,) if blocker else ()))
