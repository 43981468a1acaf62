"""Everything about the selected node; with none, about the node in focus or the graph."""

from functools import partial

from PySide6.QtCore import QSize, QUrl
from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QApplication, QTextBrowser, QWidget

from passlens.debugger.messages import Inspection, NodeOption
from passlens_app.window.inspector_page import page_html
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.setting_editors import ChoiceBox
from passlens_app.window.widgets import ElidedLabel, chain_tabs, clear, panel, pass_focus_on, stack


class Inspector(QWidget):
    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator, self._look = navigator, look
        self.inspection: Inspection | None = None
        self.page = QTextBrowser()
        self.page.setOpenLinks(False)
        self.page.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.page.document().setDocumentMargin(12)
        self.page.setAccessibleName("Inspector")
        self.page.anchorClicked.connect(self._follow)
        pass_focus_on(self, lambda: self.page)
        self.boxes: dict[str, ChoiceBox] = {}
        self._options = stack()
        self.setLayout(stack(self.page, self._options))
        for signal in (navigator.shown_changed, navigator.selection_changed):
            signal.connect(self._refresh)
        look.changed.connect(self._draw)

    def sizeHint(self) -> QSize:
        return QSize(290, 400)

    def _refresh(self) -> None:
        navigator = self._navigator
        if navigator.shown is not None:
            navigator.pipeline.ask(
                "inspect", "inspect", navigator.shown.view, navigator.subject, navigator.asked_rule, then=self._show
            )

    def _show(self, inspection: Inspection) -> None:
        self._navigator.name_selection(inspection.node, inspection.name)
        if inspection != self.inspection:
            scrolled = self.page.verticalScrollBar().value()
            is_same_node = self.inspection is not None and self.inspection.node == inspection.node
            self.inspection = inspection
            self._draw()
            self.page.verticalScrollBar().setValue(scrolled if is_same_node else 0)

    def _draw(self) -> None:
        if self.inspection is None:
            return
        self.page.setHtml(page_html(self.inspection, self._look.theme))
        focused = next((name for name, box in self.boxes.items() if box.hasFocus()), None)
        self.boxes = {}
        clear(self._options)
        for option in self.inspection.options:
            box = self.boxes[option.label] = ChoiceBox(
                tuple(option.choices), option.current, partial(self._choose, option)
            )
            box.setAccessibleName(option.label)
            self._options.addWidget(panel(stack(ElidedLabel(option.label), None, box, across=True, margins=(12, 5))))
        chain_tabs(self.page, *self.boxes.values())
        if focused is not None:
            self.boxes.get(focused, self.page).setFocus()

    def _choose(self, option: NodeOption, choice: str) -> None:
        self._navigator.pipeline.change_settings(dict(option.choices[choice]))

    def copy_name(self) -> None:
        if self.inspection:
            QApplication.clipboard().setText(self.inspection.name)

    def follow_edge(self, forward: bool) -> None:
        if self.inspection and (node := self.inspection.reader if forward else self.inspection.source) is not None:
            self._navigator.reveal(node)

    def _follow(self, url: QUrl) -> None:
        number, *steps = map(int, url.path().split("@"))
        if steps:
            self._navigator.go_to_state(steps[0], number)
        elif url.scheme() == "graph":
            self._navigator.enter(number)
        else:
            self._navigator.reveal(number)
