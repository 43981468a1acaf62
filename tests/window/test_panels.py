import shutil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from passlens.debugger.messages import Position
from passlens.ir import Change
from passlens.passes import Status
from passlens_resources import EXAMPLES
from tests.support import passlens_command


def test_no_text_of_the_welcome_page_is_cut(start_window):
    user = start_window((1000, 700))
    user.window.show_welcome()
    user.qtbot.wait(20)
    labels = [label for tile in user.window.welcome.example_buttons.values() for label in tile.findChildren(QLabel)]
    assert labels
    assert [label.text() for label in labels if label.height() < label.heightForWidth(label.width())] == []


def test_a_filtered_pass_names_its_setting_and_offers_it(user):
    user.open_example("split-offload")
    filtered = [row for row in user.window.pipeline.summary.rows if row.status is Status.FILTERED]
    assert [row.name for row in filtered if not row.filters] == []
    user.navigator.go(Position("tensor-op-fusion"))
    assert "“optimize”" in user.settle().window.header.why.text()
    user.window.pass_settings.editors["optimize"].click()
    assert user.settle().navigator.row.status is Status.RAN


def test_inferred_types_do_not_bury_the_changes_of_a_text_diff(user):
    def marked_tanh():
        lines = []
        user.window.pipeline.ask("", "text_diff", user.navigator.shown.view, then=lines.extend)
        return user.settle() and [line for line in lines if "= Tanh" in line.text and line.change is not Change.NONE]

    user.open_example("branches").choose_pass("infer-shapes")
    assert len(marked_tanh()) == 2
    user.do("result")
    assert marked_tanh() == []


def test_a_table_of_settings_is_edited_line_by_line(cnn):
    key = "onednn-fusion.priorities"
    cnn.choose_pass("onednn-fusion").window.pass_settings.editors[key].setFocus()
    cnn.type("fp_conv_post_ops = 30").press(Qt.Key.Key_Return)
    assert cnn.window.pipeline.config.settings[key] == {"fp_conv_post_ops": 30}
    line = cnn.window.pass_settings.editors[key].lines["fp_conv_post_ops"]
    line.setFocus()
    line.clear()
    assert not cnn.press(Qt.Key.Key_Return).window.pipeline.config.settings.get(key)


def test_a_pass_that_was_just_moved_is_the_one_that_is_toggled(cnn):
    commands = cnn.choose_pass("fuse-conv-bn").window.commands
    commands["move-up"].trigger()
    commands["toggle-pass"].trigger()
    enabled = {entry.name: entry.enabled for entry in cnn.settle().window.pipeline.config.passes}
    assert (enabled["fuse-conv-bn"], enabled["fuse-matmul-add"]) == (False, True)


def test_the_list_survives_unloading_a_plugin(user):
    user.open_example("own-pass").do("remove-plugins")
    assert Position("square") not in user.window.pass_list.entries


def test_two_refused_changes_in_a_row_leave_the_last_good_pipeline(cnn):
    pipeline, good = cnn.window.pipeline, cnn.window.pipeline.config
    pipeline.change_settings({"max_rounds": 0})
    pipeline.change_settings({"max_rounds": -1})
    assert cnn.settle().window.pipeline.config == good
    assert cnn.window.banner.isVisible()
    assert "max_rounds" in cnn.window.banner.message.text()


def test_a_step_inside_a_fold_is_inspected_at_its_own_node(cnn):
    cnn.choose_pass("fuse-conv-bn").do("next-step").do("next-step")
    unfolded = cnn.window.inspector.inspection.name
    cnn.do("fold-1").do("previous-step").do("next-step")
    assert cnn.window.inspector.inspection.name == unfolded
    assert dict(cnn.window.inspector.inspection.sections)["Folded away"][0].text == "block1"


def test_a_plugin_that_still_fails_after_a_save_is_told_of_again(user, tmp_path):
    plugin = shutil.copy(EXAMPLES / "own_pass.py", tmp_path / "mine.py")
    plugin.write_text(plugin.read_text(encoding="utf-8").replace("== 2", "== two"), encoding="utf-8")
    user.open(EXAMPLES / "own-pass.onnxtxt", plugins=[plugin]).window.plugins.reload()
    assert user.settle().window.banner.isVisible()
    assert "'two'" in user.window.banner.message.text()


def test_panels_go_back_to_their_places(cnn):
    window, left = cnn.window, Qt.DockWidgetArea.LeftDockWidgetArea
    window.addDockWidget(left, window.docks["inspector"])
    cnn.do("passes").do("reset-docks")
    assert window.docks["passes"].isVisible()
    assert window.dockWidgetArea(window.docks["inspector"]) is Qt.DockWidgetArea.RightDockWidgetArea


def test_a_misspelt_selection_is_refused_with_the_nearest_name(tmp_path):
    result = passlens_command(EXAMPLES / "cnn.onnx", "--select", "/block1/Ad", "--screenshot", tmp_path / "x.png")
    assert result.status == 2
    assert "Did you mean '/block1/Add'?" in result.err
