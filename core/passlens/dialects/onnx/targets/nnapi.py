"""Android NNAPI (ONNX Runtime)."""

from collections.abc import Iterator, Mapping, Sequence

from passlens.dialects.onnx.targets.catalog import CATALOG
from passlens.dialects.onnx.targets.costs import weight_index
from passlens.dialects.onnx.targets.nnapi_quantization import add_quantized_rules, judge_groups
from passlens.dialects.onnx.targets.runtime_rules import Provider, absent, clip_bounds, divides
from passlens.ir import Outcome, Remark
from passlens.offload.checked_target import Dependence
from passlens.offload.checking import Check
from passlens.offload.limits import one_of
from passlens.offload.subject import Subject
from passlens.offload.survey import Flow
from passlens.offload.verdict import Judgement, Verdict, judged

_STOPPED = judged(Verdict.GATED, "stop", Outcome.FAILED, "By default, nothing after a NonMaxSuppression is offloaded")


class Nnapi(Provider):
    unlisted = ("com.microsoft::QLinearMul",)

    def judge_all(self, flow: Flow, subjects: Mapping[int, Subject]) -> dict[int, Judgement]:
        judgements = super().judge_all(flow, subjects)
        if not self.has_conditions:
            return judgements
        judgements |= judge_groups(self, flow, subjects)
        stopped: set[int] = set()
        for node in flow.operators[flow.survey.root]:
            if not stopped.isdisjoint(flow.producers[node]):
                stopped.add(node)
                judgements[node] = _STOPPED.followed_by(judgements[node])
            elif subjects[node].op == "NonMaxSuppression":
                stopped.add(node)
        return judgements

    def dependence(self, node: Subject) -> Dependence | None:
        if node.op not in ("Concat", "MaxPool", "Resize", "Transpose") or node.operand(0).dtype != "uint8":
            return None
        inputs = range(len(node.inputs) if node.op == "Concat" else 1)
        return Dependence("source", "a uint8 input must come from an offloaded node, which knows its scale", inputs)

    def objections(self, flow: Flow, nodes: Sequence[int]) -> Iterator[Remark]:
        if len(nodes) == 1 and flow.survey.nodes[nodes[0]].op in ("Reshape", "Flatten", "Identity"):
            yield _objection("A partition must be more than a lone Reshape, Flatten or Identity")
        members = set(nodes)
        if all(value.node in members for node in nodes for value in flow.reads[node]):
            yield _objection("A partition must have an input that is not constant")


def _objection(cause: str) -> Remark:
    return Remark(None, "partition", Outcome.FAILED, f"{cause}.", cause=cause)


TARGET = Nnapi(**vars(CATALOG.read_built_in("nnapi")))
add_quantized_rules(TARGET)
TARGET.checkers.extend("Resize", absent("axes"))


@TARGET.checkers.rule("Clip")
def _clip(check: Check) -> None:
    check.limit("bounds", "its bounds", clip_bounds(check), one_of((0, 6), (-1, 1)))


@TARGET.checkers.rule("Conv", "QLinearConv")
def _dilated_groups(check: Check) -> None:
    node = check.node
    depth = node.operand(weight_index(node.op)).size(1)
    dilations = node.attrs.get("dilations", (1, 1))
    holds = dilations == (1, 1) or node.attribute("group") == 1 or depth == 1
    check.require("dilations", holds, "a grouped convolution must be depthwise, or not dilated", dilations)


@TARGET.checkers.rule("MatMul", "QLinearMatMul")
def _matrix_product(check: Check) -> None:
    node = check.node
    index = weight_index(node.op)
    left, right = node.operand(0).shape, node.operand(index).shape
    is_batch = node.op == "MatMul" and left and right and len(left) > 2 and left[:-2] == right[:-2]
    holds = None if left is None or right is None else bool(is_batch or len(left) == len(right) == 2)
    demand = "its inputs must be two matrices" + ", or two equal batches of them" * (node.op == "MatMul")
    check.require("rank", holds, demand, (left, right))
    if left and right and len(left) == len(right) == 2:
        check.constant(index)


@TARGET.checkers.rule("Gemm")
def _bias(check: Check) -> None:
    bias = check.node.operand(2)
    if bias.fixed_shape is not None:
        columns = check.node.operand(1).size(0 if check.node.attribute("transB") else 1)
        check.require("bias", bias.size(-1) == bias.count == columns, "input C must be one row", bias.shape, input=2)


@TARGET.checkers.rule("Resize")
def _resize(check: Check) -> None:
    node = check.node
    index = 2 if node.operand(2).count else 3 if node.input(3) else 2
    shape, given = node.operand(0).fixed_shape, node.operand(index).values
    if not check.constant(index) or not (shape and given and len(shape) == len(given) == 4):
        return
    unchanged = (1, 1, 1, 1) if index == 2 else shape
    plane, channel = ((2, 3), 1) if given[1] == unchanged[1] else ((1, 2), 3)
    holds = all(given[axis] == unchanged[axis] for axis in (0, channel))
    check.require("axes", holds, "it must resize only height and width", given, input=index)
    if index == 2 and any(given[axis] < 1 for axis in plane):
        holds = all(divides(shape[axis], given[axis]) for axis in plane)
        check.require("scales", holds, "it must shrink height and width by whole factors of them", given, input=2)


@TARGET.checkers.rule("Split")
def _even_parts(check: Check) -> None:
    axis = check.node.attribute("axis")
    sizes = tuple(output.size(axis) if isinstance(axis, int) else None for output in check.node.outputs)
    check.require("split", None if None in sizes else len(set(sizes)) == 1, "its parts must be equal", sizes)
