from collections.abc import Iterator, Sequence

import onnxslim
from onnx import ModelProto
from onnxslim import core
from onnxslim.core.pattern.registry import get_fusion_patterns

from passlens.dialects.onnx.adapters.tools import Offer

FREEZE, FUSION, INFER = "freeze", "graph_fusion", "shape_infer"
_READ_WEIGHTS = ("constant_folding", "weight_tying", "subexpression_elimination")


def offers() -> Iterator[Offer]:
    yield Offer(FREEZE, "Takes the inputs that have an initializer off the list of inputs.", is_light=True)
    for stage in core.OptimizationSettings.keys():  # noqa: SIM118
        for name in get_fusion_patterns() if stage == FUSION else [stage]:
            yield Offer(name, repeats=True, is_light=name not in _READ_WEIGHTS, serializes=True)
    yield Offer(INFER, "Infers shapes, with symbols.", repeats=True, serializes=True)
    yield Offer(FUSION, "All the fusion patterns at once.", is_default=False, serializes=True)


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    stages, patterns = core.OptimizationSettings.keys(), get_fusion_patterns()
    if name == FREEZE:
        core.freeze(model)
    elif name == INFER:
        model = onnxslim.slim(model, skip_optimizations=stages)
    else:
        core.OptimizationSettings.reset([stage for stage in stages if stage != (FUSION if name in patterns else name)])
        model = core.optimize(model, [other for other in patterns if name not in (other, FUSION)])
    return model
