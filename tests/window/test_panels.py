import shutil

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from passlens.debugger.messages import Position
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
    row = next(row for row in user.window.pipeline.summary.rows if row.status is Status.FILTERED and row.filters)
    user.navigator.go(Position(row.name))
    assert f"“{row.filters[0].title}”" in user.settle().window.header.why.text()
    assert row.filters[0].key in user.window.pass_settings.editors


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
    passes = cnn.choose_pass("fuse-conv-bn").window.pass_list
    passes.move_pass(-1)
    passes.toggle_pass()
    enabled = {entry.name: entry.enabled for entry in cnn.settle().window.pipeline.config.passes}
    assert (enabled["fuse-conv-bn"], enabled["fuse-matmul-add"]) == (False, True)


def test_the_list_survives_unloading_a_plugin(user):
    user.open_example("own-pass").do("remove-plugins")
    assert Position("square") not in user.window.pass_list.entries


def test_a_plugin_that_still_fails_after_a_save_is_told_of_again(user, tmp_path):
    plugin = shutil.copy(EXAMPLES / "own_pass.py", tmp_path / "mine.py")
    plugin.write_text(plugin.read_text(encoding="utf-8").replace("== 2", "== two"), encoding="utf-8")
    user.open(EXAMPLES / "own-pass.onnxtxt", plugins=[plugin]).window.extensions.reload()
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
