import csv
import io

import onnx
import pytest

from passlens.debugger.examples import example_named
from passlens_app.spreadsheet import csv_text
from tests.dialects.onnx.targets.models import graph_model
from tests.support import passlens_command

EXAMPLE = example_named("npu-segments").path


def check(*options, file=EXAMPLE):
    return passlens_command("check", file, "--target", "dpico", *options)


def saved(folder, lines, inputs):
    onnx.save(graph_model(lines, inputs), folder / "model.onnx")
    return folder / "model.onnx"


def test_json():
    outcome = check("--json")
    [node] = [node for node in outcome.json["nodes"] if node["name"] == "/context/Conv"]
    [reason] = node["reasons"]
    assert (outcome.status, node["op"], node["offloaded"]) == (0, "Conv", False)
    assert (reason["rule"], reason["value"], reason["limit"]) == ("dilations", [6, 6], "from 1 to 5")
    members = [name for partition in outcome.json["partitions"] for name in partition["nodes"]]
    assert members == [node["name"] for node in outcome.json["nodes"] if node["offloaded"]]
    assert "2.7.0" in outcome.json["prediction"]


@pytest.mark.parametrize(
    ("options", "partitions"),
    [
        ([], 7),
        (["--passes", "none"], 4),
        (["--disable", "fuse-activation"], 4),
        (["--force-op-on", "HardSwish", "--force-on", "/context/Conv"], 3),
        (["--force-off", "/context/Relu", "--force-op-off", "Add"], 5),
        (["--waive", "Conv: dilations must be from 1 to 5"], 6),
        (["--no-conditions"], 4),
    ],
)
def test_options_change_the_partitions(options, partitions):
    assert len(check("--json", *options).json["partitions"]) == partitions


def test_the_table():
    assert "7 partitions become 4" in check().out
    assert "> failed         dilations must be from 1 to 5" in check("--all").out


@pytest.mark.parametrize(
    ("gate", "met", "missed"),
    [
        ("--max-partitions", 7, 6),
        ("--min-nodes", 70, 70.1),
        ("--min-multiply-adds", 80, 90),
        ("--max-crossing-bytes", 4 << 20, 0),
    ],
)
def test_gates(gate, met, missed):
    assert check(gate, met).status == 0
    outcome = check(gate, missed)
    assert (outcome.status, outcome.err.startswith(f"passlens: {gate}")) == (1, True)
    outcome = check(gate, missed, "--json")
    assert (outcome.status, outcome.json["gates"][0]["met"]) == (1, False)


def test_a_failing_conversion_is_a_gate(tmp_path):
    file = saved(tmp_path, [("n", "IsNaN", "x")], {"x": [1, 2]})
    assert [check("--must-convert").status, check(file=file).status, check("--must-convert", file=file).status] == [
        0,
        0,
        1,
    ]


def test_a_dynamic_model_is_told_once_with_its_fix(tmp_path):
    file = saved(tmp_path, [("a", "Relu", "x"), ("b", "Abs", "a")], {"x": ["batch", 2]})
    out = check(file=file).out
    assert (out.count("dynamic"), "--shape x=Nx2" in out) == (1, True)
    assert len(check("--shape", "x=1x2", "--json", file=file).json["partitions"]) == 1
    assert passlens_command("check", file, "--target", "coreml", "--max-crossing-bytes", 1000).status == 1


def test_an_invalid_node_is_checked_and_reported(tmp_path):
    attributes = {"kernel_shape": [1, 1], "strides": 1.5, "auto_pad": "SAME_UPPER"}
    outcome = check(file=saved(tmp_path, [("n", "MaxPool", "x", attributes)], {"x": [1, 2, 2, 2]}))
    assert "0 of 1 node offloaded" in outcome.out
    assert "Mismatched attribute type" in outcome.err


def test_constant_nodes_are_not_listed(tmp_path):
    file = saved(tmp_path, [("k", "Constant", "", {"value_float": 2.0}), ("n", "Mul", "x k")], {"x": [1, 2]})
    assert [node["name"] for node in check("--passes", "none", "--json", file=file).json["nodes"]] == ["n"]


def test_csv_holds_no_formula(tmp_path):
    file = saved(tmp_path, [("=1+1", "Relu", "x")], {"x": [1, 1, 1, 5000]})
    check("--csv", tmp_path / "out.csv", file=file)
    for text in ((tmp_path / "out.csv").read_text(encoding="utf-8-sig"), check("--csv", "-", file=file).out):
        [row] = csv.DictReader(io.StringIO(text))
        assert [row[key] for key in ("name", "offloaded", "rule", "value", "limit")] == [
            "'=1+1",
            "false",
            "width",
            "5000",
            "4096",
        ]


def test_cells():
    text = csv_text(["h"], [["@a", " -b", "\tc", "d;=e", -1, None]])
    assert text.splitlines()[1].split(",") == ['"\'@a"', '"\' -b"', '"\'\tc"', '"d;=e"', "-1", '""']


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "--target is needed: one of coreml,"),
        (["--target", "dpic"], "Did you mean 'dpico'?"),
        (["--target", "absent.toml"], "Cannot read absent.toml"),
        (["--target", "dpico", "--force-on", "/context/conv"], "Did you mean '/context/Conv'?"),
        (["--target", "dpico", "--waive", "HardSwish"], "Did you mean 'HardSwish: not supported'?"),
        (["--target", "dpico", "--csv", "-", "--json"], "cannot both be printed"),
        (["--target", "dpico", "--min-nodes", "101"], "--min-nodes"),
    ],
)
def test_bad_usage(options, expected):
    outcome = passlens_command("check", EXAMPLE, *options)
    assert (outcome.status, outcome.out, expected in outcome.err) == (2, "", True)


def test_csv_does_not_overwrite_the_model(tmp_path):
    file = saved(tmp_path, [("n", "Relu", "x")], {"x": [1, 2]})
    assert check("--csv", file, file=file).status == 2


def test_csv_does_not_overwrite_the_config(tmp_path):
    (config := tmp_path / "passes.json").write_text("{}")
    outcome = passlens_command("check", EXAMPLE, "--target", "dpico", "--config", config, "--csv", config)
    assert (outcome.status, "is an input" in outcome.err, config.read_text()) == (2, True, "{}")


def test_onednn_says_why_it_fused_and_why_not(tmp_path):
    (path := tmp_path / "model.onnxtxt").write_text(
        '<ir_version: 8, opset_import: ["": 17]> g (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y, float[1, 1, 4, 4] z)'
        "<float[1, 1, 1, 1] w = {2}> { c = Conv(x, w) y = Relu(c) z = Tanh(c) }"
    )
    [note] = passlens_command("check", path, "--target", "onednn", "--json").json["nodes"][0]["notes"]
    assert "would fuse Convolution + ReLU, but its result has other readers" in note
    table = passlens_command("check", path, "--target", "onednn").out
    assert "  why\n" in table and "Takes ReLU on its own." in table
