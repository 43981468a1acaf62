"""What the window does for the dialects other than ONNX, and for two files."""

import json

import onnx
from PySide6.QtCore import Qt

from passlens.ir import Change
from passlens.picture.scene import Kind
from passlens_app.launch import Launch
from passlens_resources import EXAMPLES


def frames(user):
    return [piece.frame.scope[0] for piece in user.pane.pieces_in(user.camera.region()) if piece.frame]


def test_each_function_is_a_box_that_folds_and_a_call_leads_to_it(user):
    user.open_example("references").do("original").do("fit")
    functions = set(frames(user))
    assert len(functions) > 2
    call = next(card for card in user.cards() if card.opens is not None)
    user.double_click(call)
    assert user.window.inspector.inspection.name in functions
    assert {card.scope[0] for card in user.do("fold-1").do("fit").cards() if card.kind is Kind.FOLD} <= functions
    assert any(card.kind is Kind.FOLD for card in user.cards())


def test_plumbing_can_be_hidden(user, tmp_path):
    (tmp_path / "typed.ir").write_text(
        "subgraph @f(%para1_w, %para2_u) {\n  %0 = Load(%para1_w, %para2_u)\n  %1 = Neg(%0)\n  Return(%1)\n}\n"
    )
    assert "Load" in {card.title for card in user.open(tmp_path / "typed.ir").cards()}
    titles = {card.title for card in user.do("hide_plumbing").cards()}
    assert "Load" not in titles and "Neg" in titles


def test_a_dump_folder_hides_idle_steps_and_gives_source_lines(user):
    user.open_example("dump-folder")
    assert user.window.pass_list.hides_idle
    assert "inferred" in user.do("next-step").window.header.why.text()
    assert ".py" in user.find("op:Mul").inspector
    assert "HISTORY" in user.inspector


def test_a_priority_changes_the_partitions_at_once(user, tmp_path):
    def partition_of_the_add():
        user.do("result").find("op:Add")
        return dict(user.window.inspector.inspection.sections)["Partition"][0].text

    assert user.open_example("fusion-priority") and partition_of_the_add() == "fp_pool_post_ops"
    assert "claimed first" in user.inspector
    box = user.choose_pass("fp_conv_post_ops").window.pass_settings.editors["priority"]
    box.setFocus()
    box.selectAll()
    user.type("12").press(Qt.Key.Key_Return)
    assert partition_of_the_add() == "fp_conv_post_ops"
    user.window.pipeline.change_settings({"library_hash": "a" * 40})
    user.settle().window.files.export_config(user.window.pipeline.file.config_exports[0])
    user.answer_dialog(tmp_path / "dnnl_graph_passes.json")
    exported = json.loads((tmp_path / "dnnl_graph_passes.json").read_text())
    assert next(entry for entry in exported["passes"] if entry["pass_name"] == "fp_conv_post_ops")["priority"] == 12


def test_two_files_open_side_by_side(user, tmp_path):
    model = onnx.load(EXAMPLES / "cnn.onnx")
    next(node for node in model.graph.node if node.name == "/block2/Relu").op_type = "Tanh"
    onnx.save(model, tmp_path / "other.onnx")
    user.window.pipeline.open(Launch.of_paths([EXAMPLES / "cnn.onnx", tmp_path / "other.onnx"]))
    assert user.settle().navigator.shown.counts == {Change.CHANGED: 1}
    assert [user.card("/block2/Relu", side).title for side in (0, 1)] == ["Relu", "Tanh"]
