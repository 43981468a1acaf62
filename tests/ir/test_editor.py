import random
from contextlib import suppress

import pytest

from passlens.ir import NO_GRAPH, Change, Editor, Group, InvalidEditError, Link, Module, Node, Role, Value, classify
from tests.support import named, toy_module

TEXT = "x = input; c = const 2; a = Add x c; b = Mul a a; n = Neg b; out = output n"


def snapshot(module):
    """All that a pass can ask of a module."""
    ids = sorted(module.nodes)
    return (
        dict(module.nodes),
        [(module.users(node), module.use_count(node), module.is_used_once(node), module.members(node)) for node in ids],
        [module.with_op(op) for op in sorted(module.operator_counts())],
        (module.operator_count, list(module.groups), dict(module.group_of), module.next_id, module.steps_applied),
    )


def edit_at_random(editor, chance):
    module = editor.module
    for _ in range(chance.randint(1, 4)):
        values = [node for node in module.nodes.values() if node.outputs and node.role is not Role.OUTPUT]
        values.sort(key=lambda node: node.id)
        one, other = chance.choice(values), chance.choice(values)
        match chance.randrange(8):
            case 0 | 1:
                editor.add(chance.choice(["Add", "Mul"]), [one.value(), other.value()], beside=one)
            case 2:
                editor.redirect(one.value(), other.value())
            case 3:
                editor.update(one, op=chance.choice(["Add", "Neg"]), attrs={"k": chance.random()})
            case 4:
                editor.set_input(one, chance.randrange(3), chance.choice([None, other.value()]))
            case 5 if one.role is Role.OPERATOR:
                editor.remove(one)
            case 6:
                editor.sweep([node.id for node in values], lambda node: node.role is Role.OPERATOR)
            case _:
                editor.group(Group("g", (one.id,)))


@pytest.mark.parametrize("seed", range(30))
def test_steps_are_whole_and_reversible(seed):
    chance, module = random.Random(seed), toy_module(TEXT)
    states, steps = [snapshot(module)], []
    for _ in range(30):
        editor = Editor(module)
        edit_at_random(editor, chance)
        step = None
        with suppress(InvalidEditError):
            step = editor.commit("rule", "why")
        if step is None:
            editor.roll_back()
            assert snapshot(module) == states[-1]
        else:
            assert all(target in module for node in module.nodes.values() for target in node.references())
            assert snapshot(module)[:3] == snapshot(Module("toy", module.nodes.values(), 0))[:3]
            states.append(snapshot(module))
            steps.append(step)
    twin = module.copy()
    for step, state in zip(reversed(steps), reversed(states[:-1]), strict=True):
        module.revert(step)
        assert snapshot(module) == state
    assert snapshot(twin) == states[-1]
    for step, state in zip(steps, states[1:], strict=True):
        module.apply(step)
        assert snapshot(module) == state
    assert len(steps) > 3


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda editor, node: editor.remove(node), "value that does not exist"),
        (lambda editor, node: editor.update(node, outputs=()), "value that does not exist"),
        (lambda editor, node: editor.set_input(node, 0, Value(1, 5)), "value that does not exist"),
        (lambda editor, node: editor.update(node, links=(Link("to", 99),)), "link to a node"),
        (lambda editor, node: editor.update(node, graph=99), "graph that does not exist"),
        (lambda editor, node: editor.group(Group("g", (node.id, node.id))), "two groups"),
    ],
)
def test_a_broken_step_is_refused(edit, message):
    editor = Editor(toy_module(TEXT))
    edit(editor, named(editor.module, "a"))
    with pytest.raises(InvalidEditError, match=message):
        editor.commit("rule", "why")


def test_a_node_can_be_wrapped():
    module = toy_module(TEXT)
    editor, inner = Editor(module), named(module, "a")
    wrapper = editor.add("Abs", [inner.value()], beside=inner)
    editor.redirect(inner.value(), wrapper.value())
    step = editor.commit("wrap", "")
    assert [classify(*edit) for edit in step.edits] == [Change.ADDED, Change.REWIRED]
    assert [node.op for node in module.topological(0) if node.op] == ["Add", "Abs", "Mul", "Neg"]


def test_several_values_are_redirected_at_once():
    module = toy_module(TEXT)
    x, c = (named(module, name).value() for name in "xc")
    Editor(module).redirect_all({x: c, c: x})
    assert named(module, "a").inputs == (c, x)


def test_a_sweep_follows_what_was_released_into_subgraphs():
    module = toy_module(TEXT)
    editor, owner = Editor(module), named(module, "n")
    body = editor.put(Node(editor.new_id(), 0, Role.GRAPH))
    editor.add("Abs", [named(module, "b").value()], beside=owner, graph=body.id)
    owner = editor.update(owner, inputs=(), links=(Link("body", body.id),))
    editor.commit("nest", "")
    assert module.captures(owner) == [named(module, "b").value()]
    editor = Editor(module)
    editor.redirect(owner.value(), named(module, "x").value())
    editor.sweep(editor.released(), lambda node: node.role is not Role.INPUT and node.graph != NO_GRAPH)
    editor.commit("skip", "")
    assert [node.name for node in module.members(0)] == ["x", "out"]


def test_a_deep_graph_needs_no_recursion():
    module = toy_module("v0 = input;" + ";".join(f"v{index + 1} = Neg v{index}" for index in range(5000)))
    assert len(module.topological(0)) == 5001
    Editor(module).sweep([5001], lambda node: node.role is Role.OPERATOR)
    assert module.operator_count == 0
