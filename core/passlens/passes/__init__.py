"""Passes, rewrite rules, the manager that runs them and the trace that it leaves."""

from passlens.passes.config import Config, PassEntry
from passlens.passes.manager import run_pipeline
from passlens.passes.passes import CancelledError, Pass, PassContext, PassError
from passlens.passes.patterns import ONLY_USE, REST, Condition, Const, Decline, Maybe, OneOf, Op, Var
from passlens.passes.registry import Plan, Registry, Slot
from passlens.passes.rewriting import apply_rule, rule_pass, why_not
from passlens.passes.rules import Match, Rule, rule
from passlens.passes.settings import Setting, Settings
from passlens.passes.tools import Tool
from passlens.passes.trace import Cursor, Failure, PassRun, Status, Trace

__all__ = [
    "ONLY_USE",
    "REST",
    "CancelledError",
    "Condition",
    "Config",
    "Const",
    "Cursor",
    "Decline",
    "Failure",
    "Match",
    "Maybe",
    "OneOf",
    "Op",
    "Pass",
    "PassContext",
    "PassEntry",
    "PassError",
    "PassRun",
    "Plan",
    "Registry",
    "Rule",
    "Setting",
    "Settings",
    "Slot",
    "Status",
    "Tool",
    "Trace",
    "Var",
    "apply_rule",
    "rule",
    "rule_pass",
    "run_pipeline",
    "why_not",
]
