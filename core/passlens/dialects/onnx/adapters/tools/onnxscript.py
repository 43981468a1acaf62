from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import onnx_ir
from onnx import ModelProto
from onnx_ir.passes import common as passes
from onnxscript import optimizer, rewriter
from onnxscript.rewriter.rules import common as public_rules

from passlens.dialects.onnx.adapters.tools import Offer, first_line
from passlens.dialects.onnx.adapters.workshop import Workpiece

_RULE = "A rewrite rule of ONNX Script."
Stages = dict[str, Callable[[onnx_ir.Model], object]]

# The stages of `optimizer.optimize_ir`, with the arguments that it gives them.
_FIRST: Stages = {"inline": optimizer.inline}
_BEFORE_RULES: Stages = {"fold_constants": lambda model: optimizer.fold_constants(model, onnx_shape_inference=True)}
_AFTER_RULES: Stages = {
    "remove_unused_nodes": passes.RemoveUnusedNodesPass(),
    "remove_unused_functions": passes.RemoveUnusedFunctionsPass(),  # type: ignore[no-untyped-call]
    "remove_unused_opsets": passes.RemoveUnusedOpsetsPass(),
}
_LAST: Stages = {
    "lift_constants_to_initializers": passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
    "lift_subgraph_initializers_to_main_graph": passes.LiftSubgraphInitializersToMainGraphPass(),
    "deduplicate_initializers": passes.DeduplicateInitializersPass(),
    "common_subexpression_elimination": passes.CommonSubexpressionEliminationPass(),
    "output_fix": passes.OutputFixPass(),
    "name_fix": passes.NameFixPass(),
}
_STAGES = _FIRST | _BEFORE_RULES | _AFTER_RULES | _LAST


@cache
def _rules() -> tuple[dict[str, list[Any]], list[str]]:
    """The rules by their public names, the default ones first; and the names of those."""
    public: dict[str, list[Any]] = {}
    for name in public_rules.__all__:
        found = getattr(public_rules, name)
        found = found() if callable(found) else found
        public[name] = [found] if isinstance(found, rewriter.RewriteRule) else list(found)
    # The default list has both orders of x + 0, which share their replacement with the public rule.
    names = {id(rule._replacement_pattern): name for name, rules in public.items() for rule in rules}
    default: dict[str, list[Any]] = {}
    for number, rule in enumerate(rewriter._DEFAULT_REWRITE_RULES, 1):
        default.setdefault(names.get(id(rule._replacement_pattern)) or rule.name or f"rule_{number}", []).append(rule)
    return default | {name: rules for name, rules in public.items() if name not in default}, list(default)


def offers() -> Iterator[Offer]:
    rules, default = _rules()
    yield from (Offer(name, "Inlines local functions.", is_light=True) for name in _FIRST)
    yield from (Offer(name, "Computes what depends on constants alone.", repeats=True) for name in _BEFORE_RULES)
    yield from (Offer(name, _RULE, repeats=True, is_light=True, has_quick_test=True) for name in default)
    yield from (Offer(name, repeats=True, is_light=True) for name in _AFTER_RULES)
    yield from (Offer(name, first_line(stage), is_light=True) for name, stage in _LAST.items())
    yield from (Offer(name, _RULE, False) for name in rules if name not in default)


def are_idle(names: Sequence[str], piece: Workpiece) -> bool:
    """Rules that do not fire leave the tool's form of the model fit for the next."""
    model = piece.kept.pop(__name__, None) or onnx_ir.from_proto(piece.light())
    rules = rewriter.RewriteRuleSet([rule for name in names for rule in _rules()[0][name]])
    if rules.apply_to_model(model):
        return False
    if not rules.remove_unused_nodes:
        piece.kept[__name__] = model
    return True


def run(name: str, model: ModelProto, off: Sequence[str]) -> ModelProto | None:
    if name not in _STAGES:
        return rewrite(model, rewriter.RewriteRuleSet(_rules()[0][name]))
    in_memory = onnx_ir.from_proto(model)
    _STAGES[name](in_memory)
    return onnx_ir.to_proto(in_memory)


def rewrite(model: ModelProto, rules: Any) -> ModelProto | None:
    in_memory = onnx_ir.from_proto(model)
    return onnx_ir.to_proto(in_memory) if rules.apply_to_model(in_memory) else None
