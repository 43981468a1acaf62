"""DPICO's checkers, where a target file cannot express them. Upstream's quirks are kept, and noted."""

import math

from passlens.offload.checked_target import CheckedTarget
from passlens.offload.checking import Check
from passlens.offload.layouts import check_width, tensor_channel, vector_channel, width
from passlens.offload.limits import at_least, at_most, between, none_of, one_of, spelled
from passlens.offload.subject import Operand, Shape

MOST_WIDTH = 4096
MOST_OUTPUTS = 32768
FLOAT32_EPSILON = 2**-23
LAYOUT_PERMS = one_of((0, 2, 3, 1), (0, 3, 1, 2))
GOOD_REDUCTIONS = ("ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare")
OTHER_REDUCTIONS = ("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp")
GOOD_ACTIVATIONS = ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "Elu")
BROADCASTING = ("Add", "Sub", "Mul")


def add_rules(target: CheckedTarget) -> None:
    checkers = target.checkers
    checkers.extend(["Conv", "ConvTranspose"], _conv_window, _conv_channels, first=True)
    checkers.extend(["AveragePool", "MaxPool"], _pool_product)
    checkers.extend(["MatMul", "Gemm"], _matrix_product)
    checkers.register("BiasAdd", _bias_add)
    checkers.extend([*BROADCASTING, "Div", "Max", "Min", "BiasAdd"], _arithmetic)
    checkers.extend([*GOOD_ACTIVATIONS, "Softplus", "Gelu"], _activation)
    checkers.extend([*GOOD_REDUCTIONS, *OTHER_REDUCTIONS], _reduce)
    checkers.extend(["Resize", "Upsample"], _resize)
    checkers.extend(_UNSET, _unset_attribute)
    for op, rule in {
        "Softmax": _softmax,
        "Concat": _concat,
        "Split": _split,
        "Transpose": _transpose,
        "ArgMax": _arg_max,
        "Pow": _power,
    }.items():
        checkers.extend(op, rule)
    target.large_values["Pow"] = 1


_UNSET = {
    "ArgMax": ("select_last_index", "true"),
    "BatchNormalization": ("use_global_stats", "true"),
    "Exp": ("base", "-1 or at least 0"),
    "Flatten": ("start_axis", "from -4 to 3, like end_axis"),
    "Log": ("base", "-1, or positive and not 1"),
    "LRN": ("norm_region", "ACROSS_CHANNEL"),
}


def _unset_attribute(check: Check) -> None:
    name, limit = _UNSET[check.node.op]
    check.not_checked(name, f"{name} must be {limit}", "an ONNX node does not give it", limit)


def _pair(check: Check, name: str) -> tuple[int, int] | None:
    """An attribute's height and width. A 1-D window has height 1."""
    value = check.node.attrs.get(name)
    if not isinstance(value, tuple) or not value or not all(isinstance(each, int) for each in value):
        return None
    return (1, value[0]) if len(value) == 1 else (value[0], value[1])


