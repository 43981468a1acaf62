"""What a oneDNN graph keeps in the common IR, and the settings that steer its partitioning."""

from typing import Any, Literal

from msgspec import Struct

from passlens.ir import Node
from passlens.passes import Setting

DIALECT_NAME = "onednn"
LIBRARY_VERSION = "3.12.1"
GATE = "dtype_check_pass"
FALLBACK = "wildcard_match_pass"
RECORDED = "recorded_partitions"
FALLBACK_BACKEND = "fake_backend"
PARTITION_ATTRS = ("partition_id", "backend")
"""What the library adds to each op in a `graph-N-partitioning.json`."""

POLICY: Setting[str] = Setting(
    "policy",
    Literal["fusion", "debug"],
    "fusion",
    "Which passes may run: priority up to 100 (fusion), or up to 8, which leaves the single ops (debug).",
)
CPU: Setting[str] = Setting(
    "cpu",
    Literal["all", "avx512_core", "avx2_vnni_2", "avx2"],
    "all",
    "The CPU's data types: all; bf16 (avx512_core); bf16 and f16 for inference (avx2_vnni_2); no bf16, f16, f8 (avx2).",
)
BYPASS_POLICY = Setting(
    "bypass_policy", bool, False, "Ignore the policy, as the library does once it accepts a dnnl_graph_passes.json."
)
SHOW_RECORDED = Setting(
    "show_recorded", bool, False, "Group the ops as the library did in this file, in place of running the passes."
)
LIBRARY_HASH = Setting(
    "library_hash", str, "", "The commit of your oneDNN build, or N/A. An exported config must carry it."
)


class RecordedPartition(Struct, frozen=True, gc=False):
    """A partition that the library itself wrote into the file."""

    id: str
    supported: bool
    nodes: tuple[int, ...]

    def __str__(self) -> str:
        return self.id if self.supported else f"{self.id}, unsupported"


class Origin(Struct, frozen=True, gc=False):
    """The `extra` of an op."""

    op_id: int
    reads_constant: bool = False
    """Its first input is marked as constant."""
    recorded: RecordedPartition | None = None


class Source(Struct, frozen=True, gc=False):
    """The `extra` of a module that was read from a file."""

    document: dict[str, Any]
    ops: dict[int, Node]
    """As they were read, by their index in the file's list."""
    is_refused: bool = False
    """Whether the library would refuse the graph."""


def origin(node: Node) -> Origin:
    return node.extra if isinstance(node.extra, Origin) else Origin(node.id)


def named(node: Node) -> str:
    """An op in a sentence."""
    return f"{node.op} {node.label}"
