from collections.abc import Iterator, Sequence

import onnxoptimizer
from onnx import ModelProto

from passlens.dialects.onnx.adapters.tools import BLIND_TO_WEIGHTS, Offer


def offers() -> Iterator[Offer]:
    default = onnxoptimizer.get_fuse_and_elimination_passes()
    for name in dict.fromkeys([*default, *onnxoptimizer.get_available_passes()]):
        yield Offer(name, is_default=name in default, is_light=name in BLIND_TO_WEIGHTS, serializes=True)


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    result: ModelProto = onnxoptimizer.optimize(model, [name])
    return result
