"""Quantized groups: an operator that ONNX Runtime offers to a provider together with the quantization around it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from passlens.dialects.onnx.targets.runtime_rules import clip_bounds
from passlens.offload.checking import Check
from passlens.offload.subject import Operand, Subject
from passlens.offload.survey import Flow


class Quantized(NamedTuple):
    tensor: Operand
    scale: Operand
    zero: Operand | None

    @classmethod
    def input(cls, node: Subject, first: int = 0) -> "Quantized":
        return cls(node.operand(first), node.operand(first + 1), node.input(first + 2))

    @classmethod
    def output(cls, node: Subject, scale: int = 1) -> "Quantized":
        return cls(node.outputs[0] if node.outputs else Operand(), node.operand(scale), node.input(scale + 1))

    @property
    def numbers(self) -> tuple[object, ...]:
        """Those of the scale, and then those of the zero point. None stands for what is not constant."""
        return *(self.scale.values or (None,)), *((self.zero.values or (None,)) if self.zero else (0,))


@dataclass(frozen=True)
class QuantizedGroup:
    node: int
    subject: Subject
    before: list[int]
    """The DequantizeLinear nodes, in the order of the operands."""
    after: list[int]
    """The QuantizeLinear nodes; first of all a Relu or a Clip, if quantizing clips as much anyway."""
    inputs: list[Quantized]
    outputs: list[Quantized]

    @property
    def dtypes(self) -> list[str]:
        """Those of the inputs."""
        return [each.tensor.dtype for each in self.inputs]


def _keeps_type(group: QuantizedGroup) -> bool:
    return all(each.tensor.dtype == group.dtypes[0] for each in group.outputs)


def _has_one_type(group: QuantizedGroup) -> bool:
    return len(set(group.dtypes)) == 1 and _keeps_type(group)


def _has_one_scale(each: Quantized) -> bool:
    return each.zero is not None and len(each.numbers) == 2 and None not in each.numbers


def _keeps_scale(group: QuantizedGroup) -> bool:
    is_alike = all(_has_one_scale(each) and each.numbers == group.inputs[0].numbers for each in group.outputs)
    return _has_one_scale(group.inputs[0]) and is_alike and _keeps_type(group)


def _has_wide_bias(group: QuantizedGroup) -> bool:
    return group.dtypes[2:] in ([], ["int32"]) and _keeps_type(group)


def _has_signed_weight_if_signed(group: QuantizedGroup) -> bool:
    return (group.dtypes[0] != "int8" or group.dtypes[1:2] == ["int8"]) and _keeps_type(group)


def _is_layer(group: QuantizedGroup) -> bool:
    scales_bias = len(group.inputs) > 2 and group.subject.attrs.get("beta", 1) != 1
    return _has_signed_weight_if_signed(group) and _has_wide_bias(group) and not scales_bias


class _Selector(NamedTuple):
    counts: tuple[int, ...] | None
    """How many operands are dequantized; None for all."""
    fits: Callable[[QuantizedGroup], bool]
    needs_outputs: bool = True
    """Whether its results must be quantized too."""
    takes_clip: bool = True


_KEEP_SCALE = "Expand Flatten Gather GatherElements MaxPool Reshape Resize Squeeze Tile Transpose Unsqueeze"
_UNARY = """Abs Asin Atan AveragePool Ceil Cos CumSum DepthToSpace Elu Exp Floor Gelu GlobalAveragePool GlobalMaxPool
    HardSigmoid HardSwish LRN LeakyRelu Log LogSoftmax LpNormalization Neg ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum Relu Round Sigmoid Sign Sin Slice Softmax SpaceToDepth Sqrt Tanh"""
_BY_KIND = {
    _KEEP_SCALE: _Selector((1,), _keeps_scale, takes_clip=False),
    _UNARY: _Selector((1,), _keeps_type),
    "Add Concat Div GridSample Max Min Mul PRelu Pow Sub": _Selector(None, _has_one_type),
    "ArgMax ArgMin": _Selector((1,), lambda group: _has_one_scale(group.inputs[0]), False, False),
    "BatchNormalization": _Selector((3, 4, 5), _has_signed_weight_if_signed),
    "Clip": _Selector((1, 2, 3), _keeps_type),
    "Conv ConvTranspose MatMul": _Selector(None, _is_layer),
    "Einsum Reciprocal": _Selector(None, _keeps_type, needs_outputs=False),
    "Equal Greater GreaterOrEqual Less LessOrEqual": _Selector(None, _has_one_type, needs_outputs=False),
    "Gemm": _Selector(None, _is_layer, needs_outputs=False),
    "InstanceNormalization LayerNormalization": _Selector(None, _has_wide_bias),
    "Pad": _Selector((1, 2), _has_one_type),
    "RMSNormalization": _Selector(None, _keeps_type),
    "ScatterElements Where": _Selector((2,), _has_one_type),
    "Split": _Selector((1,), _keeps_type, takes_clip=False),
    "TopK": _Selector((1,), _keeps_scale, takes_clip=False),
}
_SELECTORS = {op: selector for ops, selector in _BY_KIND.items() for op in ops.split()}
_MAX_POOL_OPSETS = range(12, 22)


def quantized_groups(flow: Flow, subjects: Mapping[int, Subject]) -> Iterator[QuantizedGroup]:
    """Those of the main graph. A DequantizeLinear can be in several: the runtime gives each reader a copy."""
    operators = flow.operators[flow.survey.root]
    dequantizing = {node for node in operators if subjects[node].op == "DequantizeLinear"}
    readers: dict[int, list[int]] = {}
    for node in operators if dequantizing else ():
        for producer in flow.producers[node]:
            readers.setdefault(producer, []).append(node)

    for node in dict.fromkeys(reader for each in sorted(dequantizing) for reader in readers.get(each, ())):
        subject = subjects[node]
        selector = _SELECTORS.get(subject.op)
        if selector is None or (subject.op == "MaxPool" and subject.version not in _MAX_POOL_OPSETS):
            continue
        before = [producer for producer in flow.producers[node] if producer in dequantizing]
        if len(before) not in (selector.counts or (len(subject.given_inputs()),)):
            continue
        after = _quantizing(node, selector, readers, subjects)
        if after is not None:
            inputs = [Quantized.input(subjects[each]) for each in before]
            outputs = [Quantized.output(subjects[each]) for each in after if subjects[each].op == "QuantizeLinear"]
            if selector.fits(group := QuantizedGroup(node, subject, before, after, inputs, outputs)):
                yield group


def _quantizing(
    node: int, selector: _Selector, readers: Mapping[int, list[int]], subjects: Mapping[int, Subject]
) -> list[int] | None:
    """The nodes that a group would have after the operator. None if its readers allow no group."""
    subject, following = subjects[node], readers.get(node, [])
    first = subjects[following[0]] if len(following) == 1 else None
    if first and first.op in ("Relu", "Clip") and len(last := readers.get(following[0], [])) == sum(first.uses) == 1:
        is_absorbed = selector.takes_clip and sum(subject.uses) == 1 and _is_redundant(first, subjects[last[0]])
        return [*following, *last] if is_absorbed else None
    quantizers = [reader for reader in following if subjects[reader].op == "QuantizeLinear"]
    if not quantizers:
        return None if selector.needs_outputs else []
    uses = subject.uses[:1] if subject.op == "TopK" else subject.uses
    return quantizers if len(quantizers) == len(uses) == sum(uses) else None


def _is_redundant(clip: Subject, reader: Subject) -> bool:
    """Whether the reader quantizes to no wider a range than the Relu or Clip leaves."""
    output = Quantized.output(reader)
    if reader.op != "QuantizeLinear" or output.tensor.dtype not in ("int8", "uint8", "int16", "uint16"):
        return False
    scale, zero = output.numbers[0], output.numbers[-1]
    if output.scale.shape != () or not isinstance(scale, float) or not isinstance(zero, int) or not scale > 0:
        return False
    limits = np.iinfo(output.tensor.dtype)
    bounds = (0, np.inf) if clip.op == "Relu" else clip_bounds(Check(clip))
    return bounds is not None and bool(
        np.rint(bounds[0] / scale) + zero <= limits.min and np.rint(bounds[1] / scale) + zero >= limits.max
    )
