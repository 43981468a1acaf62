"""Real bugs of other optimizers, found in the real tools."""

import importlib.metadata
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.dialects.onnx.helpers import model
from tests.support import passlens_command

CASES = Path(__file__).parent / "cases"
VERSIONS = {"onnxoptimizer": "0.4.2", "onnxscript": "0.7.2"}


def require(tool):
    try:
        version = importlib.metadata.version(tool)
    except importlib.metadata.PackageNotFoundError:
        pytest.skip(f"{tool} is not installed")
    return version


@pytest.mark.parametrize(
    ("case", "culprit"),
    [
        ("pad_maxpool", "onnxoptimizer:fuse_pad_into_pool"),
        ("reshape_zero_copies", "onnxoptimizer:eliminate_consecutive_idempotent_ops"),
        ("signed_zero", "onnxoptimizer:eliminate_common_subexpression"),
        ("tiny_epsilon", "onnxscript:add_0_rule"),
    ],
)
def test_the_right_pass_is_blamed(case, culprit, tmp_path):
    tool, path = culprit.partition(":")[0], CASES / f"{case}.onnx"
    if require(tool) != VERSIONS[tool]:
        pytest.skip(f"the bug is known of {tool} {VERSIONS[tool]}")
    small = tmp_path / "small.onnx"
    for model_path, more in ((path, ["--reproducer", small]), (small, [])):
        inputs = model_path.with_suffix(".npz")
        done = passlens_command(
            "verify", model_path, "--inputs", inputs, "--passes", f"{tool}:default", "--json", *more
        )
        assert (done.status, done.json["first_divergence"]["pass"]) == (1, culprit)


@pytest.mark.parametrize("tool", ["onnxoptimizer", "onnxscript", "onnxsim", "onnxslim", "onnxruntime"])
def test_a_tool_that_keeps_results_is_not_blamed(tool, tmp_path):
    require(tool)
    text = """(float[1, 2, 5, 5] x) => (float[1, 3, 3, 3] y) {
        i = Identity(x) r = RandomNormalLike(i) s = Add(i, r) c = Conv(s, w)
        n = BatchNormalization(c, scale, bias, mean, var) t = Tanh(n) m = Mul(t, huge) y = Sin(m) }"""
    channels = dict.fromkeys(["scale", "bias", "mean", "var"], (3,))
    onnx.save(model(text, w=(3, 2, 3, 3), huge=np.float32(1e7), **channels), tmp_path / "m.onnx")
    done = passlens_command("verify", tmp_path / "m.onnx", "--passes", f"{tool}:default", "--json")
    assert (done.status, done.json["structural_errors"]) == (0, []), done.json["message"]
