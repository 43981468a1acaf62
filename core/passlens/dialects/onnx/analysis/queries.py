"""Questions about any state of a model. None of them edits it."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passlens.dialects.onnx.analysis.fact import Fact
from passlens.dialects.onnx.analysis.facts import Facts, facts_of
from passlens.dialects.onnx.analysis.inference import infer, tensor_fact
from passlens.dialects.onnx.analysis.kernels import ELEMENTWISE, compute
from passlens.dialects.onnx.analysis.operands import UndecidedError
from passlens.dialects.onnx.analysis.operation import InvalidNodeError
from passlens.dialects.onnx.remade import held_or_remade
from passlens.dialects.onnx.tensors import SparseTensor, UnreadableTensorError, unrepeated
from passlens.ir import ArrayTensor, Module, Node, Role, Tensor, Type, Value
from passlens.ir.module import post_order

MOST_COMPUTED = 1 << 24
"""The most entries that `constant_value` spells out."""
KEEPS_REPEATS = frozenset(
    [*ELEMENTWISE, "ConstantOfShape", "Expand", "Identity", "Transpose", "Slice", "Squeeze", "Unsqueeze"]
)


def infer_types(module: Module) -> dict[Value, Type]:
    """The type of every value that has a known one: what can be inferred, and else what the file declares."""
    types, is_declared_richer = _types(module, facts_of(module), {})
    if is_declared_richer or module.with_op("Loop", "Scan"):
        return _types(module, facts_of(module, trusting=True), types)[0]
    return types


def _types(module: Module, facts: Facts, proven: dict[Value, Type]) -> tuple[dict[Value, Type], bool]:
    types: dict[Value, Type] = {}
    is_declared_richer = False
    for node in module.nodes.values():
        for index, fact in enumerate(facts.about(node).outputs):
            type_, is_richer = _with_declared(fact, node.outputs[index].type)
            is_declared_richer |= is_richer
            if type_ is not None:
                value = Value(node.id, index)
                types[value] = _merged(proven[value], type_) if value in proven else type_
    return types, is_declared_richer


@lru_cache(maxsize=8192)
def _with_declared(fact: Fact, declared: Type | None) -> tuple[Type | None, bool]:
    inferred = fact.type
    if inferred is None or declared is None or inferred == declared:
        return inferred or declared, inferred is None and declared is not None
    merged = _merged(inferred, declared)
    fixed = [[isinstance(size, int) for size in type_.shape or ()] for type_ in (inferred, merged)]
    return merged, fixed[0] != fixed[1]


def _merged(sure: Type, claimed: Type) -> Type:
    if sure.text:
        return claimed if claimed.text else sure
    if sure.shape is None:
        return claimed if claimed.dtype == sure.dtype else sure
    if claimed.shape is None or contradicts(sure, claimed):
        return sure
    pairs = zip(sure.shape, claimed.shape, strict=True)
    return Type(sure.dtype, tuple(given if size is None else size for size, given in pairs))


def contradicts(a: Type, b: Type) -> bool:
    if (a.dtype and b.dtype and a.dtype != b.dtype) or (a.dtype and b.text) or (a.text and b.dtype):
        return True
    if a.shape is None or b.shape is None:
        return False
    pairs = zip(a.shape, b.shape, strict=False)
    return len(a.shape) != len(b.shape) or any(isinstance(x, int) and isinstance(y, int) and x != y for x, y in pairs)


def constant_value(module: Module, value: Value) -> Tensor | None:
    """What the value is in every run, if that can be worked out. An input's default can be overridden, and is not."""
    facts = facts_of(module)
    known: dict[Value, Tensor] = {}

    def needs(node_id: int) -> list[int]:
        node = module[node_id]
        is_settled = all(fact.data is not None for fact in facts.about(node).outputs)
        return [] if is_settled else [operand.node for operand in node.inputs if operand]

    for node in map(module.__getitem__, post_order([value.node], needs)):
        outputs = facts.about(node).outputs
        if node.role is Role.CONSTANT and not facts.about(node).error:
            results = [node.attrs["value"]]
        elif all(fact.data is not None for fact in outputs):
            results = [ArrayTensor(fact.array()) for fact in outputs]
        elif node.role in (Role.INPUT, Role.CONSTANT) or any(each and each not in known for each in node.inputs):
            return None
        else:
            operands = [known[operand] if operand else None for operand in node.inputs]
            try:
                results = operands if node.role is Role.OUTPUT else evaluate(facts, node, operands, MOST_COMPUTED)
            except UndecidedError:
                return None
        known.update((node.value(index), result) for index, result in enumerate(results))
    return known[value]


class TooLargeError(UndecidedError):
    pass


def evaluate(facts: Facts, node: Node, operands: list[Tensor | None], most_entries: int) -> list[Tensor]:
    """The results of an operator on constants. Repeated numbers stay unspelled. Raises `UndecidedError`."""
    operation = facts.operation(node)
    try:
        inputs = [tensor_fact(operand) if operand else None for operand in operands]
        if facts.obstacle(node) or node.links or operation.is_random(inputs):
            raise UndecidedError(facts.obstacle(node) or "its result is not decided by its operands")
        outputs = infer(operation, inputs)
        if _entries_to_spell(node.op, operands, outputs) > most_entries:
            raise TooLargeError("its result is too large")

        def computed() -> list[NDArray[Any]]:
            return compute(operation, inputs, [operand.array() if operand else None for operand in operands], outputs)

        results = computed()
    except (InvalidNodeError, UnreadableTensorError) as error:
        raise UndecidedError("its operands do not suit it, so it would fail when run") from error

    def again(index: int) -> NDArray[Any]:
        return computed()[index]

    tensors = (ArrayTensor(unrepeated(result), result.shape) for result in results)
    return [held_or_remade(tensor, partial(again, index), operands) for index, tensor in enumerate(tensors)]


def _entries_to_spell(op: str, operands: list[Tensor | None], outputs: tuple[Fact, ...]) -> int:
    """About how many numbers the computation would hold in memory."""
    tensors = [operand for operand in operands if operand]
    if sparse := [tensor.size for tensor in tensors if isinstance(tensor, SparseTensor)]:
        return max(*sparse, *[fact.count or 0 for fact in outputs])
    held = [tensor.compact().shape if isinstance(tensor, ArrayTensor) else tensor.shape for tensor in tensors]
    if op in ELEMENTWISE:
        return math.prod(np.broadcast_shapes(*held))
    if op in KEEPS_REPEATS or (op in ("Reshape", "Flatten") and math.prod(held[0]) == 1):
        return 0
    if op == "Range" and outputs[0].count is None and all(tensor.size == 1 for tensor in tensors):
        start, limit, delta = (tensor.array().item() for tensor in tensors)
        count = (limit - start) / delta if delta else 0
        return int(count) if math.isfinite(count) else 0
    spelled_out = sum(tensor.size for tensor, shape in zip(tensors, held, strict=True) if shape != tensor.shape)
    return max(spelled_out, sum(fact.count or 0 for fact in outputs))
