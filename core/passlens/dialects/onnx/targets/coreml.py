"""Apple Core ML, ML Program (ONNX Runtime)."""

from passlens.dialects.onnx.targets.catalog import CATALOG
from passlens.dialects.onnx.targets.coreml_rules import add_shared_rules, check_split_axis, resizing
from passlens.dialects.onnx.targets.runtime_rules import Provider, absent, divides
from passlens.offload.checking import Check
from passlens.offload.limits import one_of


class Program(Provider):
    unlisted = ("BatchNormalization", "Gather", "Pad", "ReduceMin", "ReduceProd")


TARGET = Program(**vars(CATALOG.read_built_in("coreml")))
add_shared_rules(TARGET)
TARGET.checkers.extend("ConvTranspose", absent("output_shape"))


@TARGET.checkers.rule("Cast")
def _cast(check: Check) -> None:
    check.require("source", bool(check.node.operand(0).source), "its input must come from another node", input=0)


@TARGET.checkers.rule("ConvTranspose")
def _even_pads(check: Check) -> None:
    pads = check.node.attribute("pads")
    check.require("pads", len(set(pads)) <= 1 if isinstance(pads, tuple) else None, "its pads must all be equal", pads)


@TARGET.checkers.rule("GatherND")
def _indexed_axes(check: Check) -> None:
    shape, depth = check.node.operand(0).shape, check.node.operand(1).size(-1)
    holds = None if shape is None or depth is None else None not in shape[:depth]
    check.require("static", holds, "the axes that it indexes must have fixed sizes", shape, input=0)


@TARGET.checkers.rule("Split")
def _even_parts(check: Check) -> None:
    node = check.node
    if node.input(1) or node.version >= 18:
        return
    size = check_split_axis(check)
    if size is not None and node.outputs and "split" not in node.attrs:
        check.require("split", size % len(node.outputs) == 0, "without sizes, its parts must be equal", size)


@TARGET.checkers.rule("MatMul")
def _vectors(check: Check) -> None:
    ranks = check.node.operand(0).rank, check.node.operand(1).rank
    holds = None if None in ranks else ranks.count(1) != 1
    check.require("rank", holds, "its inputs must both be vectors, or neither", ranks)


@TARGET.checkers.rule("Resize")
def _resize(check: Check) -> None:
    node = check.node
    scales, sizes = resizing(check)
    if scales and not all(scale >= 1 for scale in scales):
        holds = all(divides(node.operand(0).size(axis), scale) for axis, scale in zip((-2, -1), scales, strict=True))
        check.require("scales", holds, "it must shrink height and width by whole factors of them", scales)
    if node.attribute("mode") == "linear":
        mode = node.attribute("coordinate_transformation_mode")
        if mode == "pytorch_half_pixel" and all((node.outputs[0].size(axis) or 0) > 1 for axis in (-2, -1)):
            mode = "half_pixel"
        modes = ("half_pixel", "align_corners", *["asymmetric"] * bool(sizes))
        check.limit("coordinate_transformation_mode", "the coordinate mode of a linear resize", mode, one_of(*modes))
