"""Computes operators on constants. Where ONNX leaves a result open, or runtimes differ, it refuses."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passlens.dialects.onnx.analysis.fact import Fact
from passlens.dialects.onnx.analysis.operands import (
    UndecidedError,
    axes_of,
    fixed,
    from_front,
    listed,
    slice_range,
    slices_of,
)
from passlens.dialects.onnx.analysis.operation import Inputs, Operation
from passlens.dialects.onnx.tensors import MOST_AXES, WHOLE_BYTE_TYPES, unrepeated
from passlens.dialects.onnx.types import DTYPE_NAMES, numpy_dtype

Array = NDArray[Any]
Kernel = Callable[..., Any]
"""Takes the operation, the facts of its operands, and then their arrays. Gives an array, or a list of them."""

COMPUTED_TYPES = WHOLE_BYTE_TYPES - {"complex64", "complex128"}


def _reshape(operation: Operation, inputs: Inputs, x: Array, target: Array) -> Array:
    copies = not operation.attrs.get("allowzero")
    if (target < -1).any():
        raise ValueError("a size is negative")
    return x.reshape([x.shape[axis] if size == 0 and copies else size for axis, size in enumerate(target.tolist())])


def _flatten(operation: Operation, inputs: Inputs, x: Array) -> Array:
    axis = operation.attrs["axis"]
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _squeeze(operation: Operation, inputs: Inputs, x: Array, *_: Array) -> Array:
    axes = axes_of(operation, inputs, x.ndim)
    if axes == ():
        raise UndecidedError("runtimes differ on an empty list of axes")
    return x.squeeze(axes)


def _unsqueeze(operation: Operation, inputs: Inputs, x: Array, *_: Array) -> Array:
    return np.expand_dims(x, fixed(listed(operation, inputs, "axes", 1) or (), "axes"))


def _slice(operation: Operation, inputs: Inputs, x: Array, *_: Array) -> Array:
    index = [slice(None)] * x.ndim
    for axis, bounds in slices_of(operation, inputs, x.ndim).items():
        taken = slice_range(x.shape[axis], *fixed(bounds, "bounds"))
        index[axis] = slice(taken.start, taken.stop if taken.stop >= 0 else None, taken.step) if taken else slice(0)
    return x[tuple(index)]


def _split(operation: Operation, inputs: Inputs, x: Array, given: Array | None = None) -> list[Array]:
    axis, count = operation.attrs["axis"], operation.output_count
    lengths = operation.attrs.get("split") if given is None else given.tolist()
    lengths = lengths or [-(-x.shape[axis] // count)] * count
    return np.split(x, np.cumsum(lengths[:-1], dtype=np.int64), axis)


def _gather(operation: Operation, inputs: Inputs, x: Array, indices: Array) -> Any:
    axis = from_front(operation.attrs["axis"], x.ndim)
    return x[(slice(None),) * axis + (indices, ...)]


def _tile(operation: Operation, inputs: Inputs, x: Array, repeats: Array) -> Array:
    return np.tile(x, repeats.tolist())


def _expand(operation: Operation, inputs: Inputs, x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.tolist())))


def _fill(operation: Operation, inputs: Inputs, shape: Array) -> Array:
    value = operation.attrs["value"].array().reshape(()) if "value" in operation.attrs else np.float32(0)
    return np.broadcast_to(value, shape.tolist())


def _cast(x: Array, dtype: str) -> Array:
    if dtype not in COMPUTED_TYPES:
        raise UndecidedError(f"Passlens does not compute in {dtype}")
    target = numpy_dtype(dtype)
    if target.kind in "iu" and x.dtype.kind == "f" and x.size:
        limits = np.iinfo(target)
        if not limits.min - 1 < float(x.min()) <= float(x.max()) < limits.max + 1:
            raise UndecidedError("a number does not fit the type, so the result is up to the runtime")
    return (x.astype(np.float32) if dtype in ("float16", "bfloat16") else x).astype(target)


def _refuse_bad_divisor(a: Array, b: Array) -> None:
    if not b.all() or (a.dtype.kind == "i" and (b == -1).any() and (a == np.iinfo(a.dtype).min).any()):
        raise UndecidedError("an integer is divided by zero, or the quotient overflows")


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    _refuse_bad_divisor(a, b)
    return (a - np.fmod(a, b)) // b


def _modulo(operation: Operation, inputs: Inputs, a: Array, b: Array) -> Any:
    if a.dtype.kind != "f":
        _refuse_bad_divisor(a, b)
    if operation.attrs["fmod"] and a.dtype.kind != "f":
        _refuse_large(a, b)
    return np.fmod(a, b) if operation.attrs["fmod"] else np.mod(a, b)


def _refuse_large(*arrays: Array) -> None:
    if any((np.abs(array.astype(np.float64)) >= 2**53).any() for array in arrays):
        raise UndecidedError("runtimes round integers as large as these")


def _power(base: Array, exponent: Array) -> Any:
    result = np.power(base.astype(np.float64), exponent.astype(np.float64))
    if base.dtype.kind == "f":
        return result
    _refuse_large(result)
    return _cast(np.asarray(result), base.dtype.name)


def _range(operation: Operation, inputs: Inputs, start: Array, limit: Array, delta: Array) -> Array:
    if inputs[0] and inputs[0].dtype.endswith("float16"):
        raise UndecidedError("runtimes differ on a range of half precision")
    if start.dtype.kind != "f":
        return np.arange(start.item(), limit.item(), delta.item())
    # Runtimes add up the steps, rounding each time.
    steps = np.full(max(math.ceil((limit.item() - start.item()) / delta.item()), 0), delta.item(), start.dtype)
    steps[:1] = start.item()
    return np.add.accumulate(steps)


def _clip(operation: Operation, inputs: Inputs, x: Array, low: Any = None, high: Any = None) -> Any:
    limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    low = operation.attrs.get("min", limits.min) if low is None else low.reshape(())
    high = operation.attrs.get("max", limits.max) if high is None else high.reshape(())
    # Unlike `np.maximum`, this keeps the sign of a zero that equals a bound.
    raised = np.where(x < low, low, x)
    return np.where(raised > high, high, raised)


def _reduction(function: Callable[..., Any]) -> Kernel:
    def kernel(operation: Operation, inputs: Inputs, x: Array, *_: Array) -> Any:
        axes = axes_of(operation, inputs, x.ndim) or (() if operation.attrs.get("noop_with_empty_axes") else None)
        if not x.size:
            raise UndecidedError("runtimes differ on reducing an empty tensor")
        result = np.asarray(function(x.astype(np.float64), axis=axes, keepdims=bool(operation.attrs["keepdims"])))
        if x.dtype.kind in "iu":
            _refuse_large(x, result)
        return _cast(result, x.dtype.name)

    return kernel


def _softmax(operation: Operation, inputs: Inputs, x: Array) -> Any:
    axis = from_front(operation.attrs["axis"], x.ndim)
    axes = axis if operation.version >= 13 else tuple(range(axis, x.ndim))
    powers = np.exp(x - x.max(axes, keepdims=True))
    return powers / powers.sum(axes, keepdims=True)


def _plain(function: Callable[..., Any]) -> Kernel:
    return lambda operation, inputs, *arrays: function(*arrays)


MOVING: dict[str, Kernel] = {
    "Identity": _plain(lambda x: x),
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": lambda operation, inputs, x: x.transpose(operation.attrs.get("perm")),
    "Slice": _slice,
    "Split": _split,
    "Gather": _gather,
    "Concat": lambda operation, inputs, *arrays: np.concatenate(arrays, operation.attrs["axis"]),
    "Tile": _tile,
    "Expand": _expand,
}
"""These only move entries, so they take arrays of any type."""

_UFUNCS = """Add:add Sub:subtract Mul:multiply Neg:negative Abs:abs Sqrt:sqrt Exp:exp Log:log Reciprocal:reciprocal
    Floor:floor Ceil:ceil Round:rint Sign:sign Sin:sin Cos:cos Tan:tan Asin:arcsin Acos:arccos Atan:arctan Sinh:sinh
    Cosh:cosh Tanh:tanh Asinh:arcsinh Acosh:arccosh Atanh:arctanh Equal:equal Less:less LessOrEqual:less_equal
    Greater:greater GreaterOrEqual:greater_equal And:logical_and Or:logical_or Xor:logical_xor Not:logical_not
    IsNaN:isnan Where:where BitwiseAnd:bitwise_and BitwiseOr:bitwise_or BitwiseXor:bitwise_xor BitwiseNot:invert"""

ELEMENTWISE: dict[str, Kernel] = {
    **{op: _plain(getattr(np, name)) for op, name in (pair.split(":") for pair in _UFUNCS.split())},
    "Div": _plain(_divide),
    "Mod": _modulo,
    "Pow": _plain(_power),
    "Min": _plain(lambda *arrays: reduce(np.minimum, arrays)),
    "Max": _plain(lambda *arrays: reduce(np.maximum, arrays)),
    "Sum": _plain(lambda *arrays: reduce(np.add, arrays)),
    "Mean": _plain(lambda *arrays: reduce(np.add, arrays) / len(arrays)),
    "Relu": _plain(lambda x: np.where(x < 0, np.zeros_like(x), x)),
    "Sigmoid": _plain(lambda x: 1 / (1 + np.exp(-x))),
    "Erf": _plain(np.vectorize(math.erf, otypes=[np.float64])),
    "Cast": lambda operation, inputs, x: _cast(x, DTYPE_NAMES[operation.attrs["to"]]),
}

KERNELS: dict[str, Kernel] = {
    **MOVING,
    **ELEMENTWISE,
    "ConstantOfShape": _fill,
    "CastLike": lambda operation, inputs, x, like: _cast(x, inputs[1].dtype),
    "Range": _range,
    "Clip": _clip,
    "MatMul": _plain(np.matmul),
    "NonZero": _plain(lambda x: np.array(np.nonzero(x), np.int64)),
    "Softmax": _softmax,
    "ReduceSum": _reduction(np.sum),
    "ReduceProd": _reduction(np.prod),
    "ReduceMean": _reduction(np.mean),
    "ReduceMin": _reduction(np.min),
    "ReduceMax": _reduction(np.max),
}

_SURE_OF_NAN = {*MOVING, "Add", "Sub", "Mul", "Div", "Neg", "Abs", "Sqrt", "IsNaN", "Equal", "Where", "Cast"}
_UNSURE_OF_ZEROS = {"Celu", "LayerNormalization", "PRelu", "ReduceMean", "ReduceSum", "Selu"}
"""From -0.0, ONNX Runtime gets to the other zero than NumPy does."""

BY_REFERENCE = frozenset(
    """ArgMax ArgMin BlackmanWindow Celu Compress Conv CumSum DepthToSpace Einsum Elu EyeLike GatherElements GatherND
    Gelu Gemm GlobalAveragePool HammingWindow HannWindow HardSigmoid HardSwish InstanceNormalization LayerNormalization
    LeakyRelu Mish OneHot Pad PRelu ReduceL1 ReduceL2 ReduceSumSquare ScatterElements ScatterND Selu Softplus Softsign
    SpaceToDepth ThresholdedRelu TopK Trilu""".split()  # noqa: SIM905
)
"""Rarer operators, for which ONNX's reference implementation agrees with runtimes. It is slow to import."""


