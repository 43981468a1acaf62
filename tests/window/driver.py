"""Drives the real window as a user would."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit

from passlens.debugger.messages import Position
from passlens_app.launch import Launch

LEFT = Qt.MouseButton.LeftButton


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.navigator, self.camera = window.navigator, window.graph.camera

    def settle(self):
        self.qtbot.waitUntil(lambda: self.window.is_idle, timeout=120_000)
        return self

    def open(self, path, **pipeline):
        self.window.pipeline.open(Launch.of_paths([path], pipeline))
        return self.settle()

    def open_example(self, name):
        self.window.workspaces.open_example(name)
        return self.settle()

    @property
    def pane(self):
        return self.window.graph.active_pane

    @property
    def title(self):
        return self.window.header.title.text()

    @property
    def inspector(self):
        return self.window.inspector.page.toPlainText()

    def do(self, key):
        assert self.window.commands[key].isEnabled(), key
        self.window.commands[key].trigger()
        return self.settle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.window.focusWidget(), key, modifier)
        return self.settle()

    def type(self, text):
        self.qtbot.keyClicks(self.window.focusWidget(), text)
        return self.settle()

    def find(self, text):
        return self.do("find").type(text).press(Qt.Key.Key_Return)

    def entry(self, name):
        return self.window.pass_list.entries[Position(name)]

    def click_entry(self, entry, x=60):
        tree = self.window.pass_list
        tree.scrollToItem(entry)
        rect = tree.visualItemRect(entry)
        self.qtbot.mouseClick(tree.viewport(), LEFT, pos=QPoint(rect.left() + x, rect.center().y()))
        return self.settle()

    def choose_pass(self, name):
        return self.click_entry(self.entry(name))

    def toggle_pass(self, name):
        return self.click_entry(self.entry(name), x=10)

    def cards(self, side=-1):
        """Those in view, in the last pane unless another is named."""
        return self.window.graph.panes[: len(self.navigator.shown_sides)][side].visible_cards()

    def card(self, name, side=-1):
        [card] = [card for card in self.cards(side) if card.tooltip == name and not card.is_stub]
        return card

    def on_screen(self, card):
        return self.camera.to_pane(card.box.centre[0], card.box.y + 8).toPoint()

    def click(self, card):
        self.qtbot.mouseClick(self.pane, LEFT, pos=self.on_screen(card))
        return self.settle()

    def double_click(self, card):
        self.qtbot.mouseDClick(self.pane, LEFT, pos=self.on_screen(card))
        return self.settle()

    def answer_dialog(self, path):
        return self.type_path(path).settle()

    def type_path(self, path):
        [dialog] = [dialog for dialog in self.window.findChildren(QFileDialog) if dialog.isVisible()]
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        return self
