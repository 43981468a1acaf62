"""Asks the real matcher why a rule does not apply at a node."""

from passlens.debugger.messages import Verdict
from passlens.ir import Module, Node, Outcome, Remark
from passlens.passes import Plan, Rule, Slot, Status, why_not

HOPS = 6
MOST_TRIED = 24
"""A pattern starts at its last operator, and the user may have chosen an earlier one: so some readers are tried too."""


def verdicts(module: Module, plan: Plan, node: Node, only: str | None = None) -> list[Verdict]:
    """One for each rule, the nearest to applying first. `module` is edited meanwhile, and left as it was."""
    found: dict[str, tuple[int, Verdict]] = {}
    for slot in sorted(plan.slots, key=lambda slot: slot.status is not Status.PENDING):
        for rule in slot.definition.rules:
            if not rule.is_switch and rule.name not in found and only in (None, rule.name):
                nearness, remark = _judge(module, plan, slot, rule, node)
                found[rule.name] = nearness, Verdict(slot.name, remark)
    return [verdict for _, verdict in sorted(found.values(), key=lambda pair: -pair[0])]


def _judge(module: Module, plan: Plan, slot: Slot, rule: Rule, node: Node) -> tuple[int, Remark]:
    fits_here = rule.root_ops is None or node.op in rule.root_ops
    for root in [node] if fits_here else _roots_below(module, rule, node):
        decline = why_not(module, rule, root, plan.settings)
        where = "here" if root is node else f"at {root.op} {root.label}"
        if decline is None:
            is_off = slot.status is not Status.PENDING or rule not in slot.rules
            remedy = f"but it is switched off in {slot.name}" if is_off else f"and fires if {slot.name} meets it so"
            return 4, Remark(
                node.id, rule.name, Outcome.PASSED, f"It applies {where}, {remedy}.", related=_other(root, node)
            )
        if fits_here or decline.near_miss:
            remark = decline.remark(module, node, rule.name)
            # A rule that is tried on every operator says less about this node than one that names it.
            return 3 if decline.near_miss else 2 if rule.root_ops else 1, remark
    starts = " or ".join(sorted(rule.root_ops or ()))
    return 0, Remark(node.id, rule.name, Outcome.NOT_APPLICABLE, f"its pattern ends in {starts}, and none is here")


def _other(root: Node, node: Node) -> tuple[int, ...]:
    return () if root is node else (root.id,)


def _roots_below(module: Module, rule: Rule, node: Node) -> list[Node]:
    """The readers at which a match could start, by way of operators that the pattern names."""
    inner = _named_ops(rule.pattern)
    roots: list[Node] = []
    level = [node]
    for _ in range(HOPS):
        readers = [user for each in level if each.op in inner for user in module.users(each.id)][:MOST_TRIED]
        roots += [reader for reader in readers if reader.op in (rule.root_ops or ())]
        level = readers
    return roots[:MOST_TRIED]


def _named_ops(pattern: object) -> set[str]:
    """The operators that a pattern names."""
    parts = [
        *getattr(pattern, "operands", ()),
        *getattr(pattern, "alternatives", ()),
        getattr(pattern, "pattern", None),
    ]
    return set(getattr(pattern, "ops", None) or ()).union(*(_named_ops(part) for part in parts if part is not None))
