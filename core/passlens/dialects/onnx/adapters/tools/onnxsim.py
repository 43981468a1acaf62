import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

import onnxsim
from onnx import ModelProto, TensorProto, parser
from onnxsim import onnxsim_cpp2py_export as core

from passlens.dialects.onnx.adapters.tools import BLIND_TO_WEIGHTS, SELDOM_IDLE, TINY_MODEL, Offer, changes_nothing
from passlens.dialects.onnx.adapters.workshop import Workpiece, is_token
from passlens.dialects.onnx.payloads import tensors_of
from passlens.printing import silenced

INFER, FOLD = "shape_inference", "constant_folding"
_ITERATIONS = "ONNXSIM_FIXED_POINT_ITERS"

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
        batch = "" if name in SELDOM_IDLE else "blind" if is_blind else "rest"
        yield Offer(name, repeats=True, has_quick_test=is_blind, batch=batch, serializes=True)
    yield Offer(FOLD, "Computes what depends on constants alone.", repeats=True, serializes=True)
    yield from (Offer(name, is_default=False, serializes=True) for name in OTHERS)


def are_idle(names: Sequence[str], piece: Workpiece) -> bool:
    is_light = BLIND_TO_WEIGHTS.issuperset(names)
    model = _with_data_elsewhere(piece.light()) if is_light else piece.whole()
    return changes_nothing(partial(_simplify, model), names, model, piece, f"{__name__}:{is_light}")


def _with_data_elsewhere(model: ModelProto) -> ModelProto:
    """ONNX's checker, which onnxsim calls, does not look for a location that starts with #."""
    for tensor in tensors_of(model):
        if is_token(token := tensor.raw_data):
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=f"#{token.hex()}")
    return model


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    return _simplify(model, [name])


def _simplify(model: ModelProto, names: Collection[str]) -> ModelProto:
    is_optimizing = INFER not in names and FOLD not in names
    with _iterating_once() if is_optimizing else nullcontext():
        result: ModelProto = onnxsim.simplify(
            model,
            perform_optimization=is_optimizing,
            skipped_optimizers=[name for name in USUAL if name not in names],
            extra_optimizers=[name for name in OTHERS if name in names],
            skip_constant_folding=FOLD not in names,
            skip_shape_inference=INFER not in names,
            certify=False,
        )[0]
    return result


@contextmanager
def _iterating_once() -> Iterator[None]:
    """Without the passes that tidy up, some match again and again. The pipeline does the repeating."""
    usual = os.environ.get(_ITERATIONS, "50")
    os.environ[_ITERATIONS] = "1"
    log: list[str] = []
    try:
        with silenced() as log:
            yield
    finally:
        os.environ[_ITERATIONS] = usual
        sys.stderr.writelines(line for line in "".join(log).splitlines(keepends=True) if _ITERATIONS not in line)
