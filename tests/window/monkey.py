"""Uses the window at random."""

import random

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QDialog

from passlens.debugger.messages import Mode
from tests.window.driver import LEFT

LEAVING = ("Quit", "Welcome page", "Clear the list", "Verify", "Add another optimizer’s passes")
"""They end the run, or take seconds."""


class Monkey:
    def __init__(self, user, seed):
        self.user, self.window, self.random = user, user.window, random.Random(seed)
        self.moves, self.complaints = [], []
        self.window.pipeline.failed.connect(self.complaints.append)

    def play(self, count):
        """Every few moves come at once, as from an impatient user."""
        for _ in range(count):
            move = self.random.choice([self._act] * 5 + [self._click_graph] * 2 + [self._click_pass, self._open_table])
            self.moves.append(move())
            if self.random.random() < 0.7:
                self._answer()
                self._check()

    def _act(self):
        actions = [
            action
            for menu, action in self.window.commands.listed()
            if action.isEnabled() and action.isVisible() and action.iconText().rstrip("…") not in LEAVING
            if not menu.replace("&", "").startswith("Open")
        ]
        action = self.random.choice(actions)
        text = action.iconText()
        action.trigger()
        return text

    def _click_graph(self):
        pane, cards = self.user.pane, self.user.pane.visible_cards()
        point = QPoint(self.random.randrange(pane.width()), self.random.randrange(pane.height()))
        if cards and self.random.random() < 0.8:
            point = self.user.on_screen(self.random.choice(cards))
        self.random.choice([self.user.qtbot.mouseClick] * 3 + [self.user.qtbot.mouseDClick])(pane, LEFT, pos=point)
        return "click the graph"

    def _click_pass(self):
        entry = self.random.choice(list(self.window.pass_list.entries.values()))
        name = entry.text(0)
        self.user.click_entry(entry, self.random.choice([10, 60, 60, 60]))
        return f"click {name}"

    def _open_table(self):
        tables = self.window.tables
        self.window.show_table(page := tables.widget(self.random.randrange(tables.count())))
        return f"open {page.accessibleName()}"

    def _answer(self):
        self.window.player.set_playing(False)
        self.user.settle()
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()
        for picker in (self.window.picker, self.window.search):
            if picker.isVisible():
                self.user.qtbot.keyClick(picker.query, self.random.choice([Qt.Key.Key_Return, Qt.Key.Key_Escape]))
        self.user.settle()

    def _check(self):
        navigator, camera, recent = self.user.navigator, self.user.camera, self.moves[-8:]
        assert not self.complaints, (self.complaints, recent)
        assert navigator.is_settled or self.window.pipeline.summary.cancelled, ("stuck", recent)
        if navigator.mode is not Mode.TEXT and navigator.shown.outline.bands:
            assert camera.region().meets(camera.bounds), ("lost the graph", recent)
        self.window.repaint()
