from collections.abc import Iterator, Sequence

import onnxoptimizer
from onnx import ModelProto

from passlens.dialects.onnx.adapters.tools import Offer

BLIND_TO_WEIGHTS = frozenset(
    """nop eliminate_nop_cast eliminate_nop_dropout eliminate_nop_flatten extract_constant_to_initializer
    eliminate_consecutive_idempotent_ops eliminate_if_with_const_cond eliminate_nop_monotone_argmax eliminate_nop_pad
    eliminate_nop_concat eliminate_nop_split eliminate_nop_expand eliminate_shape_gather eliminate_slice_after_shape
    eliminate_nop_transpose fuse_consecutive_concats fuse_consecutive_log_softmax fuse_consecutive_reduce_unsqueeze
    fuse_consecutive_squeezes fuse_consecutive_squeeze_unsqueeze fuse_consecutive_transposes
    fuse_matmul_add_bias_into_gemm fuse_pad_into_conv fuse_pad_into_pool fuse_transpose_into_gemm
    fuse_concat_into_reshape eliminate_nop_reshape fuse_consecutive_unsqueezes eliminate_deadend eliminate_identity
    eliminate_shape_op fuse_consecutive_slices eliminate_unused_initializer rewrite_where""".split()  # noqa: SIM905
)
"""These read the numbers only of shapes, axes, pads and flags. C++ would not notice that a weight's are missing."""


def offers() -> Iterator[Offer]:
    default = onnxoptimizer.get_fuse_and_elimination_passes()
    for name in dict.fromkeys([*default, *onnxoptimizer.get_available_passes()]):
        yield Offer(name, is_default=name in default, is_light=name in BLIND_TO_WEIGHTS, serializes=True)


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto:
    result: ModelProto = onnxoptimizer.optimize(model, [name])
    return result
