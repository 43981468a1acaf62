"""One module for each tool, with `offers()` and `run(name, model, off)`. Only the sandbox imports them.

A module may also have `are_idle(names, piece)`: a quick way to tell that these passes would change nothing.
"""

import importlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from onnx import ModelProto

from passlens.dialects.onnx.adapters.workshop import Workpiece

TINY_MODEL = '<ir_version: 8, opset_import: ["" : 17]> tiny (float[1] x) => (float[1] y) { y = Relu(x) }'
BLIND_TO_WEIGHTS = frozenset(
    """nop eliminate_nop_cast eliminate_nop_dropout eliminate_nop_flatten extract_constant_to_initializer
    eliminate_consecutive_idempotent_ops eliminate_if_with_const_cond eliminate_nop_monotone_argmax eliminate_nop_pad
    eliminate_nop_concat eliminate_nop_split eliminate_nop_expand eliminate_shape_gather eliminate_slice_after_shape
    eliminate_nop_transpose fuse_consecutive_concats fuse_consecutive_log_softmax fuse_consecutive_reduce_unsqueeze
    fuse_consecutive_squeezes fuse_consecutive_squeeze_unsqueeze fuse_consecutive_transposes
    fuse_matmul_add_bias_into_gemm fuse_pad_into_conv fuse_pad_into_pool fuse_transpose_into_gemm
    fuse_concat_into_reshape eliminate_nop_reshape fuse_consecutive_unsqueezes eliminate_deadend eliminate_identity
    eliminate_shape_op fuse_consecutive_slices eliminate_unused_initializer rewrite_where
    eliminate_loop_with_const_trip_count eliminate_optional_get_element eliminate_optional_has_element
    eliminate_nop_reduce eliminate_nop_softmax eliminate_sequence_at_construct eliminate_sequence_length_construct
    fuse_consecutive_reduce fuse_consecutive_reshapes fuse_reshape_family fuse_split_gather_concat
    rewrite_arg_reduce_select_last_index rewrite_bool_where""".split()  # noqa: SIM905
)
"""Passes of onnxoptimizer and onnxsim that read the numbers only of shapes, axes, pads and flags."""


SELDOM_IDLE = frozenset(
    """eliminate_common_subexpression eliminate_deadend eliminate_duplicate_initializer eliminate_identity
    eliminate_unused_initializer extract_constant_to_initializer""".split()  # noqa: SIM905
)
"""Those of the same two tools that tidy up after exporters and after other passes."""


@dataclass(frozen=True)
class Offer:
    """A pass of a tool. A tool offers its default list first, in order."""

    name: str
    summary: str = ""
    is_default: bool = True
    repeats: bool = False
    """Whether the tool runs it, with its neighbours, until nothing changes."""
    parts: tuple[str, ...] = ()
    """What can be switched off in it."""
    is_light: bool = False
    """Whether it either leaves the data of large weights alone, or raises an exception if the data is not there."""
    has_quick_test: bool = False
    """Whether `are_idle` is much quicker than running it."""
    batch: str = ""
    """Passes that name one batch can be tried together, which settles all at once if they are idle. Most are."""
    serializes: bool = False
    """Whether the model must fit in one protobuf."""


def _module(tool: str) -> Any:
    return importlib.import_module(f"{__name__}.{tool.replace('-', '_')}")


def offers_of(tool: str) -> list[Offer]:
    return list(_module(tool).offers())


def run(tool: str, offer: Offer, off: Sequence[str], batch: Sequence[str], piece: Workpiece) -> ModelProto | None:
    module = _module(tool)
    idle: dict[str, bool] = piece.kept.setdefault(tool, {})
    if offer.name not in idle and (batch or offer.has_quick_test):
        idle |= _sift(module, [offer.name, *batch], piece)
    if idle.get(offer.name):
        return None
    run_pass: Callable[[str, ModelProto, Sequence[str]], ModelProto | None] = module.run
    if offer.is_light:
        # Copying weights is most of what an idle pass costs.
        with suppress(Exception):
            return run_pass(offer.name, piece.light(), off)
    return run_pass(offer.name, piece.whole(), off)


def _sift(module: Any, names: Sequence[str], piece: Workpiece) -> dict[str, bool]:
    """Whether each pass is idle, up to the first that is not: what comes after that meets another state."""
    if _are_idle(module, names, piece):
        return dict.fromkeys(names, True)
    first, end = 0, len(names)
    while end - first > 1:
        middle = (first + end) // 2
        first, end = (middle, end) if _are_idle(module, names[first:middle], piece) else (first, middle)
    return dict.fromkeys(names[:first], True) | {names[first]: False}


def _are_idle(module: Any, names: Sequence[str], piece: Workpiece) -> bool:
    with suppress(Exception):
        return bool(module.are_idle(names, piece))
    return False


def changes_nothing(
    optimize: Callable[[Sequence[str]], ModelProto], names: Sequence[str], model: ModelProto, piece: Workpiece, key: str
) -> bool:
    """Whether the passes give back the model, or what the tool makes of it with no pass. That is kept under `key`."""
    if is_same(result := optimize(names), model):
        return True
    if len(result.graph.node) != len(model.graph.node) or len(result.graph.input) != len(model.graph.input):
        return False
    if key not in piece.kept:
        piece.kept[key] = optimize([])
    return is_same(result, piece.kept[key])


def is_same(one: ModelProto, other: ModelProto) -> bool:
    return one.graph == other.graph and one.functions == other.functions and one.opset_import == other.opset_import


def first_line(subject: object) -> str:
    return (subject.__doc__ or "").strip().partition("\n")[0]
