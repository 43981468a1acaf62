"""A trace as the plain data of `--json`."""

from typing import Any

from passlens.debugger.document import Document
from passlens.ir import Remark
from passlens.passes import Plan, Status, Trace


def node_labels(trace: Trace) -> dict[int, str]:
    """The name of every node that was alive at any step."""
    added = (node for step in trace.steps for node in step.added)
    return {node.id: node.label for nodes in (trace.original.nodes.values(), added) for node in nodes}


def remark_report(remark: Remark, labels: dict[int, str]) -> dict[str, Any]:
    return {
        "node": None if remark.node is None else labels.get(remark.node),
        "pass": remark.pass_name or None,
        "rule": remark.rule,
        "outcome": remark.outcome.value,
        "message": remark.message,
        "value": remark.value,
        "limit": remark.limit,
    }


def run_report(document: Document, trace: Trace) -> dict[str, Any]:
    labels = node_labels(trace)
    error = trace.error
    return {
        "passes": [
            {
                "name": run.name,
                "steps": len(run.steps),
                "nodes_before": run.nodes_before,
                "nodes_after": run.nodes_after,
                "seconds": run.seconds,
                "round": run.round,
                **trace.plan.slots[run.slot].definition.details,
            }
            for run in trace.passes
        ],
        "error": error
        and {
            "pass": error.pass_name,
            "kind": error.kind,
            "node": None if error.node is None else labels.get(error.node),
            "message": error.message,
        },
        "nodes_before": trace.original.operator_count,
        "nodes_after": trace.result.operator_count,
        "remarks": [remark_report(remark, labels) for remark in trace.remarks],
        **document.dialect.report(trace),
    }


def plan_report(plan: Plan) -> dict[str, Any]:
    return {
        "passes": [
            {
                "name": slot.name,
                "enabled": slot.status is Status.PENDING,
                "status": slot.status.value,
                "priority": slot.priority,
                "repeat_group": slot.definition.repeat_group or None,
                "summary": slot.definition.summary,
                "rules": [rule.name for rule in slot.definition.rules],
                "settings": {setting.key: plan.settings[setting] for setting in slot.definition.settings},
            }
            for slot in plan.slots
        ]
    }
