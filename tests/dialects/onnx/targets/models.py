"""Models for the tests of targets, and ONNX Runtime's own estimate to compare with."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import passlens
from passlens.debugger.offloading import WhatIf, place

TARGETS = ("dpico", "coreml", "coreml-neuralnetwork", "nnapi")
FIXED_SHAPES = {
    "minilm": dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], (1, 16)),
    "kokoro": {"input_ids": (1, 16)},
    "piper": {"input": (1, 16), "input_lengths": (1,)},
}


def weight(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def ints(*values):
    return np.array(values, "int64")


def floats(*values):
    return np.array(values, "float32")


def graph_model(lines, inputs, outputs=None, opset=18):
    """From lines of (outputs, operator, inputs, attributes). A node has its first output's name.

    An input is a shape, a (dtype, shape) pair, or an array for a constant. By default the last node gives the outputs.
    """
    nodes = []
    for results, op, operands, *attributes in lines:
        domain, _, op = op.rpartition("::")
        names = ["" if name == "_" else name for name in operands.split()]
        given = attributes[0] if attributes else {}
        nodes.append(helper.make_node(op, names, results.split(), results.split()[0], domain=domain, **given))
    constants = [numpy_helper.from_array(each, name) for name, each in inputs.items() if isinstance(each, np.ndarray)]
    typed = {name: each if isinstance(each, tuple) else ("float32", each) for name, each in inputs.items()}
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        for name, (dtype, shape) in typed.items()
        if not isinstance(shape, np.ndarray)
    ]
    results = [onnx.ValueInfoProto(name=name) for name in (outputs or lines[-1][0]).split()]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(
        helper.make_graph(nodes, "g", declared, results, constants), opset_imports=opsets, ir_version=9
    )


def module_of(model):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        return passlens.Document(path).module


def placed(target, lines, inputs, outputs=None, opset=18, **what_if):
    return place(module_of(graph_model(lines, inputs, outputs, opset)), target, WhatIf(**what_if))


def one_node(target, op, *operands, opset=18, outputs=1, **attributes):
    """The placement of a model with one node, named `n`. None leaves an operand out."""
    names = ["_" if each is None else f"i{index}" for index, each in enumerate(operands)]
    inputs = {name: each for name, each in zip(names, operands, strict=True) if each is not None}
    results = " ".join(["n", *(f"n{index}" for index in range(1, outputs))])
    return placed(target, [(results, op, " ".join(names), attributes)], inputs, opset=opset)


def case(expected, op, *operands, **attributes):
    """Arguments of `one_node`, after the rules that are expected to fail."""
    return expected.split(), op, operands, attributes


def node_id(placement, name="n"):
    [found] = [node.id for node in placement.nodes if node.label == name]
    return found


def verdict(placement, name="n"):
    return placement.verdicts[node_id(placement, name)]


def failed_rules(placement, name="n"):
    return [remark.rule for remark in placement.reasons(node_id(placement, name))]


def partition_names(placement):
    return [" ".join(placement.survey.nodes[node].label for node in group.nodes) for group in placement.partitions]


def block_chain(count):
    """Residual blocks in which every target takes some nodes and refuses others."""
    lines, last = [], "x"
    for n in range(count // 8):
        lines += [
            (f"p{n}", "Pad", f"{last} pads", {"mode": "reflect"}),
            (f"c{n}", "Conv", f"p{n} w", {"kernel_shape": [3, 3]}),
            (f"r{n}", "Relu", f"c{n}"),
            (f"t{n}", "Transpose", f"r{n}", {"perm": [0, 1, 3, 2]}),
            (f"s{n}", "Sigmoid", f"t{n}"),
            (f"e{n}", ("Erf", "Softplus", "HardSwish", "Floor")[n % 4], f"s{n}"),
            (f"m{n}", "Mul", f"e{n} r{n}"),
            (f"a{n}", "Add", f"m{n} {last}"),
        ]
        last = f"a{n}"
    return graph_model(lines, {"x": [1, 4, 8, 8], "pads": ints(0, 0, 1, 1, 0, 0, 1, 1), "w": weight(4, 4, 3, 3)})


def branch(name, *nodes):
    """A branch of an If, from (name, operator, operand) triples."""
    made = [helper.make_node(op, [operand], [result], result) for result, op, operand in nodes]
    return helper.make_graph(made, name, [], [helper.make_tensor_value_info(nodes[-1][0], TensorProto.FLOAT, None)])


def usability_groups(model, target):
    """The names in each partition that ONNX Runtime's usability checker finds, not requiring fixed sizes."""
    from onnxruntime.tools.mobile_helpers import usability_checker

    if target == "nnapi":
        found = usability_checker.check_nnapi_partitions(model, False)
    else:
        kind = "mlprogram" if target == "coreml" else "neuralnetwork"
        found = usability_checker.check_coreml_partitions(model, False, f"coreml_supported_{kind}_ops.md")
    return [[node.name or node.output[0] for node in group] for group in found.supported_groups]
