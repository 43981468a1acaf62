"""What MindSpore Lite's converter does to an ONNX model before DPICO sees it."""

import math

from passlens.dialects.onnx.analysis import Facts, facts_of
from passlens.dialects.onnx.model import split_op
from passlens.ir import Node, Outcome
from passlens.ir.module import post_order
from passlens.offload.checking import Check
from passlens.offload.limits import none_of, one_of
from passlens.offload.survey import Flow, Survey
from passlens.offload.verdict import Judgement, Verdict, judged

_PARSED = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization BiasAdd BitShift Cast
    Ceil Celu Clip Col2Im Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DepthToSpace
    DequantizeLinear Det Div Dropout Einsum Elu Equal Erf Exp Expand Flatten Floor GRU Gather GatherElements GatherND
    Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GridSample GroupNorm HardSigmoid HardSwish
    Hardmax Identity If InstanceNormalization LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax
    Loop LpNormalization MatMul Max MaxPool MaxUnpool MeanVarianceNormalization Min Mish Mod Mul Multinomial Neg
    NonMaxSuppression NonZero Not OneHot Or PRelu Pad Pow QuantizeLinear RandomNormal RandomNormalLike
    RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence RoiAlign Round Scatter ScatterElements
    ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt
    Squeeze Sub Sum Tan Tanh TfIdfVectorizer Tile TopK Transpose Trilu Unsqueeze Upsample Where Xor
"""
PARSED = frozenset(_PARSED.split())
_COORDINATE_MODES = one_of("align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel")


def _removed(message: str) -> Judgement:
    return judged(Verdict.REMOVED, "removed", Outcome.NOT_APPLICABLE, message)


_FOLDED = _removed("All its inputs are constant, so the converter folds it before the check.")
_BYPASSED = _removed("It changes nothing, so the converter removes it before the check.")
_DEAD = _removed("No output depends on it, so the converter drops it before the check.")


def check_import(check: Check) -> bool:
    """Returns whether the operator has a parser."""
    node = check.node
    check.failing_means = Verdict.FAILS_IMPORT
    if node.op not in PARSED:
        return check.require("import", False, "the converter must have a parser for it", node.op, found="it has none")
    if node.op == "Gemm":
        for name in ("alpha", "beta"):
            value = node.attrs.get(name, 1.0)
            choices = (1, 0) if name == "beta" and len(node.inputs) == 2 else (1,)
            holds = isinstance(value, int | float) and any(
                math.isclose(value, each, abs_tol=2**-23) for each in choices
            )
            check.require("import", holds, f"{name} must be {one_of(*choices)} for the import", value, 1)
    limits = {}
    if node.op in ("AveragePool", "MaxPool"):
        dilations = one_of((1, 1)) if node.op == "MaxPool" else one_of(1)
        limits = {"auto_pad": none_of("SAME_LOWER"), "dilations": dilations}
    elif node.op == "Resize":
        limits = {"coordinate_transformation_mode": _COORDINATE_MODES}
    for name, limit in limits.items():
        if (value := node.attrs.get(name)) is not None:
            check.require("import", limit.holds(value), f"{name} must be {limit} for the import", value, limit.plain)
    return True


def imported_flow(survey: Survey) -> tuple[Flow, dict[int, Judgement]]:
    """The flow that is left to check, and the judgements of the nodes that are not in it."""
    facts, live = facts_of(survey.module), _live(survey)
    constants = set(survey.constants)
    removed: dict[int, Judgement] = {}
    for node in map(survey.nodes.__getitem__, survey.order):
        if split_op(node.op)[1] not in PARSED:
            continue
        operands = survey.operands[node.id]
        is_constant = operands and all(value.node in constants for value in operands)
        if node.id not in live:
            removed[node.id] = _DEAD
        elif is_constant and not node.links and not facts.operation(node).is_random(facts.inputs(node)):
            removed[node.id] = _FOLDED
            constants.add(node.id)
        elif node.input(0) and _changes_nothing(survey, facts, node, constants):
            removed[node.id] = _BYPASSED
    kinds = ({node for node, each in removed.items() if each is kind} for kind in (_FOLDED, _BYPASSED, _DEAD))
    return Flow(survey, *kinds), removed


def _live(survey: Survey) -> set[int]:
    def needs(node: int) -> list[int]:
        values = survey.results[node] if node in survey.results else survey.operands.get(node, ())
        return [*(value.node for value in values), *survey.bodies.get(node, ())]

    return set(post_order([survey.root], needs))


def _changes_nothing(survey: Survey, facts: Facts, node: Node, constants: set[int]) -> bool:
    match node.op:
        case "Identity":
            return True
        case "Dropout":
            return len(node.outputs) == 1 or not survey.module.uses(node.value(1))
        case "Transpose":
            perm = node.attrs.get("perm")
            return isinstance(perm, tuple) and perm == tuple(range(len(perm)))
        case "Pad":
            given = node.input(1)
            pads = facts[given].ints if given and given.node in constants else node.attrs.get("pads")
            return isinstance(pads, tuple) and not any(pads)
    return False
