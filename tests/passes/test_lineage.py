import json

import onnx

import passlens
from passlens.passes.lineage import Lineage
from passlens_resources import EXAMPLES
from tests.support import named, passlens_command

CNN = EXAMPLES / "cnn.onnx"


def test_what_each_node_became():
    trace = passlens.run(CNN)
    lineage = Lineage(trace.original, trace.steps)

    def became(name):
        return [trace.result[node].label for node in lineage.successors(named(trace.original, name).id)]

    assert became("/stem/bn/BatchNormalization") == ["/stem/conv/Conv"]
    assert became("/block1/Identity") == ["/stem/Relu"]
    assert became("/head/fc/Add") == ["/head/fc/MatMul"]
    assert became("/head/Softmax") == ["/head/Softmax"]
    assert became("/aux/ReduceMean") == []


def test_a_written_model_can_carry_its_origins(tmp_path):
    assert passlens_command("run", CNN, "--provenance", "-o", tmp_path / "traced.onnx").status == 0
    model = onnx.load(tmp_path / "traced.onnx")
    onnx.checker.check_model(model, full_check=True)
    origins = {node.name: json.loads(entry.value) for node in model.graph.node for entry in node.metadata_props}
    assert origins["/stem/conv/Conv"] == ["/stem/conv/Conv", "/stem/bn/BatchNormalization"]
    assert origins["/head/GlobalAveragePool"] == ["/head/GlobalAveragePool", "/head/GlobalAveragePool_1"]
    assert "/stem/Relu" not in origins


def test_a_fused_node_comes_from_the_whole_pattern():
    trace = passlens.run(EXAMPLES / "npu-segments.onnxtxt")
    lineage = Lineage(trace.original, trace.steps)
    fused = trace.result.with_op("HardSwish")[0]
    assert sorted(trace.original[node].op for node in lineage.origins(fused.id)) == ["HardSigmoid", "Mul"]
