"""Skipping a step, pinning a state, and asking a rule why not."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject

from passlens.debugger.messages import Verdict
from passlens.wording import counted
from passlens_app.window.picker import Choice

if TYPE_CHECKING:
    from passlens_app.window.main_window import MainWindow


class Debugging(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._navigator, self._pipeline = window, window.navigator, window.pipeline

    def add_menu(self) -> None:
        window, navigator = self._window, self._navigator
        menu = window.commands.menu("&Debug")
        add = partial(window.commands.add, menu, when=window.has_file)
        window.breakpoints.add_actions(menu)
        menu.addSeparator()
        add("skip", "&Skip this step and rerun", self.skip_step, "X", when=self._is_at_step)
        add(
            "pin", "P&in this state to compare with", self._pin, "B", "push-pin", checked=lambda: bool(navigator.pinned)
        )
        add("why-not", "&Why not here?…", self.ask_why_not, "W", "question", when=window.has_node)
        menu.addSeparator()
        window.verifying.add_actions(menu)

    # Skipping and pinning

    def _is_at_step(self) -> bool:
        shown = self._navigator.shown
        skip, config = shown.step.skip if shown and shown.step else None, self._pipeline.config
        return skip is not None and config is not None and skip not in config.skips

    def skip_step(self) -> None:
        shown, config = self._navigator.shown, self._pipeline.config
        if shown and shown.step and shown.step.skip and config:
            # The step's number is about to be the next step's.
            self._navigator.step_out(hold=True)
            self._pipeline.run(replace(config, skips=(*config.skips, shown.step.skip)))
            self._window.tell(f"Skipped {shown.step.skip}. Undo brings it back.")

    def _pin(self, wanted: bool) -> None:
        self._navigator.pin(self._navigator.state_title if wanted else "")
        if wanted:
            self._window.tell("Pinned. Go to any other state, or change the passes, to compare with it.")

    # Why not

    def ask_why_not(self) -> None:
        navigator = self._navigator

        def offer(verdicts: list[Verdict]) -> None:
            choices: list[Choice] = [
                (
                    f"{each.remark.rule}: {each.remark.message}",
                    each.pass_name,
                    partial(self._show_why_not, each.remark.rule),
                )
                for each in sorted(verdicts, key=lambda each: each.pass_name != navigator.position.name)
            ]
            self._window.picker.pick(f"Why not here? Choose one of {counted(len(choices), 'rule')}", choices)

        if navigator.shown and navigator.subject is not None:
            self._pipeline.ask("why-not", "why_not", navigator.shown.view, navigator.subject, then=offer)

    def _show_why_not(self, rule: str) -> None:
        self._window.docks["inspector"].show()
        self._navigator.ask_why_not(rule)
