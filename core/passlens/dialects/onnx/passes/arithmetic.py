"""Arithmetic and logic that change nothing."""

from functools import lru_cache
from typing import Any

import numpy as np

from passlens.dialects.onnx.analysis import Facts, sizes
from passlens.dialects.onnx.analysis.fact import MOST_ITEMS, Fact
from passlens.dialects.onnx.analysis.kernels import COMPUTED_TYPES
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.dialects.onnx.passes.zeros import shows_minus_zero
from passlens.dialects.onnx.tensors import SparseTensor, StoredTensor
from passlens.dialects.onnx.types import numpy_dtype
from passlens.ir import ArrayTensor, Node, Role, Tensor, Value
from passlens.passes import ONLY_USE, Const, OneOf, Op, Var

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Pow": 1, "And": True, "Or": False, "Xor": False}


def _is_all(tensor: Tensor, number: Any) -> bool:
    if tensor.dtype not in COMPUTED_TYPES or not tensor.size or isinstance(tensor, SparseTensor):
        return False
    if isinstance(tensor, StoredTensor) and tensor.size > MOST_ITEMS:
        held = np.frombuffer(tensor.first_bytes(MOST_ITEMS), numpy_dtype(tensor.dtype))
        if not (held == number).all():
            return False
    held = tensor.compact()
    return bool(held.flat[0] == number and (held == number).all())


def _has_neutral_operand(facts: Facts, node: Node) -> bool:
    neutral = _NEUTRAL[node.op]
    for value in node.inputs:
        source = value and facts.module.nodes[value.node]
        if source and source.role is Role.CONSTANT and not facts.obstacle(source):
            fact = facts[value]
            if _fact_is_all(fact, neutral) if fact.data else _is_all(source.attrs["value"], neutral):
                return True
    return False


@lru_cache(maxsize=4096)
def _fact_is_all(fact: Fact, number: int) -> bool:
    return _is_all(ArrayTensor(fact.array()), number)


@onnx_rule(
    "neutral-operand",
    OneOf(Op("Add|Mul|And|Or|Xor", Var("x"), Const("c"), commutative=True), Op("Sub|Div|Pow", Var("x"), Const("c"))),
    _has_neutral_operand,
)
def neutral_operand(site: Site) -> str:
    """Adding or taking away 0, multiplying, dividing or raising by 1, And with true, Or and Xor with false."""
    op, constant = site.root.op, site.constant("c")
    site.require(_is_all(constant, _NEUTRAL[op]), f"the constant is not exactly {_NEUTRAL[op]}", near_miss=False)
    _require_same_shape(site, site["x"], [site["c"]])
    site.require(op != "Pow" or "float" in site.result.dtype, "runtimes raise integers by way of floats")
    if op in ("Add", "Sub") and "float" in constant.dtype:
        is_exact = (np.signbit(constant.compact().astype(np.float32)) == (op == "Add")).all()
        site.require(
            is_exact or not shows_minus_zero(site, site["x"]), "it turns -0.0 into 0.0, and the results could show that"
        )
    site.bypass(site["x"])
    return f"{op} with {str(_NEUTRAL[op]).lower()} changes nothing."


def _require_same_shape(site: Site, kept: Value, others: list[Value]) -> None:
    if not all(site.facts[other].shape == () for other in others):
        shape = site.shape(kept)
        widened = sizes.broadcast_shapes([shape, *map(site.shape, others)])
        site.require(widened == shape, "it may broadcast its operand to a larger shape")


@onnx_rule("double-negation", OneOf(Op("Neg", Op("Neg", Var("x"))), Op("Not", Op("Not", Var("x")))))
def double_negation(site: Site) -> str:
    """Neg of Neg, and Not of Not."""
    site.bypass(site["x"])
    return f"One {site.root.op} undoes the other."


@onnx_rule(
    "repeated-operator",
    OneOf(*[Op(op, Op(op, Var(), name="first")) for op in ("Relu", "Abs", "Floor", "Ceil", "Round", "Sign")]),
)
def repeated_operator(site: Site) -> str:
    """A second Relu, Abs, Floor, Ceil, Round or Sign."""
    site.bypass(site["first"])
    return f"After one {site.root.op}, another changes nothing."


@onnx_rule("constant-where", Op("Where", Const("condition"), Var("then"), Var("otherwise")))
def constant_where(site: Site) -> str:
    """A Where whose condition is all true or all false."""
    condition = site.constant("condition")
    is_true = _is_all(condition, True)
    site.require(is_true or _is_all(condition, False), "the condition is mixed", near_miss=False)
    kept, dropped = (site["then"], site["otherwise"]) if is_true else (site["otherwise"], site["then"])
    _require_same_shape(site, kept, [site["condition"], dropped])
    site.bypass(kept)
    return f"The condition is {'true' if is_true else 'false'} everywhere, so Where always picks the same operand."


@onnx_rule("where-not", Op("Where", Op("Not", Var("condition"), where=[ONLY_USE]), Var("then"), Var("otherwise")))
def where_not(site: Site) -> str:
    """A Where on a negated condition swaps its operands instead."""
    site.edit.update(site.root, inputs=(site["condition"], site["otherwise"], site["then"]))
    return "Swapping the operands of Where does the work of Not."


RULES = (neutral_operand, double_negation, repeated_operator, constant_where, where_not)
