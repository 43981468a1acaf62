"""The dialect of MindSpore's dataset pipelines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from passlens.dialects.base import Dialect, NodeOption, Reading
from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.hints import DatasetHints
from passlens.dialects.dataset.model import DIALECT_NAME, file_of
from passlens.dialects.dataset.options import node_options
from passlens.dialects.dataset.passes import BUILD, OFFLOAD_MODEL, make_registry
from passlens.dialects.dataset.reader import read_pipeline
from passlens.dialects.dataset.settings import RELEASE
from passlens.dialects.dataset.writer import offload_list, tree_summary, write_pipeline
from passlens.ir import Module, Node, Outcome, Remark
from passlens.passes import Registry, Settings, Trace


class DatasetDialect(Dialect):
    name = DIALECT_NAME
    title = "a MindSpore dataset pipeline"
    save_suffixes = (".json",)
    hints = DatasetHints()

    def read(self, path: Path) -> Reading:
        module = read_pipeline(path)
        return Reading(module, (*_unknown_kinds(module), *_old_spelling(module)))

    def write(self, module: Module, path: Path) -> None:
        write_pipeline(module, path)

    def registry(self, module: Module) -> Registry:
        return make_registry(module)

    def node_options(self, module: Module, node: Node, settings: Settings) -> list[NodeOption]:
        return node_options(module, node, settings)

    def report(self, trace: Trace) -> dict[str, Any]:
        """MindSpore has a tree once the passes are through, and an offload list once that tree is built."""
        failed = trace.error.pass_name if trace.error else None
        return {
            "tree": tree_summary(trace.result) if failed in (None, BUILD, OFFLOAD_MODEL) else None,
            "offload": offload_list(trace.result) if failed in (None, OFFLOAD_MODEL) else None,
        }


def _unknown_kinds(module: Module) -> Iterator[Remark]:
    """Most sources are not listed by name, and need not be."""
    for op in sorted(module.operator_counts().keys() - {*kinds.OPERATORS, *kinds.SOURCES, kinds.CACHE_LOOKUP}):
        for node in module.with_op(op):
            if node.inputs or not op.endswith(("Dataset", "Node")):
                message = f"'{op}' is not a kind of node that Passlens knows. It is kept, and no rule is checked on it."
                yield Remark(node.id, "unknown-kind", Outcome.NOTE, message)


def _old_spelling(module: Module) -> Iterator[Remark]:
    if file_of(module).settings[RELEASE.key].default != RELEASE.default:
        message = (
            "The file has an older MindSpore's spelling, so by default it is compiled as 2.0 does it, with no "
            f"parsing map for this source. Set release to {RELEASE.default} for today's passes."
        )
        yield from (Remark(node.id, RELEASE.key, Outcome.NOTE, message) for node in module.with_op(kinds.TF_RECORD))


DIALECT = DatasetDialect()
