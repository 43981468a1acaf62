"""The predicted partitions as steps of the ONNX pipeline."""

from msgspec.structs import replace

from passlens.dialects.onednn.model import CPU, POLICY
from passlens.dialects.onednn.passes import OnednnRegistry
from passlens.dialects.onnx.fusion import DISABLED, FUSION_CPU, FUSION_POLICY, NUMBER, PRIORITIES
from passlens.dialects.onnx.fusion.lowering import lower
from passlens.dialects.onnx.fusion.prediction import CAVEAT, RULE_SET, Prediction
from passlens.dialects.onnx.targets.survey import OnnxSurvey, with_defaults_bound
from passlens.ir import Outcome, Remark
from passlens.passes import Config, PassContext


def _config(context: PassContext) -> Config:
    registry, priorities = OnednnRegistry(), context.setting(PRIORITIES)
    settings = {POLICY.key: context.setting(FUSION_POLICY), CPU.key: context.setting(FUSION_CPU)}
    config = registry.configure(Config(settings=settings), disable=context.setting(DISABLED))
    for name in priorities:
        registry.find(name)
    entries = (replace(entry, priority=priorities.get(entry.name, entry.priority)) for entry in config.passes or ())
    return replace(config, passes=tuple(entries))


def claim_partitions(context: PassContext) -> None:
    def is_cancelled() -> bool:
        context.check_cancelled()
        return False

    module = context.module
    lowered = lower(OnnxSurvey(with_defaults_bound(module)))
    prediction = Prediction(lowered, _config(context), is_cancelled=is_cancelled)
    context.remark(Remark(None, "prediction", Outcome.NOTE, f"A prediction by the rules of {RULE_SET}. {CAVEAT}"))
    numbers = {group: number for number, group in enumerate(prediction.partitions)}
    for step in prediction.trace.steps:
        [group] = step.groups
        if group not in numbers or any(node in module.group_of for node in group.nodes):
            continue
        why = step.why
        if not group.accelerated:
            remark = prediction.why_unsupported(group.nodes[0])
            context.remark(replace(remark, outcome=Outcome.DECLINED))
            why = remark.message
        details = {**group.details, NUMBER: numbers[group], "basis": "prediction"}
        with context.step(step.rule, f"Predicted: {why}", map(module.__getitem__, step.matched)) as editor:
            editor.group(replace(group, reason=why, details=details))
    for remark in prediction.remarks():
        context.remark(remark)
