"""MindSpore's optimizers `opt_a` and `opt_b`, with the substitutions that bear on references, in its order."""

from collections.abc import Callable

from passlens.dialects.anf.rules.arithmetic import arithmetic_simplify, arithmetic_simplify2
from passlens.dialects.anf.rules.calls import inline, partial_eliminate, switch_simplify
from passlens.dialects.anf.rules.effects import (
    depend_value_elim,
    load_eliminater,
    updatestate_depend,
    updatestate_pure,
    updatestate_useless,
)
from passlens.dialects.anf.rules.references import (
    get_make_ref_eliminate,
    get_ref_param_eliminate,
    make_ref_eliminate,
    replace_refkey_by_param,
    special_op_eliminate,
)
from passlens.dialects.anf.rules.tuples import TUPLE_RULES, get_item_before_switch
from passlens.dialects.anf.rules.walks import node_mode, rule_mode
from passlens.passes import Pass, PassContext, Rule

_STATE_RULES = (updatestate_useless, updatestate_pure, load_eliminater)


def _step(optimizer: str, name: str, walk: Callable[[PassContext], None], purpose: str, *rules: Rule) -> Pass:
    mode = "Node mode" if walk is node_mode else "Rule mode"
    return Pass(name, f"{purpose} {mode}.", walk, repeat_group=optimizer, rules=rules, section=(optimizer,))


PASSES = (
    _step(
        "opt_a",
        "a_1",
        node_mode,
        "Inlines calls, and simplifies branches, tuples, references and arithmetic.",
        switch_simplify,
        inline,
        *_STATE_RULES,
        partial_eliminate,
        *TUPLE_RULES,
        get_make_ref_eliminate,
        arithmetic_simplify,
    ),
    _step("opt_a", "updatestate_depend_eliminate", node_mode, "Shortens the chain of states.", updatestate_depend),
    _step(
        "opt_a",
        "a_2",
        rule_mode,
        "Simplifies the branches and calls that a_1 exposed.",
        switch_simplify,
        get_item_before_switch,
        inline,
        depend_value_elim,
    ),
    _step("opt_a", "after_resolve", node_mode, "Takes keys and values from make_ref again.", get_make_ref_eliminate),
    _step("opt_a", "a_3", rule_mode, "Turns products with 0 into zeros.", arithmetic_simplify2),
    _step(
        "opt_b",
        "b_1",
        rule_mode,
        "Cleans up, and strips every get_ref_value.",
        *TUPLE_RULES,
        inline,
        *_STATE_RULES,
        special_op_eliminate,
        get_make_ref_eliminate,
    ),
    _step(
        "opt_b",
        "b_2",
        node_mode,
        "Removes the references that are left, now that no get_ref_key should need them.",
        replace_refkey_by_param,
        make_ref_eliminate,
        get_ref_param_eliminate,
    ),
    _step("opt_b", "b_updatestate_depend", node_mode, "Shortens the chain of states again.", updatestate_depend),
)
