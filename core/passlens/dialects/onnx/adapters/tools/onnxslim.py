from collections.abc import Iterator, Sequence

import onnxslim
from onnx import ModelProto
from onnxslim import core
from onnxslim.core.pattern.registry import get_fusion_patterns

from passlens.dialects.onnx.adapters.tools import Offer, is_same
from passlens.dialects.onnx.adapters.workshop import Workpiece

FREEZE, FUSION, INFER = "freeze", "graph_fusion", "shape_infer"
_READ_WEIGHTS = ("constant_folding", "weight_tying", "subexpression_elimination")


def offers() -> Iterator[Offer]:
    yield Offer(FREEZE, "Takes the inputs that have an initializer off the list of inputs.", is_light=True)
    for stage in core.OptimizationSettings.keys():  # noqa: SIM118
        for name in get_fusion_patterns() if stage == FUSION else [stage]:
            batch = FUSION if stage == FUSION else ""
            yield Offer(name, repeats=True, is_light=name not in _READ_WEIGHTS, batch=batch, serializes=True)
    yield Offer(INFER, "Infers shapes, with symbols.", repeats=True, serializes=True)
    yield Offer(FUSION, "All the fusion patterns at once.", is_default=False, serializes=True)


def are_idle(patterns: Sequence[str], piece: Workpiece) -> bool:
    """Fusion also removes unused nodes, whatever the patterns; that counts as a change."""
    result, model = _optimize(piece.light(), FUSION, patterns), piece.light()
    counts = [(len(each.graph.node), len(each.graph.input), len(each.graph.initializer)) for each in (result, model)]
    return counts[0] == counts[1] and is_same(result, _optimize(model, "", []))


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    patterns = get_fusion_patterns()
    if name == FREEZE:
        core.freeze(model)
    elif name == INFER:
        model = onnxslim.slim(model, skip_optimizations=core.OptimizationSettings.keys())
    else:
        model = _optimize(model, FUSION, [name]) if name in patterns else _optimize(model, name, list(patterns))
    return model


def _optimize(model: ModelProto, stage: str, patterns: Sequence[str]) -> ModelProto:
    core.OptimizationSettings.reset([other for other in core.OptimizationSettings.keys() if other != stage])  # noqa: SIM118
    result: ModelProto = core.optimize(model, [other for other in get_fusion_patterns() if other not in patterns])
    return result
