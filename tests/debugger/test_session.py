import gc
import json
from collections import Counter

import pytest

from passlens.debugger.document import Document
from passlens.debugger.messages import Offload, View
from passlens.debugger.session import Session
from passlens.debugger.timeline import Timeline, position_of
from passlens.ir import Module, Outcome
from passlens.offload.verdict import WhatIf
from passlens.picture.arrangement import Arrangement, Folding
from passlens.picture.items import Item, Wire
from passlens_resources import EXAMPLES
from tests.support import run_process

BREAKS_A_TYPE = """
from passlens import plugins

@plugins.graph_pass
def mistype(context):
    for node in context.module.with_op("Softmax"):
        with context.step("mistype", "On purpose.", [node]) as editor:
            editor.update(node, op="Not")
"""


@pytest.fixture
def garbage():
    """Counts, by type, what only a full collection would free."""

    def count():
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        return Counter(map(type, gc.garbage))

    gc.collect()
    gc.disable()
    yield count
    gc.set_debug(0)
    gc.garbage.clear()
    gc.enable()


def test_layouts_and_traces_that_make_way_are_freed_at_once(garbage, monkeypatch):
    monkeypatch.setattr("passlens.debugger.stage.MOST_KEPT", 2)
    document = Document(EXAMPLES / "cnn.onnx")
    session, summary = Session.finished(document, document.configure())
    timeline = Timeline(summary)
    for arrangement in (Arrangement(), Arrangement(folding=Folding(1)), Arrangement(changes_only=True)):
        for row in summary.rows:
            session.scenery(timeline.view(position_of(row), arrangement))
    for number in range(2, 8):
        session.run(document.configure(disable=["infer-shapes"][: number % 2]), number)
        session._runner.wait()
    found = garbage()
    assert (found[Item], found[Wire], found[Module]) == (0, 0, 0)


def test_a_finished_session_has_the_errors_that_its_passes_brought(tmp_path):
    (plugin := tmp_path / "mistype.py").write_text(BREAKS_A_TYPE)
    document = Document(EXAMPLES / "cnn.onnx")
    session, summary = Session.finished(document, document.configure(plugins=[plugin]))
    assert [row.name for row in summary.rows if row.problems] == ["mistype"]
    assert "It came with step 1 of mistype" in session.trace_of(View(1)).find("mistype").remarks[0].message


@pytest.mark.parametrize("command", [["shot", "-o"], ["open", "--screenshot"]])
def test_an_unknown_pass_is_blamed_on_the_workspace_that_names_it(command, tmp_path):
    stored = {"format": "passlens-workspace", "version": 1, "inputs": [{"path": str(EXAMPLES / "cnn.onnx")}]}
    (path := tmp_path / "review.passlens").write_text(json.dumps(stored | {"config": {"passes": [{"name": "fold"}]}}))
    outcome = run_process(command[0], path, command[1], tmp_path / "out.png")
    assert (outcome.status, f"{path}: Unknown pass 'fold'." in outcome.err) == (2, True)


def test_an_unknown_size_reads_alike_in_a_message_and_its_value(tmp_path):
    head = '<ir_version: 8, opset_import: ["": 17]> g (float[n, 4] x) => (float[n, 4] y)'
    (path := tmp_path / "model.onnxtxt").write_text(head + "{ y = Softmax(x) }")
    document = Document(path)
    session, _ = Session.finished(document, document.configure(passes=[]))
    [softmax] = document.module.with_op("Softmax")
    rows = dict(session.inspect(View(1, offload=Offload("nnapi", WhatIf())), softmax.id).sections)["Offload"]
    [failed] = [row for row in rows if row.outcome is Outcome.FAILED]
    assert "[?, 4]" in failed.text and "value [?, 4]" in failed.note
