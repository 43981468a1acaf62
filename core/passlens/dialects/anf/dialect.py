"""The ANF dialect: an `.ir` file is rewritten here, and a dump folder shows what MindSpore did."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from passlens.dialects.anf.hints import AnfHints
from passlens.dialects.anf.model import DIALECT_NAME
from passlens.dialects.anf.reader import read_program
from passlens.dialects.anf.timeline import Timeline, origin
from passlens.dialects.anf.writer import program_text
from passlens.dialects.base import Dialect, Reading
from passlens.errors import InputError
from passlens.files import read_text, write_text
from passlens.ir import Module, Node
from passlens.passes import Registry, Trace


class AnfDialect(Dialect):
    name = DIALECT_NAME
    title = "a MindSpore ANF program"
    save_suffixes = (".ir",)
    hints = AnfHints()
    writes_any_state = True

    def read(self, path: Path) -> Reading:
        if path.is_dir():
            return Timeline(path).first()
        if path.suffix.lower() == ".mindir":
            raise InputError(
                f"{path} is MindIR, MindSpore's export format: one final graph with no pass history. Open the .ir "
                "dumps instead (run with MS_DEV_SAVE_GRAPHS=1 and MS_DEV_SAVE_GRAPHS_PATH=FOLDER), or export to ONNX."
            )
        return read_program(read_text(path), path)

    def write(self, module: Module, path: Path) -> None:
        write_text(path, program_text(module))

    def registry(self, module: Module) -> Registry:
        if isinstance(module.extra, Timeline):
            return Registry(self.name, module.extra.passes())
        from passlens.dialects.anf.rules import PASSES

        return Registry(self.name, PASSES)

    def origin(self, node: Node) -> Hashable:
        return origin(node)

    def hides_idle_passes(self, module: Module) -> bool:
        return isinstance(module.extra, Timeline)

    def report(self, trace: Trace) -> dict[str, Any]:
        timeline = trace.original.extra
        return timeline.report(trace) if isinstance(timeline, Timeline) else {}


DIALECT = AnfDialect()
