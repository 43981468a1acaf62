"""CacheTransform: turns each `cache` key into the nodes that serve it."""

from passlens.dialects.dataset import kinds, quirks, samplers
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import is_cached, source_kind
from passlens.dialects.dataset.passes.cache_validation import nested_error, warn_of_several_sources
from passlens.dialects.dataset.tree import add_node, insert_above, parent, set_keys, visits
from passlens.ir import Link, Node
from passlens.passes import PassContext, PassError

_READ_EVERYTHING = {
    "num_shards": 1,
    "shard_id": 0,
    "shuffle": 0,
    "num_samples": 0,
    "shard_equal_rows": False,
    "shuffle_files": False,
    "shuffle_global": False,
}


def transform_caches(context: PassContext) -> None:
    pairs = _cached_nodes_with_sources(context)
    streams = [source for _, sources in pairs for source in sources if source_kind(source) is not Source.MAPPABLE]
    for cached, sources in pairs:
        if source_kind(sources[-1]) is not Source.MAPPABLE:
            _insert_cache(context, cached, sources, sampled=streams[-1])
    for cached, sources in pairs:
        if source_kind(sources[-1]) is Source.MAPPABLE:
            _insert_lookup_and_merge(context, cached, sources)


def _cached_nodes_with_sources(context: PassContext) -> list[tuple[Node, list[Node]]]:
    """There is one source for each, unless validation was switched off."""
    pairs: list[tuple[Node, list[Node]]] = []
    cached: Node | None = None
    sources: list[Node] = []
    for node, entering in visits(context.module):
        if not entering:
            if node is cached:
                pairs += [(node, sources)] if sources else []
                cached, sources = None, []
            continue
        if is_cached(node) and parent(context.module, node).op not in kinds.CACHE_NODES:
            if cached:
                raise nested_error(context, node, cached)
            cached = node
        if cached and source_kind(node) and not node.inputs:
            _check_source(context, node, cached, sources)
            sources.append(node)
    return pairs


def _check_source(context: PassContext, source: Node, cached: Node, earlier: list[Node]) -> None:
    if source.op == kinds.GENERATOR:
        message = f"The rows of a generator cannot be cached. Remove the cache from {cached.label}."
        raise PassError("cache_over_generator", message, source)
    if earlier and source_kind(earlier[-1]) is Source.MAPPABLE:
        message = f"The cache of {cached.label} covers both {earlier[-1].label} and {source.label}. Give each its own."
        raise PassError("cache_multiple_leaves", message, source)
    if earlier:
        warn_of_several_sources(context, cached, earlier[-1], source)


def _reset_keys(source: Node) -> dict[str, object]:
    if source_kind(source) is not Source.STREAM:
        return {}
    return {key: value for key, value in _READ_EVERYTHING.items() if source.attrs.get(key, value) != value}


def _insert_cache(context: PassContext, cached: Node, sources: list[Node], sampled: Node) -> None:
    """`sampled` is the source whose sampler MindSpore has at hand: the last non-mappable one below any cache."""
    source, sampler = sources[-1], samplers.for_cache(sampled)
    why = (
        f"{source.label} is non-mappable, so it is read once and in full into a Cache above {cached.label}, "
        f"whose {samplers.name_of(sampler)} then picks the rows."
    )
    with context.step("non-mappable-cache", why, [cached, *sources]) as editor:
        cache = insert_above(editor, cached, kinds.CACHE, {"cache": cached.attrs["cache"], "sampler": sampler})
        for each in sources:
            if keys := _reset_keys(each):
                set_keys(editor, each, **keys)
    if cache.id in context.module:  # The user may skip the step.
        _warn_of_sampler(context, cache, source, sampled)


def _warn_of_sampler(context: PassContext, cache: Node, source: Node, sampled: Node) -> None:
    own, sampler = samplers.for_cache(source), samplers.for_cache(sampled)
    if own != sampler:
        harm = (
            f"This cache should pick the rows of {source.label} with ({samplers.describe(own)}), but gets the sampler "
            f"of {sampled.label} ({samplers.describe(sampler)}), so training sees other rows than were asked for."
        )
        advice = "cache only one non-mappable source, or give them all the same num_samples, shards and shuffle."
        quirks.SHARED_SAMPLER.warn(context, cache, harm, advice, [source, sampled])
    if sampler.get("replacement"):
        harm = (
            f"Because {sampled.label} shuffles, this cache draws rows with replacement: each epoch repeats some rows "
            "and misses others, about a third of a large dataset."
        )
        advice = "pass shuffle=False to the source, and call shuffle() after the cache."
        quirks.REPLACEMENT.warn(context, cache, harm, advice, [sampled])


def _insert_lookup_and_merge(context: PassContext, cached: Node, sources: list[Node]) -> None:
    source, keys = sources[-1], {"cache": cached.attrs["cache"]}
    sampler = samplers.sampler_of(source)
    why = (
        f"{source.label} is mappable, so a CacheLookup takes its sampler and passes on only the misses; "
        f"a CacheMerge joins the hits with what {cached.label} gives."
    )
    with context.step("mappable-cache", why, [cached, *sources]) as editor:
        lookup = add_node(editor, kinds.CACHE_LOOKUP, keys if sampler is None else {**keys, "sampler": sampler}, source)
        merge = insert_above(editor, cached, kinds.CACHE_MERGE, keys)
        editor.update(merge, inputs=(lookup.value(), cached.value()))
        set_keys(editor, source, sampler={"sampler_name": kinds.CACHE_LOOKUP})
        editor.update(source, links=(Link("sampler", lookup.id),))
        for stream in sources[:-1]:
            set_keys(editor, stream, **_reset_keys(stream))
