"""What `shot` and `report` work on: a graph or a workspace, with its pipeline run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from passlens.debugger.difference import Pair
from passlens.debugger.document import Document
from passlens.debugger.messages import Offload, Position, View
from passlens.debugger.offloading import require_matches
from passlens.debugger.session import Session
from passlens.debugger.timeline import Timeline
from passlens.debugger.workspace import Desk, Place, Workspace, is_workspace
from passlens.errors import InputError
from passlens.files import refuse_overwriting
from passlens.passes.config import Stored
from passlens.picture.arrangement import Arrangement
from passlens_app.launch import given_options
from passlens_app.terminal import print_message


@dataclass(frozen=True)
class Subject:
    session: Session
    timeline: Timeline
    desk: Desk
    place: Place
    has_typed_what_if: bool

    @classmethod
    def run(
        cls,
        file: Path,
        output: Path,
        pipeline: dict[str, Any],
        target: str | None,
        what_if: dict[str, Any],
        other_inputs: Iterable[Path | None] = (),
    ) -> Subject:
        """First it makes sure that `output` can be written, and is none of the files that are read."""
        paths, options, desk, place = [file], given_options(pipeline), Desk(), Place()
        unrun = ""
        if is_workspace(file):
            workspace = Workspace.read(file)
            workspace.require_inputs(file)
            for changed in workspace.changed_inputs():
                print_message(f"{changed} has changed since {file} was saved.")
            paths, desk, place = workspace.paths, workspace.desk, workspace.view
            options = {"config": Stored(workspace.config, file), **options}
            if workspace.plugins and "plugins" not in options:
                unrun = f"{file} names plugins, which run only if --plugin names them: {', '.join(workspace.plugins)}"
        desk = replace(desk, target=target or desk.target, what_if=replace(desk.what_if, **what_if))
        if what_if and not desk.target:
            raise InputError("A what-if needs --target.")
        refuse_overwriting(output, [file, *paths, desk.target, pipeline["config"], *pipeline["plugins"], *other_inputs])
        if not output.absolute().parent.is_dir():
            raise InputError(f"Cannot write {output}: there is no folder {output.parent}.")
        document = Pair(paths[0], paths[1], mapped=True) if paths[1:] else Document(paths[0], mapped=True)
        try:
            config = document.configure(**options)
        except InputError as error:
            raise InputError(f"{error} {unrun}".strip()) from error
        if unrun:
            print_message(unrun)
        if desk.target:
            Session(document).check_target(desk.target)
        session, summary = Session.finished(document, config)
        return cls(session, Timeline(summary), desk, place, bool(what_if))

    def view(self, position: Position, arrangement: Arrangement) -> View:
        desk = self.desk
        offload = Offload(desk.target, desk.what_if) if desk.target else None
        return replace(self.timeline.view(position, arrangement), offload=offload, notes=desk.notes)

    def require_what_if(self, view: View) -> None:
        """One that was typed must name something in the state that is shown."""
        if self.has_typed_what_if and (placements := self.session.scenery(view, is_drawn=False).placements):
            require_matches(placements[1])

    def exit_status(self) -> int:
        """Tells of a pass that failed."""
        if error := self.timeline.summary.error:
            print_message(f"{error.pass_name} failed: {error.message}")
        return 1 if error else 0
