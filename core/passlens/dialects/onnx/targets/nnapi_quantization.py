"""Quantized operators on NNAPI, and groups: an operator between DequantizeLinear and QuantizeLinear."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from passlens.offload.checked_target import CheckedTarget
from passlens.offload.checking import Check
from passlens.offload.limits import one_of
from passlens.offload.subject import Operand, Subject
from passlens.offload.survey import Flow
from passlens.offload.verdict import Judgement

WEIGHTED = ("Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul")
RUN_AS_GROUP = one_of(
    "Add", "AveragePool", "Concat", "Conv", "Gemm", "MatMul", "Mul", "Reshape", "Resize", "Softmax", "Transpose"
)
_ALL_INPUTS = "Add Concat Conv ConvTranspose Div Gemm GridSample MatMul Max Min Mul PRelu Pow Sub"
_KEEP_SCALE = "Expand Flatten Gather GatherElements MaxPool Reshape Resize Squeeze Tile Transpose Unsqueeze"
_FIRST_INPUT = """
    Abs Asin Atan AveragePool Ceil Clip Cos DepthToSpace Elu Exp Floor Gelu GlobalAveragePool GlobalMaxPool
    HardSigmoid HardSwish LRN LeakyRelu Log LogSoftmax Neg Pad ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu
    Round Sigmoid Sign Sin Slice Softmax SpaceToDepth Sqrt Tanh"""
ALL_INPUTS, KEEP_SCALE = frozenset(_ALL_INPUTS.split()), frozenset(_KEEP_SCALE.split())
GROUPED = ALL_INPUTS | KEEP_SCALE | frozenset(_FIRST_INPUT.split())
"""The runtime takes these together with the quantization around them, whether NNAPI can run the group or not."""

Quantized = tuple[Operand, Operand, Operand | None]
"""A tensor, its scale and its zero point."""


def add_quantized_rules(target: CheckedTarget) -> None:
    target.checkers.extend("DequantizeLinear", lambda check: _tensor(check, "the input", _input(check.node)))
    target.checkers.extend("QuantizeLinear", lambda check: _tensor(check, "the output", _output(check.node)))
    target.checkers.extend(["QLinearConv", "QLinearMatMul", "com.microsoft::QLinearAdd"], _binary)
    target.checkers.extend(["com.microsoft::QLinearAveragePool", "com.microsoft::QLinearSigmoid"], _unary)
    target.large_values |= {"QLinearConv": 5, "DequantizeLinear": 2}


def _input(node: Subject, first: int = 0) -> Quantized:
    return node.operand(first), node.operand(first + 1), node.input(first + 2)


def _output(node: Subject, scale: int = 1) -> Quantized:
    return node.outputs[0] if node.outputs else Operand(), node.operand(scale), node.input(scale + 1)


def _binary(check: Check) -> None:
    _quantized(check, [_input(check.node), _input(check.node, 3)], _output(check.node, 6))


def _unary(check: Check) -> None:
    _quantized(check, [_input(check.node)], _output(check.node, 3))


def _quantized(check: Check, inputs: Sequence[Quantized], output: Quantized) -> None:
    op = check.node.op
    for index, each in enumerate(inputs):
        is_weight = index == 1 and op in WEIGHTED
        _tensor(check, "the weight" if is_weight else "an input", each, is_weight)
    _tensor(check, "the output", output)
    found = _numbers(output)
    if op.endswith("AveragePool"):
        check.require(
            "scale", found == _numbers(inputs[0]), "the output must keep the input's scale and zero point", found
        )
    elif op.endswith(("Softmax", "Sigmoid")):
        check.require("scale", found == (1 / 256, 0), "the output must have scale 1/256 and zero point 0", found)


def _numbers(quantized: Quantized) -> tuple[object, ...]:
    _, scale, zero = quantized
    return *(scale.values or (None,)), *((zero.values or (None,)) if zero else (0,))


def _tensor(check: Check, name: str, quantized: Quantized, is_weight: bool = False) -> None:
    tensor, scale, zero = quantized
    dtypes = one_of("uint8", "int8") if is_weight else one_of("uint8")
    check.limit("dtype", f"the quantized type of {name}", tensor.dtype or None, dtypes)
    is_constant = scale.is_constant and (zero is None or zero.is_constant)
    check.require("constant", is_constant, f"the scale and zero point of {name} must be constant")
    is_signed = is_weight and tensor.dtype == "int8"
    counts = {1, tensor.size(0) or 1} if is_signed and check.node.op.endswith("Conv") else {1}
    demand = f"{name} must have one scale" + ", or one for each output channel" * (len(counts) > 1)
    check.require("scale", None if scale.count is None else scale.count in counts, demand, scale.count)
    if is_signed and zero:
        holds = None if zero.values is None else not any(zero.values)
        check.require("zero_point", holds, "the zero points of an int8 weight must be 0")


def judge_groups(target: CheckedTarget, flow: Flow, subjects: Mapping[int, Subject]) -> dict[int, Judgement]:
    """One judgement for all nodes of each group. The flow is changed so that a group is never cut."""
    survey = flow.survey
    operators = flow.operators[survey.root]
    quantizers: dict[int, list[int]] = {}
    for node in operators:
        if subjects[node].op == "QuantizeLinear" and (value := survey.nodes[node].input(0)):
            quantizers.setdefault(value.node, []).append(node)
    if not quantizers:
        return {}
    judgements: dict[int, Judgement] = {}
    leading: dict[int, list[int]] = {}
    for node in operators:
        subject, after = subjects[node], quantizers.get(node, [])
        if subject.op not in GROUPED or len(after) != 1 or sum(subject.uses) != 1:
            continue
        values = survey.nodes[node].inputs if subject.op in ALL_INPUTS else survey.nodes[node].inputs[:1]
        before = [value.node for value in values if value]
        if not before or any(survey.nodes[each].op != "DequantizeLinear" for each in before):
            continue
        inputs, output = [_input(subjects[each]) for each in before], _output(subjects[after[0]])
        if inputs[0][0].dtype != output[0].dtype or (
            subject.op in KEEP_SCALE and _numbers(inputs[0]) != _numbers(output)
        ):
            continue
        leading[node] = [each for each, count in Counter(before).items() if subjects[each].uses == (count,)]
        judgements.update(dict.fromkeys([*leading[node], node, *after], _group(target, subject, inputs, output)))
    flow.tie(survey.root, leading)
    return judgements


def _group(target: CheckedTarget, node: Subject, inputs: Sequence[Quantized], output: Quantized) -> Judgement:
    pairs = zip(node.given_inputs(), inputs, strict=False)
    operands = {index: replace(operand, is_constant=quantized[0].is_constant) for (index, operand), quantized in pairs}
    node = replace(node, inputs=tuple(operands.get(index, each) for index, each in enumerate(node.inputs)))
    check = Check(node)
    demand = f"a quantized group must be one of {RUN_AS_GROUP}"
    if not check.require(
        "group", RUN_AS_GROUP.holds(node.op), demand, node.op, cause=f"{node.op}: not supported quantized"
    ):
        return check.judgement
    _quantized(check, inputs if node.op == "Concat" else inputs[:2], output)
    if node.op == "MatMul":
        check.limit("rank", "the rank of a quantized input", (node.operand(0).rank, node.operand(1).rank), one_of(2))
    elif node.op in WEIGHTED:
        check.constant(2)
    return check.judgement.followed_by(target.judge(node))
