"""Each reader, with each way in which a whole file can be wrong."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from google.protobuf import text_format

from passlens.debugger.messages import Position
from passlens.debugger.workspace import Input, Place, Workspace, is_workspace
from passlens.errors import InputError
from passlens_resources import EXAMPLES
from tests.bad_input.opening import use_fully
from tests.dialects.onednn.graphs import graph_document
from tests.support import passlens_command

MODEL, FUSIONS = EXAMPLES / "cnn.onnx", EXAMPLES / "fusion-priority.json"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
FILE = object()


def copy_of(source):
    return lambda path: shutil.copy(source, path)


def made_by(*arguments):
    return lambda path: passlens_command(*arguments, path)


def protobuf_text(path):
    path.write_text(text_format.MessageToString(onnx.parser.parse_model((EXAMPLES / "branches.onnxtxt").read_text())))


GRAPH_COMMANDS = [("run", FILE), ("passes", FILE), ("check", FILE, "--target", "dpico"), ("diff", FILE, FILE)]
READERS = {
    "model.onnx": (copy_of(MODEL), GRAPH_COMMANDS),
    "model.onnxtxt": (copy_of(EXAMPLES / "branches.onnxtxt"), GRAPH_COMMANDS),
    "model.txtpb": (protobuf_text, GRAPH_COMMANDS),
    "dataset.json": (copy_of(EXAMPLES / "two-caches.json"), GRAPH_COMMANDS),
    "onednn.json": (copy_of(FUSIONS), GRAPH_COMMANDS),
    "program.ir": (copy_of(EXAMPLES / "references.ir"), GRAPH_COMMANDS),
    "config.json": (made_by("passes", MODEL, "--write-config"), [("run", MODEL, "--config", FILE)]),
    "library.json": (
        made_by("passes", FUSIONS, "--set", "library_hash=N/A", "--export-config"),
        [("run", FUSIONS, "--config", FILE)],
    ),
    "target.toml": (copy_of(EXAMPLES.parent / "targets/dpico.toml"), [("check", MODEL, "--target", FILE)]),
    "work.passlens": (Workspace(inputs=(Input(str(MODEL)),)).write, [(FILE, "--screenshot", "out.png")]),
}


def emptied(path):
    path.write_bytes(b"")
    return "is empty"


def replaced_by_a_pointer(path):
    path.write_bytes(LFS_POINTER)
    return "Git LFS pointer"


def replaced_by_a_picture(path):
    path.write_bytes(PNG)
    return "not"


def replaced_by_a_folder(path):
    path.unlink()
    path.mkdir()
    return ""


def removed(path):
    path.unlink()
    return ""


def made_unreadable(path):
    path.chmod(0)
    if os.access(path, os.R_OK):
        pytest.skip("this user can read any file")
    return "Permission denied"


def cut_off(path):
    """A program is shown as far as it goes, and oneDNN reads its config in the same way."""
    if path.name in ("program.ir", "library.json"):
        pytest.skip("what is left can be used")
    content = path.read_bytes()
    path.write_bytes(content[: content.index(b"[", len(content) // 2) + 1] if path.suffix == ".toml" else content[:-40])
    return ""


DAMAGES = [emptied, replaced_by_a_pointer, replaced_by_a_picture, replaced_by_a_folder, removed, made_unreadable]


@pytest.mark.parametrize("damage", [*DAMAGES, cut_off])
@pytest.mark.parametrize("name", READERS)
def test_one_message_names_the_file_and_the_cause(name, damage, tmp_path):
    path = tmp_path / name
    make, commands = READERS[name]
    make(path)
    cause = damage(path)
    for command in commands:
        outcome = passlens_command(*(path if word is FILE else word for word in command))
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1), outcome.err
        assert str(path) in outcome.err and cause in outcome.err


@pytest.mark.parametrize("name", [name for name in READERS if name != "work.passlens"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, tmp_path):
    clean, saved = tmp_path / name, tmp_path / "мои 模型 (2)" / name.upper()
    make, (command, *_) = READERS[name]
    make(clean)
    saved.parent.mkdir()
    content = clean.read_bytes()
    saved.write_bytes(content if clean.suffix == ".onnx" else b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    reports = [passlens_command(*(path if w is FILE else w for w in command), "--json").json for path in (clean, saved)]
    key = "nodes" if command[0] == "check" else "nodes_after"
    assert reports[0][key] == reports[1][key]
    assert reports[0].get("partitions") == reports[1].get("partitions")


def onnx_text(body):
    return f'<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) {{ {body} }}'


BROKEN_GRAPHS = {
    "cycle.onnxtxt": onnx_text("a = Add(x, b) b = Relu(a) y = Neg(b)"),
    "dangling.onnxtxt": onnx_text("y = Add(x, b)"),
    "cycle.json": json.dumps(graph_document("a = Add x b; b = ReLU a; y = Tanh b")),
    "cycle.ir": "%0 = Add(%para1_x, %1)\n%1 = Neg(%0)\nReturn(%1)",
    "dangling.ir": "%0 = Add(%para1_x, %7)\nReturn(%0)",
    "cut.ir": (EXAMPLES / "references.ir").read_text()[:700],
}


def assert_shown_but_not_rewritten(path):
    commands = [("run", path), ("diff", path, path)]
    commands += [("check", path, "--target", "nnapi")] if "onnx" in path.suffix else []
    errors = []
    for command in commands:
        outcome, plain = passlens_command(*command, "--json"), passlens_command(*command)
        assert (outcome.status, plain.status, outcome.json["error"]["pass"]) == (1, 1, "read")
        assert plain.err.count(outcome.json["error"]["message"]) == 1 and str(path) in plain.err
        errors.append(outcome.json["error"])
    assert all(error == errors[0] for error in errors)
    assert use_fully(path).steps == []
    return errors[0]["message"]


@pytest.mark.parametrize("name", BROKEN_GRAPHS)
def test_a_broken_graph_is_shown_but_not_rewritten(name, tmp_path):
    path, out = tmp_path / name, tmp_path / f"as it is {name}"
    path.write_text(BROKEN_GRAPHS[name])
    assert_shown_but_not_rewritten(path)
    kept = passlens_command("run", path, "--passes", "none", "-o", out, "--json")
    assert kept.status == 0 and "error" in [remark["outcome"] for remark in kept.json["remarks"]]
    assert passlens_command("diff", path, out, "--json").json["same"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(removed, "no such file"), (emptied, "are wanted"), (cut_off, "are wanted"), (replaced_by_a_pointer, "LFS")],
)
def test_external_data_that_cannot_be_used(damage, cause, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load(MODEL), path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    damage(tmp_path / "weights.bin")
    message = assert_shown_but_not_rewritten(path)
    assert "weights.bin" in message and cause in message


@pytest.mark.parametrize("damage", [emptied, replaced_by_a_pointer, made_unreadable])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("source", [MODEL, EXAMPLES / "references.ir"])
def test_a_bad_file_in_a_folder_is_named_and_skipped(source, place, damage, tmp_path):
    paths = [Path(shutil.copy(source, tmp_path / f"step_000{number}{source.suffix}")) for number in range(3)]
    cause = damage(paths[place])
    outcome = passlens_command("run", tmp_path, "--json")
    [warning] = [each["message"] for each in outcome.json["remarks"] if each["outcome"] == "warning"]
    assert outcome.status == 0 and str(paths[place]) in warning and cause in warning
    for path in {*paths} - {paths[place]}:
        damage(path)
    outcome = passlens_command("run", tmp_path)
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize("damage", [*DAMAGES, cut_off])
def test_inputs_for_verify(damage, tmp_path):
    np.savez(path := tmp_path / "inputs.npz", image=np.zeros((1, 3, 32, 32), np.float32))
    damage(path)
    outcome = passlens_command("verify", MODEL, "--inputs", path)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1) and str(path) in outcome.err


def test_half_a_character_in_json_is_refused_with_its_place(tmp_path):
    (path := tmp_path / "p.json").write_text('{"a": "\\\\ud800 \\ud83d\\ude00",\n"op_type": "\\ud800"}')
    assert "line 2, column 13: not valid JSON: \\ud800 is half" in passlens_command("run", path).err


def test_a_workspace_without_its_input_says_which(tmp_path):
    Workspace(inputs=(Input(str(tmp_path / "gone.onnx")),)).write(path := tmp_path / "work.passlens")
    with pytest.raises(InputError, match=r"gone\.onnx, the input of .*work\.passlens, is missing"):
        Workspace.read(path).require_inputs(path)


def test_a_workspace_named_json_is_known_in_any_order_of_keys(tmp_path):
    Workspace(inputs=(Input(str(MODEL), "0" * 300),)).write(path := tmp_path / "work.json")
    path.write_text(json.dumps(dict(reversed(json.loads(path.read_text()).items()))))
    assert is_workspace(path) and not is_workspace(FUSIONS)


def test_an_unknown_key_is_compared_with_those_of_its_own_object():
    outcome = passlens_command("run", MODEL, "--config", '{"passes": [{"name": "fold-constants", "skip": true}]}')
    assert (
        "at passes[0]: Unknown key 'skip'. Choose from: disabled_rules, enabled, name, plugin, priority." in outcome.err
    )


@pytest.mark.parametrize("graph", [FUSIONS, MODEL, EXAMPLES / "two-caches.json"])
def test_a_graph_is_no_config(graph):
    outcome = passlens_command("run", graph, "--config", graph)
    assert outcome.status == 2 and str(graph) in outcome.err


@pytest.mark.parametrize("view", [Place(Position("a", step=-9)), Place(offset=(0, 1e300)), Place(zoom=0)])
def test_a_place_that_cannot_be_is_refused(view, tmp_path):
    Workspace(inputs=(Input(str(MODEL)),), view=view).write(path := tmp_path / "work.passlens")
    with pytest.raises(InputError, match=r"work\.passlens, at view\."):
        Workspace.read(path)


def test_a_closure_that_nothing_names_goes_with_its_owner(tmp_path):
    (path := tmp_path / "program.ir").write_text(
        "subgraph @main(%x) {\n%0 = Switch(Bool(1), %x, @f)\nReturn(%0)\n}\n"
        "subgraph @f(%y) {\n%0(v) = Neg(%y)\nReturn(%0)\n}\n"
        "subgraph @dead() {\n%0 = Add($(@f:v), $(@f:y))\nReturn(%0)\n}\n"
    )
    trace = use_fully(path)
    assert trace.error is None and [graph.name for graph in trace.result.graphs()] == ["main"]
