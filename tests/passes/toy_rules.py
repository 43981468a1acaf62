"""Rules and passes on toy modules."""

import random

from passlens.ir import Role
from passlens.passes import ONLY_USE, Const, Op, Pass, Registry, Setting, Var, rule, rule_pass
from tests.support import toy_module

NEUTRAL = Setting("drop-add.neutral", int, 0, "The number that adds nothing.")


def bypass(match, value):
    match.edit.redirect(match.root.value(), value)
    match.edit.sweep([match.root.id], lambda node: node.role in (Role.OPERATOR, Role.CONSTANT))


@rule("double-neg", Op("Neg", Op("Neg", Var("x"), where=[ONLY_USE])))
def double_neg(match):
    """Two negations cancel."""
    bypass(match, match["x"])
    return "They cancel."


@rule("add-zero", Op("Add", Var("x"), Const("c"), commutative=True))
def add_zero(match):
    """Adding zero does nothing."""
    neutral = match.context.setting(NEUTRAL)
    match.require(match.constant("c") == neutral, "the constant is not zero", value=match.constant("c"), limit=neutral)
    bypass(match, match["x"])
    return "It adds zero."


@rule("copy", Op("Copy", Var("x")))
def copy(match):
    """A copy is its operand."""
    bypass(match, match["x"])
    return "It copies."


def idle(name, **options):
    return Pass(name, "Does nothing.", lambda context: None, **options)


def toy_registry(*more, **options):
    passes = [
        rule_pass("drop-neg", "", [double_neg], repeat_group="tidy"),
        rule_pass("drop-add", "", [add_zero, copy], repeat_group="tidy", settings=(NEUTRAL,)),
    ]
    return Registry("toy", [*passes, *more], **options)


def random_module(seed):
    chance, lines = random.Random(seed), ["zero = const 0", "one = const 1", "v0 = input"]
    for index in range(25):
        operand = f"v{index if chance.random() < 0.9 else chance.randint(0, index)}"
        spelled = chance.choice(["Neg {}", "Neg {}", "Copy {}", "Add {} zero", "Add one {}"])
        lines.append(f"v{index + 1} = {spelled.format(operand)}")
    return toy_module(";".join([*lines, "out = output v25"]))


def ops(module):
    return " ".join(node.op for node in module.topological(module.root) if node.op)
