import numpy as np
import pytest

import passlens
from passlens.debugger.search import search
from passlens.debugger.weights import describe_tensor
from passlens.ir import ArrayTensor
from passlens_resources import EXAMPLES


@pytest.fixture(scope="module")
def nodes():
    return list(passlens.run(EXAMPLES / "cnn.onnx", passes=["infer-shapes"]).result.nodes.values())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SOFTMAX", ["/head/Softmax"]),
        ("op:add block2", ["/block2/Add"]),
        ("attr:strides=[2, 2] name:block2", ["/block2/a/conv/Conv", "/block2/skip/conv/Conv"]),
        ("axes=2,3", ["/aux/ReduceMean"]),
        ("shape:1×3×32", ["image"]),
        ("1,3,32,32", ["image"]),
        ("shape:int64[2]", ["/head/Concat"]),
        ("op:stem", []),
        ("", []),
    ],
)
def test_search(nodes, query, expected):
    assert [node.name for node in search(nodes, query)] == expected


def test_an_exact_operator_comes_first(nodes):
    assert [node.op for node in search(nodes, "mul")] == ["Mul", "MatMul"]


def test_statistics_agree_with_numpy_over_several_blocks():
    values = np.random.default_rng(0).normal(1000, 2, 3_000_000).astype(np.float32)
    values[1_500_000:] += 5
    assert f"mean {values.mean(dtype=float):.4g}, std {values.std(dtype=float):.4g}" in describe_tensor(
        ArrayTensor(values)
    )


def test_a_filled_weight_is_described_without_filling_it():
    held = np.array([[0], [np.nan], [3], [5]], np.float32)
    lines = describe_tensor(ArrayTensor(held, (4, 10**10))).splitlines()
    assert lines[1:] == ["min 0, max 5", "mean 2.667, std 2.055", "25.0% zeros", "10,000,000,000 NaN or infinite"]
