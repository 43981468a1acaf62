"""Runs a very large model as consecutive small ones: ONNX Runtime's time to load grows faster than a model's size."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper

NODES_PER_SLICE = 2_000


def run_in_slices(path: Path, feeds: dict[str, Any], load: Callable[[Path], Any]) -> dict[str, Any]:
    """`load` gives a session. This raises where a value that NumPy cannot hold, such as a sequence, crosses a cut."""
    model = ModelProto.FromString(path.read_bytes())
    graph = model.graph
    slices = [graph.node[at : at + NODES_PER_SLICE] for at in range(0, len(graph.node) or 1, NODES_PER_SLICE)]
    reads = [{name: None for node in nodes for name in _names_read(node)} for nodes in slices]
    reads[0] |= {info.name: None for info in graph.input}
    reads[-1] |= {info.name: None for info in graph.output}
    last_reader = {name: index for index, names in enumerate(reads) for name in names}
    inputs = {info.name: info for info in graph.input}
    declared = {info.name: info for info in (*graph.value_info, *graph.output)}
    weights = {tensor.name: tensor for tensor in graph.initializer}
    values, slice_path = dict(feeds), path.with_stem("slice")
    for index, (nodes, names) in enumerate(zip(slices, reads, strict=True)):
        made = [name for node in nodes for name in node.output if name]
        # A session needs at least one output.
        handed_on = [name for name in made if last_reader.get(name, 0) > index] or made[-1:]
        outputs = [declared.get(name) or ValueInfoProto(name=name) for name in handed_on]
        part = helper.make_graph(
            nodes,
            graph.name,
            [inputs[name] for name in names if name in inputs],
            graph.output if nodes is slices[-1] else outputs,
            [weights[name] for name in names if name in weights],
            value_info=[declared[name] for name in made if name in declared],
        )
        sliced = ModelProto(
            ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions, graph=part
        )
        slice_path.write_bytes(sliced.SerializeToString())
        session = load(slice_path)
        given = {name: values.pop(name) for name in names if name in values}
        values |= {name: value for name, value in given.items() if last_reader[name] > index}
        for output, value in zip(session.get_outputs(), session.run(None, given), strict=True):
            values[output.name] = value
            if last_reader.get(output.name, 0) > index:
                inputs[output.name] = _as_input(output.name, output.type, value)
    return {info.name: values[info.name] for info in graph.output}


def _names_read(node: NodeProto) -> Iterator[str]:
    """With those that its nested graphs read, whether from outside or not."""
    yield from node.input
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield from (info.name for info in attribute.g.output)
            yield from (name for inner in attribute.g.node for name in _names_read(inner))


def _as_input(name: str, type_: str, array: Any) -> ValueInfoProto:
    """Of the type that the runtime names, such as `tensor(float)`: it gives some types as an array of another."""
    dtype = TensorProto.DataType.Value(type_.removeprefix("tensor(").removesuffix(")").upper())
    return helper.make_tensor_value_info(name, dtype, array.shape)
