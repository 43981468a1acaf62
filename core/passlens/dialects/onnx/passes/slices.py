"""Chains of cutting and joining."""

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.analysis.operands import (
    TO_THE_END,
    UndecidedError,
    fixed,
    from_front,
    slice_range,
    slices_of,
)
from passlens.dialects.onnx.analysis.sizes import Size
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.ir import Node, Value
from passlens.passes import ONLY_USE, REST, Op, Var

MOST_JOINED = 256
"""Merging an ever longer list of operands, step by step, would take quadratic time."""

Bounds = tuple[int, ...]


@onnx_rule("merge-slices", Op("Slice", Op("Slice", Var("x"), REST, name="first", where=[ONLY_USE]), REST))
def merge_slices(site: Site) -> str:
    """Two Slices with constant bounds are one."""
    shape = site.fact("x").shape
    merged, second = (_bounds(site, node, site.fact("x").rank) for node in (site.node("first"), site.root))
    for axis, bounds in second.items():
        merged[axis] = (
            _composed(site, merged[axis], bounds, shape[axis] if shape else None) if axis in merged else bounds
        )
    axes = sorted(merged)
    starts, ends, steps = zip(*(merged[axis] for axis in axes), strict=True)
    if site.opset < 10:
        site.become(site.root, "Slice", [site["x"]], starts=starts, ends=ends, axes=tuple(axes))
    else:
        lists = {"starts": starts, "ends": ends, "axes": axes, "steps": steps}
        site.become(site.root, "Slice", [site["x"], *(site.new_ints(numbers, role) for role, numbers in lists.items())])
    return f"One Slice on the axes {axes} makes both cuts."


def _bounds(site: Site, node: Node, rank: int | None) -> dict[int, Bounds]:
    try:
        bounds = {axis: fixed(each, "bounds") for axis, each in slices_of(*site.call(node), rank).items()}
    except UndecidedError as error:
        site.decline(str(error), at=node, near_miss=False)
    site.require(bounds, "it cuts no axis", at=node, near_miss=False)
    return bounds


def _composed(site: Site, first: Bounds, second: Bounds, size: Size) -> Bounds:
    if isinstance(size, int):
        outer = slice_range(size, *first)
        taken = [outer[index] for index in _ends(slice_range(len(outer), *second))]
        if not taken:
            return 0, 0, 1
        step = first[2] * second[2] if taken[0] != taken[-1] else 1
        end = taken[-1] + (1 if step > 0 else -1)
        return taken[0], end if end >= 0 else -size - 1, step
    is_plain = all(start >= 0 and end >= 0 and step == 1 for start, end, step in (first, second))
    site.require(is_plain, "both cut an axis of unknown size, and one has a step or counts from the end")
    largest = TO_THE_END[1]
    first_end, second_end = (largest if bounds[1] in TO_THE_END else bounds[1] for bounds in (first, second))
    return min(first[0] + second[0], largest), min(first_end, first[0] + second_end), 1


def _ends(indices: range) -> list[int]:
    return [indices[0], indices[-1]] if indices else []


def _reads_a_concat(facts: Facts, node: Node) -> bool:
    nodes = facts.module.nodes
    return any(value and nodes[value.node].op == "Concat" for value in node.inputs)


@onnx_rule("merge-concats", Op("Concat", REST), _reads_a_concat)
def merge_concats(site: Site) -> str:
    """A Concat of Concats on the same axis is one."""
    outer, rank = site.root, site.result.rank
    operands: list[Value | None] = []
    for value in outer.inputs:
        inner = site.module.producer(value)
        if inner and inner.op == "Concat" and site.sole_reader(inner, "Concat") and not site.facts.obstacle(inner):
            axes = [node.attrs["axis"] for node in (inner, outer)]
            if axes[0] == axes[1] or (rank and axes[0] % rank == axes[1] % rank):
                site.include(inner)
                operands += inner.inputs
                continue
        operands.append(value)
    site.require(len(site.operators) > 1, "it is not the only reader of a Concat on the same axis", near_miss=False)
    site.require(
        len(operands) <= MOST_JOINED, "it would have too many operands", value=len(operands), limit=MOST_JOINED
    )
    site.edit.update(outer, inputs=tuple(operands))
    return f"They join along the same axis, so one Concat can take all {len(operands)} parts."


def _has_empty_operand(facts: Facts, node: Node) -> bool:
    return any(0 in (facts[value].shape or ()) for value in node.inputs)


@onnx_rule("drop-empty-operands", Op("Concat", REST), _has_empty_operand)
def drop_empty_operands(site: Site) -> str:
    """A Concat does without operands that are empty along its axis."""
    concat = site.root
    axis = from_front(concat.attrs["axis"], site.result.rank)
    kept = [value for value in concat.inputs if (site.facts[value].shape or ())[axis : axis + 1] != (0,)]
    site.require(len(kept) < len(concat.inputs), "no operand is empty along its axis", near_miss=False)
    first = (kept or concat.inputs)[0]
    if len(kept) <= 1 and first:
        site.bypass(first)
        return "Only one operand has anything to add."
    site.edit.update(concat, inputs=tuple(kept))
    return "An empty operand adds nothing to a Concat."


RULES = (merge_slices, merge_concats, drop_empty_operands)
