"""A prediction of how oneDNN Graph would partition an ONNX model. Importing this package loads no pattern."""

from typing import Any

from passlens.dialects.onednn.model import CPU, POLICY
from passlens.passes import Pass, PassContext, Setting, Trace

NAME = "onednn-fusion"
NUMBER = "partition"
"""The detail of a group that gives its place in the library's order."""

FUSION_POLICY: Setting[str] = Setting(f"{NAME}.{POLICY.key}", POLICY.kind, POLICY.default, POLICY.help)
FUSION_CPU: Setting[str] = Setting(f"{NAME}.{CPU.key}", CPU.kind, CPU.default, CPU.help)
PRIORITIES: Setting[dict[str, float]] = Setting(
    f"{NAME}.priorities", dict[str, float], {}, 'Other priorities for oneDNN passes, such as {"fp_conv_post_ops": 30}.'
)
DISABLED: Setting[tuple[str, ...]] = Setting(f"{NAME}.disabled", tuple[str, ...], (), "oneDNN passes to switch off.")


def _run(context: PassContext) -> None:
    from passlens.dialects.onnx.fusion.claims import claim_partitions

    claim_partitions(context)


FUSION_PASS = Pass(
    NAME,
    "Predicts the partitions that oneDNN Graph would form on a CPU. It changes no node.",
    _run,
    priority=0,
    enabled=False,
    settings=(FUSION_POLICY, FUSION_CPU, PRIORITIES, DISABLED),
)


def fusion_report(trace: Trace) -> dict[str, Any]:
    """The key `partitions` of `run --json`, if the pass ran."""
    runs = [run for run in trace.runs if run.name == NAME]
    if not runs:
        return {}
    module = trace.result if runs[0].end_step == len(trace.steps) else trace.after(NAME)
    groups = sorted((group for step in runs[0].steps for group in step.groups), key=lambda group: group.details[NUMBER])
    return {
        "partitions": [
            {
                "pass": group.details["pass"],
                "nodes": [module[node].label for node in group.nodes],
                "supported": group.accelerated,
            }
            for group in groups
        ]
    }
