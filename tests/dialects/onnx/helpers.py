"""Small models from text, the pipeline on them, and ONNX Runtime as the judge."""

import os
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from passlens import Document, Trace, save
from passlens.ir import Outcome

EXHAUSTIVE = bool(os.environ.get("PASSLENS_EXHAUSTIVE"))
onnxruntime.set_default_logger_severity(4)


def model(text, opset=17, ir=10, **weights):
    """`text` is `(inputs) => (outputs) { body }`. A weight is an array, or a shape to fill with random floats."""
    imports = f'"" : {opset}, "local" : 1, "custom" : 1' if "local." in text or "custom." in text else f'"" : {opset}'
    parsed = onnx.parser.parse_model(f"<ir_version: {ir}, opset_import: [{imports}]> test {text}")
    random = np.random.default_rng(0)
    for name, weight in weights.items():
        if isinstance(weight, tuple):
            weight = random.standard_normal(weight).astype(np.float32)
            weight = np.abs(weight) + 0.1 if name.startswith("var") else weight
        elif isinstance(weight, list | int | float):
            weight = np.array(weight)
            weight = weight.astype(np.float32) if weight.dtype == np.float64 else weight
        parsed.graph.initializer.append(numpy_helper.from_array(np.asarray(weight), name))
    return parsed


def session_of(proto):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = str(proto) if isinstance(proto, Path) else proto.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def execute(proto, feeds):
    return session_of(proto).run(None, feeds)


def random_feeds(proto, seed=0, **sizes):
    random = np.random.default_rng(seed)
    stored = {tensor.name for tensor in proto.graph.initializer}
    feeds = {}
    for info in proto.graph.input:
        if info.name not in stored:
            tensor = info.type.tensor_type
            shape = [
                dim.dim_value if dim.HasField("dim_value") else sizes.get(dim.dim_param, 3) for dim in tensor.shape.dim
            ]
            dtype, numbers = (
                helper.tensor_dtype_to_np_dtype(tensor.elem_type),
                np.asarray(random.standard_normal(shape)),
            )
            feeds[info.name] = (
                np.asarray(numbers > 0 if dtype.kind == "b" else numbers * (1 if dtype.kind == "f" else 50))
                .astype(np.int64 if dtype.kind == "u" else dtype)
                .astype(dtype)
            )
    return feeds


def assert_same_results(found, wanted):
    if isinstance(wanted, list):
        assert len(found) == len(wanted)
        for one, other in zip(found, wanted, strict=True):
            assert_same_results(one, other)
    elif not isinstance(wanted, np.ndarray):
        assert found == wanted
    else:
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            tolerance = 1e-2 if wanted.dtype == np.float16 else 1e-4
            scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-3))
            np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance * scale / 4)
        else:
            np.testing.assert_array_equal(found, wanted)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


@dataclass
class Result:
    trace: Trace
    model: onnx.ModelProto

    @property
    def ops(self):
        return " ".join(node.op_type for node in all_nodes(self.model.graph))

    @property
    def fired(self):
        return Counter(step.rule for step in self.trace.steps)

    def messages(self, outcome):
        return [remark.message for remark in self.trace.remarks if remark.outcome is outcome]

    def declined(self, words):
        return any(words in message for message in self.messages(Outcome.DECLINED))


def opened(proto):
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(proto, Path(folder, "in.onnx"))
        return Document(Path(folder, "in.onnx"))


def written(module):
    with tempfile.TemporaryDirectory() as folder:
        save(module, Path(folder, "out.onnx"))
        return onnx.load(Path(folder, "out.onnx"))


def rewrite(proto, **options):
    document = opened(proto)
    trace = document.run(document.configure(**options))
    assert trace.error is None, trace.error.traceback or trace.error.message
    assert not [note for note in trace.notes if note.rule == "fixed-point"]
    return Result(trace, written(trace.result))


def interface(proto):
    stored = {tensor.name for tensor in proto.graph.initializer} if proto.ir_version < 4 else ()
    return [info for info in proto.graph.input if info.name not in stored], list(proto.graph.output)


def optimize(proto, feeds=None, sizes=({},), **options):
    """Runs the pipeline, and checks that the model stays valid and keeps its inputs, outputs and results."""
    result = rewrite(proto, **options)
    assert not result.messages(Outcome.ERROR)
    onnx.checker.check_model(result.model, full_check=True)
    assert interface(result.model) == interface(proto)
    before, after = session_of(proto), session_of(result.model)
    for each in [feeds] if feeds is not None else [random_feeds(proto, **size) for size in sizes]:
        assert_same_results(after.run(None, each), before.run(None, each))
    return result
