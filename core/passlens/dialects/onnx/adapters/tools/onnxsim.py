from collections.abc import Iterator, Sequence

import onnxsim
from onnx import ModelProto
from onnxsim import onnxsim_cpp2py_export as core

from passlens.dialects.onnx.adapters.tools import Offer

INFER, FOLD = "shape_inference", "constant_folding"


def offers() -> Iterator[Offer]:
    # These two lists are what `onnxsim --list-default-optimizers` and `--list-other-optimizers` print.
    yield Offer(INFER, "Infers shapes.", repeats=True, serializes=True)
    yield from (Offer(name, repeats=True, serializes=True) for name in core._list_optimizers())
    yield Offer(FOLD, "Computes what depends on constants alone.", repeats=True, serializes=True)
    yield from (Offer(name, is_default=False, serializes=True) for name in core._list_other_optimizers())


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    usual, is_optimizer = core._list_optimizers(), name not in (INFER, FOLD)
    result: ModelProto = onnxsim.simplify(
        model,
        perform_optimization=is_optimizer,
        skipped_optimizers=[other for other in usual if other != name],
        extra_optimizers=[name] if is_optimizer and name not in usual else None,
        skip_constant_folding=name != FOLD,
        skip_shape_inference=name != INFER,
        certify=False,
    )[0]
    return result
