"""Terminals, pipes, links and full disks, with the command as a process of its own."""

import json
import os
import subprocess
import sys

import onnx
import pytest

from passlens.json_text import indented
from passlens_resources import EXAMPLES
from tests.support import passlens_command, run_process

MODEL, PIPELINE = EXAMPLES / "cnn.onnx", EXAMPLES / "two-caches.json"
COMMAND = [sys.executable, "-m", "passlens_app"]
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's pipes, links and limits")


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_terminal_that_is_not_utf_8(encoding, tmp_path):
    for name, body in (("a", "%0(图) = Neg(%para1_x)\nReturn(%0)"), ("b", "Return(%para1_x)")):
        (tmp_path / f"{name}.ir").write_text(body, "utf-8")
    outcome = run_process("diff", tmp_path / "a.ir", tmp_path / "b.ir", PYTHONIOENCODING=encoding)
    assert (outcome.status, outcome.err) == (1, "") and "- Neg  \\u56fe" in outcome.out


@on_posix
@pytest.mark.parametrize("options", [[], ["--json"], ["-o", "/dev/stdout"]])
def test_a_closed_pipe_is_no_error(options):
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([*COMMAND, "run", PIPELINE, *options], stdout=write_end, stderr=subprocess.PIPE, check=False)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, b"")


@on_posix
@pytest.mark.parametrize("has_data_file", [False, True])
def test_a_full_disk_loses_nothing_and_leaves_no_draft(has_data_file, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(onnx.load(MODEL), path, save_as_external_data=has_data_file, location="model.onnx.data")
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *COMMAND, "run", path, "-o", path]
    done = subprocess.run(limited, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and f"Cannot write {path}" in done.stderr
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


@on_posix
def test_a_result_on_standard_output_has_it_to_itself():
    outcome = run_process("run", PIPELINE, "-o", "/dev/stdout")
    assert (outcome.status, outcome.json["op_type"]) == (0, "Top") and "nodes before" in outcome.err


@on_posix
def test_writing_through_a_link_keeps_the_link(tmp_path):
    real, link = tmp_path / "real" / "out.onnx", tmp_path / "link.onnx"
    real.parent.mkdir()
    link.symlink_to(real)
    onnx.save(onnx.load(MODEL), tmp_path / "in.onnx", save_as_external_data=True, location="in.data")
    assert passlens_command("run", tmp_path / "in.onnx", "--passes", "none", "-o", link).status == 0
    assert link.is_symlink() and onnx.load(real).graph.node == onnx.load(MODEL).graph.node
    assert passlens_command("diff", MODEL, link).status == 0


@on_posix
def test_a_pipe_as_the_graph_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "model.onnx")
    assert "is a pipe or a device" in passlens_command("run", tmp_path / "model.onnx").err


def test_a_folder_as_the_output(tmp_path):
    outcome = passlens_command("run", PIPELINE, "-o", tmp_path)
    assert (outcome.status, outcome.err) == (2, f"passlens: Cannot write {tmp_path}: it is a folder.\n")


def test_a_bug_of_ours_ends_in_one_line(monkeypatch):
    monkeypatch.setattr("passlens.debugger.report.run_report", lambda *_: {}["oops"])
    outcome = passlens_command("run", PIPELINE)
    assert (outcome.status, outcome.err.count("\n")) == (70, 1) and "a bug in Passlens (KeyError" in outcome.err
    monkeypatch.setenv("PASSLENS_TRACEBACK", "1")
    assert "Traceback" in passlens_command("run", PIPELINE).err


def test_json_is_printed_as_python_would():
    value = {"a": [1, 2.5, (), {}, [None, True, {"图": 'x"'}]], 3: {"b": [[float("inf")]]}, None: MODEL}
    assert indented(value) == json.dumps(value, indent=2, default=str)
    assert json.loads(indented([float("nan")], strict=True)) == ["nan"]
