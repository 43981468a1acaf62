"""Which columns each node gives, as far as the file tells."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import input_columns, names, output_columns, source_kind
from passlens.dialects.dataset.tree import children, visits
from passlens.ir import Module, Node

UNPARSED = "proto"
"""The one column of a TFRecord source whose records a map parses."""

_FIXED = {
    **dict.fromkeys(
        ("Cifar10Dataset", "FashionMnistDataset", "ImageFolderDataset", "KMnistDataset", "MnistDataset"),
        ("image", "label"),
    ),
    "Cifar100Dataset": ("image", "coarse_label", "fine_label"),
    "TextFileDataset": ("text",),
}


@dataclass(frozen=True)
class Columns:
    present: tuple[str, ...] = ()
    complete: bool = False
    """Whether `present` is all of them, in order."""
    gone: Mapping[str, int] = field(default_factory=dict)
    """For each column that is known to have been renamed or dropped, the node that did it."""
    narrowed_by: int | None = None
    """The last Project."""

    def missing(self, wanted: list[str]) -> str | None:
        """The first of the columns that is known not to be here."""
        return next(
            (name for name in wanted if name not in self.present and (self.complete or name in self.gone)), None
        )

    def remover(self, name: str) -> int | None:
        return self.gone.get(name, self.narrowed_by)

    def replaced(self, old: list[str], new: list[str], by: Node) -> "Columns":
        if len(old) == len(new):
            renames = dict(zip(old, new, strict=True))
            present = [*(renames.get(name, name) for name in self.present), *new]
        else:
            present = [*new, *(name for name in self.present if name not in old)]
        gone = {**self.gone, **{name: by.id for name in old if name not in new}}
        return Columns(tuple(dict.fromkeys(present)), self.complete, gone, self.narrowed_by)


def schema_columns(source: Node) -> list[str]:
    """The columns that a source is told to read; empty if that is not known."""
    schema = source.attrs.get("schema_json_string")
    listed = schema.get("columns") if isinstance(schema, dict) else None
    if isinstance(listed, list):
        in_schema = [str(column.get("name")) for column in listed if isinstance(column, dict)]
    else:
        in_schema = sorted(listed) if isinstance(listed, dict) else []
    return names(source, "columns_list") or names(source, "schema_columns") or in_schema


def is_unparsed(source: Node) -> bool:
    return source.op == kinds.TF_RECORD and source.attrs.get("decode") is False


def columns_by_node(module: Module) -> dict[int, Columns]:
    """What each node on the host gives, children before their parents."""
    found: dict[int, Columns] = {}
    for node, entering in visits(module):
        if not entering:
            found[node.id] = _given(node, [found[child.id] for child in children(module, node)])
    return found


def _given(node: Node, below: list[Columns]) -> Columns:
    if source_kind(node):
        known = (UNPARSED,) if is_unparsed(node) else tuple(schema_columns(node)) or _FIXED.get(node.op, ())
        return Columns(known, complete=bool(known))
    if not below or node.op not in kinds.OPERATORS:
        return Columns()
    if node.op == kinds.ZIP:
        return _zipped(below)
    given = below[-1 if node.op == kinds.CACHE_MERGE else 0]
    # Before 2.0, a map or a batch could also choose the columns that go on.
    if kept := names(node, "columns" if node.op == kinds.PROJECT else "column_order") or names(node, "project_columns"):
        return Columns(tuple(kept), True, given.gone, node.id)
    if node.op not in (kinds.MAP, kinds.RENAME, kinds.BATCH) or not output_columns(node):
        return given
    if node.op == kinds.BATCH and not input_columns(node):
        return Columns()
    old = input_columns(node) or (list(given.present[:1]) if given.complete else [])
    return given.replaced(old, output_columns(node), node) if old else Columns(tuple(output_columns(node)))


def _zipped(branches: list[Columns]) -> Columns:
    present = tuple(dict.fromkeys(name for branch in branches for name in branch.present))
    gone = {name: node for branch in branches for name, node in branch.gone.items()}
    still_open = [branch for branch in branches if not branch.complete]
    everywhere = {name: node for name, node in gone.items() if all(name in branch.gone for branch in still_open)}
    return Columns(present, not still_open, everywhere)
