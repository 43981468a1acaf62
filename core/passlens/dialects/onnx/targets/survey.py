"""A state of an ONNX model as targets see it."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

from msgspec.structs import replace

from passlens.dialects.onnx.analysis import constant_value, facts_of, infer_types
from passlens.dialects.onnx.analysis.operation import Operation
from passlens.dialects.onnx.hints import OnnxHints
from passlens.dialects.onnx.targets.costs import byte_count, multiply_adds, weight_index
from passlens.dialects.onnx.tensors import UnreadableTensorError
from passlens.ir import Module, Node, Port, Role, Type, Value
from passlens.ir.node import NO_ATTRS
from passlens.offload.subject import Operand, Shape, Subject
from passlens.offload.survey import Flow, Survey

_HINTS = OnnxHints()
_WINDOWED = frozenset(
    ["Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "DeformConv", "AveragePool", "MaxPool", "LpPool"]
)


def with_defaults_bound(module: Module) -> Module:
    """A state in which the inputs that have an initializer are that initializer."""
    inputs = [node for node in module.members(module.root, Role.INPUT) if "default" in node.attrs]
    bound = module.copy() if inputs else module
    for node in inputs:
        tensor = node.attrs["default"]
        ports = (Port(node.name, tensor.type),)
        bound.swap(node, replace(node, role=Role.CONSTANT, attrs={"value": tensor}, outputs=ports))
    return bound


class OnnxSurvey(Survey):
    def __init__(self, module: Module) -> None:
        super().__init__(module, infer_types(module))

    def multiply_adds(self, node: Node) -> int | None:
        return multiply_adds(node, self.shape)

    def byte_count(self, value: Value) -> int | None:
        return byte_count(self.types.get(value))

    def shape(self, value: Value | None) -> Shape | None:
        return _shape(self.types.get(value)) if value else None

    def subjects(self, flow: Flow, large_values: Mapping[str, int] = NO_ATTRS) -> dict[int, Subject]:
        facts, nodes, types = facts_of(self.module), self.nodes, self.types
        uses = Counter(chain(*flow.results.values(), chain.from_iterable(flow.reads.values())))
        kinds: dict[Hashable, Operand] = {}
        operands: dict[Value, Operand] = {}

        def describe(value: Value) -> Operand:
            source = flow.source(value).node
            is_constant = source in flow.constants
            fact = facts[value] if is_constant else None
            type_ = types.get(value)
            key = type_, fact, "" if is_constant else nodes[source].op
            if (operand := kinds.get(key)) is None:
                values = tuple(fact.array().ravel().tolist()) if fact and fact.data is not None else None
                operand = kinds[key] = Operand(type_.dtype if type_ else "", _shape(type_), is_constant, values, key[2])
            operands[value] = operand
            return operand

        alike: dict[Hashable, Subject] = {}
        subjects = {}
        for node in map(nodes.__getitem__, flow.reads):
            results = [Value(node.id, index) for index in range(_output_count(node))]
            inputs = tuple([operands.get(value) or describe(value) if value else None for value in node.inputs])
            if node.op in large_values:
                inputs = self._with_values(node, inputs, large_values[node.op])
            outputs = tuple([describe(value) for value in results])
            key = facts.operation(node), inputs, outputs, tuple([uses.get(value, 0) for value in results])
            if (subject := alike.get(key)) is None:
                subject = alike[key] = _subject(node, *key)
            subjects[node.id] = subject
        return subjects

    def _with_values(self, node: Node, inputs: tuple[Operand | None, ...], index: int) -> tuple[Operand | None, ...]:
        value = node.input(index)
        operand = inputs[index] if value else None
        if not (value and operand and operand.is_constant and operand.values is None):
            return inputs
        try:
            tensor = constant_value(self.module, value)
            values = tuple(tensor.compact().ravel().tolist()) if tensor else None
        except UnreadableTensorError:
            return inputs
        return (*inputs[:index], replace(operand, values=values), *inputs[index + 1 :])


def _output_count(node: Node) -> int:
    """Optional outputs at the end may be left out by an empty name."""
    count = len(node.outputs)
    while count > 1 and node.outputs[0].name and not node.outputs[count - 1].name:
        count -= 1
    return count


@lru_cache(maxsize=8192)
def _shape(type_: Type | None) -> Shape | None:
    if type_ is None or type_.shape is None:
        return None
    return tuple(size if isinstance(size, int) else None for size in type_.shape)


def _subject(
    node: Node,
    operation: Operation,
    inputs: tuple[Operand | None, ...],
    outputs: tuple[Operand, ...],
    uses: tuple[int, ...],
) -> Subject:
    subject = Subject(
        op=node.op,
        inputs=inputs,
        outputs=outputs,
        attrs=node.attrs,
        defaults=operation.attrs,
        attribute_names=frozenset(operation.schema.attributes) if operation.schema else None,
        version=operation.version,
        uses=uses,
        input_names=tuple([_HINTS.input_name(node, index) for index in range(max(len(inputs), 9))]),
    )
    implied = {} if operation.has_open_attribute or operation.fault else _implied_attributes(subject)
    return replace(subject, defaults={**implied, **operation.attrs}) if implied else subject


def _implied_attributes(node: Subject) -> Mapping[str, Any]:
    """The defaults that depend on the operands, which a schema therefore cannot state."""
    if node.op == "Transpose" and (rank := node.operand(0).rank) is not None:
        return {"perm": tuple(reversed(range(rank)))}
    if node.op not in _WINDOWED:
        return {}
    weight = node.operand(weight_index(node.op)).shape
    kernel = node.attrs.get("kernel_shape") or (weight and weight[2:])
    if not kernel or not isinstance(kernel, tuple):
        return {}
    ones, zeros = (1,) * len(kernel), (0,) * len(kernel)
    implied = {"kernel_shape": kernel, "strides": ones, "dilations": ones, "output_padding": zeros}
    if node.attribute("auto_pad") not in ("SAME_UPPER", "SAME_LOWER"):
        return {**implied, "pads": zeros * 2}
    return {**implied, "pads": _same_pads(node, {**implied, **node.attrs})}


def _same_pads(node: Subject, window: Mapping[str, Any]) -> tuple[int, ...] | None:
    sizes = (node.operand(0).shape or ())[2:]
    axes = list(zip(sizes, window["kernel_shape"], window["strides"], window["dilations"], strict=False))
    if node.op == "ConvTranspose" or not axes:
        return None
    totals = []
    for size, kernel, stride, dilation in axes:
        if kernel is None or stride < 1 or (size is None and stride != 1):
            return None
        size = size or 1
        totals.append(max((math.ceil(size / stride) - 1) * stride + (kernel - 1) * dilation + 1 - size, 0))
    lesser, greater = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return (*lesser, *greater) if node.attribute("auto_pad") == "SAME_UPPER" else (*greater, *lesser)
