import re
from collections import Counter

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QInputDialog, QMenu

from passlens.picture.scene import Side

Key, Modifier = Qt.Key, Qt.KeyboardModifier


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
