"""Passes that edit a model in chosen ways, right or wrong."""

import numpy as np

from passlens.debugger.verifying import Verdict, verify
from passlens.ir import ArrayTensor, Port, Role
from passlens.passes import Pass
from tests.dialects.onnx.helpers import model, opened


def maker(module, name):
    """The operator or constant whose result has this name."""
    nodes = (node for node in module.nodes.values() if node.role is not Role.OUTPUT)
    return next(node for node in nodes if any(port.name == name for port in node.outputs))


def become(name, op, **attrs):
    return lambda edit: edit.update(maker(edit.module, name), op=op, attrs=attrs)


def bypass(name, to=None):
    """Removes a node. Its readers get its first operand, or the value called `to`."""

    def change(edit):
        node = maker(edit.module, name)
        edit.redirect(node.value(), maker(edit.module, to).value() if to else node.inputs[0])
        edit.remove(node)

    return change


def constant(edit, beside, array, name="planted"):
    tensor = ArrayTensor(np.asarray(array))
    ports = [Port(name, tensor.type)]
    return edit.add("", beside=beside, role=Role.CONSTANT, attrs={"value": tensor}, outputs=ports).value()


def wrap(name, op, *numbers):
    """Puts an operator, with these further operands, after a value."""

    def change(edit):
        node = maker(edit.module, name)
        added = edit.add(op, [node.value(), *(constant(edit, node, number) for number in numbers)], beside=node)
        edit.redirect(node.value(), added.value())

    return change


def together(*changes):
    return lambda edit: [change(edit) for change in changes]


def planted(name, *changes, inferred=False):
    """A pass with one step for each change, in its first round only."""
    done = []

    def run(context):
        for change in () if done else changes:
            with context.step("planted", "For a test.", inferred=inferred) as edit:
                change(edit)
        done.append(True)

    return Pass(name, "For a test.", run)


def traced(source, *passes, **options):
    """Runs exactly these passes; each is a name, a `Pass`, or a list of changes, called p1, p2 and so on."""
    document = opened(model(source, **options) if isinstance(source, str) else source)
    passes = [planted(f"p{n}", *each) if isinstance(each, list) else each for n, each in enumerate(passes, 1)]
    names = [each if isinstance(each, str) else document.registry.register(each).name for each in passes]
    trace = document.run(document.configure(passes=names))
    assert trace.error is None, trace.error.traceback
    return trace


def blamed(trace, inputs=None, **options):
    found = verify(trace, inputs, **options)
    assert found.outcome is Verdict.DIVERGES, found.message
    return found.blame.pass_name, found.blame.step


def floats(*numbers):
    return np.array(numbers, np.float32)


def small_bug(module):
    """A pass whose second step scales one of the later layers by 1.001."""
    layers = [node.outputs[0].name for node in module.with_op("Conv") or module.with_op("MatMul")]
    before, middle, after = layers[len(layers) * 3 // 4 :][:3]
    return planted("bug", wrap(before, "Identity"), wrap(middle, "Mul", np.float32(1.001)), wrap(after, "Identity"))
