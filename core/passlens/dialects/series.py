"""Several files of one dialect as a timeline: the first is the graph, and each pass leads to the next."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from passlens.dialects import SERIES
from passlens.dialects.base import Dialect, Reading
from passlens.dialects.folders import snapshot_files
from passlens.errors import InputError
from passlens.ir import Module, Node, Outcome, Remark
from passlens.ir.contents import tensors_in
from passlens.passes import Pass, PassContext, Registry
from passlens.passes.snapshots import carried_over, follow


class Series:
    """The `extra` of such a module."""

    def __init__(self, dialect: Dialect, paths: Sequence[Path], first: Module, lists_first: bool) -> None:
        self._dialect, self.first = dialect, first
        self._first_path = paths[0]
        self._paths = paths if lists_first else paths[1:]
        self._files: dict[frozenset[Node], tuple[Path, object]] = {}
        """The file that each state stands for, and its stamp when it was read."""
        self._note(first, paths[0])

    def passes(self) -> list[Pass]:
        stems = [path.stem for path in self._paths]
        return [
            Pass(
                path.stem if stems.count(path.stem) == 1 else path.name,
                f"The graph as {path.name} has it. The steps are inferred.",
                partial(self._run, path),
                details={"file": path.name},
            )
            for path in self._paths
        ]

    def _run(self, path: Path, context: PassContext) -> None:
        if path is self._first_path and not context.module.steps_applied:
            return
        try:
            reading = self._dialect.read(path)
        except InputError as error:
            context.remark(skipped_file(error))
            return
        is_ordered = self._dialect.has_ordered_interface
        ids = follow(context, reading.module, origin=self._dialect.origin, ordered_interface=is_ordered)
        brought = (
            new for step in context.steps for old, new in step.edits if new and not (old and old.attrs is new.attrs)
        )
        if any(any(tensors_in(node.attrs)) for node in brought):
            reading.detach()
        self._note(context.module, path)
        for remark in reading.remarks:
            context.remark(carried_over(remark, ids, path.name))

    def _note(self, state: Module, path: Path) -> None:
        self._files[frozenset(state.nodes.values())] = path, _stamp(path)

    def write(self, state: Module, path: Path) -> None:
        """A file says more than its graph, so a state is written from the file that it stands for."""
        source, stamp = self._files.get(frozenset(state.nodes.values()), (None, None))
        if source is not None and stamp == _stamp(source):
            reading = self._dialect.read(source)
            reading.detach()
            self._dialect.write(reading.module, path)
        elif self._dialect.writes_any_state:
            self._dialect.write(state, path)
        elif source is None:
            raise InputError("This state lies between two files, and cannot be saved. Go to the last step of the pass.")
        else:
            raise InputError(f"{source} has changed since it was opened. Open it again.")


def skipped_file(error: InputError) -> Remark:
    return Remark(None, "unreadable-file", Outcome.WARNING, str(error), cause="A file was skipped")


def _stamp(path: Path) -> object:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


class SeriesDialect(Dialect):
    def __init__(self, inner: Dialect) -> None:
        self._inner = inner
        self.name = inner.name + SERIES
        self.title = "a series of snapshots"
        self.save_suffixes, self.hints = inner.save_suffixes, inner.hints
        self.has_ordered_interface = inner.has_ordered_interface

    def read(self, path: Path) -> Reading:
        paths, problems = snapshot_files(path), []
        for index, first in enumerate(paths):
            try:
                reading = self._inner.read(first)
            except InputError as error:
                problems.append(error)
            else:
                reading = replace(reading, remarks=(*map(skipped_file, problems), *reading.remarks))
                return self.starting_with(reading, paths[index:], lists_first=True)
        raise problems[0]

    def starting_with(self, reading: Reading, paths: Sequence[Path], lists_first: bool) -> Reading:
        """`reading` is of the first file. With `lists_first`, that file has a pass too, which is idle."""
        module = reading.module.copy()
        module.dialect, module.extra = self.name, Series(self._inner, paths, reading.module, lists_first)
        return replace(reading, module=module, fault=None)

    def write(self, module: Module, path: Path) -> None:
        module.extra.write(module, path)

    def registry(self, module: Module) -> Registry:
        return Registry(self.name, module.extra.passes())

    def check(self, module: Module) -> list[Remark]:
        return [] if module.steps_applied else self._inner.check(module.extra.first)

    def origin(self, node: Node) -> Hashable:
        return self._inner.origin(node)

    def hides_idle_passes(self, module: Module) -> bool:
        return len(module.extra.passes()) > 1