def compute(
    operation: Operation, inputs: Inputs, arrays: Sequence[Array | None], outputs: Sequence[Fact]
) -> list[Array]:
    """The results, checked against the inferred `outputs`. Raises `UndecidedError` if they cannot be had."""
    op = operation.op
    if op not in KERNELS and op not in BY_REFERENCE:
        raise UndecidedError("Passlens does not compute this operator")
    for fact in (*inputs, *outputs):
        if fact and (fact.rank or 0) > MOST_AXES:
            raise UndecidedError(f"Passlens does not compute with over {MOST_AXES} axes")
        if fact and fact.dtype not in COMPUTED_TYPES and not (fact.dtype == "string" and op in MOVING):
            raise UndecidedError(f"Passlens does not compute in {fact.dtype or fact.other or 'unknown types'}")
    try:
        with np.errstate(all="ignore"):
            results = _run(operation, inputs, arrays)
            typed = [
                np.asarray(result, numpy_dtype(fact.dtype))
                if op in MOVING or op == "ConstantOfShape"
                else _as(result, fact)
                for result, fact in zip(results, outputs, strict=True)
            ]
    except (ValueError, IndexError, TypeError, ArithmeticError, MemoryError) as error:
        raise UndecidedError("its operands do not suit it, so it would fail when run") from error
    for result, fact in zip(typed, outputs, strict=True):
        sizes = zip(result.shape, fact.shape or (), strict=False)
        if fact.rank not in (None, result.ndim) or any(isinstance(want, int) and want != size for size, want in sizes):
            raise UndecidedError("its result does not have the inferred shape")
    return typed


