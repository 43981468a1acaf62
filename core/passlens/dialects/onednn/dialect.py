"""The oneDNN Graph dialect. What the first picture does not need is imported later."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from passlens.dialects.base import Dialect, Reading
from passlens.dialects.onednn.hints import OnednnHints
from passlens.dialects.onednn.model import DIALECT_NAME, Source, origin
from passlens.dialects.onednn.partitions import partitions_report
from passlens.dialects.onednn.reader import read_graph
from passlens.dialects.onednn.writer import write_graph
from passlens.ir import Module, Node, Remark
from passlens.passes import Config, Plan, Registry, Trace


class OnednnDialect(Dialect):
    name = DIALECT_NAME
    title = "a oneDNN graph"
    save_suffixes = (".json",)
    hints = OnednnHints()
    has_ordered_interface = False

    def read(self, path: Path) -> Reading:
        return read_graph(path)

    def write(self, module: Module, path: Path) -> None:
        write_graph(module, path)

    def registry(self, module: Module) -> Registry:
        from passlens.dialects.onednn.passes import OnednnRegistry

        is_refused = isinstance(module.extra, Source) and module.extra.is_refused
        return OnednnRegistry(any(origin(node).recorded for node in module.nodes.values()), is_refused)

    def read_config(self, path: Path) -> tuple[Config, list[Remark]]:
        from passlens.dialects.onednn.library_config import read_config

        return read_config(path)

    def hides_idle_passes(self, module: Module) -> bool:
        return True

    def config_exports(self) -> Mapping[str, Callable[[Plan, Path], None]]:
        from passlens.dialects.onednn.library_config import FILE_NAME, write_library_config

        return {f"oneDNN pass config ({FILE_NAME})": write_library_config}

    def explain(self, trace: Trace, node: Node) -> list[Remark]:
        from passlens.dialects.onednn.explanation import Explainer

        return Explainer(trace).explain(node)

    def report(self, trace: Trace) -> dict[str, Any]:
        return {"partitions": partitions_report(trace.result)}


DIALECT = OnednnDialect()
