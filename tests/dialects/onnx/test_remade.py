import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import passlens
from passlens.debugger.verifying import Verdict
from passlens.dialects.onnx.remade import RemadeTensor

SIDE = 600
WEIGHT_BYTES = 4 * SIDE * SIDE
LAYERS = {
    "transposed": "t = Transpose(w) y = MatMul(x, t)",
    "scaled": "g = Gemm(x, w) y = Mul(g, s)",
    "both": "t = Transpose(w) g = Gemm(x, t) y = BatchNormalization(g, s, s, s, s)",
    "split": "c = Concat<axis = 0>(w, w) a, b = Split(c) n = Neg(b) m = MatMul(x, a) y = MatMul(m, n)",
    "sliced": "r = Gather(w, first) y = Add(x, r)",
    "twins": "a = Transpose(w) n = Neg(w) k = Neg(n) b = Transpose(k) m = MatMul(x, a) y = MatMul(m, b)",
    "chain": " ".join(["v0 = Neg(w)", *(f"v{n + 1} = Sin(v{n})" for n in range(40)), "y = MatMul(x, v40)"]),
}


def save(folder, layer, is_external=True, dtype="float"):
    head = f'<ir_version: 8, opset_import: ["": 17]> g ({dtype}[1, {SIDE}] x) => ({dtype}[1, {SIDE}] y)'
    model = parser.parse_model(f"{head} <int64 first = {{0}}> {{ {LAYERS[layer]} }}")
    rng, kind = np.random.default_rng(0), "float32" if dtype == "float" else dtype
    arrays = {"w": rng.normal(0, 0.05, (SIDE, SIDE)), "s": rng.uniform(0.5, 2, SIDE)}
    model.graph.initializer.extend(numpy_helper.from_array(each.astype(kind), name) for name, each in arrays.items())
    folder.mkdir()
    onnx.save(model, folder / "model.onnx", save_as_external_data=is_external, location="model.onnx.data")
    return folder / "model.onnx"


@pytest.mark.parametrize(("layer", "dtype"), [*((layer, "float") for layer in LAYERS), ("both", "float16")])
def test_external_data_gives_the_same_bits_as_data_in_the_model(layer, dtype, tmp_path, monkeypatch):
    monkeypatch.setattr("passlens.dialects.onnx.remade.LARGEST_HELD", SIDE * SIDE)
    options = {"settings": {"max_growth": 2 * WEIGHT_BYTES}}
    held = passlens.run(save(tmp_path / "inside", layer, False, dtype), **options)
    trace = passlens.run(path := save(tmp_path / "outside", layer, True, dtype), **options)
    made = [node.attrs.get("value") for step in trace.steps for node in step.added]
    assert any(isinstance(each, RemadeTensor) for each in made) == (layer != "sliced")
    assert not passlens.compare(held.result, trace.result)
    assert passlens.verify(trace).outcome is Verdict.EQUAL
    passlens.save(trace.result, path)
    assert not passlens.compare(held.result, path)


@pytest.mark.parametrize("layer", ["transposed", "scaled", "both", "sliced"])
def test_a_trace_holds_no_weight_that_comes_of_external_data(layer, tmp_path):
    document = passlens.Document(save(tmp_path / "in", layer))
    document.run()
    tracemalloc.start()
    trace = document.run()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert trace.result.operator_count == 1 and held < WEIGHT_BYTES / 4


def test_another_optimizer_is_given_the_remade_weights(tmp_path):
    trace = passlens.run(save(tmp_path / "in", "both"), passes=["fold-constants", "onnxoptimizer:default"])
    assert trace.error is None and passlens.verify(trace).outcome is Verdict.EQUAL
    passlens.save(trace.result, tmp_path / "out.onnx")
    assert not passlens.compare(trace.result, tmp_path / "out.onnx")


def test_data_that_has_changed_is_not_worked_on(tmp_path):
    trace = passlens.run(path := save(tmp_path / "in", "scaled"))
    with path.with_suffix(".onnx.data").open("ab") as data:
        data.write(b"more")
    with pytest.raises(passlens.InputError, match="has changed since the model was opened"):
        passlens.save(trace.result, tmp_path / "out.onnx")
    assert not list(tmp_path.glob("out*"))
