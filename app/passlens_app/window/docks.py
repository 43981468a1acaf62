"""The panels around the graph: where they stand."""

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from passlens_app.window.widgets import label, panel, stack

PASSES_WIDTH, INSPECTOR_WIDTH, TABLES_HEIGHT = 320, 300, 230
ROOMY_WIDTH = 1500
"""In a narrower window, the inspector is narrower too."""

Area = Qt.DockWidgetArea
_PLACES = {
    "passes": ("Passes", Area.LeftDockWidgetArea),
    "inspector": ("Inspector", Area.RightDockWidgetArea),
    "tables": ("Findings and tables", Area.BottomDockWidgetArea),
}


class Docks(QObject):
    def __init__(self, window: QMainWindow, **contents: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._put_away: QByteArray | None = None
        self.by_name: dict[str, QDockWidget] = {}
        window.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        for name, (title, area) in _PLACES.items():
            dock = self.by_name[name] = QDockWidget(title, window)
            dock.setObjectName(name)
            dock.setWidget(contents[name])
            # With a title bar of its own, a floating dock would have no frame to close or resize it by.
            dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
            dock.setTitleBarWidget(panel(stack(margins=(0, 1)), ""))
            window.addDockWidget(area, dock)

    def __getitem__(self, name: str) -> QDockWidget:
        return self.by_name[name]

    def entitle(self, name: str, *extras: QWidget) -> None:
        title = label(self[name].windowTitle().upper(), "section")
        title.setFixedHeight(28)
        self[name].setTitleBarWidget(panel(stack(title, None, *extras, across=True, margins=(12, 3)), "dockTitle"))

    def state(self) -> QByteArray:
        return self._put_away or self._window.saveState()

    def restore(self, state: object) -> None:
        if not (isinstance(state, QByteArray) and self._window.restoreState(state)):
            self.reset()

    def reset(self) -> None:
        window = self._window
        for name, (_, area) in _PLACES.items():
            window.addDockWidget(area, self[name])
            self[name].setVisible(name != "tables")
        widths = [PASSES_WIDTH, round(INSPECTOR_WIDTH * min(1, window.width() / ROOMY_WIDTH))]
        window.resizeDocks([self["passes"], self["inspector"]], widths, Qt.Orientation.Horizontal)
        window.resizeDocks([self["tables"]], [TABLES_HEIGHT], Qt.Orientation.Vertical)

    def put_away(self, *others: QWidget) -> None:
        """Until `bring_back`, which also shows the toolbars among `others` again."""
        self._put_away = self.state()
        for widget in (*self.by_name.values(), *others):
            widget.hide()

    def bring_back(self) -> None:
        if self._put_away is not None:
            self._window.restoreState(self._put_away)
            self._put_away = None
