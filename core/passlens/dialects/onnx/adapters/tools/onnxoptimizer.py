from collections.abc import Iterator, Sequence
from functools import partial

import onnxoptimizer
from onnx import ModelProto

from passlens.dialects.onnx.adapters.tools import BLIND_TO_WEIGHTS, SELDOM_IDLE, Offer, changes_nothing
from passlens.dialects.onnx.adapters.workshop import Workpiece


def offers() -> Iterator[Offer]:
    default = onnxoptimizer.get_fuse_and_elimination_passes()
    for name in dict.fromkeys([*default, *onnxoptimizer.get_available_passes()]):
        # Each call takes time quadratic in the nodes, even if it does nothing.
        batch = "" if name in SELDOM_IDLE else "patterns"
        yield Offer(name, is_default=name in default, is_light=name in BLIND_TO_WEIGHTS, batch=batch, serializes=True)


def are_idle(names: Sequence[str], piece: Workpiece) -> bool:
    is_light = BLIND_TO_WEIGHTS.issuperset(names)
    model = piece.light() if is_light else piece.whole()
    return changes_nothing(partial(onnxoptimizer.optimize, model), names, model, piece, f"{__name__}:{is_light}")


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    result: ModelProto = onnxoptimizer.optimize(model, [name])
    return result
