"""Normalizations that exporters spell out."""

import math

import numpy as np

from passlens.dialects.onnx.analysis.operands import axes_of
from passlens.dialects.onnx.passes.fusing import fuse, inner, require_fusable, scalar
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.dialects.onnx.types import numpy_dtype
from passlens.ir import ArrayTensor, Node, Role, Value
from passlens.passes import REST, Const, OneOf, Op, Var
from passlens.passes.patterns import Pattern

_X = Var("x")


def _normalized(numerator: Pattern, squared: Pattern) -> OneOf:
    """`numerator / sqrt(mean(squared²) + epsilon)`, in the ways that exporters write it."""
    square = OneOf(inner("Pow", squared, Const("two")), inner("Mul", squared, squared))
    variance = inner("Add", inner("ReduceMean", square, REST, name="variance"), Const("epsilon"))
    deviation = inner("Sqrt", variance)
    inverse = OneOf(
        inner("Reciprocal", deviation),
        inner("Div", Const("one"), deviation),
        inner("Pow", variance, Const("minus_half")),
    )
    return OneOf(Op("Div", numerator, deviation), Op("Mul", numerator, inverse, commutative=True))


def _centred(name: str) -> Op:
    return Op("Sub", _X, Op("ReduceMean", _X, REST, name="mean"), name=name)


@onnx_rule("layer-norm", _normalized(_centred("centred"), _centred("centred_again")))
def layer_norm(site: Site) -> str:
    """(x − mean) / √(variance + ε) over the last axes, with any scale and bias, becomes LayerNormalization."""
    axis, shape = _normalized_axes(site)
    site.require(
        _reduced_axes(site, site.node("mean")) == _reduced_axes(site, site.node("variance")),
        "the mean and the variance are over different axes",
    )
    for name in ("centred", "centred_again", "mean"):
        is_private = set(site.operators).issuperset(site.module.user_ids(site[name].node))
        site.require(is_private, "its result has other readers", at=site.node(name))
    site.require_opset("LayerNormalization", 17)
    last, scale = _scale(site, shape)
    last, bias = _following(site, last, "Add", shape)
    inputs = [site["x"], scale, *([bias] if bias else [])]
    fuse(site, last, "LayerNormalization", inputs, axis=axis, epsilon=scalar(site, site["epsilon"]))
    return "These nodes spell out (x − mean) / √(variance + ε), which is LayerNormalization."


@onnx_rule("rms-norm", _normalized(_X, _X))
def rms_norm(site: Site) -> str:
    """x / √(mean(x²) + ε) over the last axes, with any scale, becomes RMSNormalization."""
    source = site.node("x")
    subtracted = site.module.producer(source.input(1)) if source.op == "Sub" else None
    is_layer_norm = subtracted and subtracted.op == "ReduceMean" and subtracted.input(0) == source.input(0)
    site.require(not is_layer_norm, "it is part of a layer normalization", near_miss=False)
    axis, shape = _normalized_axes(site)
    site.require_opset("RMSNormalization", 23)
    last, scale = _scale(site, shape)
    fuse(site, last, "RMSNormalization", [site["x"], scale], axis=axis, epsilon=scalar(site, site["epsilon"]))
    return "These nodes spell out x / √(mean(x²) + ε), which is RMSNormalization."


def _reduced_axes(site: Site, mean: Node) -> list[int]:
    rank, attrs = len(site.shape(site["x"])), site.attrs(mean)
    site.require(attrs["keepdims"], "it drops the axes that it reduces", at=mean)
    return sorted(axes_of(*site.call(mean), rank) or range(0 if attrs.get("noop_with_empty_axes") else rank))


def _normalized_axes(site: Site) -> tuple[int, tuple[int, ...]]:
    """The first of them, counted from the end, and their sizes."""
    require_fusable(site)
    for name, number in (("two", 2), ("one", 1), ("minus_half", -0.5)):
        site.require(not site.get(name) or scalar(site, site[name]) == number, "a constant differs from the formula's")
    site.require(0 <= scalar(site, site["epsilon"]) < math.inf, "epsilon is negative or not finite")
    shape, axes = site.shape(site["x"]), _reduced_axes(site, site.node("variance"))
    site.require(axes and axes == list(range(axes[0], len(shape))), "it does not normalize over the last axes")
    sizes = tuple(size for size in shape[axes[0] :] if isinstance(size, int) and size > 0)
    site.require(len(sizes) == len(axes), "the normalized axes have no fixed size")
    return -len(axes), sizes


def _scale(site: Site, shape: tuple[int, ...]) -> tuple[Node, Value]:
    last, scale = _following(site, site.root, "Mul", shape)
    if scale is None:
        ones = ArrayTensor(np.ones((), numpy_dtype(site.result.dtype)), shape)
        scale = site.new_constant(ones, f"{site.root.label}_scale")
    return last, scale


def _following(site: Site, node: Node, op: str, shape: tuple[int, ...]) -> tuple[Node, Value | None]:
    """Takes in the next node if it is `op` with one number per normalized entry, and gives those numbers."""
    reader = site.sole_reader(node, op)
    other = reader.inputs[reader.inputs[0] == node.value()] if reader else None
    if reader is None or other is None:
        return node, None
    given, source = site.facts[other].fixed_shape, site.module[other.node]
    if given != shape:
        if given is None or source.role is not Role.CONSTANT or len(given) > len(site.shape(site["x"])):
            return node, None
        if given[-len(shape) :] != shape or math.prod(given) != math.prod(shape):
            return node, None
        other = site.new_constant(source.attrs["value"].array().reshape(shape), f"{source.label}_flat")
    site.include(reader)
    return reader, other


RULES = (layer_norm, rms_norm)
