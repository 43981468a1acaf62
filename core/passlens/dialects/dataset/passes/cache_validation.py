"""CacheValidation: what may lie below a cache."""

from passlens.dialects.dataset import kinds, quirks
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import is_cached, is_mappable, source_kind
from passlens.dialects.dataset.operations import (
    Operation,
    is_declared_random,
    is_random,
    is_user_function,
    listed,
    operations_of,
)
from passlens.dialects.dataset.tree import visits, walk
from passlens.ir import Node, Outcome, Remark
from passlens.passes import PassContext, PassError

_NEVER_BELOW = (kinds.BATCH, kinds.CONCAT, kinds.FILTER, kinds.SKIP, kinds.TAKE, kinds.ZIP)
_LOSE_ROW_IDS = (kinds.PROJECT, kinds.BUCKET_BATCH)


def validate_caches(context: PassContext) -> None:
    cached: Node | None = None
    mappable: Node | None = None
    for node, entering in visits(context.module):
        if entering:
            _check_entering(context, node, cached)
            cached = node if is_cached(node) else cached
            mappable = node if is_mappable(node) else mappable
        elif node is cached:
            _warn_of_what_is_accepted(context, node)
            cached = None
        elif cached and mappable and node.op == kinds.REPEAT:
            raise _repeat_error(context, node, cached, mappable)


def nested_error(context: PassContext, inner: Node, outer: Node) -> PassError:
    message = f"{inner.label} has a cache, and so has {outer.label} after it. Caches cannot be nested: keep one."
    return _refusal(context, "cache_nested", message, inner, outer)


def warn_of_several_sources(context: PassContext, cached: Node, first: Node, second: Node) -> None:
    harm = (
        f"The cache of {cached.label} covers both {first.label} and {second.label}. Validation refuses that, so "
        "training does not start; the cache transform alone would let it through, and give both the same sampler."
    )
    quirks.SEVERAL_SOURCES.warn(context, second, harm, "cache each branch before they are joined.", [cached, first])


def random_error(node: Node, random: list[Operation]) -> PassError:
    message = (
        f"{node.label} has a cache, but MindSpore takes {listed(random)} for random, and refuses to cache that. "
        "Move it to a later map without a cache."
    )
    return PassError("cache_random_op", message, node)


def _refusal(context: PassContext, kind: str, message: str, node: Node, cached: Node) -> PassError:
    note = f"This cache is refused because of {node.label}."
    context.remark(Remark(cached.id, "cache", Outcome.DECLINED, note, related=(node.id,), cause="A cache is refused"))
    return PassError(kind, message, node)


def _check_entering(context: PassContext, node: Node, cached: Node | None) -> None:
    if cached and node.op in _NEVER_BELOW:
        sources = [each for each in walk(context.module, root=node) if source_kind(each)]
        if len(sources) > 1 and not any(map(is_mappable, sources[:-1])):
            warn_of_several_sources(context, cached, *sources[:2])
        message = f"A {node.op} cannot come before a cache. Move {node.label} after {cached.label}, which has one."
        raise _refusal(context, f"cache_over_{node.op.lower()}", message, node, cached)
    if not is_cached(node):
        return
    if cached:
        raise nested_error(context, node, cached)
    if node.op != kinds.MAP and not source_kind(node):
        raise PassError("cache_unsupported_node", f"{node.label} has a cache, which only maps and sources can.", node)
    if node.op == kinds.MAP and (random := list(filter(is_declared_random, operations_of(node)))):
        raise random_error(node, random)


def _repeat_error(context: PassContext, repeat: Node, cached: Node, mappable: Node) -> PassError:
    if not any(map(is_mappable, walk(context.module, root=repeat))):
        harm = (
            f"This pipeline is sound, but training will not start: the source below {repeat.label} is not mappable, "
            f"and MindSpore still remembers {mappable.label} from an earlier branch."
        )
        advice = f"list this branch first, or move {repeat.label} after {cached.label}."
        quirks.STALE_MAPPABLE.warn(context, repeat, harm, advice, [mappable, cached])
    message = (
        f"MindSpore refuses a Repeat before a cache once it has met a mappable source, here {mappable.label}. "
        f"Move {repeat.label} after {cached.label}."
    )
    return _refusal(context, "cache_over_mappable_repeat", message, repeat, cached)


def _warn_of_what_is_accepted(context: PassContext, cached: Node) -> None:
    below = walk(context.module, root=cached)
    source = below[-1]
    for node in below:
        operations = operations_of(node) if node.op == kinds.MAP else []
        if node is not cached and (random := list(filter(is_random, operations))):
            harm = (
                f"The cache of {cached.label} stores what {listed(random)} gave in the first epoch, so every later "
                "epoch sees the same augmentation."
            )
            quirks.FROZEN_RANDOMNESS.warn(context, node, harm, f"move this map after {cached.label}.", [cached])
        if functions := list(filter(is_user_function, operations)):
            message = (
                f"MindSpore cannot tell whether {listed(functions)} is random. "
                f"If it is, the cache of {cached.label} freezes its first results."
            )
            related = () if node is cached else (cached.id,)
            cause = "A Python function is cached unchecked"
            context.remark(Remark(node.id, "cache", Outcome.NOTE, message, related=related, cause=cause))
        if node.op in _LOSE_ROW_IDS and source_kind(source) is Source.MAPPABLE:
            harm = (
                f"{node.label} drops the row ids by which the cache of {cached.label} files the rows of "
                f"{source.label}. Validation accepts it, and then the first read fails with an internal row id error."
            )
            quirks.LOST_ROW_IDS.warn(context, node, harm, f"move it after {cached.label}.", [cached, source])
