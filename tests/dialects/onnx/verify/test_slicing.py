"""A model that runs in slices gives the very numbers that it gives whole."""

from functools import partial

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from passlens.dialects.onnx.verify import session, slicing
from tests.dialects.onnx.helpers import EXHAUSTIVE, model
from tests.dialects.onnx.random_graphs import RandomGraph
from tests.dialects.onnx.test_properties import runs_of
from tests.dialects.onnx.verify.planting import blamed, bypass, traced

X = {"x": np.array([0.5, -1.5, 3], np.float32)}
in_slices = partial(slicing.run_in_slices, load=partial(session._load, reuses_buffers=False))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    def save(proto, nodes_per_slice=1, **options):
        monkeypatch.setattr(slicing, "NODES_PER_SLICE", nodes_per_slice)
        onnx.save(proto, tmp_path / "model.onnx", **options)
        return tmp_path / "model.onnx"

    return save


def assert_as_whole(found, path, feeds):
    wanted = session.execute(path, feeds, is_large=False)
    assert list(found) == list(wanted)
    for name, array in wanted.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


@pytest.mark.parametrize("seed", range(600 if EXHAUSTIVE else 20))
def test_random_graphs(seed, saved):
    graph = RandomGraph(seed)
    path = saved(proto := graph.model(), 1 + seed % 5)
    feeds = runs_of(graph, proto)[0][0]
    assert_as_whole(in_slices(path, feeds), path, feeds)


def test_early_outputs_unread_inputs_defaults_and_external_weights(saved):
    text = """(float[3] x, float[3] unread, float[3] default) => (float[3] early, float[3] y, float[3] x) {
        early = Mul(x, w)  dead = Neg(x)  a = Add(early, default)  y = Sub(a, w) }"""
    proto = model(text, w=(3,), default=(3,))
    path = saved(proto, save_as_external_data=True, size_threshold=0)
    for feeds in (X | {"unread": X["x"]}, X | {"unread": X["x"], "default": -X["x"]}):
        assert_as_whole(in_slices(path, feeds), path, feeds)


@pytest.mark.parametrize("dtype", ["FLOAT16", "BFLOAT16", "FLOAT8E4M3FN", "FLOAT8E5M2", "INT4", "BOOL", "STRING"])
def test_no_type_changes_at_a_cut(dtype, saved):
    code = TensorProto.DataType.Value(dtype)
    path = saved(model(f"(float[3] x) => (float[3] y) {{ a = Cast<to={code}>(x)  y = Cast<to=1>(a) }}", opset=21))
    assert_as_whole(session.execute(path, X, is_large=True), path, X)


def test_a_sequence_across_a_cut_runs_whole(saved):
    path = saved(
        model("(float[3] x) => (float[6] y) { s = SequenceConstruct(x, x) y = ConcatFromSequence<axis=0>(s) }")
    )
    assert session.execute(path, X, is_large=True)["y"].tolist() == X["x"].tolist() * 2


@pytest.mark.parametrize(
    ("body", "feeds", "cause"),
    [
        ("y = Gather(a, far)", X, "out of data bounds"),
        ("y = Add(a, far)", X, "Type Error"),
        ("y = Abs(a)", {}, "Missing"),
    ],
)
def test_a_failure_reads_as_that_of_the_whole(body, feeds, cause, saved):
    path = saved(model(f"(float[3] x) => (float[n] y) {{ a = Neg(x) {body} }}", far=[7]))
    errors = []
    for is_large in (False, True):
        with pytest.raises(Exception, match=cause) as raised:
            session.execute(path, feeds, is_large)
        errors.append(repr(raised.value))
    assert errors[0] == errors[1]


def test_the_step_to_blame_is_found_in_a_model_of_several_slices(monkeypatch):
    monkeypatch.setattr("passlens.dialects.onnx.verify.runtime.MOST_NODES_AT_ONCE", 0)
    count = slicing.NODES_PER_SLICE + 10
    body = " ".join(f"v{n + 1} = {'Neg' if n == 5 else 'Identity'}(v{n})" for n in range(count))
    trace = traced(f"(float[3] v0) => (float[3] v{count}) {{ {body} }}", [bypass("v2"), bypass("v6"), bypass("v9")])
    assert blamed(trace) == ("p1", 2)
