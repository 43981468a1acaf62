"""Width and channel by layout and rank, and the limit on an input's width."""

from passlens.offload.checking import Check
from passlens.offload.limits import at_most
from passlens.offload.subject import Shape

NCHW = "NCHW"
NHWC = "NHWC"
LAYOUTS = (NCHW, NHWC)


def width(shape: Shape, layout: str = NCHW) -> int | None:
    """At rank 4 the layout says which axis it is; at any other rank it is the last."""
    if not shape:
        raise ValueError("a scalar has no width")
    return shape[_axis(layout, "W")] if len(shape) == 4 else shape[-1]


def tensor_channel(shape: Shape, layout: str = NCHW) -> int | None:
    if len(shape) != 4:
        raise ValueError(f"a tensor's channel needs rank 4, not {len(shape)}")
    return shape[_axis(layout, "C")]


def vector_channel(shape: Shape) -> int | None:
    if len(shape) != 2:
        raise ValueError(f"a vector's channel needs rank 2, not {len(shape)}")
    return shape[-1]


def _axis(layout: str, letter: str) -> int:
    if layout not in LAYOUTS:
        raise ValueError(f"unsupported layout {layout}")
    return layout.index(letter)


def check_width(check: Check, index: int, most: int, layout: str = NCHW) -> None:
    """Limits the width of an input of rank 4. Any other input is let through, and the remark says why."""
    operand = check.node.input(index)
    what = f"the width of {check.node.input_name(index)}"
    demand = f"{what} must be at most {most}"
    if operand is None:
        check.require("width", False, demand, None, most, index, found="the node is malformed, and has no such input")
    elif not operand.shape:
        why = "its shape is unknown" if operand.shape is None else "its shape is empty"
        check.not_checked("width", demand, why, most, index)
    elif operand.rank != 4:
        check.not_applicable("width", demand, f"its rank is {operand.rank}, not 4", most, index)
    elif layout not in LAYOUTS:
        check.require("width", False, f"the layout must be {NCHW} or {NHWC}", layout, LAYOUTS, index)
    else:
        check.limit("width", what, width(operand.shape, layout), at_most(most), index)
