"""Chains of operators that only rearrange a tensor."""

from passlens.dialects.onnx.analysis import sizes
from passlens.dialects.onnx.analysis.operands import axes_of
from passlens.dialects.onnx.passes.shapes import spell_target
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.dialects.onnx.passes.telling import told_sizes
from passlens.ir import Node, Value
from passlens.passes import REST, Op, Var

_VIEWS = "Reshape|Flatten|Squeeze|Unsqueeze"


@onnx_rule("merge-transposes", Op("Transpose", Op("Transpose", Var("x"), name="first")))
def merge_transposes(site: Site) -> str:
    """Two Transposes are one, or none."""
    given = [node.attrs.get("perm") for node in (site.node("first"), site.root)]
    rank = len(given[0] or given[1] or ())
    first, second = (perm or tuple(reversed(range(rank))) for perm in given)
    site.require(sorted(first) == sorted(second) == list(range(rank)), "the two do not permute the same axes")
    perm = tuple(first[axis] for axis in second)
    if perm == tuple(range(rank)):
        site.bypass(site["x"])
        return "The second Transpose undoes the first."
    site.become(site.root, "Transpose", [site["x"]], perm=perm)
    return f"Transposing by {list(first)} and then by {list(second)} is transposing by {list(perm)}."


@onnx_rule("merge-reshapes", Op(_VIEWS, Op(_VIEWS, Var("x"), REST, name="first"), REST))
def merge_reshapes(site: Site) -> str:
    """Two of Reshape, Flatten, Squeeze and Unsqueeze are one, or none."""
    first, second, x = site.node("first"), site.root, site["x"]
    source, shape = site.fact("x").shape, site.result.shape
    if (shape is not None and shape == source) or _undoes(site, first, second):
        site.bypass(x)
        return f"The {second.op} undoes the {first.op}."
    if second.op == "Reshape" and _ignores_input_shape(site):
        site.edit.set_input(second, 0, x)
        return f"Reshape sets the whole shape anew, so the {first.op} before it makes no difference."
    site.require(site.module.is_used_once(first.id), "its result has other readers", at=first, near_miss=False)
    if first.op == second.op and first.op in ("Squeeze", "Unsqueeze"):
        return _merge_axes(site, first, second)
    target = None if shape is None else spell_target(source or (), shape, zero_copies=False)
    if target is None:
        copies = second.op == "Reshape" and 0 in (site.facts[second.inputs[1]].items or ())
        site.decline(
            "a 0 in the target copies a size of the first result"
            if copies
            else "no constant target gives the same shape",
            near_miss=copies,
        )
    site.become(second, "Reshape", [x, site.new_ints(target, "shape")])
    return f"{first.op} and then {second.op} is one Reshape to {told_sizes(shape or ())}."


def _ignores_input_shape(site: Site) -> bool:
    entries = site.facts[site.root.inputs[1]].items
    is_never_zero = entries is not None and all(size == -1 or sizes.is_at_least(size, 1) for size in entries)
    return is_never_zero or bool(site.attrs(site.root).get("allowzero"))


def _listed_axes(site: Site, node: Node) -> tuple[int, ...] | None:
    return node.attrs.get("axes") or site.facts[node.input(1)].ints


def _undoes(site: Site, first: Node, second: Node) -> bool:
    axes = _listed_axes(site, first)
    return {first.op, second.op} == {"Squeeze", "Unsqueeze"} and bool(axes) and axes == _listed_axes(site, second)


def _merge_axes(site: Site, first: Node, second: Node) -> str:
    # Axes count in the larger of a node's operand and result.
    outer, inner = (second, first) if first.op == "Unsqueeze" else (first, second)
    outer_axes, inner_axes = (_axes(site, node) for node in (outer, inner))
    others = [axis for axis in range(len(outer_axes) + max(inner_axes) + 1) if axis not in outer_axes]
    axes = sorted([*outer_axes, *(others[axis] for axis in inner_axes)])
    if site.opset < 13:
        site.become(second, second.op, [site["x"]], axes=tuple(axes))
    else:
        site.become(second, second.op, [site["x"], site.new_ints(axes, "axes")])
    return f"One {second.op} on the axes {axes} does the work of both."


def _axes(site: Site, node: Node) -> tuple[int, ...]:
    larger: Value | None = node.value() if node.op == "Unsqueeze" else node.inputs[0]
    axes = axes_of(*site.call(node), site.facts[larger].rank)
    if not axes:
        site.decline("it does not list its axes", at=node)
    return axes


@onnx_rule("merge-expands", Op("Expand", Op("Expand", Var("x"), Var("first")), Var("second")))
def merge_expands(site: Site) -> str:
    """Two Expands are one."""
    first, second = site.fact("first"), site.fact("second")
    if first.ints is not None and second.ints is not None:
        both = sizes.broadcast_shapes([first.ints, second.ints])
        site.edit.update(site.root, inputs=(site["x"], site.new_ints(both, "shape")))
        return f"Expanding twice is expanding once, to {told_sizes(both)}."
    is_covered = site["first"] == site["second"] or (
        first.items is not None
        and second.items is not None
        and None not in first.items
        and sizes.broadcast_shapes([first.items, second.items]) == second.items
    )
    site.require(is_covered, "the first shape may be larger than the second")
    site.edit.set_input(site.root, 0, site["x"])
    return "The second Expand covers all that the first does."


RULES = (merge_transposes, merge_reshapes, merge_expands)
