"""Says what the panes show: the pass or step, the rule that fired and why, and the way into the graph."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QToolButton

from passlens.debugger.messages import Crumb, Mode, PassRow, Position, Shown
from passlens.debugger.timeline import WHOLE
from passlens.passes import Status
from passlens.wording import counted
from passlens_app.theme import MARKS
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.widgets import ElidedLabel, clear, label, menu_text, stack

LONGEST_CRUMB = 220

_WHY_IDLE = {
    Status.DISABLED: "Switched off. This is the graph that it would be given.",
    Status.STOPPED_EARLY: "Not run: the pipeline stopped early, with nothing left to do.",
    Status.NOT_REACHED: "Not run: the pipeline ended before it.",
    Status.PENDING: "Not run yet.",
}


class Header(QFrame):
    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator, self._look = navigator, look
        self.title, self.why = ElidedLabel(style="strong"), ElidedLabel(style="muted")
        self._counts = QLabel()
        self.crumbs = stack(across=True)
        self._shown_crumbs: tuple[Crumb, ...] = ()
        self.setObjectName("header")
        self.setFixedHeight(54)
        top = stack(self.title, self._counts, None, self.crumbs, across=True, spacing=14)
        self.setLayout(stack(top, self.why, margins=(12, 5)))
        navigator.shown_changed.connect(self._refresh)
        look.changed.connect(self._refresh)

    def _refresh(self) -> None:
        navigator = self._navigator
        shown, timeline = navigator.shown, navigator.timeline
        if shown is None:
            return
        position = navigator.shown_position
        title, why = self._words(shown, position, timeline.row(position) if timeline else None)
        if navigator.pinned and navigator.mode is not Mode.AFTER:
            why = (
                "The differences are inferred by comparing the two graphs."
                if shown.view.trace < 0
                else "All that lies between the two states."
            )
            title = f"Pinned: {navigator.pinned}  ›  {navigator.state_title}"
        self.title.setText(title)
        self.why.setText(why)
        marks = [
            f"<span style='color: {self._look.theme.change(change).name()}'>{mark}{count:,} {change.value}</span>"
            for change, mark in MARKS.items()
            if (count := shown.counts.get(change))
        ]
        if offload := shown.offload:
            moves = {"onto the device": offload.gained, "off the device": offload.lost}
            marks += [f"{count:,} {where}" for where, count in moves.items() if count]
        self._counts.setText("&nbsp;&nbsp;&nbsp;".join(marks))
        if shown.crumbs != self._shown_crumbs:
            self._set_crumbs(shown.crumbs)

    def _words(self, shown: Shown, position: Position, row: PassRow | None) -> tuple[str, str]:
        before, after = shown.nodes
        summary = self._navigator.pipeline.summary
        if position == WHOLE and summary:
            return (
                "Whole pipeline",
                f"From {counted(summary.nodes_before, 'node')} to {after:,}, in {counted(summary.steps, 'step')}.",
            )
        if row is None:
            return (
                "Original graph",
                f"{counted(before, 'node')}, as the file has them. Choose a pass to see what it does.",
            )
        name = row.name + (f", round {row.round}" if row.round > 1 else "")
        if position.step is not None and shown.step:
            rule = "" if shown.step.rule == row.name else f" · {shown.step.rule}"
            return f"{name} · step {position.step + 1:,} of {row.steps:,}{rule}", shown.step.why
        if row.status is Status.FAILED and summary and summary.error:
            return f"{name} failed", summary.error.message
        if row.status is Status.FILTERED:
            return name, f"Filtered out by {row.filter_text}. This is the graph that it would be given."
        if row.status in _WHY_IDLE:
            return name, _WHY_IDLE[row.status]
        skips = sum(skip.pass_name == row.name for skip in summary.config.skips) if summary else 0
        skipped = f" · {skips:,} skipped" if skips else ""
        if not row.steps:
            return name + skipped, f"It found nothing {'else ' * bool(skips)}to change. {row.summary}"
        return f"{name} · {counted(row.steps, 'step')}{skipped}", shown.step.why if shown.step else row.summary

    def _set_crumbs(self, crumbs: tuple[Crumb, ...]) -> None:
        self._shown_crumbs = crumbs
        clear(self.crumbs)
        for place, crumb in enumerate(crumbs if len(crumbs) > 1 else ()):
            if place:
                self.crumbs.addWidget(label("›", "muted"))
            button = QToolButton()
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setText(
                menu_text(self.fontMetrics().elidedText(crumb.title, Qt.TextElideMode.ElideLeft, LONGEST_CRUMB))
            )
            button.setStyleSheet("padding: 0 2px")
            button.clicked.connect(lambda _=False, depth=place: self._navigator.leave_to(depth))
            self.crumbs.addWidget(button)
