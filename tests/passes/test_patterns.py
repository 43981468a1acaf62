import random

import pytest

from passlens.passes import (
    ONLY_USE,
    REST,
    Const,
    Maybe,
    OneOf,
    Op,
    Registry,
    Rule,
    Settings,
    Var,
    rule,
    rule_pass,
    run_pipeline,
    why_not,
)
from passlens.passes.patterns import Search, outline
from tests.passes.toy_rules import NEUTRAL, add_zero, double_neg, ops
from tests.support import named, toy_module

MODULE = "x = input; y = input; c = const 1; n = Neg x; s = Add c n; d = Sub x x; e = Sub x y; k = Clip x _ c"


def matches(pattern, name):
    module = toy_module(MODULE)
    return [
        {part.name: module[value.node].name for part, value in bound if part.name}
        for bound in Search(module).matches(pattern, named(module, name))
    ]


@pytest.mark.parametrize(
    ("pattern", "root", "found"),
    [
        (Op("Add", Op("Neg", Var("v")), Const("c")), "s", []),
        (Op("Add", Op("Neg", Var("v")), Const("c"), commutative=True), "s", [{"v": "x", "c": "c"}]),
        (Op("Add|Sub", Var("v"), Var("v")), "d", [{"v": "x"}]),
        (Op("Add|Sub", Var("v"), Var("v")), "e", []),
        (Op("Clip", Var(), Maybe(Var("low")), Maybe(Const("high"))), "k", [{"high": "c"}]),
        (Op("Clip", Var(), Var()), "k", []),
        (Op("Clip", Var("v")), "k", []),
        (Op("*", Var("v"), REST), "k", [{"v": "x"}]),
        (Op("*", REST), "x", []),
        (Op("Add", Var(), OneOf(Op("Abs", Var("a")), Op("Neg", Var("b")))), "s", [{"b": "x"}]),
        (Op("Add", Var(), Op("Neg", Var(), output=1)), "s", []),
    ],
)
def test_binding(pattern, root, found):
    assert matches(pattern, root) == found


def random_pattern(chance, depth):
    if depth < 2 and chance.random() < 0.4 + 0.6 * (depth == 0):
        return chance.choice([Var(), Const(), Maybe(Const())])
    if chance.random() < 0.2:
        return OneOf(random_pattern(chance, depth), random_pattern(chance, depth))
    operands = [random_pattern(chance, depth - 1) for _ in range(chance.randint(0, 2))]
    swaps = len(operands) == 2 and chance.random() < 0.5
    return Op(chance.choice(["Add", "Neg|Sub", "*"]), *operands, REST, commutative=swaps, where=[ONLY_USE][: depth % 2])


def test_the_outline_hides_no_match_and_no_near_miss():
    chance, module, screened = random.Random(0), toy_module(MODULE + "; t = Add s d; u = Sub t c"), 0
    for _ in range(500):
        pattern = random_pattern(chance, 2)
        fits = outline(pattern)
        for node in module.nodes.values():
            if fits and not fits(module.nodes, node):
                search, screened = Search(module), screened + 1
                assert not list(search.matches(pattern, node))
                assert not search.decline.near_miss
    assert screened > 1000


@pytest.mark.parametrize(
    ("text", "tried", "message", "is_near_miss"),
    [
        ("m = Abs x; n = Neg m", double_neg, "at Abs m, it is not Neg", False),
        ("m = Neg x; n = Neg m; out = output m", double_neg, "at Neg m, its result has other readers", True),
        ("c = const 3; n = Add c x", add_zero, "the constant is not zero", True),
        ("n = Add x x", add_zero, "at input x, c is not a constant", False),
    ],
)
def test_a_decline_names_its_node_and_cause(text, tried, message, is_near_miss):
    module = toy_module(f"x = input; {text}")
    decline = why_not(module, tried, named(module, "n"), Settings([NEUTRAL], {}))
    assert decline.remark(module, named(module, "n"), tried.name).message == message
    trace = run_pipeline(module, Registry("toy", [rule_pass("p", "", [tried])]).plan())
    assert [remark.message for remark in trace.remarks] == [message] * is_near_miss


def test_asking_why_not_changes_nothing():
    module = toy_module("x = input; m = Neg x; n = Neg m; out = output n")
    nodes = dict(module.nodes)
    assert why_not(module, double_neg, named(module, "n"), Settings([], {})) is None
    assert (module.nodes, module.steps_applied) == (nodes, 0)


def run_rules(text, *rules):
    return run_pipeline(toy_module(text), Registry("toy", [rule_pass("p", "", rules)]).plan())


def test_a_decline_undoes_the_edits_before_it():
    @rule("hasty", Op("Neg", Var()))
    def hasty(match):
        match.edit.update(match.root, op="Abs")
        match.decline("it thought again")

    assert ops(run_rules("x = input; n = Neg x", hasty).result) == "Neg"


def test_rules_that_undo_each_other_are_stopped():
    @rule("flip", Op("Neg|Abs", Var()))
    def flip(match):
        match.edit.update(match.root, op="Abs" if match.root.op == "Neg" else "Neg")
        return "Flipped."

    assert run_rules("x = input; n = Neg x", flip).error.kind == "no_fixed_point"


def test_a_screen_spares_the_search():
    screened = Rule(
        "r", "", double_neg.pattern, double_neg.rewrite, screen=lambda context: lambda node: node.name != "b"
    )
    assert [
        named_step.matched
        for named_step in run_rules("x = input; a = Neg x; b = Neg a; c = Neg b; out = output c", screened).steps
    ] == [(4, 3)]
