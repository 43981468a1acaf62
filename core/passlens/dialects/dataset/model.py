"""How a pipeline sits in a module, and what its nodes say in any spelling.

A node's `attrs` are the keys of its JSON object, less `op_type` and `children`; its inputs are its children. The one
node without an operator, the output, stands for the model. Offloaded maps lie between the host's root and that output.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.kinds import Source
from passlens.ir import Module, Node
from passlens.passes import Setting
from passlens.wording import first_of

DIALECT_NAME = "dataset"
GRAPH = 0
OUTPUT = 1
"""The ids of the graph and of its output."""

RUN_SETTINGS = "run_settings"
"""The key of the outermost object under which a file records the settings of its run."""
OFFLOAD_LIST = "offload_list"
"""The key of the outermost object under which a written result keeps its offloaded maps."""
ONCE_ONLY = "once_only"
"""The key that marks a Skip which applies to the first epoch alone."""
RESET_ANCESTOR = "reset_ancestor"
"""The key that names the Repeat or EpochCtrl which restarts a node."""
_MOST_QUOTED = 12

Path = tuple[int, ...]
"""Child indices from the root of the file's tree."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Place:
    """Where a node is in the file's tree. Whole paths would take room by the square of the depth."""

    parent: "Place | None" = None
    index: int = 0
    depth: int = 0

    def child(self, index: int) -> "Place":
        return Place(self, index, self.depth + 1)

    @property
    def path(self) -> Path:
        indices, place = [], self
        while place.parent is not None:
            indices.append(place.index)
            place = place.parent
        return tuple(reversed(indices))


class Extra(Struct, frozen=True, gc=False):
    """What is known of a node besides its keys."""

    place: Place | None = None
    """None for a node that a pass made."""
    op_type: str = ""
    """As the file spells it."""
    keys: tuple[str, ...] = ("op_type", "children")
    """In the file's order."""
    on_device: bool = False
    total_repeats: int | None = None


_NO_EXTRA = Extra()


@dataclass(frozen=True)
class File:
    """What is kept of a file besides its nodes."""

    wrapper: Mapping[str, Any] | None
    """AutoTune's object around the tree."""
    run_settings: Mapping[str, Any] | None
    """Those that the file records."""
    settings: Mapping[str, Setting[Any]]
    """By key, with the defaults that hold for this file."""
    nodes: Mapping[int, Node]
    """Those of the tree, as they were read. The root is the last."""

    def node_at(self, path: Path) -> Node | None:
        node = self.nodes[OUTPUT + len(self.nodes)]
        for index in path:
            if (child := node.input(index)) is None:
                return None
            node = self.nodes[child.node]
        return node


def file_of(module: Module) -> File:
    file: File = module.extra
    return file


def extra_of(node: Node) -> Extra:
    """A node that a pass made may have none."""
    return node.extra or _NO_EXTRA


def source_kind(node: Node) -> Source | None:
    """None for a node that is no source."""
    if node.op in kinds.SOURCES:
        return kinds.SOURCES[node.op]
    if node.inputs or node.op in kinds.OPERATORS or node.op == kinds.CACHE_LOOKUP:
        return None
    is_stream = "num_shards" in node.attrs and not node.attrs.get("sampler")
    return Source.STREAM if is_stream else Source.MAPPABLE


def is_mappable(node: Node) -> bool:
    return source_kind(node) in (Source.MAPPABLE, Source.GENERATOR)


def is_cached(node: Node) -> bool:
    """Whether the user asked for a cache here. The cache's own nodes carry the key too, and do not count."""
    return node.attrs.get("cache") not in (None, False) and node.op not in kinds.CACHE_NODES


def number(node: Node, key: str, unset: int = 0) -> int:
    value = node.attrs.get(key)
    return value if isinstance(value, int) else unset


def count_of(node: Node) -> int:
    return number(node, "count", 0 if node.op == kinds.SKIP else -1)


def names(node: Node, key: str) -> list[str]:
    """A list of columns. MindSpore 1.0 may write one name bare, or null for none."""
    value = node.attrs.get(key) or []
    return [value] if isinstance(value, str) else value


def input_columns(node: Node) -> list[str]:
    return names(node, "input_columns")


def output_columns(node: Node) -> list[str]:
    return names(node, "output_columns") or input_columns(node)


def is_shuffled(stream: Node) -> bool:
    """An unset `shuffle` means a global one."""
    return stream.attrs.get("shuffle") not in (0, "false", "False")


def has_batch_size_function(batch: Node) -> bool:
    return bool(batch.attrs.get("batch_size_function")) or not isinstance(batch.attrs.get("batch_size"), int)


def padded_columns(batch: Node) -> list[str]:
    return list(batch.attrs.get("pad_info") or ())


def quoted(columns: list[str]) -> str:
    """Columns as messages name them."""
    if not columns:
        return "the first column"
    return ("columns " if len(columns) > 1 else "column ") + first_of([f"'{each}'" for each in columns], _MOST_QUOTED)
