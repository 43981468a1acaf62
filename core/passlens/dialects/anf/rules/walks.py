"""The two ways in which MindSpore applies a list of substitutions."""

from collections import deque
from collections.abc import Sequence

from passlens.dialects.anf import constants
from passlens.dialects.anf.model import return_of
from passlens.ir import Module, Node, Role, Step
from passlens.ir.operands import WIDE, moved_operands, read_at
from passlens.passes import PassContext, PassError, Rule, apply_rule
from passlens.passes.rewriting import STEPS_PER_NODE

STEPS_FOR_ANY_PROGRAM = 10_000
"""Inlining can make a small program large."""


def node_mode(context: PassContext) -> None:
    """One walk, in which the first substitution that changes a node wins."""
    _walk(context, context.rules, _most_steps(context))


def rule_mode(context: PassContext) -> None:
    """A walk for each substitution in turn, and again until none changes anything."""
    most_steps, done = _most_steps(context), -1
    while done < len(context.steps):
        done = len(context.steps)
        for rule in context.rules:
            _walk(context, [rule], most_steps)


def _most_steps(context: PassContext) -> int:
    return STEPS_PER_NODE * len(context.module.nodes) + STEPS_FOR_ANY_PROGRAM


def _walk(context: PassContext, rules: Sequence[Rule], most_steps: int) -> None:
    """Breadth first from the output, so users are met before their operands."""
    module = context.module
    nodes = module.nodes
    for_keys = [rule for rule in rules if rule.root_ops is None]
    by_op = {op: [rule for rule in rules if op in (rule.root_ops or ())] for op in module.operator_counts()}
    if not for_keys and not any(by_op.values()):
        return
    queue, visited = deque([module.root]), set()
    expanded: dict[int, Node] = {}  # Each wide node as it was when its operands were last queued.
    while queue:
        node = nodes.get(queue.popleft())
        if node is None or node.id in visited:
            continue
        visited.add(node.id)
        if node.role is Role.GRAPH:
            queue.extend(return_of(module, node.id).references())
            continue
        if node.role is Role.CONSTANT:
            candidates = for_keys if constants.ref_key(node.attrs["value"]) is not None else []
        elif (listed := by_op.get(node.op)) is None:
            candidates = by_op[node.op] = [rule for rule in rules if node.op in (rule.root_ops or ())]
        else:
            candidates = listed
        step = _first_change(context, candidates, node) if candidates else None
        if step is None:
            queue.extend(read_at(node, moved_operands(expanded.get(node.id), node)))
            if len(node.inputs) > WIDE:
                expanded[node.id] = node
            continue
        if len(context.steps) > most_steps:
            raise PassError("no_fixed_point", f"The substitutions still fire after {most_steps:,} steps.")
        replacements, users = _after(module, step, node)
        visited.difference_update(users)
        queue.extend((*replacements, *users))


def _first_change(context: PassContext, rules: list[Rule], node: Node) -> Step | None:
    context.check_cancelled()
    for rule in rules:
        if rule.outline and not rule.outline(context.module.nodes, node):
            context.declines.pop((node.id, rule.name), None)
        elif step := apply_rule(context, rule, node):
            return step
    return None


def _after(module: Module, step: Step, replaced: Node) -> tuple[list[int], list[int]]:
    """What took the place of a node, and its users. Its other users see nothing new, so a crowd of them is left out."""
    replacements: dict[int, None] = {}
    users: dict[int, None] = {}
    for before, after in step.changed:
        moved = moved_operands(before, after)
        for was, now in zip(read_at(before, moved), read_at(after, moved), strict=False):
            if was == replaced.id:
                replacements[now] = users[after.id] = None
    for node in replacements:
        if module[node].op and len(module.user_ids(node)) <= WIDE:
            users.update(dict.fromkeys(user.id for user in module.users(node)))
    return list(replacements), list(users)
