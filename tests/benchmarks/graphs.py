"""Large generated ONNX models, in shapes that strain a layout in different ways."""

import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPES = ("deep", "wide", "skips", "scoped")
UNARY = ("Relu", "Tanh", "Sigmoid", "Identity", "Neg", "Softsign")


def generate(shape, size, path):
    """`deep` is a chain, `wide` has chains of five side by side, `skips` has long edges, `scoped` is layers."""
    rng = random.Random(size)
    nodes, values, ends = [], ["x"], []
    for number in range(size):
        scope = f"/stage.{number // 4000}/layer.{number // 80}/part.{number // 20 % 4}/" if shape == "scoped" else ""
        inputs = [values[-1]]
        if shape == "wide" and number % 5 == 0:
            ends += inputs
            inputs = ["x", f"c{number}"]
        elif number % 4 == 3:
            reach = {"skips": number, "scoped": 12}.get(shape)
            inputs.append(values[-rng.randint(1, min(reach, number))] if reach else "bias")
        op = rng.choice(UNARY) if len(inputs) == 1 else rng.choice(("Add", "Mul"))
        values.append(f"v{number}")
        nodes.append(helper.make_node(op, inputs, values[-1:], f"{scope}{op}_{number}"))
    nodes.append(helper.make_node("Sum", [*ends, values[-1]], ["y"], "Sum"))
    names = ["bias", *(f"c{number}" for number in range(0, size, 5) if shape == "wide")]
    weights = [numpy_helper.from_array(np.full(8, 2 + place, np.float32), name) for place, name in enumerate(names)]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 8]) for name in "xy")
    graph = helper.make_graph(nodes, shape, [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path
