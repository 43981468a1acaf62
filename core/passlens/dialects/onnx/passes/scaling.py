"""Moving a scale and a shift of each channel into the weights of the layer before."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.passes.quantization import is_dequantized
from passlens.dialects.onnx.passes.site import FLOATS, Site, onnx_rule
from passlens.dialects.onnx.remade import held_or_remade
from passlens.dialects.onnx.tensors import stored_bytes
from passlens.dialects.onnx.types import numpy_dtype
from passlens.ir import ArrayTensor, Node, Role, Tensor, Value
from passlens.passes import ONLY_USE, REST, OneOf, Op, Var

Array = NDArray[Any]


def _batch_norm_of(ops: str) -> Op:
    layer = Op(ops, REST, name="layer", where=[ONLY_USE])
    return Op("BatchNormalization", layer, Var("scale"), Var("B"), Var("mean"), Var("var"))


@onnx_rule("conv-bn", _batch_norm_of("Conv"))
def conv_bn(site: Site) -> str:
    """BatchNormalization goes into the weight and bias of a Conv."""
    return _fuse_batch_norm(site)


@onnx_rule("conv-transpose-bn", _batch_norm_of("ConvTranspose"))
def conv_transpose_bn(site: Site) -> str:
    """BatchNormalization goes into the weight and bias of a ConvTranspose."""
    return _fuse_batch_norm(site)


@onnx_rule("gemm-bn", _batch_norm_of("Gemm"))
def gemm_bn(site: Site) -> str:
    """BatchNormalization goes into the operands B and C of a Gemm."""
    return _fuse_batch_norm(site)


def _fuse_batch_norm(site: Site) -> str:
    layer = site.node("layer")
    _require_inference(site, site.root)
    channels = _channels(site, layer)
    tensors = [site.tensor(site[name], f"the normalization's {name}") for name in ("scale", "B", "mean", "var")]
    site.require(all(each.shape == (channels,) for each in tensors), "its statistics are not one per channel")
    gain, offset, mean, variance = (each.array().astype(np.float64) for each in tensors)
    with np.errstate(all="ignore"):
        scale = gain / np.sqrt(variance + site.attrs(site.root)["epsilon"])
        _absorb(site, layer, scale, offset - mean * scale)
    return f"Normalizing only scales and shifts each channel, which the weights of the {layer.op} now do."


def _require_inference(site: Site, norm: Node) -> None:
    attrs = site.attrs(norm)
    is_training = attrs.get("training_mode") or len(norm.outputs) > 1
    site.require(not is_training, "it is in training mode, and uses the statistics of each batch", at=norm)
    site.require(attrs.get("spatial", 1), "it has statistics for each position", at=norm)


def _layer_with_constant(op: str, inverse: str) -> OneOf:
    layer = Op("Conv|ConvTranspose|Gemm|BatchNormalization", REST, name="layer")
    return OneOf(Op(op, layer, Var("c"), commutative=True), Op(inverse, layer, Var("c")))


def _reads_a_constant(facts: Facts, node: Node) -> bool:
    return any(value and facts.module[value.node].role is Role.CONSTANT for value in node.inputs)


@onnx_rule("layer-scale", _layer_with_constant("Mul", "Div"), _reads_a_constant)
def layer_scale(site: Site) -> str:
    """A Mul or Div by a constant per channel goes into a Conv, ConvTranspose, Gemm or BatchNormalization."""
    layer = site.node("layer")
    factor = _per_channel(site, layer)
    with np.errstate(all="ignore"):
        _absorb(site, layer, factor if site.root.op == "Mul" else 1 / factor, None)
    return f"The {site.root.op} only scales each channel, which the weights of the {layer.op} now do."


@onnx_rule("layer-shift", _layer_with_constant("Add", "Sub"), _reads_a_constant)
def layer_shift(site: Site) -> str:
    """An Add or Sub of a constant per channel goes into the bias of the same layers."""
    layer = site.node("layer")
    term = _per_channel(site, layer)
    with np.errstate(all="ignore"):
        _absorb(site, layer, None, term if site.root.op == "Add" else -term)
    return f"The {site.root.op} only shifts each channel, which the bias of the {layer.op} now does."


def _channels(site: Site, layer: Node) -> int:
    site.require(site.facts[layer.value()].dtype in FLOATS, "the layer does not compute in floats", at=layer)
    weight, attrs = site.shape(layer.inputs[1]), site.attrs(layer)
    is_second = layer.op == "ConvTranspose" or (layer.op == "Gemm" and not attrs["transB"])
    count = weight[is_second] if len(weight) > is_second else None
    if not isinstance(count, int) or count == 0:
        site.decline("the number of channels is not known", at=layer)
    return count * attrs["group"] if layer.op == "ConvTranspose" else count


def _per_channel(site: Site, layer: Node) -> Array:
    # Otherwise every residual connection would be a near miss.
    site.require(site.node("c").role is Role.CONSTANT, "the other operand is not a constant", near_miss=False)
    site.require(ONLY_USE.holds(site.module, layer), ONLY_USE.otherwise, at=layer)
    constant, channels = site.tensor(site["c"], "the operand"), _channels(site, layer)
    rank = len(site.shape(layer.inputs[0 if layer.op == "BatchNormalization" else 1]))
    shape = (1,) * (rank - len(constant.shape)) + constant.shape
    site.require(len(shape) == rank > 1, "the constant has a higher rank than the layer's result")
    fits = shape[1] in (1, channels) and constant.size == shape[1]
    site.require(fits, "the constant is not one number per channel", detail=str(constant.type))
    if layer.op == "BatchNormalization":
        _require_inference(site, layer)
    return np.broadcast_to(constant.array().astype(np.float64).ravel(), (channels,))


def _absorb(site: Site, layer: Node, scale: Array | None, shift: Array | None) -> None:
    """Makes the layer give `result * scale + shift`."""
    site.require(layer.graph == site.root.graph, "the two are in different graphs")
    x, weight, bias, *statistics = (*layer.inputs, None) if len(layer.inputs) == 2 else layer.inputs
    site.require(not is_dequantized(site.module, weight), "the layer is quantized, and runtimes expect it as it is")
    new: dict[int, Tensor] = {}
    if scale is not None:
        new[1] = _scaled_weight(site, layer, site.tensor(weight, "the weight"), scale)
    beta = site.attrs(layer).get("beta", 1)
    if bias is not None or shift is not None:
        channels = _channels(site, layer)
        old = site.tensor(bias, "the bias").array() if bias and beta else np.zeros(channels)
        fits = old.shape[-1:] in ((), (1,), (channels,)) if layer.op == "Gemm" else old.shape == (channels,)
        site.require(fits, "the bias does not fit the weight", at=layer)
        total = old.astype(np.float64) * beta * (1 if scale is None else scale) + (0 if shift is None else shift)
        new[2] = ArrayTensor(_rounded(site, total, site.facts[weight].dtype))
    # A number per channel is no more than the absorbed node held.
    large = {index: tensor for index, tensor in new.items() if _held_size(tensor) > _channels(site, layer)}
    site.require_room(sum(map(stored_bytes, large.values())), [layer.input(index) for index in large])
    inputs: list[Value | None] = [x, weight, bias, *statistics]
    for index, tensor in new.items():
        source = layer.input(index)
        name = site.module[source.node].label if source else f"{layer.label}_bias"
        inputs[index] = site.new_constant(tensor, name.removesuffix("_fused") + "_fused", layer)
    attrs = {key: value for key, value in layer.attrs.items() if key != "beta"} if beta != 1 else layer.attrs
    site.absorb(layer, site.root, inputs=tuple(inputs if inputs[2] else inputs[:2]), attrs=attrs)


def _held_size(tensor: Tensor) -> int:
    return tensor.compact().size if isinstance(tensor, ArrayTensor) else tensor.size


def _scaled_weight(site: Site, layer: Node, weight: Tensor, scale: Array) -> Tensor:
    shape, attrs = weight.shape, site.attrs(layer)
    rest = (1,) * (len(shape) - 2)
    if (scale == scale[0]).all():
        factors = scale[:1]
    elif layer.op == "ConvTranspose":
        groups = attrs["group"]
        site.require(shape[0] % groups == 0, "the weight does not divide into its groups", at=layer)
        factors = np.repeat(scale.reshape(groups, shape[1]), shape[0] // groups if groups > 1 else 1, 0)
        factors = factors.reshape(*factors.shape, *rest)
    elif layer.op == "Gemm" and not attrs["transB"]:
        factors = scale
    else:
        factors = scale.reshape(-1, *(1,) * (len(shape) - 1))
    site.require(weight.dtype in FLOATS, "the layer does not compute in floats")
    make = partial(_product, weight, factors)
    # Only float16 needs the exact products, which take up to four times the room.
    exact = weight.compact() * factors if weight.dtype == "float16" else make()
    return held_or_remade(ArrayTensor(_rounded(site, exact, weight.dtype), shape), make, [weight])


def _product(weight: Tensor, factors: Array) -> Array:
    """Each number is worked out in float64, and rounded once."""
    held = weight.compact()
    product = np.empty(np.broadcast_shapes(held.shape, factors.shape), held.dtype)
    np.multiply(held, factors, product)
    return product


def _rounded(site: Site, exact: Array, dtype: str) -> Array:
    site.require(dtype in FLOATS, "the layer does not compute in floats")
    rounded = exact.astype(numpy_dtype(dtype), copy=False)
    site.require(np.isfinite(rounded).all(), f"a fused number would not be finite in {dtype}")
    if dtype == "float16" and exact.ndim > 1 and exact.size:
        # Tiny numbers lose digits. That is harmless only beside larger ones of the same channel.
        for axis in (0, 1):
            others = tuple(each for each in range(exact.ndim) if each != axis)
            is_close = np.abs(rounded - exact).max(others) <= np.abs(exact).max(others) * 2**-9
            site.require(is_close.all(), "the fused weights would be too small for float16")
    return rounded


BATCH_NORM_RULES = (conv_bn, conv_transpose_bn, gemm_bn)
RULES = (layer_scale, layer_shift)
