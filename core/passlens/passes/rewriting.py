"""Applies rules: one at one node, or all of a pass until none fits."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from passlens.ir import Module, Node, Step
from passlens.ir.editor import InvalidEditError
from passlens.ir.module import file_order
from passlens.isolation import RemoteError
from passlens.passes.passes import Pass, PassContext, PassError
from passlens.passes.patterns import Decline, Search
from passlens.passes.rules import DeclinedError, Rule
from passlens.passes.settings import Settings

STEPS_PER_NODE = 20
"""Rules that fire more often than this, on average, are undoing each other."""


def _attempt(context: PassContext, rule: Rule, node: Node) -> Step | Decline:
    search = Search(context.module)
    for bound in search.matches(rule.pattern, node):
        match = rule.match_type(context, bound)
        try:
            if step := match.edit.commit(rule.name, rule.rewrite(match), match.operators):
                return step
        except DeclinedError as declined:
            match.edit.roll_back()
            search.fail(declined.decline)
        except BaseException:
            match.edit.roll_back()
            raise
    return search.decline or Decline(node.id, "the rewrite would change nothing", near_miss=False)


def apply_rule(context: PassContext, rule: Rule, node: Node) -> Step | None:
    """Tries the rule at the node, and records the step or the near miss."""
    context.current_node, said = node.id, len(context.remarks)
    result = _attempt(context, rule, node)
    context.current_node = None
    if isinstance(result, Step):
        context.declines.pop((node.id, rule.name), None)
        return result if context.keep(result, said) else None
    if result.near_miss:
        context.declines[node.id, rule.name] = result.remark(context.module, node, rule.name, context.name)
    elif context.declines:
        context.declines.pop((node.id, rule.name), None)
    return None


def why_not(module: Module, rule: Rule, node: Node, settings: Settings) -> Decline | None:
    """Why the rule does not apply at the node, or None if it does. The module is left as it was."""
    try:
        result = _attempt(PassContext(rule.name, module, settings), rule, node)
    except (RemoteError, InvalidEditError) as error:
        return Decline(node.id, "the rule fails", str(error))
    if isinstance(result, Decline):
        return result
    module.revert(result)
    return None


def rewrite_to_fixed_point(context: PassContext) -> None:
    """Visits the nodes in file order, and then again wherever a step may have made a new match."""
    module, rules = context.module, context.rules
    nodes, declines = module.nodes, context.declines
    ops = {op for rule in rules for op in rule.root_ops or ()}
    anywhere = any(rule.root_ops is None for rule in rules)
    start = sorted(nodes.values(), key=file_order) if anywhere else module.with_op(*ops)
    if not start:
        return
    tests = [(rule, rule.outline, rule.screen and rule.screen(context)) for rule in rules]
    general = [test for test in tests if test[0].root_ops is None]
    by_op = {op: [test for test in tests if test[0].root_ops is None or op in test[0].root_ops] for op in ops}
    queue = deque([node.id for node in start])
    queued = set(queue)
    most_steps = STEPS_PER_NODE * len(module.nodes) + 1000
    while queue:
        node_id = queue.popleft()
        queued.remove(node_id)
        if (node := nodes.get(node_id)) is None:
            continue
        context.current_node = node_id
        for rule, fits, is_promising in by_op.get(node.op, general):
            if (fits and not fits(nodes, node)) or (is_promising and not is_promising(node)):
                if declines:
                    declines.pop((node_id, rule.name), None)
                continue
            context.check_cancelled()
            if step := apply_rule(context, rule, node):
                if len(context.steps) > most_steps:
                    raise PassError("no_fixed_point", f"The rules still fire after {most_steps:,} steps.", node)
                for near in _affected(module, step):
                    if near.id not in queued and (general or near.op in by_op):
                        queued.add(near.id)
                        queue.append(near.id)
                break
    context.current_node = None


def _affected(module: Module, step: Step) -> Iterable[Node]:
    for _, after in step.edits:
        if after is not None:
            yield after
            yield from module.users(after.id)


def rule_pass(name: str, summary: str, rules: Iterable[Rule], **options: Any) -> Pass:
    """A pass that applies its rules until none fits; at a node, the first that fits wins."""
    return Pass(name, summary, rewrite_to_fixed_point, rules=tuple(rules), **options)
