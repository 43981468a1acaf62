import re
from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QInputDialog, QMenu

from passlens.picture.scene import Side
from tests.window.typist import Typist

Key, Modifier = Qt.Key, Qt.KeyboardModifier
PARTS = ["pass_list", "pass_settings", "banner", "graph", "scrubber", "inspector", "tables", "status"]


def repeated(things):
    return [thing for thing, count in Counter(things).items() if count > 1]


def test_no_two_actions_share_a_shortcut_or_a_letter_of_a_menu(cnn):
    bar = cnn.window.menuBar()
    keys = [keys.toString() for _, action in cnn.window.commands.listed() for keys in action.shortcuts()]
    assert repeated(keys) == []
    letters = [
        (menu.title() if menu is not bar else "", letter.lower())
        for menu in (bar, *bar.findChildren(QMenu))
        if menu is bar or menu.title()
        for action in menu.actions()
        for letter in re.findall(r"&(\w)", action.text())
    ]
    assert repeated(letters) == []


def test_going_to_a_panel_focuses_it_and_never_hides_it(cnn):
    window = cnn.window
    for _ in range(2):
        assert cnn.press(Key.Key_1, Modifier.AltModifier) and window.pass_list.hasFocus()
    assert cnn.press(Key.Key_2, Modifier.AltModifier) and window.inspector.page.hasFocus()
    assert cnn.press(Key.Key_3, Modifier.AltModifier) and window.tables.isAncestorOf(window.focusWidget())
    assert cnn.press(Key.Key_J, Modifier.ControlModifier) and not window.tables.isVisible()


def test_the_pass_list_keeps_home_and_ignores_stray_letters(cnn):
    cnn.choose_pass("fuse-conv-bn")
    assert cnn.press(Key.Key_E).title.startswith("fuse-conv-bn")
    assert cnn.press(Key.Key_Home).title == "Original graph"


def test_the_keyboard_follows_the_state_after_through_every_mode(cnn):
    cnn.do("original").do("focus-graph").do("next-pass")
    assert cnn.window.focusWidget().side is Side.AFTER
    assert cnn.do("text").window.graph.text_diff.hasFocus()
    assert cnn.do("side-by-side").window.focusWidget().side is Side.AFTER


def test_a_note_is_written_without_the_mouse(cnn):
    dialog = cnn.find("/block1/Add").do("note").window.findChild(QInputDialog)
    cnn.qtbot.waitUntil(lambda: QApplication.activeWindow() is dialog)
    cnn.qtbot.keyClicks(dialog.focusWidget(), "Look")
    cnn.qtbot.keyClick(dialog.focusWidget(), Key.Key_Return, Modifier.ControlModifier)
    assert [note.text for note in cnn.settle().window.keeper.desk.notes] == ["Look"]


def test_tab_goes_from_a_pass_to_its_settings(cnn):
    cnn.choose_pass("fuse-activation").press(Key.Key_Tab)
    assert cnn.window.focusWidget() is next(iter(cnn.window.pass_settings.editors.values()))


@pytest.fixture
def busy(user):
    """With every panel in use, and a message."""
    user.open_example("npu-segments").window.banner.tell("Look", user.window.commands["reload"])
    return user


def part_of(window, widget):
    return next((name for name in PARTS if getattr(window, name).isAncestorOf(widget)), "other")


@pytest.mark.parametrize("table", ["offload", "notes", "log"])
def test_tab_goes_round_in_reading_order_and_each_stop_shows_it(busy, table):
    keys, window = Typist(busy), busy.do(f"table-{table}").window
    stops = [keys.press("Alt+1").focused]
    for _ in range(100):
        left, looked = keys.focused, keys.focused.grab().toImage()
        if keys.press("Tab").focused is not left:
            assert left.grab().toImage() != looked, left
            if keys.focused is stops[0]:
                break
            stops.append(keys.focused)
    assert list(dict.fromkeys(part_of(window, stop) for stop in stops)) == PARTS
    assert keys.focused is stops[0]
    back = [keys.press("Shift+Backtab").focused for _ in range(60)]
    assert list(dict.fromkeys(back)) == stops[::-1]


