"""oneDNN Graph on a CPU."""

from functools import lru_cache

from msgspec.structs import replace

from passlens.dialects.onnx.fusion.lowering import Lowered, lower
from passlens.dialects.onnx.fusion.prediction import CAVEAT, RULE_SET, Prediction
from passlens.ir import Group, Outcome, Remark
from passlens.offload.survey import Survey
from passlens.offload.target import Assessment, Choice, Cut, Target
from passlens.offload.verdict import Judgement, Verdict, judged

_DROPPED = judged(Verdict.REMOVED, "mapping", Outcome.NOTE, "Outside training it is an identity, which is left out.")
_SUPPOSED = "No pattern takes it, so under the what-if it stays on its own."


class OnednnTarget(Target):
    """A node counts as offloaded if it is in a supported partition. Each partition is one fused kernel."""

    name = "onednn"
    title = "oneDNN Graph on a CPU"
    rule_set = RULE_SET
    caveat = CAVEAT
    defaults_are_constant = True

    def assess(self, survey: Survey) -> Assessment:
        lowered = lower(survey)
        plain = Prediction(lowered)
        judgements = dict.fromkeys(survey.order, _DROPPED)
        judgements.update((node, _judge(lowered, plain, node)) for node in lowered.flow.reads)
        supported = frozenset(node for node, judgement in judgements.items() if judgement.verdict.is_offloaded)

        @lru_cache(maxsize=2)
        def without(withheld: frozenset[int]) -> Cut:
            return _cut(Prediction(lowered, withheld=withheld) if withheld else plain)

        def cut(choice: Choice) -> Cut:
            found = without(supported.difference(choice.accepted))
            placed = {node for group in found.partitions for node in group.nodes}
            supposed = sorted(node for node in choice.accepted - supported - placed if node in lowered.flow.reads)
            return Cut([*found.partitions, *(Group("", (node,), _SUPPOSED) for node in supposed)], found.later)

        return Assessment(judgements, cut, flow=lowered.flow)


def _judge(lowered: Lowered, prediction: Prediction, node: int) -> Judgement:
    if prediction.trace.result.group_of[node].accelerated:
        return _mapped(lowered.module[node].op)
    remark = prediction.why_unsupported(node)
    return Judgement(Verdict.NO_CHECKER if remark.rule == "operator" else Verdict.REJECTED, (remark,))


@lru_cache(maxsize=128)
def _mapped(kind: str) -> Judgement:
    return judged(Verdict.OFFLOADED, "mapping", Outcome.PASSED, f"It becomes a oneDNN {kind}.")


def _cut(prediction: Prediction) -> Cut:
    partitions = [group for group in prediction.partitions if group.accelerated]
    said: dict[int, list[Remark]] = {
        node: [Remark(node, group.label, Outcome.PASSED, f"{group.label}: {group.reason}")]
        for group in partitions
        for node in group.nodes
    }
    for remark in prediction.remarks():
        if remark.node in said:
            # A near miss does not keep the node off the device.
            said[remark.node].append(remark if remark.outcome.is_problem else replace(remark, outcome=Outcome.NOTE))
    labelled = [replace(group, label=f"{number} {group.label}") for number, group in enumerate(partitions, 1)]
    return Cut(labelled, {node: Judgement(Verdict.OFFLOADED, tuple(remarks)) for node, remarks in said.items()})


TARGET = OnednnTarget()
