"""The bytes of a tensor, and the multiply-adds of the operators that do most of a model's work."""

import math
import re
from collections.abc import Callable
from functools import lru_cache

from passlens.dialects.onnx.types import DTYPE_CODES, numpy_dtype
from passlens.ir import Node, Type, Value
from passlens.offload.subject import Shape

ShapeOf = Callable[[Value | None], Shape | None]


@lru_cache(maxsize=8192)
def byte_count(type_: Type | None) -> int | None:
    if type_ is None or type_.shape is None or type_.dtype not in DTYPE_CODES or type_.dtype == "string":
        return None
    sizes = [size for size in type_.shape if isinstance(size, int)]
    if len(sizes) < len(type_.shape):
        return None
    packed = re.match(r"(?:u?int|float)([246])(?![0-9])", type_.dtype)
    bits = int(packed[1]) if packed else 8 * numpy_dtype(type_.dtype).itemsize
    return (math.prod(sizes) * bits + 7) // 8


def multiply_adds(node: Node, shape: ShapeOf) -> int | None:
    factors = _FACTORS.get(node.op)
    if factors is None or not node.outputs:
        return 0
    parts = factors(node, shape)
    sizes = [size for part in parts for size in (part if part is not None else (None,))]
    return None if None in sizes else math.prod(size or 0 for size in sizes)


def _part(shape: Shape | None, start: int, end: int | None = None) -> Shape | None:
    return shape[start:end] if shape else None


def weight_index(op: str) -> int:
    """Which operand of a convolution or a matrix product is its second factor."""
    return 3 if op in ("QLinearConv", "QLinearMatMul") else 1


def _convolution(node: Node, shape: ShapeOf) -> list[Shape | None]:
    weight = node.input(weight_index(node.op))
    return [shape(node.input(0) if node.op == "ConvTranspose" else node.value()), _part(shape(weight), 1)]


def _matrix_product(node: Node, shape: ShapeOf) -> list[Shape | None]:
    left = shape(node.input(0))
    return [shape(node.value()), _part(left, 0, 1) if node.attrs.get("transA") else _part(left, -1)]


def _recurrence(node: Node, shape: ShapeOf) -> list[Shape | None]:
    steps, weight, recurrent = (shape(node.input(index)) for index in range(3))
    if not (weight and recurrent and weight[-1] is not None and recurrent[-1] is not None):
        return [None]
    return [_part(steps, 0, 2), weight[:2], (weight[-1] + recurrent[-1],)]


def _einsum(node: Node, shape: ShapeOf) -> list[Shape | None]:
    terms = str(node.attrs.get("equation", "")).replace(" ", "").partition("->")[0].split(",")
    if len(terms) < 2:
        return [(0,)]
    sizes: dict[str | int, int | None] = {}
    for term, operand in zip(terms, node.inputs, strict=False):
        if (dims := shape(operand)) is None:
            return [None]
        before, _, after = term.partition("...")
        labels: list[str | int] = [*before, *range(len(before) + len(after) - len(dims), 0), *after]
        sizes.update((label, size) for label, size in zip(labels, dims, strict=False) if sizes.get(label) in (None, 1))
    return [tuple(sizes.values())]


def _attention(node: Node, shape: ShapeOf) -> list[Shape | None]:
    """Each entry of the queries, and each of the result, meets every key."""
    query, keys, result = shape(node.input(0)), shape(node.input(1)), shape(node.value())
    past = shape(node.input(4)) if node.input(4) else (0, 0)
    if not (query and result and keys and past and len(keys) > 1 and len(past) > 1):
        return [None]
    if query[-1] is None or result[-1] is None or keys[-2] is None or past[-2] is None:
        return [None]
    return [query[:-1], (query[-1] + result[-1], keys[-2] + past[-2])]


_FACTORS: dict[str, Callable[[Node, ShapeOf], list[Shape | None]]] = {
    **dict.fromkeys(
        ["Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "DeformConv", "com.microsoft::FusedConv"], _convolution
    ),
    **dict.fromkeys(["MatMul", "Gemm", "MatMulInteger", "QLinearMatMul"], _matrix_product),
    **dict.fromkeys([f"com.microsoft::{op}" for op in ("FusedGemm", "FusedMatMul", "MatMulNBits")], _matrix_product),
    **dict.fromkeys(["LSTM", "GRU", "RNN"], _recurrence),
    "Einsum": _einsum,
    "Attention": _attention,
}
