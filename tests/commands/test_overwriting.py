import shutil

import onnx
import pytest

from passlens_resources import EXAMPLES
from tests.support import passlens_command, run_process


@pytest.mark.parametrize(
    "words",
    [
        "passes graph.json --write-config graph.json",
        "passes graph.json --export-config link.json",
        "passes model.onnxtxt --plugin own.py --write-config own.py",
        "run graph.json --config config.json -o config.json",
        "run model.onnxtxt --plugin own.py -o own.py",
        "check model.onnxtxt --target nnapi --plugin own.py --csv own.py",
        "run heavy.onnx -o heavy.data",
        "check heavy.onnx --target nnapi --csv heavy.data",
        "passes heavy.onnx --write-config heavy.data",
        "open graph.json --screenshot link.json",
    ],
)
def test_no_command_writes_over_another_kind_of_input(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "fusion-priority.json", "graph.json")
    shutil.copy(EXAMPLES / "own-pass.onnxtxt", "model.onnxtxt")
    shutil.copy(EXAMPLES / "own_pass.py", "own.py")
    onnx.save(onnx.load(EXAMPLES / "cnn.onnx"), "heavy.onnx", save_as_external_data=True, location="heavy.data")
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "link.json").symlink_to("graph.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = run_process(*words.split())
    assert (outcome.status, f"{words.split()[-1]} is an input" in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_config_can_be_brought_up_to_date_in_place(tmp_path):
    (config := tmp_path / "config.json").write_text("{}")
    assert passlens_command("passes", "--config", config, "--write-config", config).status == 0
    assert "fold-constants" in config.read_text()
