"""Reads the parameters that were attributes in older opsets and are operands in newer ones."""

from collections.abc import Sequence
from typing import Any

from passlens.dialects.onnx.analysis.operation import Inputs, Operation
from passlens.dialects.onnx.analysis.sizes import Size

TO_THE_END = (2**31 - 1, 2**63 - 1)
"""As the end of a slice, runtimes take these to mean all that is left."""


class UndecidedError(Exception):
    """What is asked for depends on something that is not known, or that ONNX leaves open."""


def listed(operation: Operation, inputs: Inputs, name: str, index: int) -> tuple[Size, ...] | None:
    """The entries of the attribute or the operand; None if there is neither."""
    if name in operation.attrs:
        return tuple(operation.attrs[name])
    if index >= len(inputs) or (fact := inputs[index]) is None:
        return None
    if fact.entries is None:
        raise UndecidedError(f"its {name} are computed")
    return fact.entries


def fixed(entries: Sequence[Any], name: str) -> tuple[int, ...]:
    if not all(isinstance(entry, int) for entry in entries):
        raise UndecidedError(f"its {name} are computed")
    return tuple(entries)


def axes_of(operation: Operation, inputs: Inputs, rank: int | None, index: int = 1) -> tuple[int, ...] | None:
    """The axes counted from the front; None if they are left out."""
    axes = listed(operation, inputs, "axes", index)
    return None if axes is None else tuple(from_front(axis, rank) for axis in fixed(axes, "axes"))


def from_front(axis: int, rank: int | None) -> int:
    if rank is None and axis >= 0:
        return axis
    if rank is None or not -rank <= axis < rank:
        raise UndecidedError("the rank is unknown" if rank is None else "an axis is out of range")
    return axis % rank


def slices_of(operation: Operation, inputs: Inputs, rank: int | None) -> dict[int, tuple[Size, Size, int]]:
    """The start, end and step on each axis that a Slice cuts."""
    starts, ends = listed(operation, inputs, "starts", 1) or (), listed(operation, inputs, "ends", 2) or ()
    axes = axes_of(operation, inputs, rank, 3) or range(len(starts))
    steps = fixed(listed(operation, inputs, "steps", 4) or (1,) * len(starts), "steps")
    if not len(starts) == len(ends) == len(set(axes)) == len(axes) == len(steps) or 0 in steps:
        raise UndecidedError("its bounds do not fit its axes")
    return dict(zip(axes, zip(starts, ends, steps, strict=True), strict=True))


def slice_range(size: int, start: int, end: int, step: int) -> range:
    """The indices that a Slice takes. Backwards, ONNX clamps otherwise than Python."""
    if step < 0 and end in TO_THE_END:
        raise UndecidedError("runtimes differ on a backward slice to the largest integer")
    start, end = (start + size if start < 0 else start), (end + size if end < 0 else end)
    if step > 0:
        return range(min(max(start, 0), size), min(max(end, 0), size), step)
    return range(min(max(start, 0), size - 1), min(max(end, -1), size - 1), step)


def pads_of(operation: Operation, inputs: Inputs, rank: int) -> list[tuple[Size, Size]]:
    """What a Pad adds before and after, on every axis."""
    pads = listed(operation, inputs, "pads", 1) or ()
    axes = axes_of(operation, inputs, rank, 3)
    axes = tuple(range(rank)) if axes is None else axes
    if len(pads) != 2 * len(axes):
        raise UndecidedError("its pads do not fit its axes")
    by_axis = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    return [by_axis.get(axis, (0, 0)) for axis in range(rank)]
