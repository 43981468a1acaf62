"""The rules that both Core ML formats have, where a target file cannot express them."""

from typing import Any

from passlens.dialects.onnx.targets.catalog import CATALOG
from passlens.dialects.onnx.targets.runtime_rules import clip_bounds
from passlens.offload.checked_target import CheckedTarget
from passlens.offload.checking import Check
from passlens.offload.limits import at_most


def add_shared_rules(target: CheckedTarget) -> None:
    shared = CATALOG.read_built_in("shared/coreml").checkers
    shared.extend("Clip", _clip)
    shared.extend("Gemm", _bias)
    shared.extend("Pow", _power)
    shared.extend("PRelu", _slope)
    shared.extend("Split", _split)
    for op in list(target.checkers):
        target.checkers.extend(op, *shared.get(op) or ())
    target.common.append(_input_shapes)


def _input_shapes(check: Check) -> None:
    node = check.node
    for index, operand in node.given_inputs():
        name = node.input_name(index)
        if operand.shape is None:
            check.require("rank", False, f"the rank of {name} must be known", input=index, cause="Ranks must be known")
            continue
        check.limit("rank", f"the rank of {name}", operand.rank, at_most(5), index)
        # Exporters give Resize empty tensors for the inputs that it does not use.
        if 0 in operand.shape and not (node.op == "Resize" and index):
            check.require("empty", False, f"{name} must not be empty", operand.shape, input=index)


def _clip(check: Check) -> None:
    if bounds := clip_bounds(check):
        check.require("bounds", bounds[0] != bounds[1], "its bounds must differ", bounds)


def _bias(check: Check) -> None:
    node = check.node
    if (shape := node.operand(2).shape) is not None:
        columns = node.operand(1).size(0 if node.attribute("transB") else 1)
        holds = shape in ((), (1,), (columns,), (1, columns))
        check.require("bias", holds, "input C must be one number, or one row", shape, input=2)


def _power(check: Check) -> None:
    dtypes = check.node.operand(0).dtype, check.node.operand(1).dtype
    check.require("dtype", dtypes[0] == dtypes[1] if all(dtypes) else None, "its inputs must have one type", dtypes)


def _slope(check: Check) -> None:
    channels, slope = check.node.operand(0).size(-3), check.node.operand(1)
    check.require("channels", channels is not None, "its number of channels must be fixed", channels, input=0)
    holds = channels != 1 if slope.count == 1 else slope.rank == 3 and slope.size(1) == slope.size(2) == 1
    demand = "input slope must have the shape [C, 1, 1], or be one number for several channels"
    check.require("slope", holds, demand, slope.shape, input=1)


def _split(check: Check) -> None:
    if check.node.input(1) or check.node.version >= 18:
        check_split_axis(check)


def check_split_axis(check: Check) -> int | None:
    """Requires that the size of a Split's axis is fixed, and gives it."""
    axis = check.node.attribute("axis")
    size = check.node.operand(0).size(axis) if isinstance(axis, int) else None
    check.require("axis", size is not None, "the size of the axis that it splits must be fixed", size, input=0)
    return size


def resizing(check: Check) -> tuple[tuple[float, ...] | None, tuple[int, ...] | None]:
    """Checks what both formats ask of a Resize. Returns the scales or the sizes of the last two axes, if known."""
    node = check.node
    source = node.operand(0)
    index = 3 if node.input(3) else 2
    given, rank = node.operand(index).values, source.rank
    if not check.constant(index) or not given or not rank or rank < 2:
        return None, None
    by_axis = dict(zip((axis % rank for axis in node.attribute("axes") or range(rank)), given, strict=False))
    unchanged = [source.size(axis) if index == 3 else 1.0 for axis in range(rank)]
    wanted: list[Any] = [by_axis.get(axis, unchanged[axis]) for axis in range(rank)]
    check.require("axes", wanted[:-2] == unchanged[:-2], "it must resize only the last two axes", given, input=index)
    last = tuple(wanted[-2:])
    if index == 3:
        return None, None if None in last else last
    plane = source.size(-2), source.size(-1)
    check.require("static", None not in plane, "with scales, height and width must be fixed", plane, input=0)
    if min(last) >= 1:
        check.require(
            "scales", all(scale % 1 == 0 for scale in last), "it must enlarge by whole factors", last, input=2
        )
    return last, None
