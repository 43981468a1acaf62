import pytest

from passlens.ir import Outcome, Remark
from passlens.passes import Config, Op, Pass, Registry, Var, rule, rule_pass, run_pipeline
from passlens.passes.config import Skip
from tests.support import toy_module


def replace_with_warning(context, editor, node):
    new = editor.add("Abs", node.inputs, beside=node)
    editor.redirect(node.value(), new.value())
    editor.remove(node)
    context.remark(Remark(new.id, "swap", Outcome.WARNING, f"It was {node.name}."))


@rule("swap", Op("Neg", Var("x")))
def swap(match):
    replace_with_warning(match.context, match.edit, match.root)
    return "Why not."


def swap_by_hand(context):
    for node in context.module.with_op("Neg"):
        with context.step("swap", "Why not.", [node]) as editor:
            replace_with_warning(context, editor, context.module[node.id])


@pytest.mark.parametrize("definition", [rule_pass("swap", "", [swap]), Pass("swap", "", swap_by_hand)])
def test_what_a_skipped_step_said_goes_with_it(definition):
    module, registry = (
        toy_module("x = input; a = Neg x; b = Neg x; y = output a; z = output b"),
        Registry("toy", [definition]),
    )
    skip = Skip("swap", "swap", run_pipeline(module, registry.plan()).steps[1].subject)
    trace = run_pipeline(module, registry.plan(Config(skips=(skip,))))
    assert [remark.message for remark in trace.remarks] == ["It was a.", "Skipped: Why not."]
