"""HiSilicon DPICO (MindSpore Lite)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from msgspec import structs

from passlens.dialects.onnx.model import split_op
from passlens.dialects.onnx.targets.catalog import CATALOG
from passlens.dialects.onnx.targets.dpico_import import check_import, imported_flow
from passlens.dialects.onnx.targets.dpico_rules import add_rules
from passlens.ir import Outcome, Remark
from passlens.offload.checked_target import (
    CheckedTarget,
    Cutter,
    Dependence,
    dynamic_inputs_remark,
    no_checker,
    unknown_sizes,
)
from passlens.offload.checking import Check, Rule
from passlens.offload.limits import at_most, between
from passlens.offload.subject import Subject
from passlens.offload.survey import Survey
from passlens.offload.target import Assessment, Choice, Cut
from passlens.offload.verdict import Judgement, Verdict, judged
from passlens.wording import counted

MOST_CPU_SEGMENTS = 64
_REFUSED = judged(Verdict.GATED, "G0", Outcome.NOT_CHECKED, "The model has dynamic inputs, so no node is checked.")


class Dpico(CheckedTarget):
    """The gates G0 to G5 stand around the checkers, in the converter's order."""

    def assess(self, survey: Survey) -> Assessment:
        flow, judgements = imported_flow(survey)
        subjects = survey.subjects(flow, self.large_values)
        judgements |= self.judge_all(flow, subjects)
        # An input of unknown rank has no negative size, so it gets past G0.
        if self.has_conditions and any(survey.types[node.value()].shape for node in survey.dynamic_inputs):
            judgements |= {node: _REFUSED for node in subjects if judgements[node].verdict is not Verdict.FAILS_IMPORT}
            refusal = dynamic_inputs_remark(survey, Outcome.WARNING, "DPICO offloads nothing (gate G0)")
            return Assessment(judgements, Cutter(self.without_conditions(), flow, subjects), [refusal], flow)
        cutter = Cutter(self, flow, subjects)
        return Assessment(judgements, lambda choice: _segments(cutter, choice), unknown_sizes(survey), flow)

    def judge(self, node: Subject) -> Judgement:
        # The importer goes by the operator's name, whatever its domain.
        node = structs.replace(node, op=split_op(node.op)[1])
        check = Check(node)
        if not check_import(check):
            return check.judgement
        is_3d = node.op == "Conv" and 5 in (node.operand(0).rank, node.operand(1).rank)
        return check.judgement.followed_by(no_checker("3-D Conv") if is_3d else super().judge(node))

    def apply(self, rules: Sequence[Rule], check: Check) -> None:
        check.failing_means = Verdict.GATED
        _ranks(check)
        check.failing_means = Verdict.REJECTED
        super().apply(rules, check)
        check.failing_means = Verdict.GATED
        _inference(check)
        if check.node.op == "RoiAlign":
            check.fatal("mapper", "RoiAlign has a checker, but its mapper is not built, so the conversion fails on it.")

    def dependence(self, node: Subject) -> Dependence | None:
        return Dependence("G5", "its input must come from an offloaded node") if node.op == "Cast" else None


def _ranks(check: Check) -> None:
    for index, operand in check.node.given_inputs():
        if operand.is_constant:
            continue
        if operand.rank == 1:
            what, value, limit = "the length of a computed vector", operand.size(0), at_most(1)
        else:
            what, value, limit = "the rank of a computed input", operand.rank, between(1, 4)
        demand = f"{what} must be {limit}"
        found = f"for {check.node.input_name(index)} it is {'unknown' if value is None else value}"
        check.require("G2", limit.holds(value), demand, value, limit.plain, index, found=found)


def _inference(check: Check) -> None:
    node = check.node
    outputs = [output for output, uses in zip(node.outputs, node.uses, strict=False) if uses]
    inputs = [] if node.op == "Transpose" else [operand for _, operand in node.given_inputs()]
    is_done = all(operand.fixed_shape is not None for operand in (*inputs, *outputs))
    demand = "the shapes of its inputs and outputs must be inferred"
    found = "" if is_done else "a size depends on the data, or is unknown"
    check.require("G4", is_done, demand, found=found, cause="Shape inference must finish")


def _segments(cutter: Cutter, choice: Choice) -> Cut:
    cut = cutter(choice)
    offloaded = {node for group in cut.partitions for node in group.nodes}
    marks = [[mark for mark, _ in groupby(order, offloaded.__contains__)] for order in cutter.orders.values()]
    # A graph's last CPU segment holds its return, and is not counted.
    count = sum(each[:-1].count(False) for each in marks)
    told = f"{counted(count, 'CPU segment')}, not counting a graph's last"
    if count > MOST_CPU_SEGMENTS:
        outcome, message = Outcome.ERROR, f"The conversion would fail: {told}, are more than {MOST_CPU_SEGMENTS}."
    else:
        outcome, message = Outcome.PASSED, f"{told}; more than {MOST_CPU_SEGMENTS} would fail the conversion."
    remarks = [Remark(None, "cpu-segments", outcome, message, count, MOST_CPU_SEGMENTS)]
    if not count and any(False in each for each in marks):
        message = "The only CPU segment is the last, so the converter reports that no operator is unsupported."
        remarks.append(Remark(None, "quirk", Outcome.NOTE, message))
    return replace(cut, remarks=remarks)


TARGET = Dpico(**vars(CATALOG.read_built_in("dpico")))
add_rules(TARGET)
