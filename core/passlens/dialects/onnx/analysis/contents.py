"""Follows run-time sizes through the small tensors in which exporters compute shapes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passlens.dialects.onnx.analysis import sizes
from passlens.dialects.onnx.analysis.fact import Fact
from passlens.dialects.onnx.analysis.kernels import KERNELS, MOVING
from passlens.dialects.onnx.analysis.operands import UndecidedError
from passlens.dialects.onnx.analysis.operation import Inputs, Operation
from passlens.dialects.onnx.analysis.sizes import Formula, Size


def _at_least(a: Size, b: Size) -> bool | None:
    return True if sizes.is_at_least(a, b) else False if sizes.is_at_least(b, sizes.add(a, 1)) else None


def _equal(a: Size, b: Size) -> bool | None:
    if a is not None and a == b:
        return True
    return False if False in (_at_least(a, b), _at_least(b, a)) else None


_ARITHMETIC: dict[str, Callable[..., Size]] = {
    "Add": sizes.add,
    "Sub": sizes.subtract,
    "Mul": sizes.multiply,
    "Div": sizes.divide,
    "Neg": lambda a: sizes.subtract(0, a),
    "Min": lambda a, *others: sizes.minimum(a, others[0]) if len(others) == 1 else None,
    "Max": lambda *all_: next((a for a in all_ if all(sizes.is_at_least(a, b) for b in all_)), None),
}
_LOGIC: dict[str, Callable[..., Size]] = {
    "Equal": _equal,
    "GreaterOrEqual": _at_least,
    "LessOrEqual": lambda a, b: _at_least(b, a),
    "Greater": lambda a, b: _at_least(a, sizes.add(b, 1)),
    "Less": lambda a, b: _at_least(b, sizes.add(a, 1)),
    "Where": lambda condition, a, b: a if condition or a == b else None if condition is None else b,
}


def follow_contents(operation: Operation, inputs: Inputs, outputs: list[Fact]) -> list[NDArray[Any]] | None:
    """The entries of the outputs, which are small tensors of an index type."""
    op, first, dtype = operation.op, inputs[0] if inputs else None, outputs[0].dtype
    if op in ("Shape", "Size") and first and first.shape is not None:
        shape = first.shape[operation.attrs.get("start") : operation.attrs.get("end")]
        return [_objects(shape if op == "Shape" else (sizes.product(shape),))]
    if first is None or not any(fact and fact.items is not None for fact in inputs):
        return None
    if op in MOVING:
        moved = len(inputs) if op == "Concat" else 1
        arrays = [_entries(fact) if index < moved else _numbers(fact) for index, fact in enumerate(inputs)]
        result = KERNELS[op](operation, inputs, *arrays)
        return result if isinstance(result, list) else [result]
    if op == "Cast" and dtype != "bool" and first.dtype != "bool":
        # A single size fits in 32 bits; what is computed from sizes may not.
        keeps_all = dtype in ("int64", first.dtype)
        return [_map(lambda item: item if keeps_all or _is_modest(item) else None, inputs)]
    if op == "ReduceProd" and first.dtype == "int64" and first.items and outputs[0].count == 1:
        return [_objects((sizes.product(first.items),))]
    if op in _LOGIC or (op in _ARITHMETIC and dtype == "int64"):
        return [_map(_LOGIC.get(op) or _ARITHMETIC[op], inputs)]
    return None


def _is_modest(item: Size) -> bool:
    return item.symbol is not None if isinstance(item, Formula) else item is not None and abs(item) < 2**31


def _objects(items: tuple[Size, ...]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items))


def _entries(fact: Fact | None) -> NDArray[Any]:
    if fact is None or fact.entries is None:
        raise UndecidedError("an operand is not small")
    return _objects(fact.entries).reshape(fact.fixed_shape or ())


def _numbers(fact: Fact | None) -> NDArray[Any] | None:
    if fact is not None and fact.data is None:
        raise UndecidedError("an operand is computed")
    return None if fact is None else fact.array()


def _map(function: Callable[..., Size], inputs: Inputs) -> NDArray[Any]:
    return _objects(tuple(function(*items) for items in np.broadcast(*map(_entries, inputs))))
