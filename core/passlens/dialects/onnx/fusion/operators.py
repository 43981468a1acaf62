"""What each ONNX operator becomes in oneDNN Graph. The library has no importer, so this mapping is Passlens's own."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from passlens.dialects.onednn import kinds
from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.tensors import UnreadableTensorError
from passlens.ir import Dim, Node, Role, Type, Value


class MisfitError(Exception):
    """A clause that says why the node has no counterpart, although its operator has."""


class Counterpart(NamedTuple):
    kind: str
    inputs: Sequence[Value | Type]
    """A type stands for a constant that an importer would add."""
    attrs: Mapping[str, Any]


class Site:
    """One ONNX node, as a rule sees it."""

    def __init__(self, node: Node, facts: Facts, types: Mapping[Value, Type]) -> None:
        operation = facts.operation(node)
        self.node, self.attrs, self.version = node, operation.attrs, operation.version
        self.inputs = [value for value in node.inputs if value]
        self._facts, self._types = facts, types

    def type(self, value: Value | None) -> Type:
        return (value and self._types.get(value)) or Type()

    def shape(self, index: int) -> tuple[Dim, ...] | None:
        return self.type(self.node.input(index)).shape

    def rank(self, index: int = 0) -> int:
        if (shape := self.shape(index)) is None:
            raise MisfitError("the rank of its input is unknown")
        return len(shape)

    def known(self, index: int) -> tuple[Any, ...] | None:
        """The entries of an operand: none if it is left out, and None if it is not constant."""
        if (value := self.node.input(index)) is None:
            return ()
        source, fact = self._facts.module[value.node], self._facts[value]
        if fact.data is not None:
            return tuple(fact.array().ravel().tolist())
        try:
            return tuple(source.attrs["value"].array().ravel().tolist()) if source.role is Role.CONSTANT else None
        except UnreadableTensorError:
            return None

    def constant(self, index: int, what: str) -> tuple[Any, ...]:
        if (entries := self.known(index)) is None:
            raise MisfitError(f"its {what} must be constant")
        return entries

    def unary(self, kind: str, **attrs: Any) -> Counterpart:
        return Counterpart(kind, self.inputs[:1], attrs)

    def whole(self, kind: str, **attrs: Any) -> Counterpart:
        return Counterpart(kind, self.inputs, attrs)


Rule = Callable[[Site], Counterpart]
RULES: dict[str, Rule] = {}


def _rule(*ops: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise MisfitError(otherwise)


_SAME_NAME = "Abs Add Concat Elu Exp HardSigmoid HardSwish Log Mish Reciprocal Round Sigmoid Sqrt Tanh MatMul"
_RENAMED = {
    **{op: op for op in _SAME_NAME.split()},
    "Relu": "ReLU",
    "LeakyRelu": "LeakyReLU",
    "PRelu": "PReLU",
    "Gelu": "GELU",
    "Softplus": "SoftPlus",
    "Sub": "Subtract",
    "Mul": "Multiply",
    "Div": "Divide",
    "Max": "Maximum",
    "Min": "Minimum",
    "Sum": "Add",
    "Cast": "TypeCast",
    "Where": "Select",
    "GreaterOrEqual": "GreaterEqual",
}


@_rule(*_RENAMED)
def _renamed(site: Site) -> Counterpart:
    op = site.node.op
    kept = ("axis",) if op == "Concat" else ("alpha", "beta")
    return site.whole(_RENAMED[op], **{name: site.attrs[name] for name in kept if name in site.attrs})


@_rule("Softmax", "LogSoftmax")
def _softmax(site: Site) -> Counterpart:
    axis = site.attrs["axis"]
    _require(site.version >= 13 or axis == -1 or axis == site.rank() - 1, "before opset 13 its axis must be the last")
    return site.unary("SoftMax" if site.node.op == "Softmax" else "LogSoftmax", axis=axis)


@_rule(*kinds.REDUCE.split("|"))
def _reduce(site: Site) -> Counterpart:
    axes = site.attrs.get("axes") or site.constant(1, "axes")
    if not axes and not site.attrs.get("noop_with_empty_axes"):
        axes = tuple(range(site.rank()))
    return site.unary(site.node.op, axes=axes, keep_dims=bool(site.attrs["keepdims"]))


@_rule("Clip")
def _clip(site: Site) -> Counterpart:
    low = site.constant(1, "bounds") or [site.attrs.get("min", -math.inf)]
    high = site.constant(2, "bounds") or [site.attrs.get("max", math.inf)]
    return site.unary("Clamp", min=low[0], max=high[0])


@_rule("Pow")
def _power(site: Site) -> Counterpart:
    exponent = site.constant(1, "exponent")
    _require(len(exponent) == 1, "its exponent must be one number")
    return site.unary("Square") if exponent[0] == 2 else site.unary("Pow", beta=exponent[0])


def _window(site: Site, axes: int) -> dict[str, Any]:
    pads, auto_pad = site.attrs.get("pads", (0,) * 2 * axes), site.attrs.get("auto_pad", "NOTSET")
    return {
        "strides": site.attrs.get("strides", (1,) * axes),
        "pads_begin": pads[:axes],
        "pads_end": pads[axes:],
        "auto_pad": "None" if auto_pad == "NOTSET" else auto_pad,
        "data_format": "NCX",
    }


@_rule("Conv", "ConvTranspose")
def _convolution(site: Site) -> Counterpart:
    axes = len(site.attrs.get("kernel_shape", ())) or site.rank(1) - 2
    kind, layout = ("Convolution", "OIX") if site.node.op == "Conv" else ("ConvTranspose", "IOX")
    dilations = site.attrs.get("dilations", (1,) * axes)
    return site.whole(
        kind, **_window(site, axes), dilations=dilations, groups=site.attrs["group"], weights_format=layout
    )


@_rule("Gemm")
def _gemm(site: Site) -> Counterpart:
    _require(site.attrs["alpha"] == 1 and (site.attrs["beta"] == 1 or len(site.inputs) < 3), "alpha and beta must be 1")
    return site.whole("MatMul", transpose_a=bool(site.attrs["transA"]), transpose_b=bool(site.attrs["transB"]))


@_rule("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
def _pool(site: Site) -> Counterpart:
    kernel = site.attrs.get("kernel_shape") or (site.shape(0) or ())[2:]
    _require(kernel and all(isinstance(size, int) for size in kernel), "the size of what it pools must be fixed")
    dilations = site.attrs.get("dilations", (1,) * len(kernel))
    attrs = _window(site, len(kernel)) | {"rounding_type": "ceil" if site.attrs.get("ceil_mode") else "floor"}
    if "Max" in site.node.op:
        return site.unary("MaxPool", **attrs, kernel=kernel, dilations=dilations)
    _require(set(dilations) == {1}, "an average cannot be dilated")
    return site.unary("AvgPool", **attrs, kernel=kernel, exclude_pad=not site.attrs.get("count_include_pad"))


@_rule("BatchNormalization")
def _batch_norm(site: Site) -> Counterpart:
    is_training = site.attrs.get("training_mode") or any(port.name for port in site.node.outputs[1:])
    _require(not is_training, "it is in training mode")
    return site.whole("BatchNormInference", epsilon=site.attrs["epsilon"], data_format="NCX")


@_rule("LayerNormalization")
def _layer_norm(site: Site) -> Counterpart:
    zero_bias = [site.type(site.node.input(1))] * (3 - len(site.inputs))
    attrs = {"begin_norm_axis": site.attrs["axis"], "keep_stats": False}
    return Counterpart("LayerNorm", [*site.inputs, *zero_bias], attrs)


@_rule("GroupNormalization", "InstanceNormalization")
def _group_norm(site: Site) -> Counterpart:
    groups = site.attrs.get("num_groups") or next(iter(site.shape(1) or ()), None)
    _require(isinstance(groups, int), "its number of channels must be fixed")
    return site.whole("GroupNorm", groups=groups, keep_stats=False, data_format="NCX")


@_rule("RMSNormalization")
def _rms_norm(site: Site) -> Counterpart:
    return site.whole("RMSNorm", begin_norm_axis=site.attrs["axis"])


@_rule("QuantizeLinear", "DequantizeLinear")
def _quantize(site: Site) -> Counterpart:
    kind = site.node.op.removesuffix("Linear")
    if site.attrs.get("block_size"):
        return site.whole(f"Dynamic{kind}", qtype="per_group")
    scales, zero_points = site.known(1), site.known(2)
    qtype = "per_tensor" if site.shape(1) in ((), (1,)) else "per_channel"
    if scales is None or zero_points is None:
        return site.whole(f"Dynamic{kind}", qtype=qtype)
    quantized = site.type(site.node.value() if kind == "Quantize" else site.node.input(0))
    if quantized.dtype.startswith("f") and not any(zero_points):
        return site.unary(kind, qtype=qtype, scales=scales)
    return site.unary(kind, qtype=qtype, scales=scales, zps=zero_points or (0,) * len(scales))


@_rule("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def _reshape(site: Site) -> Counterpart:
    given = site.constant(1, "shape" if site.node.op == "Reshape" else "axes")
    result = tuple(size if isinstance(size, int) else -1 for size in site.type(site.node.value()).shape or ())
    shape = given if site.node.op == "Reshape" else result
    return site.unary("StaticReshape", shape=shape, special_zero=not site.attrs.get("allowzero"))


@_rule("Transpose")
def _transpose(site: Site) -> Counterpart:
    return site.unary("StaticTranspose", order=site.attrs.get("perm") or tuple(reversed(range(site.rank()))))


@_rule("Resize")
def _resize(site: Site) -> Counterpart:
    scales, sizes = site.constant(1 if site.version < 11 else 2, "scales"), site.constant(3, "sizes")
    _require(not site.attrs.get("antialias"), "it cannot antialias")
    shape = site.shape(0) or ()
    axes = [axis % site.rank() for axis in site.attrs.get("axes", ())] or range(len(sizes or scales))
    given = dict(zip(axes, sizes or scales, strict=False))
    for axis in {0, 1} & given.keys():
        same = (shape[axis] if axis < len(shape) else None) if sizes else 1
        _require(given.pop(axis) == same or not isinstance(same, int), "it must leave the batch and the channels alone")
    return site.unary(
        "Interpolate",
        mode=site.attrs["mode"],
        coordinate_transformation_mode=site.attrs.get("coordinate_transformation_mode", "asymmetric"),
        data_format="NCX",
        **{"sizes" if sizes else "scales": tuple(given.values())},
    )
