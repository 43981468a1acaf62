"""Quantized operators and quantized groups on NNAPI."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from passlens.dialects.onnx.targets.runtime_groups import Quantized, QuantizedGroup, quantized_groups
from passlens.offload.checked_target import CheckedTarget
from passlens.offload.checking import Check
from passlens.offload.limits import one_of
from passlens.offload.subject import Subject
from passlens.offload.survey import Flow
from passlens.offload.verdict import Judgement

WEIGHTED = ("Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul")
RUN_AS_GROUP = one_of(
    "Add", "AveragePool", "Concat", "Conv", "Gemm", "MatMul", "Mul", "Reshape", "Resize", "Softmax", "Transpose"
)


def add_quantized_rules(target: CheckedTarget) -> None:
    checkers = target.checkers
    checkers.extend("DequantizeLinear", lambda check: _tensor(check, "the input", Quantized.input(check.node)))
    checkers.extend("QuantizeLinear", lambda check: _tensor(check, "the output", Quantized.output(check.node)))
    checkers.extend(["QLinearConv", "QLinearMatMul", "com.microsoft::QLinearAdd"], _binary)
    checkers.extend(["com.microsoft::QLinearAveragePool", "com.microsoft::QLinearSigmoid"], _unary)
    target.large_values |= {"QLinearConv": 5, "DequantizeLinear": 2}


def _binary(check: Check) -> None:
    _quantized(check, [Quantized.input(check.node), Quantized.input(check.node, 3)], [Quantized.output(check.node, 6)])


def _unary(check: Check) -> None:
    _quantized(check, [Quantized.input(check.node)], [Quantized.output(check.node, 3)])


def _quantized(check: Check, inputs: Sequence[Quantized], outputs: Sequence[Quantized]) -> None:
    op = check.node.op
    for index, each in enumerate(inputs):
        is_weight = index == 1 and op in WEIGHTED
        _tensor(check, "the weight" if is_weight else "an input", each, is_weight)
    for output in outputs:
        _tensor(check, "the output", output)
        found = output.numbers
        if op.endswith("AveragePool"):
            demand = "the output must keep the input's scale and zero point"
            check.require("scale", found == inputs[0].numbers, demand, found)
        elif op.endswith(("Softmax", "Sigmoid")):
            check.require("scale", found == (1 / 256, 0), "the output must have scale 1/256 and zero point 0", found)


def _tensor(check: Check, name: str, quantized: Quantized, is_weight: bool = False) -> None:
    tensor, scale, zero = quantized
    dtypes = one_of("uint8", "int8") if is_weight else one_of("uint8")
    check.limit("dtype", f"the quantized type of {name}", tensor.dtype or None, dtypes)
    is_constant = scale.is_constant and (zero is None or zero.is_constant)
    check.require("constant", is_constant, f"the scale and zero point of {name} must be constant")
    is_signed = is_weight and tensor.dtype == "int8"
    counts = {1, tensor.size(0) or 1} if is_signed and not check.node.op.endswith("MatMul") else {1}
    demand = f"{name} must have one scale" + ", or one for each entry of its first axis" * (len(counts) > 1)
    check.require("scale", None if scale.count is None else scale.count in counts, demand, scale.count)
    if is_signed and zero:
        holds = None if zero.values is None else not any(zero.values)
        check.require("zero_point", holds, "the zero points of an int8 weight must be 0")


def judge_groups(target: CheckedTarget, flow: Flow, subjects: Mapping[int, Subject]) -> dict[int, Judgement]:
    """One judgement for all nodes of each group. The flow is changed so that a group is never cut."""
    judgements: dict[int, Judgement] = {}
    leading: dict[int, list[int]] = {}
    shared: dict[int, list[Judgement]] = {}
    for group in list(quantized_groups(flow, subjects)):
        judgement = _judge(target, group)
        judgements.update(dict.fromkeys([group.node, *group.after], judgement))
        leading[group.node] = [each for each, count in Counter(group.before).items() if subjects[each].uses == (count,)]
        for each in group.before:
            shared.setdefault(each, []).append(judgement)
    for node, of_readers in shared.items():
        # Each reader gets a copy. If all are in groups, the node is offloaded if any copy is.
        if subjects[node].uses == (len(of_readers),):
            judgements[node] = max(of_readers, key=lambda judgement: judgement.verdict.is_offloaded)
    flow.tie(flow.survey.root, leading)
    return judgements


def _judge(target: CheckedTarget, group: QuantizedGroup) -> Judgement:
    node = group.subject
    pairs = zip(node.given_inputs(), group.inputs, strict=False)
    operands = {index: replace(operand, is_constant=each.tensor.is_constant) for (index, operand), each in pairs}
    node = replace(node, inputs=tuple(operands.get(index, each) for index, each in enumerate(node.inputs)))
    check = Check(node)
    demand, cause = f"a quantized group must be one of {RUN_AS_GROUP}", f"{node.op}: not supported quantized"
    if not check.require("group", RUN_AS_GROUP.holds(node.op), demand, node.op, cause=cause):
        return check.judgement
    _quantized(check, group.inputs if node.op == "Concat" else group.inputs[:2], group.outputs)
    if not group.outputs:
        check.fatal("group", "The provider takes the Gemm's result to be quantized too, and fails as it is not.")
        return check.judgement
    if node.op == "MatMul":
        check.limit("rank", "the rank of a quantized input", (node.operand(0).rank, node.operand(1).rank), one_of(2))
    elif node.op in WEIGHTED:
        check.constant(2)
    return check.judgement.followed_by(target.judge(node))
