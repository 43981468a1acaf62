"""A file on its way into the window."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.debugger.client import Worker

if TYPE_CHECKING:
    from passlens.debugger.workspace import Desk, Place, Workspace


@dataclass
class Launch:
    """Its worker is already reading the file. The command line makes it before it loads Qt, so both load at once."""

    paths: list[Path]
    """One; or two, to compare."""
    pipeline: dict[str, Any]
    """Keyword arguments of `Document.configure`."""
    desk: Desk
    place: Place
    show_pass: str = ""
    show_step: int | None = None
    workspace: Workspace | None = None
    workspace_path: Path | None = None
    worker: Worker = field(default_factory=Worker)

    def __post_init__(self) -> None:
        self.request = self.worker.send("", "open", self.paths)

    @classmethod
    def of_paths(
        cls, paths: Sequence[Path], pipeline: dict[str, Any] | None = None, moved_input: Path | None = None
    ) -> Launch:
        """A graph, two graphs, or a workspace. `moved_input` stands for a workspace's missing one."""
        worker = Worker()
        try:
            from passlens.debugger.timeline import WHOLE
            from passlens.debugger.workspace import Desk, Place, Workspace, is_workspace
            from passlens.passes.config import Stored

            options = given_options(pipeline)
            if len(paths) > 1 or not is_workspace(paths[0]):
                return cls(list(paths), options, Desk(), Place(WHOLE) if len(paths) > 1 else Place(), worker=worker)
            workspace = Workspace.read(paths[0])
            workspace = workspace.with_input(moved_input) if moved_input else workspace
            workspace.require_inputs(paths[0])
            config = workspace.config if "plugins" in options else workspace.config_without_plugins
            options = {"config": Stored(config, paths[0]), **options}
            return cls(workspace.paths, options, workspace.desk, workspace.view, "", None, workspace, paths[0], worker)
        except BaseException:
            worker.stop()
            raise

    @classmethod
    def of_example(cls, name: str, pipeline: dict[str, Any] | None = None) -> Launch:
        from passlens.debugger.examples import example_named
        from passlens.debugger.workspace import Desk, Place
        from passlens.ir.node import NodeName

        example, options = example_named(name), given_options(pipeline)
        place = Place(selection=NodeName(example.show_node) if example.show_node else None)
        show_pass = "" if options else example.show_pass
        return cls([example.path], {**example.pipeline, **options}, Desk(example.target), place, show_pass)

    def again(self, pipeline: dict[str, Any]) -> Launch:
        """The same files, with a new worker."""
        return Launch(self.paths, pipeline, self.desk, self.place, workspace_path=self.workspace_path)


def given_options(pipeline: dict[str, Any] | None) -> dict[str, Any]:
    """An empty list of passes is a choice; any other empty option was left out."""
    return {key: value for key, value in (pipeline or {}).items() if value or (key == "passes" and value is not None)}
