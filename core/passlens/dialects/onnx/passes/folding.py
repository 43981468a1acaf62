"""Computing ahead of time what does not depend on the inputs."""

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.analysis.facts import INVALID
from passlens.dialects.onnx.analysis.queries import TooLargeError, evaluate
from passlens.dialects.onnx.passes.quantization import QUANTIZING
from passlens.dialects.onnx.passes.site import MAX_GROWTH, Site, onnx_rule
from passlens.dialects.onnx.passes.telling import told
from passlens.dialects.onnx.tensors import StoredTensor, stored_bytes
from passlens.dialects.onnx.types import numpy_dtype
from passlens.ir import ArrayTensor, Node, Role, Tensor
from passlens.passes import REST, Op


def _reads_only_constants(facts: Facts, node: Node) -> bool:
    if node.role is not Role.OPERATOR or node.links or not node.inputs:
        return False
    nodes = facts.module.nodes
    for value in node.inputs:
        if (
            value is not None
            and nodes[value.node].role is not Role.CONSTANT
            and "default" not in nodes[value.node].attrs
        ):
            return False
    return True


@onnx_rule("fold-constant", Op("*", REST), _reads_only_constants)
def fold_constant(site: Site) -> str:
    """An operator whose operands are all constants becomes its result."""
    node, (operation, inputs) = site.root, site.call(site.root)
    site.require(_reads_only_constants(site.facts, node), "an operand is not a constant", near_miss=False)
    site.require(not operation.is_random(inputs), "it draws random numbers")
    site.require(node.op not in QUANTIZING, "it marks a quantized tensor for the runtime", near_miss=False)
    for value in node.inputs:
        if value is not None and site.module[value.node].role is not Role.CONSTANT:
            site.decline("an operand is an input that can be overridden", at=site.module[value.node])
    outputs = site.facts.about(node).outputs
    results: list[Tensor]
    if all(fact.data is not None for fact in outputs):
        results = [ArrayTensor(fact.array()) for fact in outputs]
    else:
        results = _evaluate(site, [site.tensor(value, "an operand") if value else None for value in node.inputs])
    site.require_room(sum(map(stored_bytes, results)), node.inputs)
    replace_by_constants(site, results)
    return f"{node.op} reads only constants, so its result is computed now: {', '.join(map(told, results))}."


def _evaluate(site: Site, operands: list[Tensor | None]) -> list[Tensor]:
    limit, outputs = site.context.setting(MAX_GROWTH), site.facts.about(site.root).outputs
    # Where the size is plain beforehand, nothing is read or computed in vain.
    if site.root.op not in ("ConstantOfShape", "Expand") and all(isinstance(each, StoredTensor) for each in operands):
        sizes = [(fact.count or 0) * numpy_dtype(fact.dtype).itemsize for fact in outputs if fact.dtype]
        site.require_room(sum(sizes), site.root.inputs)
    try:
        return evaluate(site.facts, site.root, operands, sum(stored_bytes(each) for each in operands if each) + limit)
    except TooLargeError:
        site.decline("the model would grow too much", limit=limit)


def replace_by_constants(site: Site, results: list[Tensor]) -> None:
    node = site.root
    # A runtime may run a node that it would refuse to load if it could see the operands.
    for reader in site.module.users(node.id):
        site.require(site.facts.obstacle(reader) != INVALID, "a reader is not valid ONNX", at=reader)
    constants = [site.new_constant(result, port.name) for result, port in zip(results, node.outputs, strict=True)]
    site.replace(node, *constants)
    site.edit.sweep([constant.node for constant in constants], lambda each: each.role is Role.CONSTANT)


def _has_listed_bounds(facts: Facts, node: Node) -> bool:
    bounds = [facts[value] for value in node.inputs]
    return all(bound.data is not None for bound in bounds) and any(bound.shape == (1,) for bound in bounds)


@onnx_rule("scalar-bounds", Op("Range", REST), _has_listed_bounds)
def scalar_bounds(site: Site) -> str:
    """Known bounds of a Range that are lists of one number become scalars."""
    node = site.root
    site.require(_has_listed_bounds(site.facts, node), "its bounds are scalars, or unknown", near_miss=False)
    bounds = zip(
        ("start", "limit", "delta"), (site.facts[value].array().reshape(()) for value in node.inputs), strict=True
    )
    site.edit.update(node, inputs=tuple(site.new_constant(bound, f"{node.label}_{role}") for role, bound in bounds))
    return "Once it can see the bounds of a Range, a runtime takes them only as scalars."


RULES = (fold_constant, scalar_bounds)
