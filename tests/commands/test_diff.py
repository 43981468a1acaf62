import re

import numpy as np
import onnx
import pytest

import passlens
from passlens import InputError
from passlens.debugger.difference import Pair, compare
from passlens.debugger.examples import example_named
from tests.support import passlens_command

BODY = "a = Mul(x, w) [leak] b = LeakyRelu<alpha=0.5>(a) [last] y = Neg(b)"


def model(path, body=BODY, weights="<float[3] w = {1, 2, 3}>", opset=18):
    text = f'<ir_version: 9, opset_import: ["": {opset}]> g (float[3] x) => (float[3] y) {weights} {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def listed(outcome):
    report = outcome.json
    return [f"{key} {entry['op']}" for key in ("added", "removed", "changed") for entry in report[key]]


@pytest.mark.parametrize(
    ("other", "status", "expected"),
    [
        ({"body": "p = Mul(x, w) q = LeakyRelu<alpha=0.5>(p) y = Neg(q)"}, 0, []),
        ({"body": f"w = Constant<value=float[3] {{1, 2, 3}}>() {BODY}", "weights": ""}, 0, []),
        ({"body": BODY.replace("0.5", "0.25")}, 1, ["changed LeakyRelu"]),
        ({"body": BODY.replace("Neg", "Abs")}, 1, ["changed Abs"]),
        ({"weights": "<float[3] w = {1, 2, 4}>"}, 1, ["changed Mul"]),
        ({"body": "a = Mul(x, w) y = Neg(a)"}, 1, ["removed LeakyRelu"]),
        ({"body": BODY.replace("y = Neg(b)", "c = Neg(b) y = Exp(c)")}, 1, ["added Exp"]),
        ({"body": BODY.replace("x, w", "w, x")}, 1, []),
        ({"opset": 19}, 1, []),
    ],
)
def test_two_onnx_models(other, status, expected, tmp_path):
    outcome = passlens_command("diff", model(tmp_path / "a.onnx"), model(tmp_path / "b.onnx", **other), "--json")
    assert (outcome.status, listed(outcome)) == (status, expected)


def test_the_plain_report_says_what_changed(tmp_path):
    a, b = model(tmp_path / "a.onnx"), model(tmp_path / "b.onnx", BODY.replace("0.5", "0.25"))
    assert "~ LeakyRelu  leak  (alpha: 0.5 → 0.25)" in passlens_command("diff", a, b).out
    assert passlens_command("diff", a, a).out == "The graphs are the same.\n"


def test_a_dump_that_is_only_renumbered_shows_no_change(tmp_path):
    dump = next(example_named("dump-folder").path.glob("05_inline*"))
    text = re.sub(r"(%|para|CNode_|construct_)(\d+)", lambda m: f"{m[1]}{900 - int(m[2])}", dump.read_text("utf-8"))
    head, *graphs = text.split("subgraph attr:")
    (tmp_path / "b.ir").write_text("subgraph attr:".join([head, *reversed(graphs)]), "utf-8")
    outcome = passlens_command("diff", dump, tmp_path / "b.ir", "--json")
    assert (outcome.status, listed(outcome), outcome.json["warnings"]) == (0, [], [])


def test_a_changed_literal_changes_its_reader(tmp_path):
    for name, number in (("a", 2), ("b", 3)):
        (tmp_path / f"{name}.ir").write_text(f"%0(y) = Mul(%para1_x, I64({number}))\nReturn(%0)")
    report = compare(tmp_path / "a.ir", tmp_path / "b.ir").report()
    assert ([entry["name"] for entry in report["changed"]], report["others"]) == (["y"], [])


def test_what_cannot_be_compared(tmp_path):
    a, b = model(tmp_path / "a.onnx"), example_named("references").path
    outcome = passlens_command("diff", a, b)
    assert outcome.status == 2 and "is an ONNX model and" in outcome.err and "ANF program" in outcome.err
    assert "is a folder" in passlens_command("diff", a, tmp_path).err
    with pytest.raises(InputError, match="cannot be compared"):
        Pair(a, b)


def test_a_pair_is_one_inferred_pass(tmp_path):
    a, b = model(tmp_path / "a.onnx"), model(tmp_path / "b.onnx", "a = Mul(x, w) y = Neg(a)")
    trace = Pair(a, b).run()
    assert [(run.name, [step.why for step in run.steps]) for run in trace.runs] == [("b", ["Removes LeakyRelu."])]
    passlens.save(trace.result, tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx") == onnx.load(b)


def test_a_folder_of_snapshots_with_their_own_external_data(tmp_path):
    folder = tmp_path / "snapshots"
    folder.mkdir()
    bodies = {1: BODY, 2: BODY, 10: "a = Add(x, w) b = LeakyRelu<alpha=0.5>(a) c = Neg(b) d = Neg(c) y = Exp(d)"}
    for number, body in bodies.items():
        proto = onnx.load(model(folder / f"step_{number}.onnx", body))
        proto.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.full(3, number // 10, np.float32), "w"))
        onnx.save(
            proto,
            folder / f"step_{number}.onnx",
            save_as_external_data=True,
            location=f"{number}.bin",
            size_threshold=0,
        )
    runs = passlens_command("run", folder, "--json", "-o", tmp_path / "out.onnx").json["passes"]
    assert [(run["file"], run["steps"], run["nodes_after"]) for run in runs] == [
        ("step_1.onnx", 0, 3),
        ("step_2.onnx", 0, 3),
        ("step_10.onnx", 3, 5),
    ]
    assert onnx.load(tmp_path / "out.onnx") == onnx.load(folder / "step_10.onnx")
    with pytest.raises(InputError, match="between two files"):
        passlens.save(passlens.run(folder).state(1), tmp_path / "half.onnx")
