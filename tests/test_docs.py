"""The commands and the Python in the README and the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

import passlens
from passlens_app.commands import command_names
from passlens_resources import EXAMPLES
from tests.support import REPOSITORY, run_process

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# tests/test_plugins.py and tests/test_recorder.py run the listings of plugins.md; dataset.md's needs MindSpore.
PYTHON_RUN_ELSEWHERE = ("plugins.md", "dataset.md")
SAMPLES = {
    "pipeline.json": "split-offload.json",
    "graph-100001.json": "fusion-priority.json",
    "0009_4_abstract_specialize.ir": "references.ir",
}


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)[^\n]*\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [text for kind, text in fenced if kind == language]


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("passlens ")]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that the docs suppose their reader to have."""
    monkeypatch.chdir(tmp_path)
    model = onnx.load(EXAMPLES / "cnn.onnx")
    for dim, name in zip(model.graph.input[0].type.tensor_type.shape.dim[2:], ("height", "width"), strict=True):
        dim.dim_param = name
    (tmp_path / "snapshots").mkdir()
    for name in ("model.onnx", "before.onnx", "snapshots/1.onnx"):
        onnx.save(model, name)
    for name in ("after.onnx", "snapshots/2.onnx"):
        passlens.save(passlens.run("model.onnx").result, name)
    np.savez("real.npz", image=np.random.default_rng(0).normal(size=(1, 3, 32, 32)).astype(np.float32))
    for name, example in SAMPLES.items():
        shutil.copy(EXAMPLES / example, name)
    docs = REPOSITORY / "docs"
    (tmp_path / "my_pass.py").write_text(blocks(docs / "plugins.md", "python")[0], encoding="utf-8")
    (tmp_path / "my-npu.toml").write_text(blocks(docs / "target-files.md", "toml")[0], encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run(page, readers_folder):
    for arguments in commands(page):
        opens_window = arguments[0] not in command_names() and "--screenshot" not in arguments
        done = run_process(*arguments, *["--screenshot", "window.png"] * opens_window)
        assert done.status == (1 if arguments[0] == "diff" else 0), f"{arguments}: {done.err}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name not in PYTHON_RUN_ELSEWHERE],
    ids=lambda page: page.name,
)
def test_python_runs(page, readers_folder):
    done = subprocess.run(
        [sys.executable, "-"], input="\n".join(blocks(page, "python")), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr


def test_no_command_hides_in_an_unmarked_block():
    assert [
        page.name for page in PAGES if any(re.search("^passlens ", text, re.MULTILINE) for text in blocks(page, ""))
    ] == []


def test_the_documented_config_is_taken(readers_folder):
    [text] = blocks(REPOSITORY / "docs/file-formats.md", "json")
    trace = passlens.run("model.onnx", config=text)
    assert [node.name for node in trace.result.with_op("BatchNormalization")] == ["/stem/bn/BatchNormalization"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        other = page.parent / target if target else page
        assert other.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", other.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
