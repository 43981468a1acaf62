"""The last passes, which keep the tree's shape: AutoWorker, GeneratorNode and Repeat."""

from itertools import pairwise

from passlens.dialects.dataset import kinds, samplers
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import RESET_ANCESTOR, count_of, number, source_kind
from passlens.dialects.dataset.passes.input_validation import INVALID
from passlens.dialects.dataset.settings import CPU_THREADS, value_of
from passlens.dialects.dataset.tree import annotate, last_step, set_keys, visits, walk
from passlens.ir import Module, Node, Port, Type
from passlens.passes import PassContext, PassError
from passlens.wording import counted

MOST_AUTOMATIC_WORKERS = 8
MOST_REPEAT_DIGITS = 1000
_MOST_REPEATS = 10**MOST_REPEAT_DIGITS


def choose_workers(context: PassContext) -> None:
    module, threads = context.module, value_of(context, CPU_THREADS)
    parallel = [
        node
        for node in walk(module)
        if node.op in (kinds.MAP, kinds.BATCH) or source_kind(node) not in (None, Source.GENERATOR)
    ]
    if not parallel:
        message = "There is no map, batch or file source to share the threads among. Switch auto_num_workers off."
        raise PassError("auto_workers_without_nodes", message, last_step(module))
    shards = min(max(_latest_shards(module), 1), threads)
    workers = min(-(-threads // (len(parallel) * shards)), MOST_AUTOMATIC_WORKERS)
    share = f"{counted(threads, 'thread')} are shared by {counted(len(parallel), 'node')} in {counted(shards, 'shard')}"
    for node in parallel:
        if number(node, "num_parallel_workers") != workers:
            with context.step(
                "set-workers", f"{node.label} gets {counted(workers, 'worker')}: {share}.", [node]
            ) as editor:
                set_keys(editor, node, num_parallel_workers=workers)


def _latest_shards(module: Module) -> int:
    """MindSpore keeps one count, which each stream and each distributed sampler overwrites as it is made."""
    shards = 1
    for node, entering in visits(module):
        if not entering and node.op != kinds.MIND_DATA:
            if source_kind(node) is Source.STREAM:
                shards = number(node, "num_shards", 1)
            for sampler in samplers.chain(samplers.sampler_of(node)):
                shards = sampler.get("num_shards") or shards
    return shards


def link_generators(context: PassContext) -> None:
    counters: list[Node] = []
    endless: list[Node] = []
    linked: set[int] = set()
    for node, entering in list(visits(context.module)):
        if node.op in kinds.COUNTERS:
            for stack in (counters, endless) if count_of(node) < 0 else (counters,):
                if entering:
                    stack.append(node)
                else:
                    stack.pop()
        elif node.op == kinds.GENERATOR and entering and endless:
            chain = [node]
            for counter in reversed(counters):
                chain.append(counter)
                if counter.id in linked:
                    break
                linked.add(counter.id)
            why = f"{endless[-1].label} never ends, so {node.label} asks {counters[-1].label} when to restart."
            with context.step("link-generator", why, chain) as editor:
                for below, above in pairwise(chain):
                    if below.attrs.get(RESET_ANCESTOR) != above.label:
                        set_keys(editor, below, **{RESET_ANCESTOR: above.label})


def count_repeats(context: PassContext) -> None:
    totals = _total_repeats(context.module)
    alike: dict[tuple[Node | None, int], list[Node]] = {}
    deciders: list[Node | None] = [None]
    for node, entering in visits(context.module):
        if entering:
            decider = node if node.op in kinds.COUNTERS else deciders[-1]
            if node.op != kinds.TOP:
                alike.setdefault((decider, totals[node.id]), []).append(node)
            deciders.append(node if node.op == kinds.CACHE else decider)
        else:
            deciders.pop()
    for (decider, total), nodes in alike.items():
        times = "for ever" if total < 0 else "once" if total == 1 else f"{total:,} times"
        place = f"Under {decider.label}, " if decider else ""
        why = f"{place}{counted(len(nodes), 'node')} will go through the data {times} (total_repeats {total})."
        label = None if total == 1 else Type(text="× ∞" if total < 0 else f"× {total:,}")
        with context.step("total-repeats", why, nodes) as editor:
            for node in nodes:
                editor.update(annotate(editor, node, total_repeats=total), outputs=(Port(type=label),))


def _total_repeats(module: Module) -> dict[int, int]:
    """One running product for the whole walk, as in MindSpore: a sign that an endless Repeat flips stays flipped."""
    totals: dict[int, int] = {}
    repeats = epochs = 1
    for node, entering in visits(module):
        count = count_of(node) if node.op in kinds.COUNTERS else 1
        if count == 0:
            raise PassError(INVALID, f"{node.label}: count must be above 0, or -1, not 0.", node)
        if entering:
            epochs = count if node.op == kinds.EPOCH_CTRL else epochs
            repeats = -abs(repeats) if node.op == kinds.REPEAT and count == -1 else repeats * count
            if abs(repeats) >= _MOST_REPEATS:
                raise PassError(
                    INVALID, f"{node.label}: the repeats multiply to over {MOST_REPEAT_DIGITS:,} digits.", node
                )
            continue
        if node.op == kinds.CACHE:
            for cached in walk(module, root=node)[1:]:
                totals[cached.id] //= repeats
        totals[node.id] = epochs if node.op == kinds.TRANSFER else repeats
        repeats //= count
    return totals
