"""The default pipeline on whole models."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from passlens import Document, save
from passlens.dialects.onnx.passes import PASSES
from tests.dialects.onnx.helpers import (
    EXHAUSTIVE,
    assert_same_results,
    execute,
    interface,
    optimize,
    random_feeds,
    rewrite,
    session_of,
)
from tests.support import REPOSITORY, benchmark_model, corpus_files

LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))


@pytest.mark.parametrize("path", corpus_files("onnx/*.onnx"))
@pytest.mark.parametrize("enable", [[], ["convert-opset"]], ids=["default", "converted"])
def test_traps(path, enable):
    proto, feeds = onnx.load(path), dict(np.load(path.with_suffix(".npz")))
    if any(node.op_type.startswith("Random") for node in proto.graph.node):
        assert execute(rewrite(proto, enable=enable).model, feeds)[0].any()
    else:
        optimize(proto, feeds, enable=enable)


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_networks_of_filled_weights_stay_small(path):
    proto = onnx.load(path)
    result = rewrite(proto)
    assert not [remark for remark in result.trace.remarks if remark.outcome.is_problem]
    assert result.model.ByteSize() < proto.ByteSize() + 400_000
    assert len(result.model.graph.node) <= len(proto.graph.node)
    assert interface(result.model) == interface(proto)
    onnx.checker.check_model(result.model, full_check=True)
    if "resnet50" in path.name:
        assert result.fired["conv-bn"] == 53
    if EXHAUSTIVE or path.stem in ("light_resnet50", "light_shufflenet", "light_squeezenet"):
        feeds = random_feeds(proto)
        assert_same_results(execute(result.model, feeds), execute(proto, feeds))


def tokens(batch, length):
    ids = np.random.default_rng(0).integers(1, 100, (batch, length))
    return {"input_ids": ids, "attention_mask": (ids > 10).astype(np.int64), "token_type_ids": ids % 2}


def phonemes(length):
    ids = tokens(1, length)["input_ids"]
    return {"input": ids, "input_lengths": np.array([length]), "scales": np.array([0, 1, 0], np.float32)}


@pytest.mark.parametrize(
    ("name", "options", "most_nodes", "feeds"),
    [
        ("minilm", {}, 330, [tokens(2, 9), tokens(1, 1)]),
        ("minilm", {"enable": ["convert-opset"]}, 220, [tokens(2, 9)]),
        ("minilm", {"shapes": {"input_ids": (2, 9)}}, 320, [tokens(2, 9)]),
        ("piper", {}, 1950, [phonemes(12), phonemes(2)]),
        ("piper", {"enable": ["convert-opset"]}, 1550, [phonemes(12)]),
    ],
    ids=["minilm", "minilm converted", "minilm with a shape", "piper", "piper converted"],
)
def test_exported_models_keep_their_results(name, options, most_nodes, feeds, tmp_path):
    document = Document(benchmark_model(name))
    trace = document.run(document.configure(**options))
    assert trace.error is None
    assert trace.result.operator_count <= most_nodes
    assert document.dialect.check(trace.result) == []
    save(trace.result, tmp_path / "out.onnx")
    before, after = session_of(document.path), session_of(tmp_path / "out.onnx")
    for each in feeds:
        assert_same_results(after.run(None, each), before.run(None, each))


def test_the_manual_lists_every_pass_and_rule():
    manual = (REPOSITORY / "docs/onnx.md").read_text(encoding="utf-8")
    names = [each.name for definition in PASSES for each in (definition, *definition.rules)]
    assert [name for name in names if f"`{name}`" not in manual] == []
