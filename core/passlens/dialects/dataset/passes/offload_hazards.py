"""Where offloading does harm that MindSpore does not report."""

from passlens.dialects.dataset import kinds, quirks
from passlens.dialects.dataset.model import input_columns, is_cached, names, output_columns, padded_columns, quoted
from passlens.dialects.dataset.operations import listed, operations_of
from passlens.dialects.dataset.tree import ancestors
from passlens.ir import Node
from passlens.passes import PassContext


def warn_of_other_branch(context: PassContext, node: Node, blocker: Node) -> None:
    if all(above.id != blocker.id for above in ancestors(context.module, node)):
        harm = (
            f"{node.label} is kept on the host by {blocker.label}, which is in another branch and never sees "
            "its rows: MindSpore tracks columns by name for the whole tree."
        )
        advice = "set offload=False on it, since a pipeline with branches cannot be offloaded in any case."
        quirks.BLIND_OFFLOAD.warn(context, node, harm, advice, [blocker])


def warn_of_lost_cache(context: PassContext, node: Node, head: Node | None) -> None:
    if not is_cached(node):
        return
    work = listed(operations_of(node))
    if head:
        harm = (
            f"The cache holds only what {head.label} keeps on the host. The tail carries a cache key that nothing "
            f"uses, so every epoch runs {work} again."
        )
        advice = "write two maps: a cached one with offload=False, and then an offloaded one without a cache."
    else:
        harm = (
            f"{node.label} goes to the device and takes its cache with it, silently: nothing is cached here, and "
            "every epoch redoes all the work up to this point."
        )
        advice = "set offload=False on this map, or move the cache to the step before it."
    quirks.LOST_CACHE.warn(context, node, harm, advice, [head] if head else [])


def warn_of_crossings(context: PassContext, node: Node, passed: list[Node]) -> None:
    """`passed` holds the host's nodes that used to come after the map, nearest first."""
    crossed = [(above, effect) for above in passed if (effect := _effect(above, input_columns(node)))]
    if crossed:
        above, effect = crossed[0]
        harm = f"On the device, this map runs after {above.label} instead of before it. {effect}"
        advice = "set offload=False on this map" + (
            ", or name the input_columns of every map."
            if above.op == kinds.MAP
            else f", or put it after {above.label}."
        )
        quirks.BLIND_OFFLOAD.warn(context, node, harm, advice, [above for above, _ in crossed])


def _effect(above: Node, columns: list[str]) -> str:
    """What goes wrong when work on these columns is put off until after a later node; empty if nothing does."""

    def touches(others: list[str]) -> bool:
        return not columns or not others or not set(columns).isdisjoint(others)

    column = quoted(columns)
    if above.op == kinds.FILTER and touches(input_columns(above)):
        return f"The filter then judges {column} untransformed, and may keep other rows."
    if above.op == kinds.MAP and touches(input_columns(above)):
        return "A map without input_columns works on the first column, so the two may swap places and change the data."
    if above.op == kinds.BATCH and above.attrs.get("per_batch_map") and touches(input_columns(above)):
        return f"Its per_batch_map then gets {column} untransformed."
    if above.op == kinds.BUCKET_BATCH or (
        above.op == kinds.BATCH and (padded := padded_columns(above)) and touches(padded)
    ):
        return f"It then measures or pads {column} untransformed, and any padding is transformed too."
    if above.op == kinds.RENAME and not set(columns).isdisjoint([*input_columns(above), *output_columns(above)]):
        return f"By then {column} is renamed, so training fails to start, or another column is transformed."
    if above.op == kinds.PROJECT and not set(columns).issubset(names(above, "columns")):
        return f"By then {column} is dropped, so training fails to start."
    if above.op == kinds.PROJECT and not columns:
        return "The device takes the first column that is left, which may be another one."
    return ""
