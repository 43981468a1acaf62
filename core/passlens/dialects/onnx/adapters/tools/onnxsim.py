from collections.abc import Collection, Iterator, Sequence

import onnxsim
from onnx import ModelProto, TensorProto, parser
from onnxsim import onnxsim_cpp2py_export as core

from passlens.dialects.onnx.adapters.tools import BLIND_TO_WEIGHTS, TINY_MODEL, Offer, is_same
from passlens.dialects.onnx.adapters.workshop import Workpiece, is_token, tensors_of

INFER, FOLD = "shape_inference", "constant_folding"

# onnxsim registers its own optimizers when it first runs. The lists are those that its command line prints.
onnxsim.simplify(parser.parse_model(TINY_MODEL), certify=False)
UNLISTED = "fuse_matmul_add_bias_into_gemm_batched"
"""It is listed among the others, but runs unless it is skipped."""
USUAL: list[str] = [*core._list_optimizers(), *(name for name in core._list_other_optimizers() if name == UNLISTED)]
OTHERS: list[str] = [name for name in core._list_other_optimizers() if name not in USUAL]


def offers() -> Iterator[Offer]:
    yield Offer(INFER, "Infers shapes.", repeats=True, serializes=True)
    for name in USUAL:
        is_blind = name in BLIND_TO_WEIGHTS
        yield Offer(name, repeats=True, has_quick_test=is_blind, batch="blind" if is_blind else "rest", serializes=True)
    yield Offer(FOLD, "Computes what depends on constants alone.", repeats=True, serializes=True)
    yield from (Offer(name, is_default=False, serializes=True) for name in OTHERS)


def are_idle(names: Collection[str], piece: Workpiece) -> bool:
    is_light = BLIND_TO_WEIGHTS.issuperset(names)
    model = _with_data_elsewhere(piece.light()) if is_light else piece.whole()
    if is_same(result := _simplify(names, model), model):
        return True
    # It may differ only in how onnxsim writes any model.
    if (key := f"{__name__}:{is_light}") not in piece.kept:
        piece.kept[key] = _simplify([], model)
    return is_same(result, piece.kept[key]) and len(result.graph.input) == len(model.graph.input)


def _with_data_elsewhere(model: ModelProto) -> ModelProto:
    """ONNX's checker, which onnxsim calls, does not look for a location that starts with #."""
    for tensor in tensors_of(model):
        if is_token(token := tensor.raw_data):
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=f"#{token.hex()}")
    return model


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    return _simplify([name], model)


def _simplify(names: Collection[str], model: ModelProto) -> ModelProto:
    result: ModelProto = onnxsim.simplify(
        model,
        perform_optimization=INFER not in names and FOLD not in names,
        skipped_optimizers=[name for name in USUAL if name not in names],
        extra_optimizers=[name for name in OTHERS if name in names],
        skip_constant_folding=FOLD not in names,
        skip_shape_inference=INFER not in names,
        certify=False,
    )[0]
    return result
