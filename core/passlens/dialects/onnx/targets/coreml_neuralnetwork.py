"""Apple Core ML, NeuralNetwork (ONNX Runtime)."""

from passlens.dialects.onnx.targets.catalog import CATALOG
from passlens.dialects.onnx.targets.coreml_rules import add_shared_rules, resizing
from passlens.dialects.onnx.targets.runtime_rules import Provider, absent
from passlens.offload.checked_target import Dependence
from passlens.offload.checking import Check
from passlens.offload.conditions import check_static
from passlens.offload.limits import at_least, one_of
from passlens.offload.subject import Subject


class NeuralNetwork(Provider):
    unlisted = ("ReduceMean",)

    def dependence(self, node: Subject) -> Dependence | None:
        is_fused = node.op == "Cast" and node.operand(0).source == "ArgMax"
        return Dependence("source", "the ArgMax before it must be offloaded") if is_fused else None


TARGET = NeuralNetwork(**vars(CATALOG.read_built_in("coreml-neuralnetwork")))
add_shared_rules(TARGET)
TARGET.checkers.extend("Shape", absent("end"))


@TARGET.checkers.rule("Cast")
def _cast(check: Check) -> None:
    check.limit("source", "the node before it", check.node.operand(0).source or "none", one_of("ArgMax"), 0)


@TARGET.checkers.rule("Pad")
def _padded_axes(check: Check) -> None:
    node = check.node
    rank, pads = node.operand(0).rank, node.operand(1).values
    axes = node.operand(3).values if node.input(3) else range(rank or 0)
    holds = None
    if rank and pads and axes and len(pads) == 2 * len(axes):
        holds = not any(any(pads[place :: len(axes)]) for place, axis in enumerate(axes) if axis % rank < rank - 2)
    check.require("pads", holds, "it must pad only the last two axes", pads, input=1)


@TARGET.checkers.rule("Resize")
def _resize(check: Check) -> None:
    scales, sizes = resizing(check)
    source = check.node.operand(0)
    if scales:
        check.limit("scales", "the scales of height and width", scales, at_least(1), 2)
    elif sizes:
        check_static(check, source, "input X", 0)
        before = source.size(-2), source.size(-1)
        holds = all(old and new % old == 0 for old, new in zip(before, sizes, strict=True)) if all(before) else None
        check.require("sizes", holds, "the new height and width must be multiples of the old", sizes, input=3)
