"""Writes the bundled ONNX examples that have weights. They are seeded, so the files come out the same each time."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from passlens_resources import EXAMPLES


class Network:
    def __init__(self) -> None:
        self._random = np.random.default_rng(7)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def op(self, name: str, *inputs: str, **attributes: Any) -> str:
        """`name` is a path that ends in the operator, as PyTorch's exporter writes it."""
        op_type = name.rpartition("/")[2].partition("_")[0]
        self.nodes.append(helper.make_node(op_type, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def constant(self, name: str, value: Any, dtype: type = np.float32) -> str:
        self.weights.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def weight(self, name: str, *shape: int, low: float = -0.3, high: float = 0.3) -> str:
        return self.constant(name.strip("/").replace("/", "."), self._random.uniform(low, high, shape))

    def conv(self, scope: str, x: str, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> str:
        weight = self.weight(f"{scope}/weight", outputs, inputs, size, size)
        return self.op(f"{scope}/Conv", x, weight, pads=[size // 2] * 4, strides=[stride] * 2)

    def norm(self, scope: str, x: str, channels: int) -> str:
        parts = [
            self.weight(f"{scope}/{part}", channels, low=0.5, high=1.5) for part in ("scale", "bias", "mean", "var")
        ]
        return self.op(f"{scope}/BatchNormalization", x, *parts)

    def conv_norm(self, scope: str, x: str, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> str:
        return self.norm(f"{scope}/bn", self.conv(f"{scope}/conv", x, inputs, outputs, size, stride), outputs)

    def save(self, name: str, inputs: dict[str, list[Any]], outputs: dict[str, tuple[str, list[Any]]]) -> None:
        """`outputs` gives each output's name its value and shape."""
        renamed = {value: output for output, (value, _) in outputs.items()}
        for node in self.nodes:
            node.input[:] = [renamed.get(value, value) for value in node.input]
            node.output[:] = [renamed.get(value, value) for value in node.output]
        graph = helper.make_graph(
            self.nodes,
            name,
            [helper.make_tensor_value_info(key, TensorProto.FLOAT, shape) for key, shape in inputs.items()],
            [helper.make_tensor_value_info(key, TensorProto.FLOAT, shape) for key, (_, shape) in outputs.items()],
            self.weights,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, EXAMPLES / f"{name}.onnx")


def cnn() -> None:
    net = Network()
    x = net.op("/stem/Relu", net.conv_norm("/stem", "image", 3, 8, stride=2))
    for number, (inputs, outputs, stride) in enumerate([(8, 8, 1), (8, 12, 2)], 1):
        block = f"/block{number}"
        y = net.op(f"{block}/Relu", net.conv_norm(f"{block}/a", x, inputs, outputs, stride=stride))
        y = net.conv_norm(f"{block}/b", y, outputs, outputs)
        skip = (
            net.op(f"{block}/Identity", x) if stride == 1 else net.conv_norm(f"{block}/skip", x, inputs, outputs, 1, 2)
        )
        x = net.op(f"{block}/Relu_1", net.op(f"{block}/Add", y, skip))
    net.op("/aux/Sigmoid", net.op("/aux/ReduceMean", x, axes=[2, 3]))
    pooled, again = (net.op(f"/head/GlobalAveragePool{suffix}", x) for suffix in ("", "_1"))
    x = net.op("/head/Mul", pooled, net.op("/head/Sigmoid", again))
    batch = net.op("/head/Gather", net.op("/head/Shape", x), net.constant("first", 0, np.int64))
    batch = net.op("/head/Unsqueeze", batch, net.constant("axes", [0], np.int64))
    x = net.op("/head/Reshape", x, net.op("/head/Concat", batch, net.constant("rest", [-1], np.int64), axis=0))
    weight = net.op("/head/fc/Transpose", net.weight("head/fc/weight", 10, 12))
    x = net.op(
        "/head/fc/Add", net.op("/head/fc/MatMul", net.op("/head/Dropout", x), weight), net.weight("head/fc/bias", 10)
    )
    net.save("cnn", {"image": [1, 3, 32, 32]}, {"scores": (net.op("/head/Softmax", x), [1, 10])})


def near_misses() -> None:
    net = Network()
    x = net.op("/fuses/Relu", net.conv_norm("/fuses", "image", 3, 4))
    shared = net.conv("/shared/conv", x, 4, 4)
    x = net.op("/shared/Add", net.norm("/shared/bn", shared, 4), shared)
    x = net.op("/padded/Pad", x, net.constant("pads", [0, 0, 1, 1, 0, 0, 1, 1], np.int64), mode="reflect")
    x = net.op("/padded/Conv", x, net.weight("padded/weight", 4, 4, 3, 3))
    x = net.op("/tokens/Reshape", x, net.constant("tokens", [1, 4, 64], np.int64))
    x = net.op(
        "/tokens/Add", net.op("/tokens/MatMul", x, net.weight("tokens/weight", 64, 6)), net.weight("tokens/bias", 6)
    )
    net.save("near-misses", {"image": [1, 3, 8, 8]}, {"features": (x, [1, 4, 6])})


if __name__ == "__main__":
    cnn()
    near_misses()
