import shutil
import tempfile
from pathlib import Path

import pytest

from passlens_resources import EXAMPLES


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "scratch"))
    folder.mkdir()
    return folder


def test_the_report_has_the_loaded_plugin_and_its_verdict_is_told(user, tmp_path, scratch):
    user.open_example("broken-pass").do("report").answer_dialog(tmp_path / "out.html")
    assert "Diverges" in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert user.window.banner.message.text().startswith(f"Saved {tmp_path / 'out.html'}. After step 3 of sink-scale")
    assert list(scratch.iterdir()) == []


def test_a_plugin_that_was_not_let_run_does_not_run_for_the_report(user, start_window, tmp_path):
    plugin = shutil.copy(EXAMPLES / "own_pass.py", tmp_path)
    user.open(EXAMPLES / "own-pass.onnxtxt", plugins=[plugin]).do("save-workspace").answer_dialog(tmp_path / "w")
    user.window.close()
    (tmp_path / "own_pass.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    start_window().open(tmp_path / "w.passlens").do("report").answer_dialog(tmp_path / "out.html")
    assert (tmp_path / "out.html").exists() and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("how", ["cancel", "quit"])
def test_a_report_that_is_stopped_leaves_nothing(cnn, tmp_path, scratch, how):
    cnn.do("report").type_path(tmp_path / "out.html")
    assert not cnn.window.commands["report"].isEnabled()
    cnn.do(how)
    assert list(scratch.iterdir()) == [] and not (tmp_path / "out.html").exists()


def test_a_report_that_is_refused_says_why(cnn, tmp_path):
    assert "name a .html file" in cnn.do("report").answer_dialog(tmp_path / "out.txt").window.banner.message.text()


def test_no_report_is_made_of_a_file_that_is_not_the_one_shown(user, tmp_path):
    user.open(Path(shutil.copy(EXAMPLES / "cnn.onnx", tmp_path / "model.onnx")))
    shutil.copy(EXAMPLES / "near-misses.onnx", tmp_path / "model.onnx")
    refusals = []
    user.window.pipeline.failed.connect(refusals.append)
    user.do("report").answer_dialog(tmp_path / "out.html")
    assert "Reload it first" in refusals[0] and not (tmp_path / "out.html").exists()
    user.do("reload").do("report").answer_dialog(tmp_path / "out.html")
    assert (tmp_path / "out.html").exists()
