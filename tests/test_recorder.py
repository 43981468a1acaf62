import re
from pathlib import Path

import onnx
import onnx_ir
import pytest

import passlens
from passlens.debugger.examples import example_named
from tests.dialects.onnx.helpers import model
from tests.support import AWKWARD_NAME, REPOSITORY

GRAPH = "(float[2,32] x) => (float[2,32] y) { a = MatMul(x, w) b = Identity(a) y = Relu(b) }"


def test_snapshots_open_as_a_timeline(tmp_path):
    proto, recorder = model(GRAPH, w=(32, 32)), passlens.Recorder(tmp_path / "new")
    before = proto.SerializeToString()
    assert recorder.snapshot("start", proto).SerializeToString() == before == recorder.files[0].read_bytes()
    proto.graph.node[2].op_type = "Tanh"
    recorder.snapshot(f"../{AWKWARD_NAME}", onnx_ir.from_proto(proto))
    recorder.snapshot("start", passlens.run(recorder.files[1]).result)
    trace = passlens.run(recorder.folder)
    assert [(bool(run.steps), run.nodes_after) for run in trace.runs] == [(False, 3), (True, 3), (True, 2)]
    with pytest.raises(passlens.InputError, match="holds snapshots already"):
        passlens.Recorder(recorder.folder)


def test_external_data_is_taken_along_or_refused(tmp_path):
    path, recorder = tmp_path / "m.onnx", passlens.Recorder()
    onnx.save(model(GRAPH, w=(32, 32)), path, save_as_external_data=True)
    recorder.snapshot("path", path)
    recorder.snapshot("ir", onnx_ir.load(path))
    assert len({onnx.load(file).graph.initializer[0].raw_data for file in (path, *recorder.files)}) == 1
    with pytest.raises(passlens.InputError, match="in another file"):
        recorder.snapshot("bare", onnx.load(path, load_external_data=False))
    folder = recorder.folder
    del recorder
    assert not folder.exists()


def test_the_manuals_script_opens_the_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(model(GRAPH, w=(32, 32)), "model.onnx")
    script = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/plugins.md").read_text("utf-8"), re.DOTALL)[-1]
    exec(script.replace("show(recorder)", "show(recorder, '--pass=001_with_shapes', '--screenshot=shot.png')"), {})
    assert Path("shot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["own-pass", "fusion-priority"])
def test_a_trace_opens_with_its_pipeline(name, tmp_path):
    example = example_named(name)
    trace = passlens.run(example.path, **example.pipeline)
    busy = [run.name for run in trace.runs if run.steps][-1]
    passlens.show(trace, f"--pass={busy}", f"--screenshot={tmp_path / 'shot.png'}")
    assert (tmp_path / "shot.png").exists()


def test_a_trace_opens_after_its_file_was_overwritten(tmp_path):
    onnx.save(model(GRAPH, w=(32, 32)), path := tmp_path / "model.onnx")
    trace = passlens.run(path)
    path.write_text("gone")
    passlens.show(trace, "--pass=eliminate-identity", "--step=1", f"--screenshot={tmp_path / 'shot.png'}")
    assert (tmp_path / "shot.png").exists()


def test_what_cannot_be_shown_is_said():
    with pytest.raises(passlens.InputError, match="not a model"):
        passlens.show(3)
    with pytest.raises(passlens.InputError, match="no snapshot"):
        passlens.show(passlens.Recorder())
    with pytest.raises(passlens.InputError, match="--size takes"):
        passlens.show(model(GRAPH, w=(32, 32)), "--size=big")
