from collections.abc import Iterator, Sequence

import onnx_ir
from onnx import ModelProto
from onnx_ir.passes import common

from passlens.dialects.onnx.adapters.tools import Offer, first_line

CLEANING = (
    "InlinePass",
    "TopologicalSortPass",
    "IdentityEliminationPass",
    "LiftConstantsToInitializersPass",
    "DeduplicateInitializersPass",
    "CommonSubexpressionEliminationPass",
    "RemoveUnusedNodesPass",
    "RemoveUnusedFunctionsPass",
    "RemoveUnusedOpsetsPass",
    "OutputFixPass",
    "NameFixPass",
)
"""onnx-ir has no default list. These are its passes that tidy a model and keep its inputs and its metadata."""
_ALSO_LIGHT = ("LiftSubgraphInitializersToMainGraphPass", "ClearMetadataAndDocStringPass", "AddDefaultAttributesPass")


def offers() -> Iterator[Offer]:
    for name in dict.fromkeys([*CLEANING, *common.__all__]):
        if kind := getattr(common, name, None):
            yield Offer(name, first_line(kind), name in CLEANING, is_light=name in (*CLEANING, *_ALSO_LIGHT))


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    return apply(getattr(common, name)(), model)


def apply(ir_pass: onnx_ir.passes.PassBase, model: ModelProto) -> ModelProto:
    return onnx_ir.to_proto(ir_pass(onnx_ir.from_proto(model)).model)