def _as(result: Any, fact: Fact) -> Array:
    array = np.asarray(result)
    return np.broadcast_to(unrepeated(array).astype(numpy_dtype(fact.dtype), copy=False), array.shape)


def _run(operation: Operation, inputs: Inputs, arrays: Sequence[Array | None]) -> list[Any]:
    op = operation.op
    present = [array for array in arrays if array is not None]
    if op in ELEMENTWISE:
        arrays = [unrepeated(array) for array in present]
    if op not in MOVING:
        arrays = [
            array.astype(np.float32) if array is not None and fact and fact.dtype.endswith("float16") else array
            for array, fact in zip(arrays, inputs, strict=True)
        ]
    floats = [array for array in arrays if array is not None and array.dtype.kind == "f"]
    if op not in _SURE_OF_NAN and any(np.isnan(unrepeated(array)).any() for array in floats):
        raise UndecidedError("an operand holds NaN, on which runtimes differ")
    result = _by_reference(operation, arrays) if op in BY_REFERENCE else KERNELS[op](operation, inputs, *arrays)
    if op in ELEMENTWISE:
        result = np.broadcast_to(result, np.broadcast_shapes(*[array.shape for array in present]))
    results = result if isinstance(result, list) else [result]
    if op in _UNSURE_OF_ZEROS and any(map(_has_minus_zero, floats)) and not unrepeated(results[0]).all():
        raise UndecidedError("an operand holds -0.0, and runtimes differ on the sign of the result")
    return results