def _conv_window(check: Check) -> None:
    node = check.node
    shape, kernel = node.operand(0).shape, _pair(check, "kernel_shape")
    if shape and len(shape) == 3:
        shape = (*shape[:2], 1, shape[2])
    check.limit("rank", "the rank of input X, with 1-D lifted to 2-D,", len(shape) if shape else None, one_of(4), 0)
    columns = width(shape) if shape else None
    check.limit("width", "the width of input X", columns, at_most(MOST_WIDTH), 0)
    is_transposed = node.op == "ConvTranspose"
    product = f"the kernel's height must be at most (⌊{MOST_OUTPUTS}/width⌋−1)·stride+1"
    if kernel is None or not shape:
        why = "the input's shape is unknown" if kernel else "kernel_shape is absent"
        check.not_checked("extent", "the dilated kernel must be at most 15", why, 15)
        product = product if is_transposed else f"the kernel's height times the width must be at most {MOST_OUTPUTS}"
        check.not_checked("product", product, why)
    else:
        dilations = _pair(check, "dilations") or (1, 1)
        extent = max((size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True))
        check.limit("extent", "the dilated kernel", extent, at_most(15))
        if not is_transposed:
            area = None if columns is None else kernel[0] * columns
            check.limit("product", "the kernel's height times the width", area, at_most(MOST_OUTPUTS))
        elif not columns:
            check.require(
                "product", None if columns is None else False, product, found=f"the width is {spelled(columns)}"
            )
        else:
            most = (MOST_OUTPUTS // columns - 1) * (_pair(check, "strides") or (1, 1))[0] + 1
            found = f"it is {kernel[0]}, against {most}"
            check.require("product", kernel[0] <= most, product, kernel[0], most, found=found)
    if is_transposed:
        check.limit(
            "output_padding", "output_padding", node.attrs.get("output_padding", 0) if shape else None, one_of(0)
        )


def _conv_channels(check: Check) -> None:
    weight, limit = check.node.operand(1), between(1, MOST_OUTPUTS)
    if not weight.is_constant:
        check.not_checked("out_channel", f"the output channels must be {limit}", "the weight is computed", limit.plain)
        return
    count = weight.size(0)
    if check.node.op == "ConvTranspose":
        count, group = weight.size(1), check.node.attrs.get("group", 1)
        count = count * group if count is not None and isinstance(group, int) else None
    check.limit("out_channel", "the output channels", count, limit, 1)


def _pool_product(check: Check) -> None:
    demand = f"the kernel's height times the width must be at most {MOST_OUTPUTS}"
    check.not_checked("product", demand, "the checker reads 'stride', and the importer writes 'strides'", MOST_OUTPUTS)
    kernel, columns = _pair(check, "kernel_shape"), check.node.operand(0).size(3)
    if kernel and columns and kernel[0] * columns > MOST_OUTPUTS:
        check.note("quirk", "The pool breaks the rule on kernel height times width, but that rule never fires.")


def _matrix_product(check: Check) -> None:
    node = check.node
    left, right = node.operand(0).shape, node.operand(1).shape
    if node.operand(1).is_constant:
        holds = left is not None and len(left) == 2 and left[0] == 1
        found = "it is unknown" if left is None else ""
        check.require("rows", holds, "with a constant B, the shape of A must be [1, K]", left, "[1, K]", 0, found=found)
        return
    is_transposed = bool(node.attrs.get("transB"))
    found = "MatMul never transposes it" if node.op == "MatMul" else ""
    check.require("transB", is_transposed, "a computed B must be transposed", int(is_transposed), 1, 1, found=found)
    holds = left is not None and right is not None
    if left and right:
        holds = len(left) == len(right) and all(size == 1 for size in (*left[:-2], *right[:-2]))
    _require_of_both(check, "batch", holds, "two computed inputs must have one rank, and batch sizes of 1")


def _require_of_both(check: Check, rule: str, holds: bool, demand: str) -> None:
    shapes = check.node.operand(0).shape, check.node.operand(1).shape
    check.require(rule, holds, demand, shapes, found=f"they are {spelled(shapes[0])} and {spelled(shapes[1])}")


def _bias_add(check: Check) -> None:
    check_width(check, 0, MOST_WIDTH)
    check.limit("input_count", "the number of inputs", len(check.node.given_inputs()), one_of(2))
    shape = check.node.operand(0).shape
    if shape and len(shape) == 4:
        check.limit("width", "the channels, which the Add takes for its width,", shape[1], at_most(MOST_WIDTH), 0)
        check.note("quirk", "At rank 4 the converter turns BiasAdd into Transpose, Add and Transpose.")


def _arithmetic(check: Check) -> None:
    node = check.node
    left, right = node.operand(0), node.operand(1)
    may_broadcast = node.op in BROADCASTING
    demand = "two computed inputs must have " + (
        "one rank, and at rank 4 agree on axis 1, 2 or 3" if may_broadcast else "the same shape"
    )
    holds = _shapes_agree(left.shape, right.shape, may_broadcast)
    if left.is_constant or right.is_constant:
        check.not_applicable("broadcast", demand, "one is constant")
        if not holds and 1 not in (left.count, right.count):
            check.note("quirk", "A constant operand skips the broadcast rule, which these shapes would break.")
    else:
        _require_of_both(check, "broadcast", holds, demand)
    if _is_too_wide(right) and not _is_too_wide(left):
        check.note("quirk", f"The second input is wider than {MOST_WIDTH}, but only the first is tested.")


def _is_too_wide(operand: Operand) -> bool:
    return operand.rank == 4 and (operand.size(3) or 0) > MOST_WIDTH


def _shapes_agree(left: Shape | None, right: Shape | None, may_broadcast: bool) -> bool:
    if left is None or right is None or len(left) != len(right):
        return False
    if not may_broadcast:
        return left == right
    return len(left) != 4 or any(left[axis] == right[axis] for axis in (1, 2, 3))


def _activation(check: Check) -> None:
    check.limit("activation_type", "the activation", check.node.op, one_of(*GOOD_ACTIVATIONS))


def _softmax(check: Check) -> None:
    node = check.node
    shape = node.operand(0).shape
    axis = node.attrs.get("axis", -1 if node.version >= 13 else 1)
    if not shape or not isinstance(axis, int):
        check.not_checked("axis", "axis must be 1, 2 or 3", "the input's shape is unknown", (1, 2, 3))
        return
    axis = axis % len(shape) if axis < 0 else axis
    check.limit("axis", "axis", axis, one_of(1, 2, 3))
    if axis == 1 and len(shape) == 2:
        check.limit("channel", "the channels of a matrix", vector_channel(shape), at_most(65536), 0)
    elif axis == 1 and len(shape) == 4:
        check.limit("channel", "the channels", tensor_channel(shape), at_most(MOST_WIDTH), 0)
    elif axis == 3:
        check.limit("width", "the width", width(shape), at_most(MOST_WIDTH), 0)
    else:
        check.not_applicable("channel", "the axis must not be too long", f"axis {axis} has no limit at this rank")


def _concat(check: Check) -> None:
    axis = check.node.attrs.get("axis", 0)
    limits = {3: MOST_WIDTH, 2: 16384, 1: 2**32 - 1}
    has_escaped = False
    for index, operand in check.node.given_inputs():
        columns = width(operand.shape) if operand.shape else None
        most = limits.get(axis, limits[1] if operand.rank == 2 else None)
        if most is None:
            demand = f"the width of input {index} must be within the limit of its axis"
            check.not_applicable("width", demand, f"axis {axis} has none", input=index)
        else:
            check.limit("width", f"the width of an input, for axis {axis},", columns, at_most(most), index)
        if columns and operand.rank and isinstance(axis, int) and axis < 0:
            has_escaped |= columns > limits.get(axis + operand.rank, columns)
    if has_escaped:
        check.note("quirk", "Concat does not normalise a negative axis, so this one escapes the limit on its width.")


def _split(check: Check) -> None:
    node = check.node
    # Each output that is read is one use of a node that has several.
    uses = sum(map(bool, node.uses)) if len(node.uses) > 1 else sum(node.uses)
    check.limit("uses", "the number of its uses", uses, at_most(32))
    axis = node.attrs.get("axis", 0)
    check.limit("axis", "axis", axis, none_of(0))
    if (rank := node.operand(0).rank) and axis == -rank:
        check.note("quirk", "Split does not normalise a negative axis, so this one passes although it is axis 0.")


def _transpose(check: Check) -> None:
    perm = check.node.attrs.get("perm")
    found = "it is absent" if perm is None else ""
    holds = bool(LAYOUT_PERMS.holds(perm))
    check.require("perm", holds, f"perm must be {LAYOUT_PERMS}", perm, LAYOUT_PERMS.plain, found=found)
    shape = check.node.operand(0).fixed_shape
    if holds and shape and len(set(shape[1:])) == 1:
        check.note(
            "quirk", "Channels, height and width are equal, so as a segment's output its layout is flipped twice."
        )


def _reduce(check: Check) -> None:
    node = check.node
    check.limit("mode", "the reduction", node.op, one_of(*GOOD_REDUCTIONS))
    shape, given = node.operand(0).shape, node.operand(1)
    check.limit("rank", "the rank of input data", len(shape) if shape else None, at_least(3), 0)
    check_width(check, 0, MOST_WIDTH)
    if not shape:
        check.not_checked("axes", "axes and keepdims must suit the shape", "the shape is unknown")
        return
    listed = given.values if given.is_constant else node.attrs.get("axes")
    axes = sorted({axis % len(shape) for axis in listed if isinstance(axis, int)}) if isinstance(listed, tuple) else []
    keeps = bool(node.attrs.get("keepdims", 1))
    if shape[0] == 1:
        limit = "axis 3 with keepdims, or axes 2 and 3 without"
        holds, demand = (axes, keeps) in (([3], True), ([2, 3], False)), f"with a batch of 1, it must reduce {limit}"
    else:
        limit = "axis 2 of 3, with keepdims"
        holds, demand = (
            (len(shape), axes, keeps) == (3, [2], True),
            f"with a batch other than 1, it must reduce {limit}",
        )
    found = f"the axes are {spelled(axes) if axes else 'not given as constants'}, with keepdims {int(keeps)}"
    check.require("axes", holds, demand, tuple(axes), limit, found=found)
    if shape[0] == 1 and len(shape) == 3:
        check.note(
            "quirk", "At rank 3 with a batch of 1 no reduction is accepted, although upstream has a case for it."
        )


def _arg_max(check: Check) -> None:
    if "axis" not in check.node.attrs:
        check.note("quirk", "Without an axis the rule is skipped, although the default of 0 would break it.")


def _resize(check: Check) -> None:
    node = check.node
    mode = node.attrs.get("nearest_mode") if node.op == "Resize" else None
    found = "it is absent" if mode is None else ""
    check.require("nearest_mode", mode == "floor", "nearest_mode must be floor", mode, "floor", found=found)
    before, after = node.operand(0).shape, node.outputs[0].shape if node.outputs else None
    doubled = tuple(size and 2 * size for size in before[2:]) if before else None
    holds = bool(after and doubled and None not in doubled and after[2:] == doubled)
    found = f"{spelled(before and before[2:])} becomes {spelled(after and after[2:])}"
    check.require("scale", holds, "it must double the height and the width", after and after[2:], doubled, found=found)
    if node.op == "Upsample":
        check.note("quirk", "Upsample never gets a nearest_mode, so it always fails.")
    elif mode == "floor" and "coordinate_transformation_mode" not in node.attrs:
        check.note("quirk", "Without a coordinate mode the rule is skipped, although half_pixel would break it.")


def _power(check: Check) -> None:
    exponent = check.node.operand(1)
    if not check.constant(1):
        return
    # The importer narrows float64 constants.
    check.limit("dtype", "the type of the exponent", exponent.dtype or None, one_of("float32", "float64"), 1)
    value = exponent.values[0] if exponent.values else None
    holds = None
    if isinstance(value, int | float):
        is_whole = not math.isfinite(value) or abs(value) % 1 <= FLOAT32_EPSILON
        holds = is_whole or abs(abs(value) - 0.5) <= FLOAT32_EPSILON
    check.require("exponent", holds, "the exponent must be a whole number or ±0.5", value, "whole, or ±0.5", 1)
