"""Folding the arithmetic on shapes that exporters leave in a model."""

from collections.abc import Hashable
from dataclasses import replace

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.analysis.fact import Shape
from passlens.dialects.onnx.passes.folding import replace_by_constants
from passlens.dialects.onnx.passes.site import Site, current_facts, is_output, onnx_rule
from passlens.dialects.onnx.passes.telling import told, told_sizes
from passlens.ir import ArrayTensor, Node, Role, Tensor
from passlens.passes import REST, Op, PassContext, Var


def _is_known(facts: Facts, node: Node) -> bool:
    if node.role is not Role.OPERATOR or node.links:
        return False
    outputs = facts.about(node).outputs
    if not outputs or outputs[0].data is None or not all(fact.data is not None for fact in outputs):
        return False
    return any(value and facts[value].data is None for value in node.inputs)


@onnx_rule("known-size", Op("*", REST), _is_known)
def known_size(site: Site) -> str:
    """A Shape, or what is computed from shapes, becomes a constant if it is the same in every run."""
    site.require(_is_known(site.facts, site.root), "its result does not follow from fixed sizes", near_miss=False)
    results: list[Tensor] = [ArrayTensor(fact.array()) for fact in site.facts.about(site.root).outputs]
    replace_by_constants(site, results)
    return f"Whatever the inputs are, this {site.root.op} gives {', '.join(map(told, results))}."


def _has_computed_target(facts: Facts, node: Node) -> bool:
    target = facts[node.input(1)]
    return target.items is not None and target.data is None


@onnx_rule("constant-target", Op("Reshape", Var("x"), Var("target")), _has_computed_target)
def constant_target(site: Site) -> str:
    """A Reshape's computed target becomes a constant, with 0 for a size that is kept and -1 for the rest."""
    site.require(_has_computed_target(site.facts, site.root), "nothing is known of its target", near_miss=False)
    wanted, attrs = site.fact("target").items or (), site.attrs(site.root)
    target = spell_target(site.fact("x").shape or (), wanted, zero_copies=not attrs.get("allowzero"))
    if target is None:
        site.decline("a constant target would fail where a size is zero", near_miss=False)
    site.become(site.root, "Reshape", [site["x"], site.new_ints(target, "shape")])
    return f"The target {told_sizes(wanted)} need not be computed: {target} says the same."


def spell_target(source: Shape, wanted: Shape, zero_copies: bool) -> list[int] | None:
    """A constant target with which Reshape turns `source` into `wanted`, for any sizes, zero among them."""
    if 0 in wanted and not zero_copies:
        return None
    kept = [
        size if isinstance(size, int) else 0 if size and source[axis : axis + 1] == (size,) else None
        for axis, size in enumerate(wanted)
    ]
    if None not in kept:
        return [size or 0 for size in kept]
    # Beside a size of zero, -1 is ambiguous, so the others must be fixed.
    fixed = [size for size in wanted if isinstance(size, int) and size > 0]
    return [size if isinstance(size, int) else -1 for size in wanted] if len(fixed) == len(wanted) - 1 else None


class _SameSizes:
    """Finds, for a node that computes sizes, an earlier one that arrives at the same by another way."""

    def __init__(self, context: PassContext) -> None:
        self._module = context.module
        self._facts = context.shared(current_facts)
        self._places: dict[int, int] = {}
        self._first: dict[Hashable, Node] = {}
        self._keys: dict[int, Hashable] = {}
        groups: dict[Hashable, list[Node]] = {}
        for node in self._module.nodes.values():
            if node.role is Role.OPERATOR and len(node.outputs) == 1:
                fact = self._facts.about(node).outputs[0]
                if fact.items and fact.data is None and None not in fact.items and not self._facts.obstacle(node):
                    groups.setdefault((node.graph, fact), []).append(node)
        for key, group in groups.items():
            if len(group) > 1:
                self._first[key] = min(group, key=self._place)
                self._keys.update((node.id, key) for node in group)

    def _place(self, node: Node) -> int:
        """In an order in which no node depends on a later one, so that merging makes no cycle."""
        if node.id not in self._places:
            self._places.update((each.id, place) for place, each in enumerate(self._module.topological(node.graph)))
        return self._places[node.id]

    def find(self, node: Node) -> Node | None:
        if (key := self._keys.get(node.id)) is None:
            return None
        first = self._module.nodes.get(self._first[key].id)
        if first is None:
            self._first[key] = node
        return first if first and self._place(first) < self._place(node) else None


@onnx_rule("same-size", Op("*", REST))
def _same_size(site: Site) -> str:
    """Sizes that an earlier node has already computed are read from there."""
    node, first = site.root, site.context.shared(_SameSizes).find(site.root)
    if first is None:
        site.decline("no earlier node computes the same sizes", near_miss=False)
    site.require(not is_output(site.module, node.value()), "it gives an output its name", near_miss=False)
    items = site.result.items or ()
    site.include(first)
    site.bypass(first.value())
    return f"{first.label} already holds {told_sizes(items)}."


same_size = replace(_same_size, screen=lambda context: context.shared(_SameSizes).find)
RULES = (known_size, same_size, constant_target)