def test_f6_goes_round_the_panels_both_ways(busy):
    keys = Typist(busy).press("Alt+1")
    parts = [part_of(busy.window, keys.press(key).focused) for key in ["F6"] * 5 + ["Shift+F6"]]
    assert parts == ["banner", "graph", "inspector", "tables", "pass_list", "tables"]


def test_the_tables_take_the_keyboard_and_give_it_back(cnn):
    keys, tables = Typist(cnn), cnn.window.tables
    assert keys.press("Ctrl+J").focused is tables.findings
    assert keys.press("Ctrl+Tab").focused is tables.groups
    assert keys.press("Ctrl+PgUp", "Ctrl+PgUp").focused is cnn.window.plugins.log
    assert keys.press("Ctrl+J").focused is cnn.pane


def test_one_line_after_another_is_deleted(cnn):
    keys = Typist(cnn).press("}", "Ctrl+F9", "}", "Ctrl+F9", "}", "Ctrl+F9").command("table breakpoints")
    first = cnn.window.keeper.desk.breakpoints[0]
    keys.press("Down", "Del", "Del")
    assert cnn.window.keeper.desk.breakpoints == (first,)


def test_several_nodes_are_selected_and_a_name_is_copied(cnn):
    keys = Typist(cnn).press("Ctrl+F").enter("/stem/conv/Conv").press("Space", "Ctrl+Down", "Ctrl+Down", "Ctrl+C")
    assert QApplication.clipboard().text() == "/stem/Relu"
    assert {card.title for card in cnn.cards() if card.node in cnn.navigator.selected_nodes} == {"Conv", "Relu"}
    assert cnn.window.status.nodes.text().endswith("2 selected")
    keys.press("Esc", "Ctrl+Down")
    assert len(cnn.navigator.selected_nodes) == 1


def test_pages_and_home_move_the_graph_only_from_the_graph(cnn):
    keys, top = Typist(cnn), cnn.camera.y
    keys.press("PgDown")
    lower = cnn.camera.y
    keys.press("Alt+2", "Home")
    assert cnn.camera.y == lower > top
    keys.press("Alt+0", "Home")
    assert cnn.camera.y == top


def test_the_text_diff_goes_on_from_the_change_and_copies_its_lines(cnn):
    keys = Typist(cnn.choose_pass("fuse-matmul-add")).press("Alt+0", "Ctrl+4", "Ctrl+C")
    assert QApplication.clipboard().text()[0] in "+-"
    assert cnn.navigator.selection is None
    assert keys.press("Home").focused.currentIndex().row() == 0


def test_a_picker_gives_the_keyboard_back_though_another_came_between(cnn):
    keys = Typist(cnn).press("Alt+1", "Ctrl+F", "Ctrl+F", "Ctrl+K", "Tab")
    assert cnn.window.picker.list.currentIndex().row() == 1
    assert keys.press("Esc").focused is cnn.window.pass_list


def test_matches_in_one_file_are_not_gone_to_in_the_next(cnn):
    assert cnn.find("op:Relu").open_example("branches").do("find-next").navigator.selection is None


def test_a_setting_keeps_the_keyboard_while_the_pipeline_reruns(cnn):
    keys = Typist(cnn.choose_pass("fuse-activation")).press("Tab", "Tab")
    text = keys.focused.text()
    assert keys.press("Space").focused.text() == text and not keys.focused.isChecked()


def test_opening_the_tables_does_not_cover_the_selected_node(start_window):
    user = start_window((1280, 800)).open_example("cnn").find("/block1/Add")
    Typist(user).press("Up", "Up", "Up", "Ctrl+J")
    assert user.camera.region().holds(*user.card("/block1/Add").box.centre)


@pytest.mark.parametrize(("example", "node"), [("split-offload", "map"), ("fusion-priority", "Add"), ("cnn", "Add")])
def test_tab_comes_back_to_the_passes_from_the_settings_of_any_pass(user, example, node):
    keys, passes = Typist(user.open_example(example).find(node)), user.window.pass_list
    for position in [each for each, entry in passes.entries.items() if not entry.row or entry.row.settings][-3:]:
        user.navigator.go(position)
        keys.press("Alt+1")
        assert any(keys.press("Tab").focused is passes for _ in range(120))
