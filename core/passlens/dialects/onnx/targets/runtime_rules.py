"""What several of ONNX Runtime's execution providers ask in the same way."""

import math

from passlens.offload.checking import Check, Rule


def absent(name: str) -> Rule:
    def rule(check: Check) -> None:
        check.require(name, name not in check.node.attrs, f"{name} must not be set", check.node.attrs.get(name))

    return rule


def clip_bounds(check: Check) -> tuple[float, float] | None:
    """Requires that they are constant. None if they are not."""
    node = check.node
    bounds = [node.attrs.get("min", -math.inf), node.attrs.get("max", math.inf)]
    for index in (1, 2):
        if operand := node.input(index):
            check.constant(index)
            bounds[index - 1] = operand.values[0] if operand.values else None
    return None if None in bounds else (bounds[0], bounds[1])


def divides(size: int | None, scale: float) -> bool:
    """Whether the scale is one over a whole factor of the size, and below 1."""
    if not size or not 0 < scale < 1:
        return False
    return abs(1 / scale - round(1 / scale)) < 1e-4 and size % round(1 / scale) == 0
