"""Operators that give back their operand."""

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.analysis.operands import UndecidedError, pads_of, slices_of
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.dialects.onnx.passes.telling import told_sizes
from passlens.ir import Node
from passlens.passes import REST, Op, Var


@onnx_rule("remove-identity", Op("Identity", Var("x")))
def remove_identity(site: Site) -> str:
    """Identity goes, unless it gives an output its name."""
    site.bypass(site["x"])
    return "Identity gives back its operand, so its readers can read that."


@onnx_rule("remove-dropout", Op("Dropout", Var("x"), REST))
def remove_dropout(site: Site) -> str:
    """Dropout does nothing outside training."""
    node, (operation, inputs) = site.root, site.call(site.root)
    site.require(not operation.is_random(inputs), "it may run in training mode")
    site.require(len(node.outputs) == 1 or not site.module.uses(node.value(1)), "its mask is read")
    site.bypass(site["x"])
    return "Outside training, Dropout drops nothing."


def _keeps_type(facts: Facts, node: Node) -> bool:
    dtype = facts[node.input(0)].dtype
    return bool(dtype and node.outputs) and dtype == facts[node.value()].dtype


@onnx_rule("remove-cast", Op("Cast|CastLike", Var("x"), REST), _keeps_type)
def remove_cast(site: Site) -> str:
    """A Cast to the type that its operand has."""
    site.require(_keeps_type(site.facts, site.root), "it may change the type", near_miss=False)
    dtype = site.result.dtype
    site.require(not dtype.startswith("float8"), "a cast to float8 may clip infinities", near_miss=False)
    site.bypass(site["x"])
    return f"The operand is {dtype} already."


def _keeps_shape(facts: Facts, node: Node) -> bool:
    shape = facts[node.input(0)].shape
    return shape is not None and len(node.outputs) == 1 and shape == facts[node.value()].shape


@onnx_rule("remove-reshape", Op("Reshape|Flatten|Squeeze|Unsqueeze|Expand|Tile", Var("x"), REST), _keeps_shape)
def remove_reshape(site: Site) -> str:
    """A Reshape, Flatten, Squeeze, Unsqueeze, Expand or Tile to the shape that its operand has."""
    site.require(_keeps_shape(site.facts, site.root), "it may change the shape", near_miss=False)
    shape = site.shape(site["x"])
    site.bypass(site["x"])
    return f"The operand has the shape {told_sizes(shape)} already, so {site.root.op} changes nothing."


@onnx_rule("remove-slice", Op("Slice", Var("x"), REST), _keeps_shape)
def remove_slice(site: Site) -> str:
    """A Slice that takes everything, in order."""
    site.require(_keeps_shape(site.facts, site.root), "it may leave something out", near_miss=False)
    shape = site.shape(site["x"])
    slices = slices_of(*site.call(site.root), len(shape))
    is_forward = all(step > 0 or shape[axis] == 1 for axis, (_, _, step) in slices.items())
    site.require(is_forward, "it reverses an axis", near_miss=False)
    site.bypass(site["x"])
    return "The Slice takes all of its operand."


def _keeps_order(facts: Facts, node: Node) -> bool:
    perm = node.attrs.get("perm")
    if perm is None:
        return facts[node.input(0)].rank in (0, 1)
    return isinstance(perm, tuple) and perm == tuple(range(len(perm)))


@onnx_rule("remove-transpose", Op("Transpose", Var("x")), _keeps_order)
def remove_transpose(site: Site) -> str:
    """A Transpose that leaves every axis in its place."""
    site.require(_keeps_order(site.facts, site.root), "it moves an axis", near_miss=False)
    site.bypass(site["x"])
    return "The Transpose leaves every axis in its place."


@onnx_rule("remove-pad", Op("Pad", Var("x"), REST), _keeps_shape)
def remove_pad(site: Site) -> str:
    """A Pad that adds and crops nothing."""
    try:
        pads = pads_of(*site.call(site.root), len(site.shape(site["x"])))
    except UndecidedError as error:
        site.decline(str(error), near_miss=False)
    site.require(all(pair == (0, 0) for pair in pads), "it pads or crops", near_miss=False)
    site.bypass(site["x"])
    return "All its pads are zero."


def _is_one_to_one(facts: Facts, node: Node) -> bool:
    return len(node.outputs) == 1 and (len(node.inputs) == 1 or node.op == "Split")


@onnx_rule("remove-single", Op("Concat|Split|Sum|Mean|Min|Max", Var("x"), REST), _is_one_to_one)
def remove_single(site: Site) -> str:
    """A Concat, Sum, Mean, Min or Max of one operand, or a Split into one part."""
    site.require(_is_one_to_one(site.facts, site.root), "it has several operands or results", near_miss=False)
    site.bypass(site["x"])
    return f"With one operand and one result, {site.root.op} has nothing to do."


RULES = (remove_identity, remove_dropout)
NO_OP_RULES = (remove_cast, remove_reshape, remove_slice, remove_transpose, remove_pad, remove_single)
