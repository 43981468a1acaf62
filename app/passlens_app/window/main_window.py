"""Puts the window's parts together."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QMainWindow,
    QMenu,
    QSplitter,
    QStackedWidget,
    QWidget,
)

from passlens_app.window.actions import Actions
from passlens_app.window.banner import Banner
from passlens_app.window.breakpoints import Breakpoints
from passlens_app.window.debugging import Debugging
from passlens_app.window.desk import DeskKeeper
from passlens_app.window.docks import Docks
from passlens_app.window.exporting import Exporting
from passlens_app.window.files import Files
from passlens_app.window.focus import Focus
from passlens_app.window.graph_view import GraphView
from passlens_app.window.header import Header
from passlens_app.window.inspector import Inspector
from passlens_app.window.look import SYSTEM, Look
from passlens_app.window.menus import add_menus
from passlens_app.window.navigator import Navigator
from passlens_app.window.notes import Notes
from passlens_app.window.offloading import Offloading
from passlens_app.window.optimizers import Optimizers
from passlens_app.window.partition_counts import PartitionCounts
from passlens_app.window.pass_list import PassList
from passlens_app.window.pass_settings import PassSettings
from passlens_app.window.picker import ListPicker, NodeSearch
from passlens_app.window.pipeline import Pipeline
from passlens_app.window.player import Player
from passlens_app.window.plugins import Plugins
from passlens_app.window.reporting import Reporting
from passlens_app.window.scrubber import Scrubber
from passlens_app.window.status import StatusBar
from passlens_app.window.tabs import Tables
from passlens_app.window.toolbar import make_toolbar
from passlens_app.window.verifying import Verifying
from passlens_app.window.widgets import chain_tabs, label, panel, pass_focus_on, stack, tool_button
from passlens_app.window.workspaces import Workspaces

DEFAULT_SIZE = QSize(1500, 950)
FRAME_ROOM = QSize(16, 48)
"""For the title bar and borders, whose size is not known before the window shows."""
MESSAGE_MS = 6000
NODE_MENU = (
    ("why-not", "note", "reproducer"),
    ("break-node", "break-operator"),
    ("force-node-on", "force-node-off", "force-operator-on", "force-operator-off"),
)
CANVAS_MENU = (("fit", "start", "unfold-all"),)


class MainWindow(QMainWindow):
    def __init__(self, settings: QSettings, theme: str | None = None, size: QSize | None = None) -> None:
        """`theme` and `size` override what `settings` remember."""
        super().__init__()
        self._settings = settings
        self.look = Look(theme or str(settings.value("theme", SYSTEM)), self)
        self._keeps_theme = theme is None
        self._restyle()
        self.pipeline = Pipeline(self)
        # Before the navigator hears of a file, since it frames the first picture for the size of the panes.
        self.pipeline.opened.connect(self._make_room)
        self.keeper = DeskKeeper(self.pipeline)
        self.navigator = navigator = Navigator(self.pipeline, self.keeper)
        self.player = Player(navigator)
        self.files = Files(self, navigator, self.look, settings)
        self.commands = Actions(self, self.look)
        self.header = Header(navigator, self.look)
        self.graph = GraphView(navigator, self.look)
        self.scrubber = Scrubber(navigator, self.look)
        self.pass_list = PassList(navigator, self.look)
        self.pass_settings = PassSettings(navigator, self.pass_list)
        self.inspector = Inspector(navigator, self.look)
        self.tables = Tables(navigator, self.look)
        self.banner = Banner(navigator, self.look)
        self.search = NodeSearch(self, self.look, self.graph, navigator)
        self.picker = ListPicker(self, self.look, self.graph)
        self.welcome: QWidget | None = None
        self.docks = self._make_docks()
        self.offloading = Offloading(self)
        self.partition_counts = PartitionCounts(navigator, self.pass_list)
        self.breakpoints = Breakpoints(self)
        self.debugging = Debugging(self)
        self.verifying = Verifying(self)
        self.notes = Notes(self)
        self.workspaces = Workspaces(self)
        self.plugins = Plugins(self)
        self.optimizers = Optimizers(self)
        self.exporting = Exporting(self)
        self.reporting = Reporting(self)
        self.keyboard = Focus(self)
        add_menus(self)
        self.toolbar = make_toolbar(self)
        self.status = StatusBar(navigator, self.graph.camera, self.tables, self.look, self.commands["cancel"])
        self._assemble()
        self._connect()
        self._restore(size)

    def has_file(self) -> bool:
        return self.pipeline.file is not None

    def has_node(self) -> bool:
        """Whether the inspector shows a node that actions can apply to."""
        inspection = self.inspector.inspection
        return self.has_file() and inspection is not None and inspection.node == self.navigator.subject

    @property
    def is_idle(self) -> bool:
        """Whether all that was asked for has arrived, and the view has come to rest."""
        return not self.pipeline.is_busy and not self.graph.camera.is_gliding

    # Building

    def _make_docks(self) -> Docks:
        passes = QSplitter(Qt.Orientation.Vertical, handleWidth=0, childrenCollapsible=False)
        passes.addWidget(self.pass_list)
        passes.addWidget(self.pass_settings)
        passes.setStretchFactor(0, 1)
        pass_focus_on(passes, lambda: self.pass_list)
        return Docks(self, passes=passes, inspector=self.inspector, tables=self.tables)

    def _assemble(self) -> None:
        commands = self.commands
        hidden = label(style="section")
        self.pass_list.listed.connect(lambda count: hidden.setText(f"{count:,} idle hidden  " if count else ""))
        self.docks.entitle("passes", hidden, tool_button(commands["hide-idle"]))
        self.docks.entitle("inspector")
        keys = ("previous-pass", "previous-step", "play", "next-step", "next-pass", "continue")
        controls = stack(
            *(tool_button(commands[key]) for key in keys), self.scrubber, across=True, margins=(8, 2), spacing=1
        )
        timeline = panel(controls, "timeline")
        workbench = stack(self.header, self.graph, timeline)
        workbench.setStretch(1, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(panel(workbench))
        page = stack(self.banner, self._pages)
        page.setStretch(1, 1)
        self.setCentralWidget(panel(page))
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        centre, tables = (self.banner, self.graph, self.scrubber), (self.tables.tabBar(), self.tables)
        chain_tabs(self.pass_list, *centre, self.inspector, *tables, self.status)
        self.setAcceptDrops(True)
        self.setWindowTitle("Passlens")
        self.setWindowIcon(self.look.icon("git-diff", self.look.theme["accent"]))

    def _connect(self) -> None:
        pipeline, navigator = self.pipeline, self.navigator
        pipeline.opened.connect(self._on_opened)
        pipeline.refused.connect(self._on_refused)
        self.look.changed.connect(self._restyle)
        self.player.changed.connect(self._on_playing)
        self.files.saved.connect(lambda path: self.tell(f"Saved {path}"))
        self.files.watch.changed.connect(
            lambda: self.banner.tell("The file has changed on disk.", self.commands["reload"])
        )
        self.tables.close_asked.connect(self.commands["tables"].trigger)
        self.banner.leaving.connect(lambda: self.keyboard.leave(self.banner))
        self.status.findings.clicked.connect(self.commands["tables"].trigger)
        for signal in (
            navigator.moved,
            navigator.shown_changed,
            self.keeper.changed,
            self.banner.changed,
            self.tables.currentChanged,
            pipeline.busy_changed,
            pipeline.summary_changed,
        ):
            signal.connect(self.commands.refresh)
        for dock in self.docks.by_name.values():
            dock.visibilityChanged.connect(self.commands.refresh)
        for pane in self.graph.panes:
            pane.menu_opening.connect(self._extend_menu)

    def _extend_menu(self, menu: QMenu) -> None:
        for keys in NODE_MENU if self.navigator.selection else CANVAS_MENU:
            menu.addActions([self.commands[key] for key in keys if self.commands[key].isEnabled()])
            menu.addSeparator()

    def _restyle(self) -> None:
        self.setStyleSheet(self.look.theme.style_sheet())

    def _restore(self, size: QSize | None) -> None:
        geometry, room = self._settings.value("geometry"), self.screen().availableSize()
        if size:
            self.resize(size)
        elif not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(DEFAULT_SIZE.boundedTo(room - FRAME_ROOM))
            if self.size() != DEFAULT_SIZE:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        self.docks.restore(self._settings.value("docks"))
        self.commands.refresh()

    # Pages

    def show_welcome(self) -> None:
        from passlens_app.window.welcome import Welcome

        if not self.workspaces.may_leave(self.show_welcome):
            return
        if self.welcome is not None:
            self.welcome.deleteLater()
        self.pipeline.forget()
        self.files.watch.follow([])
        self.banner.dismiss()
        welcome = self.welcome = Welcome([path for path in self.files.recent if path.exists()])
        welcome.open_asked.connect(self.workspaces.choose_file)
        welcome.file_chosen.connect(self.workspaces.open)
        welcome.example_chosen.connect(self.workspaces.open_example)
        self._pages.setCurrentIndex(self._pages.addWidget(welcome))
        self.docks.put_away(self.toolbar)
        self.status.clear_figures()
        self.setWindowTitle("Passlens")
        self.commands.refresh()
        welcome.open_button.setFocus()

    def _on_opened(self, again: bool) -> None:
        file = self.pipeline.file
        assert file is not None
        if not again:
            self.pass_list.hide_idle(file.hides_idle_passes)
        plumbing = self.commands["hide_plumbing"]
        plumbing.setText(f"Hide {file.plumbing_name}")
        plumbing.setVisible(bool(file.plumbing_name))
        self.keyboard.go_to(self.graph)

    def _on_refused(self, message: str) -> None:
        if not self.has_file():
            self.show_welcome()
        self.banner.tell(message)

    def _make_room(self, again: bool) -> None:
        if not again:
            self.banner.dismiss()
        self._pages.setCurrentIndex(0)
        self.docks.bring_back()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def tell(self, message: str) -> None:
        self.status.showMessage(message, MESSAGE_MS)

    def show_table(self, page: QWidget) -> None:
        self.docks["tables"].show()
        self.tables.setCurrentWidget(page)

    def _on_playing(self) -> None:
        self.commands.set_icon(self.commands["play"], "pause" if self.player.is_playing else "play")
        self.commands.refresh()

    # Events

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.workspaces.open(next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.workspaces.may_leave(self.close):
            event.ignore()
            return
        self._settings.setValue("geometry", self.saveGeometry())
        self._settings.setValue("docks", self.docks.state())
        if self._keeps_theme:
            self._settings.setValue("theme", self.look.choice)
        self.player.set_playing(False)
        self.reporting.stop()
        self.pipeline.close()
