from collections.abc import Collection, Iterator, Sequence

import onnxsim
from onnx import ModelProto, TensorProto, parser
from onnxsim import onnxsim_cpp2py_export as core

from passlens.dialects.onnx.adapters.tools import BLIND_TO_WEIGHTS, TINY_MODEL, Offer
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
    yield from (Offer(name, repeats=True, serializes=True) for name in USUAL)
    yield Offer(FOLD, "Computes what depends on constants alone.", repeats=True, serializes=True)
    yield from (Offer(name, is_default=False, serializes=True) for name in OTHERS)


def is_idle(name: str, piece: Workpiece) -> bool:
    """A run with the weights is slow. So it is tried without them, or else along with the optimizers that follow."""
    if name == "nop":
        # It shows whatever onnxsim does to any model.
        return False
    if name in BLIND_TO_WEIGHTS:
        return _changes_nothing([name], piece, is_light=True)
    if name in USUAL and __name__ not in piece.kept:
        rest = [other for other in USUAL[USUAL.index(name) :] if other not in BLIND_TO_WEIGHTS]
        piece.kept[__name__] = rest if _changes_nothing(rest, piece, is_light=False) else []
    return name in piece.kept.get(__name__, ())


def _changes_nothing(names: Collection[str], piece: Workpiece, is_light: bool) -> bool:
    try:
        model = _with_data_elsewhere(piece.light()) if is_light else piece.whole()
        result = _simplify(names, model)
        if _is_same(result, model):
            return True
        # It may differ only in how onnxsim writes any model.
        return _is_same(result, _simplify([], model)) and len(result.graph.input) == len(model.graph.input)
    except Exception:
        return False


def _is_same(one: ModelProto, other: ModelProto) -> bool:
    return one.graph == other.graph and one.functions == other.functions and one.opset_import == other.opset_import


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
