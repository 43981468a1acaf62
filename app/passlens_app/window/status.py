"""The status bar."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar, QToolButton

from passlens.passes import Status
from passlens.wording import counted, signed
from passlens_app.window.camera import Camera
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.tabs import Tables
from passlens_app.window.widgets import label, panel, stack, tool_button

PROGRESS_DELAY_MS = 200
"""Work that is done sooner shows no progress bar."""


class StatusBar(QStatusBar):
    def __init__(self, navigator: Navigator, camera: Camera, tables: Tables, look: Look, cancel: QAction) -> None:
        super().__init__()
        self._navigator, self._camera, self._tables, self._look = navigator, camera, tables, look
        self.nodes, self._zoom, self.activity = label(style="muted"), label(style="muted"), label(style="muted")
        self._progress = QProgressBar(textVisible=False)
        self._progress.setFixedWidth(120)
        self._zoom.setFixedWidth(48)
        self._zoom.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._cancel = tool_button(cancel)
        self._cancel.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        self.work = panel(stack(self.activity, self._progress, self._cancel, across=True, spacing=8), "")
        self.work.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self.findings = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setSizeGripEnabled(False)
        self.setFixedHeight(28)
        self.nodes.setContentsMargins(8, 0, 0, 0)
        self.addWidget(self.nodes)
        for widget in (self.work, self.findings, self._zoom):
            self.addPermanentWidget(widget)
            widget.hide()
        self._delay = QTimer(self, singleShot=True, interval=PROGRESS_DELAY_MS)
        self._delay.timeout.connect(self.work.show)
        navigator.pipeline.busy_changed.connect(self._show_work)
        navigator.pipeline.summary_changed.connect(self._show_work)
        navigator.shown_changed.connect(self._show_nodes)
        navigator.selection_changed.connect(self._show_nodes)
        camera.changed.connect(self._show_zoom)
        for signal in (tables.findings.counted_changed, navigator.pipeline.summary_changed, look.changed):
            signal.connect(self._show_findings)

    def clear_figures(self) -> None:
        self.nodes.clear()
        self.findings.hide()
        self._zoom.hide()

    def _show_nodes(self) -> None:
        if (shown := self._navigator.shown) is not None:
            before, after = shown.nodes
            change = f" ({signed(after - before)})" if after != before else ""
            count = len(self._navigator.selected_nodes)
            selected = f", {count:,} selected" if count > 1 or self._navigator.kept else ""
            self.nodes.setText(counted(after, "node") + change + selected)
            self._zoom.show()

    def _show_zoom(self) -> None:
        zoom = self._camera.zoom
        self._zoom.setText(f"{zoom:.0%}" if zoom >= 0.01 else "<1%")

    def _show_findings(self) -> None:
        words, outcome = self._tables.findings_in_brief()
        is_problem = outcome is not None and outcome.is_problem
        colour = self._look.theme.outcome(outcome) if outcome else None
        self.findings.setText(words)
        self.findings.setIcon(self._look.icon("warning" if is_problem else "info", colour))
        summary = self._navigator.pipeline.summary
        self.findings.setVisible(summary is not None and (outcome is not None or not summary.running))

    def _show_work(self) -> None:
        pipeline = self._navigator.pipeline
        if not pipeline.is_busy:
            self._delay.stop()
            self.work.hide()
            return
        if not self.work.isVisible() and not self._delay.isActive():
            self._delay.start()
        summary = pipeline.summary
        rows = summary.rows if summary and summary.running and pipeline.is_running else ()
        waiting = [row.name for row in rows if row.status is Status.PENDING]
        running = f"Running {waiting[0]}" if waiting else "Running"
        other = pipeline.job or (pipeline.errand.title if pipeline.errand else "Drawing")
        self.activity.setText("Opening" if pipeline.is_opening else running if pipeline.is_running else other)
        self._progress.setRange(0, len(rows) if waiting else 0)
        self._progress.setValue(len(rows) - len(waiting))
        self._cancel.setVisible(pipeline.can_cancel)
