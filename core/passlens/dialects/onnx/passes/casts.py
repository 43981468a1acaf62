"""Chains of type conversions."""

import numpy as np

from passlens.dialects.onnx.analysis.kernels import COMPUTED_TYPES
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.dialects.onnx.types import DTYPE_CODES
from passlens.passes import Op, Var

_DIGITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
_WIDER_FLOATS = {"bfloat16": ("float32", "float64"), "float16": ("float32", "float64"), "float32": ("float64",)}


def _is_lossless(source: str, target: str) -> bool:
    if source not in COMPUTED_TYPES or target not in COMPUTED_TYPES:
        return False
    if source in (target, "bool"):
        return True
    if source in _DIGITS or target == "bool":
        return target in _WIDER_FLOATS.get(source, ())
    return np.iinfo(source).bits <= _DIGITS[target] if target in _DIGITS else bool(np.can_cast(source, target))


@onnx_rule("merge-casts", Op("Cast", Op("Cast", Var("x"), name="first")))
def merge_casts(site: Site) -> str:
    """A Cast that loses nothing is left out before another."""
    source, middle, target = site.fact("x").dtype, site.fact("first").dtype, site.result.dtype
    site.require(source, "the type of the operand is unknown")
    site.require(_is_lossless(source, middle), "the first Cast loses information", detail=f"{source} to {middle}")
    site.require(target in COMPUTED_TYPES, "the result depends on the type that is cast", detail=f"to {target}")
    # Integers that do not fit wrap round, and floats that do not fit give anything.
    leaves_floats = middle in _DIGITS and "int" in source and "int" in target
    site.require(not leaves_floats or _is_lossless(source, target), "integers and floats overflow differently")
    if source == target:
        site.bypass(site["x"])
        return f"{middle} holds every {source}, so casting there and back changes nothing."
    site.edit.set_input(site.root, 0, site["x"])
    return f"{middle} holds every {source}, so one Cast straight to {target} gives the same."


@onnx_rule("cast-like", Op("CastLike", Var("x"), Var("like")))
def cast_like(site: Site) -> str:
    """CastLike to a known type is a Cast."""
    dtype = site.fact("like").dtype
    site.require(dtype, "the type to cast to is unknown")
    site.become(site.root, "Cast", [site["x"]], **site.root.attrs, to=DTYPE_CODES[dtype])
    return f"The other operand is {dtype}, so this is a Cast to {dtype}."


RULES = (merge_casts, cast_like)
