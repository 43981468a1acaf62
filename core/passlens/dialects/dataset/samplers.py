"""Samplers: those that nodes have, and those that passes make."""

from collections.abc import Mapping
from typing import Any

from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.model import is_mappable, is_shuffled, number
from passlens.ir import Node

Sampler = Mapping[str, Any]

DISTRIBUTED = "DistributedSampler"
RANDOM = "RandomSampler"
SEQUENTIAL = "SequentialSampler"
SKIP_FIRST_EPOCH = "SkipFirstEpochSampler"
_GLOBAL_SHUFFLE = 2
_MADE_BY_PASSES = (SKIP_FIRST_EPOCH, kinds.CACHE_LOOKUP)
_UNRECORDED = {kinds.MIND_DATA: "MindRecordSampler", kinds.GENERATOR: RANDOM, kinds.RANDOM: SEQUENTIAL}
"""The default samplers of the sources about which a file says nothing."""


def sampler_of(node: Node) -> Sampler | None:
    """The sampler that the node uses, if the file records it. MindSpore 1.0 also wrote an unused one on streams."""
    uses_one = node.op in kinds.CACHE_NODES or is_mappable(node)
    return node.attrs.get("sampler") if uses_one else None


def reported(node: Node, source: Node) -> Sampler | None:
    """The sampler as a running pipeline names it. For a lookup, `source` is the source that it serves."""
    sampler = sampler_of(node)
    if sampler is None or (source.op == kinds.MIND_DATA and name_of(sampler) not in _MADE_BY_PASSES):
        name = SEQUENTIAL if source.attrs.get("random_access") is False else _UNRECORDED.get(source.op)
        return {"sampler_name": name, "num_samples": 0, "assumed": True} if name else None
    return {**sampler, "sampler_name": name_of(sampler), "num_samples": sampler.get("num_samples") or 0}


def name_of(sampler: Sampler) -> str:
    return sampler.get("sampler_name") or "PythonSampler"


def chain(sampler: Sampler | None) -> list[Sampler]:
    """A sampler, then the one that it draws from, and so on."""
    found = []
    while sampler is not None:
        found.append(sampler)
        inner = sampler.get("child_sampler")
        sampler = next(iter(inner), None) if isinstance(inner, list) else inner
    return found


def describe(sampler: Sampler) -> str:
    details = []
    if sampler.get("num_shards"):
        details.append(f"shard {sampler.get('shard_id')} of {sampler['num_shards']}")
    if sampler.get("start_index"):
        details.append(f"from row {sampler['start_index']}")
    if sampler.get("num_samples"):
        details.append(f"{sampler['num_samples']} rows")
    if sampler.get("replacement"):
        details.append("with replacement")
    return ", ".join([name_of(sampler), *details])


def for_cache(source: Node) -> Sampler:
    """What selects from a cache the rows that a non-mappable source would have given."""
    if source.op == kinds.RANDOM:
        return {"sampler_name": SEQUENTIAL, "num_samples": number(source, "total_rows"), "start_index": 0}
    rows, shards = number(source, "num_samples"), number(source, "num_shards", 1)
    if shards > 1:
        return {
            "sampler_name": DISTRIBUTED,
            "num_samples": rows,
            "num_shards": shards,
            "shard_id": number(source, "shard_id"),
            "shuffle_mode": _GLOBAL_SHUFFLE if is_shuffled(source) else 0,
        }
    if is_shuffled(source):
        return {"sampler_name": RANDOM, "num_samples": rows, "replacement": True}
    return {"sampler_name": SEQUENTIAL, "num_samples": rows, "start_index": 0}


def skipping(rows: int, inner: Sampler | None) -> Sampler:
    sampler = {"sampler_name": SKIP_FIRST_EPOCH, "num_samples": 0, "start_index": rows}
    return sampler if inner is None else {**sampler, "child_sampler": [inner]}