def _has_minus_zero(array: Array) -> bool:
    held = unrepeated(array)
    return bool(np.signbit(held[held == 0]).any())


def _by_reference(operation: Operation, arrays: Sequence[Array | None]) -> list[Any]:
    import warnings

    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    feeds = {f"i{index}": array for index, array in enumerate(arrays) if array is not None}
    if not all(array.size and np.isfinite(array).all() for array in feeds.values()):
        raise UndecidedError("an operand is empty or infinite, on which runtimes differ")
    if operation.attrs.get("reduction") == "mean" or operation.attrs.get("sorted") == 0:
        raise UndecidedError("with these attributes, runtimes differ on its result")
    if operation.op == "Pad" and min(operation.attrs.get("pads") or feeds["i1"]) < 0:
        raise UndecidedError("Passlens does not compute a Pad that crops")
    ports = [[helper.make_empty_tensor_value_info(name) for name in names] for names in (feeds, operation.output_names)]
    graph = helper.make_graph([operation.proto], "constant", ports[0], ports[1])
    try:
        with warnings.catch_warnings(action="ignore"):
            results = list(ReferenceEvaluator(graph, opsets=operation.opsets).run(None, feeds))
    except Exception as error:
        raise UndecidedError("ONNX's reference implementation cannot compute it") from error
    if not all(np.isfinite(result).all() for result in results):
        raise UndecidedError("the result overflows, on which runtimes differ")
    return results
