import json
import subprocess
import sys
from itertools import pairwise

import onnx
import pytest

from passlens_resources import EXAMPLES
from tests.support import passlens_command, run_process

CNN = EXAMPLES / "cnn.onnx"


def test_run_reports_a_chain_of_passes_and_writes_the_result(tmp_path):
    done = passlens_command("run", CNN, "-o", tmp_path / "out.onnx", "--json")
    passes = done.json["passes"]
    assert (done.status, done.json["error"], done.err) == (0, None, "")
    assert {"name", "steps", "nodes_before", "nodes_after", "seconds"} <= passes[0].keys()
    assert all(earlier["nodes_after"] == later["nodes_before"] for earlier, later in pairwise(passes))
    assert passes[0]["nodes_before"] == len(onnx.load(CNN).graph.node)
    assert passes[-1]["nodes_after"] == len(onnx.load(tmp_path / "out.onnx").graph.node)


def test_passes_runs_exactly_those_in_that_order(tmp_path):
    names = ["fuse-conv-bn", "eliminate-dead-code"]
    assert [
        run["name"] for run in passlens_command("run", CNN, "--passes", ",".join(names), "--json").json["passes"]
    ] == names
    assert passlens_command("run", CNN, "--passes", "none", "-o", tmp_path / "same.onnx", "--json").json["passes"] == []
    assert (tmp_path / "same.onnx").read_bytes() == CNN.read_bytes()


def test_a_written_config_reads_back(tmp_path):
    config = tmp_path / "passes.json"
    options = ["--disable", "fuse-conv-bn", "--set", "max_rounds=4"]
    written = passlens_command("passes", *options, "--write-config", config, "--json").json
    assert passlens_command("passes", CNN, "--config", config, "--json").json == written
    assert json.loads(config.read_text())["settings"] == {"max_rounds": 4}
    assert "fuse-conv-bn" not in passlens_command("run", CNN, "--config", config).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", CNN, "--disable", "fuse-conv-nb"], "Did you mean 'fuse-conv-bn'?"),
        (["run", CNN, "--set", "max_round=3"], "Did you mean 'max_rounds'?"),
        (["run", CNN, "--set", "max_rounds"], "KEY=VALUE"),
        (["run", CNN, "--shape", "image=1xax3"], "INPUT=1x3x224x224"),
        (["run", CNN, "--shape", "imag=1x3x32x32"], "image"),
        (["run", CNN, "-o", "/nonexistent/out.onnx"], "Cannot write /nonexistent/out.onnx"),
        (["run", CNN, "--jsno"], "--json"),
        (["run", "absent.onnx", "--json"], "Cannot read absent.onnx"),
        (["run"], "FILE"),
        (["rnu"], "Did you mean 'passlens run'?"),
        (["rnu", CNN], "Did you mean 'passlens run'?"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(arguments, said):
    done = passlens_command(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert said in done.err


def test_the_headless_commands_do_not_load_qt():
    script = f"from passlens_app.cli import main; import sys; main(['run', {str(CNN)!r}]); main(['--help'])\n"
    subprocess.run(
        [sys.executable, "-c", f"{script}assert 'PySide6' not in sys.modules"], check=True, capture_output=True
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("environment", [{}, {"QT_QPA_PLATFORM": "absent"}])
def test_with_no_display_it_says_so(environment):
    done = run_process(CNN, **environment)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "display" in done.err


def test_a_screenshot_needs_no_display(tmp_path):
    from PySide6.QtGui import QImage

    pictures = []
    for options in ([], ["--pass", "fuse-conv-bn", "--step", "2"]):
        done = run_process(CNN, "--screenshot", tmp_path / "window.png", "--size", "1280x800", *options)
        assert (done.status, done.err) == (0, "")
        pictures.append(QImage(str(tmp_path / "window.png")))
    assert pictures[0].size().toTuple() == (1280, 800)
    colours = [
        {picture.pixelColor(x, y).name() for x in range(330, 980) for y in range(130, 700, 2)} for picture in pictures
    ]
    removed = "#d55e00"
    assert len(colours[0]) > 50 and removed not in colours[0] and removed in colours[1]


@pytest.mark.parametrize(
    "options", [["--pass", "fuse-conv"], ["--disable", "nothing"], ["--pass", "fuse-conv-bn", "--step", "7"]]
)
def test_a_screenshot_of_something_that_is_not_there_is_refused(tmp_path, options):
    done = run_process(CNN, "--screenshot", tmp_path / "window.png", *options)
    assert (done.status, done.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
