"""A trace as the plain data of `--json`."""

from collections.abc import Mapping
from typing import Any

from passlens.debugger.document import Document
from passlens.ir import Node, Remark
from passlens.passes import Plan, Status, Tool, Trace


def every_node(trace: Trace) -> dict[int, Node]:
    """Each node that was alive at any step, as it first was."""
    return trace.original.nodes | {node.id: node for step in trace.steps for node in step.added}


def _label(node: int | None, nodes: Mapping[int, Node]) -> str | None:
    return nodes[node].label if node is not None and node in nodes else None


def remark_report(remark: Remark, nodes: Mapping[int, Node]) -> dict[str, Any]:
    return {
        "node": _label(remark.node, nodes),
        "pass": remark.pass_name or None,
        "rule": remark.rule,
        "outcome": remark.outcome.value,
        "message": remark.message,
        "value": remark.value,
        "limit": remark.limit,
    }


def run_report(document: Document, trace: Trace) -> dict[str, Any]:
    nodes = every_node(trace)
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
                **({"output": run.output} if run.output else {}),
                **trace.plan.slots[run.slot].definition.details,
            }
            for run in trace.passes
        ],
        "error": error
        and {
            "pass": error.pass_name,
            "kind": error.kind,
            "node": _label(error.node, nodes),
            "message": error.message,
            **({"traceback": error.traceback} if error.traceback else {}),
        },
        "nodes_before": trace.original.operator_count,
        "nodes_after": trace.result.operator_count,
        "remarks": [remark_report(remark, nodes) for remark in trace.remarks],
        **document.dialect.report(trace),
    }


def tool_report(tool: Tool, with_passes: bool = False) -> dict[str, Any]:
    """Listing the passes starts the tool."""
    report = {"name": tool.name, "title": tool.title, "installed": tool.is_installed, "install": tool.install_command}
    if not with_passes:
        return report
    default = set(tool.default)
    passes = [
        {"name": name, "default": name in default, "summary": each.summary, "rules": [rule.name for rule in each.rules]}
        for name, each in tool.passes.items()
    ]
    return report | {"passes": passes}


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
                "plugin": slot.definition.plugin or None,
                "rules": [rule.name for rule in slot.definition.rules],
                "settings": {setting.key: plan.settings[setting] for setting in slot.definition.settings},
            }
            for slot in plan.slots
        ]
    }
