"""Matrix products with a bias, as one Gemm."""

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.analysis.fact import Shape
from passlens.dialects.onnx.passes.quantization import is_dequantized
from passlens.dialects.onnx.passes.site import FLOATS, Site, onnx_rule
from passlens.dialects.onnx.passes.telling import told_sizes
from passlens.ir import Node, Role, Value
from passlens.passes import ONLY_USE, REST, Op, Var


def _product_plus_bias(op: str) -> Op:
    return Op("Add", Op(op, Var("a"), Var("b"), name="product", where=[ONLY_USE]), Var("bias"), commutative=True)


@onnx_rule("matmul-add", _product_plus_bias("MatMul"))
def matmul_add(site: Site) -> str:
    """A MatMul of two matrices and an Add become a Gemm."""
    ranks = [site.fact(name).rank for name in "ab"]
    is_layer = site.node("bias").role is Role.CONSTANT
    site.require(None not in ranks, "the rank of an operand is unknown", near_miss=is_layer)
    detail = f"the operands have ranks {ranks[0]} and {ranks[1]}"
    site.require(ranks == [2, 2], "Gemm takes matrices only", detail=detail, near_miss=is_layer)
    _take_bias(site, op="Gemm")
    return "The product of two matrices plus a bias is one Gemm."


@onnx_rule("gemm-add", _product_plus_bias("Gemm"))
def gemm_add(site: Site) -> str:
    """An Add becomes the bias of a Gemm that has none."""
    _take_bias(site, attrs={key: value for key, value in site.node("product").attrs.items() if key != "beta"})
    return "The Gemm had no bias, so it can do the Add too."


def _take_bias(site: Site, **fields: object) -> None:
    product = site.node("product")
    site.require(product.graph == site.root.graph, "the two are in different graphs")
    site.require(site.result.dtype in FLOATS, "runtimes have Gemm for floats only", detail=site.result.dtype)
    is_quantized = any(is_dequantized(site.module, site[name]) for name in "ab")
    site.require(not is_quantized, "the product is quantized, and runtimes expect it as it is")
    shape, bias = site.shape(product.value()), site.shape(site["bias"])
    detail = f"{told_sizes(bias)} against {told_sizes(shape)}"
    site.require(len(bias) <= 2, "the Add broadcasts past two axes", detail=detail)
    site.require(_fits_within(bias, shape), "the Add may widen the product", detail=detail)
    site.absorb(product, site.root, inputs=(site["a"], site["b"], site["bias"]), **fields)


def _fits_within(bias: Shape, shape: Shape) -> bool:
    """Against a fixed size other than 1, any size that the Add accepts is fine."""
    pairs = zip(reversed(bias), reversed(shape), strict=False)
    return all(own in (1, size) or (isinstance(size, int) and size != 1) for own, size in pairs)


def _reads_a_transpose(facts: Facts, node: Node) -> bool:
    return any(value and facts.module[value.node].op == "Transpose" for value in node.inputs[:2])


@onnx_rule("gemm-transpose", Op("Gemm", REST), _reads_a_transpose)
def gemm_transpose(site: Site) -> str:
    """A Transpose before a Gemm becomes its `transA` or `transB`."""
    gemm = site.root
    transposed = [index for index in (0, 1) if _swaps_two_axes(site, gemm.inputs[index])]
    site.require(transposed, "neither matrix is transposed", near_miss=False)
    index, flag = transposed[0], ("transA", "transB")[transposed[0]]
    transpose = site.module[gemm.references()[index]]
    site.include(transpose)
    site.edit.update(gemm, attrs={**gemm.attrs, flag: int(not site.attrs(gemm)[flag])})
    site.edit.set_input(gemm, index, transpose.inputs[0])
    return f"Gemm can read its operand transposed by itself, with {flag}."


def _swaps_two_axes(site: Site, value: Value | None) -> bool:
    node = site.module.producer(value)
    if node is None or node.op != "Transpose" or site.facts.obstacle(node):
        return False
    return tuple(node.attrs.get("perm", (1, 0))) == (1, 0)


RULES = (matmul_add, gemm_add, gemm_transpose)
