"""What the rules have in common that replace several nodes by one operator."""

import math
from collections.abc import Iterable
from typing import Any

from passlens.dialects.onnx.passes.site import Site
from passlens.ir import Node, Value
from passlens.passes import ONLY_USE, Op
from passlens.passes.patterns import Pattern, Rest

_TOLERANCE = {"float32": 1e-6, "float16": 1e-3}
"""How far a constant such as √2 may be off, as a share of it: about what the type's rounding does."""


def inner(op: str, *operands: Pattern | Rest, name: str = "") -> Op:
    """A node that the fusion does away with."""
    return Op(op, *operands, name=name, where=[ONLY_USE], commutative=op in ("Add", "Mul"))


def require_fusable(site: Site) -> None:
    dtype = site.fact("x").dtype
    site.require(dtype in _TOLERANCE, "the fused operator is for float32 and float16", detail=dtype or "unknown type")
    in_one_graph = all(site.module[node].graph == site.root.graph for node in site.operators)
    site.require(in_one_graph, "its nodes are in different graphs")


def scalar(site: Site, value: Value | None) -> float:
    """The one number of a constant that does not add axes to `x`."""
    tensor = site.tensor(value, "an operand")
    site.require(tensor.size == 1, "a constant is not a single number", detail=str(tensor.type))
    site.require(not tensor.shape or len(tensor.shape) <= len(site.shape(site["x"])), "a constant adds axes")
    return float(tensor.array().item())


def is_close(site: Site, found: float, wanted: float) -> bool:
    return math.isclose(found, wanted, rel_tol=_TOLERANCE.get(site.fact("x").dtype, 0))


def require_numbers(site: Site, **wanted: float) -> None:
    """Each of these names that the match has bound must be that number."""
    for name, number in wanted.items():
        if (value := site.get(name)) and not is_close(site, found := scalar(site, value), number):
            detail = f"{found:.7g}, not {number:.7g}"
            site.decline("a constant differs from the formula's", detail=detail, value=found, limit=number)


def fuse(site: Site, last: Node, op: str, inputs: Iterable[Value | None], **attrs: Any) -> None:
    """Puts one new node in the place of the pattern that ends in `last`."""
    stem = last.name.rpartition("/")[0]
    name = f"{stem}/{op}" if stem else last.name and f"{last.name}_{op}"
    fused = site.edit.add(op, inputs, beside=last, attrs=attrs, outputs=last.outputs, name=name)
    site.replace(last, fused.value())
