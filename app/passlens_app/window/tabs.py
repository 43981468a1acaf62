"""The tabs under the graph."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QTabWidget, QToolButton, QWidget

from passlens.ir import Outcome
from passlens.wording import counted
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.tables import CountsTable, FindingsTable, GroupsTable
from passlens_app.window.widgets import pass_focus_on


class Tables(QTabWidget):
    close_asked = Signal()

    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self.findings = FindingsTable(navigator, look)
        self.groups = GroupsTable(navigator, look)
        self.counts = CountsTable(navigator, look)
        self.setDocumentMode(True)
        # The tabs have their own stop for Tab. Going to the tables is going to the one that shows.
        self.setFocusProxy(None)  # type: ignore[arg-type]
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        pass_focus_on(self, self.currentWidget)
        self.tabBar().setDrawBase(False)
        close = QToolButton()
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        close.setIcon(look.icon("x"))
        close.setToolTip("Hide the tables  (Ctrl+J)")
        close.setAccessibleName("Hide the tables")
        close.clicked.connect(self.close_asked)
        look.changed.connect(lambda: close.setIcon(look.icon("x")))
        self.setCornerWidget(close)
        for table, title in (
            (self.findings, "Findings"),
            (self.groups, "Partitions"),
            (self.counts, "Operator counts"),
        ):
            self.add(table, title)

    def add(self, page: QWidget, title: str) -> None:
        page.setAccessibleName(title)
        self.addTab(page, title)

    def sizeHint(self) -> QSize:
        return QSize(600, 230)

    def findings_in_brief(self) -> tuple[str, Outcome | None]:
        """For the status bar, with the gravest outcome."""
        findings = self.findings.findings
        problems = sum(finding.count for finding in findings if finding.outcome.is_problem)
        others = sum(finding.count for finding in findings) - problems
        words = [counted(problems, "problem")] * bool(problems) + [counted(others, "remark")] * bool(others)
        return ", ".join(words) or "No findings", findings[0].outcome if findings else None
