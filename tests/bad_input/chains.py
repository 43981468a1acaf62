"""Files of each dialect that hold one long chain, or one very wide node."""

import json

import onnx
from onnx import helper

from tests.dialects.dataset.pipelines import images, node, repeat
from tests.dialects.onednn.graphs import graph_document


def _onnx(nodes, path, size=8):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [n]) for name, n in (("v0", 8), ("y", size)))
    graph = helper.make_graph(nodes, "main", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def _text(path, text):
    path.write_text(text)
    return path


def onnx_chain(folder, count):
    ops = ("Tanh", "Identity", "Neg")
    nodes = [helper.make_node(ops[at % 3], [f"v{at}"], [f"v{at + 1}"]) for at in range(count)]
    return _onnx([*nodes, helper.make_node("Abs", [f"v{count}"], ["y"])], folder / "chain.onnx")


def dataset_chain(folder, count):
    opening = '{"op_type": "Skip", "count": 1, "children": [{"op_type": "Repeat", "count": 1, "children": ['
    return _text(folder / "dataset.json", opening * (count // 2) + json.dumps(images()) + "]}]}" * (count // 2))


def onednn_chain(folder, count):
    lines = "\n".join(f"v{at + 1} = {'ReLU' if at % 2 else 'Tanh'} v{at}" for at in range(count))
    return _text(folder / "onednn.json", json.dumps(graph_document(lines)))


def anf_chain(folder, count):
    calls = ("Mul(%{}, %para1_x)", "get_ref_value(%{})", "MakeTuple(%{}, %para1_x)", "TupleGetItem(%{}, I64(0))")
    lines = [f"%{at + 1} = {calls[at % 4].format(at)}" for at in range(count)]
    return _text(folder / "chain.ir", "\n".join(["%0 = Neg(%para1_x)", *lines, f"Return(%{count})"]))


def onnx_fan(folder, count):
    nodes = [helper.make_node("Identity", ["v0"], [f"i{at}"]) for at in range(count)]
    joined = helper.make_node("Concat", [each.output[0] for each in nodes], ["y"], axis=0)
    return _onnx([*nodes, joined], folder / "fan.onnx", 8 * count)


def dataset_fan(folder, count):
    return _text(folder / "fan.json", json.dumps(node("Concat", *[repeat(images(), 1)] * count)))


CHAINS = (onnx_chain, dataset_chain, onednn_chain, anf_chain)
