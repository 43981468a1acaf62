"""Which ops use a data type that the CPU lacks."""

from passlens.dialects.onednn import kinds
from passlens.dialects.onednn.conditions import FLOAT8, input_types, output_types
from passlens.ir import Module, Node

_NARROW = ("bf16", "f16", *FLOAT8)
_LACKING = {
    "all": ((), ()),
    "avx512_core": (("f16", *FLOAT8), ("f16", *FLOAT8)),
    "avx2_vnni_2": (FLOAT8, _NARROW),
    "avx2": (_NARROW, _NARROW),
}
"""For inference, and for training."""

CONVERSIONS = frozenset(f"Reorder|TypeCast|{kinds.QUANTIZING}".split("|"))
"""These are supported on any CPU, though only on their own."""


def _counts_as_training(node: Node) -> bool:
    if node.op in ("Convolution", "ConvTranspose"):
        return len(node.inputs) > 2  # The library's "forward with bias" lacks the flag for inference.
    return node.op == "BatchNormForwardTraining" or ("Backward" in node.op and node.op != "BiasAddBackward")


def lacking_type(module: Module, node: Node, cpu: str) -> str | None:
    lacking = _LACKING[cpu][_counts_as_training(node)]
    return next((each for each in input_types(module, node) + output_types(node) if each in lacking), None)
