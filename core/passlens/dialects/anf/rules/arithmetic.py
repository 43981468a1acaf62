"""Substitutions on arithmetic with constants. A weight is no constant."""

from passlens.dialects.anf import constants
from passlens.dialects.anf.constants import Numbers
from passlens.dialects.anf.rules.site import Site, substitution
from passlens.dialects.anf.syntax import dtype_named, type_text
from passlens.ir import Type
from passlens.passes import Const, OneOf, Op, Var

_ADD = "Add|TensorAdd|ScalarAdd"
_MUL = "Mul|ScalarMul"


@substitution(
    "arithmetic_simplify",
    OneOf(
        Op(f"{_ADD}|{_MUL}", Var("x"), Const("c"), commutative=True),
        Op("Pow", Var("x"), Const("c")),
        Op("identity|Identity", Var("x")),
        Op("Mul", Op("Mul", Var("x"), Var("inner"), commutative=True), Var("c"), commutative=True),
    ),
)
def arithmetic_simplify(site: Site) -> str:
    """x+0, x*1, Pow(x, 1) and identity(x) are x; c1*(c2*x) is x*(c1*c2)."""
    if site.get("inner"):
        return _merge_factors(site)
    why = "An identity is its operand."
    if site.get("c"):
        neutral = 0 if site.root.op in _ADD.split("|") else 1
        _require_same_type(site, _filled_with(site, neutral))
        why = f"{site.root.op} with {neutral} leaves {site.called(site['x'])} as it is."
    site.replace(site["x"])
    return why


def _numbers(site: Site, name: str) -> Numbers:
    found = constants.numbers(site.text(site[name]))
    if found is None:
        site.decline("the numbers of an operand are not known", near_miss=False)
    return found


def _filled_with(site: Site, number: int) -> Numbers:
    found = _numbers(site, "c")
    site.require(found.is_all(number), f"the constant is not {number}", near_miss=False)
    return found


def _essence(type_: Type) -> object:
    return (type_.dtype, type_.shape) if type_.dtype else type_.text


def _require_same_type(site: Site, constant: Numbers) -> None:
    operand = constants.numbers(site.text(site["x"]))
    given, result = site.module.type_of(site["x"]) or (operand.type if operand else None), site.root.outputs[0].type
    if given is None or result is None:
        is_harmless = constants.integer(str(constant)) is not None
        is_like_operand = given is not None and given.dtype == dtype_named(constant.dtype)
        fits = is_like_operand and given is not None and constant.shape in ((), None, given.shape)
        site.require(is_harmless or fits, "without types, the constant may change the shape or the element type")
    elif _essence(given) != _essence(result) or (constant.shape and (given.shape is None or None in given.shape)):
        if site.root.op in _ADD.split("|") and _essence(given) != _essence(result):
            site.warn(
                site.root,
                "arithmetic_simplify",
                "MindSpore would remove this x+0, and change its type",
                f"x is {given} and the sum is {result}. It is kept here.",
            )
        site.decline("the constant may change the type of the other operand", detail=f"{given} to {result}")


def _merge_factors(site: Site) -> str:
    import numpy as np

    outer, inner = _numbers(site, "c"), _numbers(site, "inner")
    is_one_kind = outer.dtype == inner.dtype and (outer.shape is None) == (inner.shape is None)
    site.require(is_one_kind, "the two constants differ in type")
    site.require(not outer.shape or not inner.shape or outer.shape == inner.shape, "the two constants differ in shape")
    try:
        dtype = np.dtype(dtype_named(outer.dtype) if outer.dtype else object)
        with np.errstate(all="ignore"):
            values = np.array(outer.values, dtype) * np.array(inner.values, dtype)
    except (TypeError, ValueError, OverflowError):
        site.decline("the constants cannot be multiplied in their type", detail=outer.dtype)
    shape = outer.shape or inner.shape
    listed = tuple(float(str(value)) for value in values) if dtype.kind == "f" else tuple(values.tolist())
    product = Numbers(listed, outer.dtype, shape)
    factor = site.add_constant(str(product), site.module.type_of(site["c" if outer.shape else "inner"]))
    site.replace(site.add("Mul", [site["x"], factor]))
    site.drop([factor.node])
    return f"The two constant factors make one, {constants.short_text(str(product))}."


@substitution("arithmetic_simplify2", Op(_MUL, Var("x"), Const("c"), commutative=True))
def arithmetic_simplify2(site: Site) -> str:
    """x*0 is zeros. That is wrong where x is NaN or infinite."""
    zero, x, result = _filled_with(site, 0), site.node("x"), site.root.outputs[0].type
    site.require(x.op != "Load", "the other operand is a Load")
    site.require(x.graph == site.root.graph, "the other operand is in another graph")
    if site.root.op == "ScalarMul":
        zeros = zero
    elif result is None or result.shape is None or not all(isinstance(size, int) for size in result.shape):
        site.decline("the shape of the result is not known")
    else:
        dtype = type_text(result).partition("Tensor")[2][1:].replace(")", "]").partition("]")[0]
        zeros = Numbers((0,), dtype, tuple(int(size or 0) for size in result.shape))
    if result is None or not any(kind in (result.dtype or result.text).lower() for kind in ("int", "bool")):
        site.warn(
            site.first_reader(),
            "arithmetic_simplify2",
            "x*0 became zeros",
            f"where {x.label} is NaN or infinite, {site.root.label} was NaN and is now 0.",
        )
    site.replace(site.add_constant(str(zeros), result))
    return f"{x.label} times 0 is taken to be 0."
