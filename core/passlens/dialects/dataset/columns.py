"""Which columns each node gives, as far as the file tells."""

from collections.abc import Callable, Sequence

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import input_columns, names, output_columns, source_kind
from passlens.dialects.dataset.tree import fold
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


class Columns:
    """Changed in place on the way from the sources to the root, so that a node costs only the columns that it names."""

    def __init__(self, present: Sequence[str] = (), complete: bool = False) -> None:
        self._places = {name: place for place, name in enumerate(present)}
        self._start, self._end = 0, len(present)
        """The bounds of the places, which have gaps."""
        self.first = list(present[:1])
        self.complete = complete
        """Whether those that are known are all of them, in order."""
        self.gone: dict[str, int] = {}
        """For each column that is known to have been renamed or dropped, the node that did it."""
        self.narrowed_by: int | None = None
        """The last Project."""

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __len__(self) -> int:
        return len(self._places)

    @property
    def present(self) -> list[str]:
        return sorted(self._places, key=self._places.__getitem__)

    def missing(self, wanted: list[str]) -> str | None:
        """The first of the columns that is known not to be here."""
        return next((name for name in wanted if name not in self and (self.complete or name in self.gone)), None)

    def remover(self, name: str) -> int | None:
        return self.gone.get(name, self.narrowed_by)

    def replace(self, old: list[str], new: list[str], by: Node) -> None:
        places = [self._places.pop(name, None) for name in old]
        if len(old) == len(new):
            renames = dict(zip(old, new, strict=True))
            self.first = [renames.get(name, name) for name in self.first]
            self._places.update((name, place) for name, place in zip(new, places, strict=True) if place is not None)
            self.append(new)
        else:
            self.prepend(new)
        self.gone.update(dict.fromkeys(set(old) - set(new), by.id))

    def prepend(self, added: list[str]) -> None:
        for name in reversed(added):
            self._start -= 1
            self._places[name], self.first = self._start, [name]

    def append(self, added: list[str]) -> None:
        self.first = self.first or added[:1]
        for name in added:
            self._places.setdefault(name, self._end)
            self._end += 1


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


def trace_columns(module: Module, check: Callable[[Node, Columns], None] = lambda node, given: None) -> Columns:
    """What the host gives. `check` is shown each node, children first, with what its first child gives it."""

    def visit(node: Node, below: list[Columns]) -> Columns:
        if below:
            check(node, below[0])
        return _given(node, below)

    return fold(module, visit)


def _given(node: Node, below: list[Columns]) -> Columns:
    if source_kind(node):
        known = (UNPARSED,) if is_unparsed(node) else schema_columns(node) or _FIXED.get(node.op, ())
        return Columns(known, complete=bool(known))
    if not below or node.op not in kinds.OPERATORS:
        return Columns()
    if node.op == kinds.ZIP:
        return _zipped(below)
    given = below[-1 if node.op == kinds.CACHE_MERGE else 0]
    # Before 2.0, a map or a batch could also choose the columns that go on.
    if kept := names(node, "columns" if node.op == kinds.PROJECT else "column_order") or names(node, "project_columns"):
        narrowed = Columns(kept, complete=True)
        narrowed.gone, narrowed.narrowed_by = given.gone, node.id
        return narrowed
    if node.op not in (kinds.MAP, kinds.RENAME, kinds.BATCH) or not output_columns(node):
        return given
    if node.op == kinds.BATCH and not input_columns(node):
        return Columns()
    if not (old := input_columns(node) or (given.first if given.complete else [])):
        return Columns(output_columns(node))
    given.replace(old, output_columns(node), node)
    return given


def _zipped(branches: list[Columns]) -> Columns:
    """The smaller are merged into the largest."""
    zipped = max(branches, key=len)
    place = branches.index(zipped)
    zipped.prepend([name for branch in branches[:place] for name in branch.present])
    zipped.append([name for branch in branches[place + 1 :] for name in branch.present])
    if still_open := sorted((branch.gone for branch in branches if not branch.complete), key=len):
        # A branch whose columns are not all known may have any that it has not lost.
        gone, *others = still_open
        gone = {name: node for name, node in gone.items() if all(name in each for each in others)} if others else gone
    else:
        *others, gone = sorted((branch.gone for branch in branches), key=len)
        for each in others:
            gone.update(each)
    zipped.complete, zipped.gone, zipped.narrowed_by = not still_open, gone, None
    return zipped
