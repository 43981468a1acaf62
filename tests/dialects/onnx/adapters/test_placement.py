from dataclasses import replace

import pytest

from passlens import InputError
from passlens.debugger import offloading
from passlens.debugger.examples import example_named
from passlens.dialects.onnx.targets.providers import ProviderTarget
from passlens.ir import Outcome
from tests.dialects.onnx.helpers import model, opened
from tests.support import named, passlens_command

CPU = "onnxruntime:CPUExecutionProvider"
CHAIN = "(float[2,4] x) => (float[2,4] y) { [a] p = Relu(x) [b] q = Relu(p) [odd] r = Hardmax(q) [c] y = Relu(r) }"


@pytest.mark.parametrize("example", ["cnn", "branches"])
def test_the_cpu_takes_every_node(example):
    report = passlens_command("check", example_named(example).path, "--passes", "none", "--target", CPU, "--json").json
    assert report["nodes"] and all(node["offloaded"] for node in report["nodes"])


def test_nodes_without_names_and_nodes_that_the_runtime_expands():
    function = '<domain: "local", opset_import: ["" : 17]> twice (a) => (b) { b = Add(a, a) }'
    module = opened(model("(float[2] x) => (float[2] y) { r = Relu(x) y = local.twice(r) }" + function)).module
    placement = offloading.place(module, CPU)
    said = [placement.remarks(node.id)[0].message for node in placement.nodes]
    assert "put it on CPU" in said[0] and "replaced it" in said[1]


def test_a_model_that_the_runtime_refuses():
    module = opened(model("(float[2] x) => (float[2] y) { [mine] y = Relu<wrong=1>(x) }")).module
    placement = offloading.place(module, CPU)
    assert not placement.offloaded
    assert placement.model_remarks[0].outcome is Outcome.ERROR and '"mine"' in placement.model_remarks[0].message


def test_a_prediction_stands_beside_the_real_placement():
    module = opened(model(CHAIN)).module
    target = replace(offloading.find_target("onnx", CPU), predictor=offloading.find_target("onnx", "coreml"))
    placement = offloading.place(module, target)
    assert "agree on 3 of 4" in placement.model_remarks[0].message
    assert [each.node for each in placement.problems if each.cause == "The prediction differs"] == [
        named(module, "odd").id
    ]


def test_the_partitions_of_a_provider_that_compiles(monkeypatch):
    module = opened(model(CHAIN)).module
    a, b, odd, c = (f"passlens-node-{named(module, name).id}" for name in ("a", "b", "odd", "c"))
    answer = [("Npu", [a, b]), ("Npu", [c]), ("CPUExecutionProvider", [odd])]
    monkeypatch.setattr(ProviderTarget, "_ask", lambda target, survey: answer)
    placement = offloading.place(module, ProviderTarget("npu", "1", "Npu"))
    assert [len(group.nodes) for group in placement.partitions] == [2, 1]
    assert placement.reasons(named(module, "odd").id)[0].message == "ONNX Runtime put it on CPUExecutionProvider."


def test_providers_that_are_missing_or_use_a_network_are_refused_by_name():
    with pytest.raises(InputError, match="over a network"):
        offloading.find_target("onnx", "onnxruntime:AzureExecutionProvider")
    with pytest.raises(InputError, match=r"This ONNX Runtime has .*CPUExecutionProvider"):
        offloading.find_target("onnx", "onnxruntime:NoSuchExecutionProvider")
    assert not any("Azure" in name for name in offloading.target_titles("onnx"))
