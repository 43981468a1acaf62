"""A plugin to start from. Copy it, and open a model with `--plugin own_pass.py`."""

import numpy as np
from onnx import ModelProto, numpy_helper

from passlens import plugins
from passlens.dialects.onnx.passes.site import Site
from passlens.plugins import Const, Op, Var


@plugins.rule(Op("Pow", Var("x"), Const("n")))
def square(site: Site) -> str:
    """Turns x² into x·x."""
    exponent = site.constant("n").array()
    site.require(exponent.shape == () and exponent == 2, "the exponent is not the scalar 2")
    site.become(site.root, "Mul", [site["x"], site["x"]])
    return "A product is cheaper than a power."


@plugins.model_pass
def multiply_by_reciprocal(model: ModelProto) -> None:
    """Turns a division by a float32 constant into a product."""
    graph = model.graph
    inputs = {info.name for info in graph.input}
    constants = {tensor.name: tensor for tensor in graph.initializer if tensor.name not in inputs}
    for node in graph.node:
        divisor = constants.get(node.input[1]) if node.op_type == "Div" else None
        if divisor is not None and divisor.data_type == divisor.FLOAT:
            print(f"{node.name} divides by {divisor.name}")
            node.op_type, node.input[1] = "Mul", f"{node.output[0]}_factor"
            graph.initializer.append(
                numpy_helper.from_array(np.asarray(1 / numpy_helper.to_array(divisor)), node.input[1])
            )
