"""From the facts of an operation's operands to those of its results."""

from contextlib import suppress

import numpy as np
from msgspec.structs import replace
from onnx import checker

from passlens.dialects.onnx.analysis.contents import follow_contents
from passlens.dialects.onnx.analysis.fact import INDEX_TYPES, MOST_ITEMS, Fact, array_fact, items_fact
from passlens.dialects.onnx.analysis.kernels import KERNELS, compute
from passlens.dialects.onnx.analysis.operands import UndecidedError
from passlens.dialects.onnx.analysis.operation import (
    Inputs,
    InvalidNodeError,
    Operation,
    plain_message,
)
from passlens.dialects.onnx.analysis.shapes import SHAPE_RULES
from passlens.dialects.onnx.tensors import WHOLE_BYTE_TYPES, SparseTensor, StoredTensor, UnreadableTensorError
from passlens.dialects.onnx.types import numpy_dtype
from passlens.ir import Tensor

# ONNX's inference lets some invalid operands through, such as a list of the wrong length.
_CANNOT_TELL = (UndecidedError, ValueError, IndexError, ArithmeticError)


def infer(operation: Operation, inputs: Inputs) -> tuple[Fact, ...]:
    """Sizes that nothing decides are None. Raises `InvalidNodeError`."""
    if operation.op == "Range":
        # Exporters give it lists of one number, and runtimes take them.
        inputs = [replace(fact, shape=()) if fact and fact.shape == (1,) else fact for fact in inputs]
    outputs = operation.infer(inputs)
    if operation.has_odd_flag:
        return tuple(Fact(output.dtype, other=output.other) for output in outputs)
    if operation.obstacle or not outputs or not outputs[0].dtype:
        return tuple(outputs)
    if shape_rule := SHAPE_RULES.get(operation.op):
        with suppress(*_CANNOT_TELL):
            shape = shape_rule(operation, inputs, outputs[0])
            shape = shape and tuple([None if isinstance(size, int) and size < 0 else size for size in shape])
            outputs = [Fact(output.dtype, shape) for output in outputs]
    if all(output.is_small for output in outputs):
        with suppress(*_CANNOT_TELL):
            return tuple(_with_contents(operation, inputs, outputs))
    return tuple(outputs)


def _with_contents(operation: Operation, inputs: Inputs, outputs: list[Fact]) -> list[Fact]:
    if operation.op in KERNELS and all(fact is None or fact.data is not None for fact in inputs):
        results = compute(operation, inputs, [fact.array() if fact else None for fact in inputs], outputs)
        return [array_fact(result, output.dtype) for result, output in zip(results, outputs, strict=True)]
    if outputs[0].dtype in INDEX_TYPES and (contents := follow_contents(operation, inputs, outputs)):
        return [
            items_fact(output.dtype, output.fixed_shape or (), tuple(np.reshape(entries, output.count or 0)))
            for entries, output in zip(contents, outputs, strict=True)
        ]
    return outputs


def tensor_fact(tensor: Tensor) -> Fact:
    """Large tensors are not read. Raises `InvalidNodeError` if the data does not fit the type."""
    if not tensor.dtype or min(tensor.shape, default=0) < 0:
        raise InvalidNodeError(f"The tensor has an unknown element type or a negative size: {tensor.type}.")
    try:
        if tensor.size <= MOST_ITEMS:
            return array_fact(tensor.array(), tensor.dtype)
        if isinstance(tensor, SparseTensor):
            tensor.check()
        elif isinstance(tensor, StoredTensor) and tensor.data is None:
            checker.check_tensor(tensor.proto)
            if tensor.has_surplus:
                raise UnreadableTensorError(f"The tensor has more data than {tensor.type} takes.")
    except (UnreadableTensorError, checker.ValidationError) as error:
        raise InvalidNodeError(plain_message(error)) from error
    if isinstance(tensor, StoredTensor) and tensor.dtype in WHOLE_BYTE_TYPES:
        needed = tensor.size * numpy_dtype(tensor.dtype).itemsize
        if tensor.raw_length not in (None, needed):
            raise InvalidNodeError(f"The tensor has {tensor.raw_length:,} bytes, and {tensor.type} takes {needed:,}.")
    return Fact(tensor.dtype, tensor.shape)
