"""What oneDNN demands of an op before it lets it into a graph."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from passlens.dialects.onednn import kinds
from passlens.dialects.onednn.conditions import FLOAT8
from passlens.ir import Type

# An operand is `name:TYPE`. A capital letter stands for one type throughout the op, and `?` says that the list may end
# before this operand. A lone name has type F. An attribute with `!` is required.
_FLOATS = ("f32", "bf16", "f16")
_TYPES = {
    **dict.fromkeys("FGH", _FLOATS),
    **dict.fromkeys("KLM", (*_FLOATS, "s32")),
    "S": ("f32", "bf16"),
    "Q": ("u8", "s8", *FLOAT8),
    "I": ("u8", "s8"),
    "J": ("u8", "s8", "s4", "u4"),
    "Z": ("u8", "s8", "s32"),
    "Y": ("u8", "s8", "s4", "u4", "s32"),
    "E": (*_FLOATS, "s8", "u8", "s32", "undef"),
}
_WINDOW = "strides! pads_begin! pads_end! auto_pad data_format"
_CONV = f"{_WINDOW} dilations! groups weights_format"
_RESIZE = "mode! sizes scales coordinate_transformation_mode data_format"
_BACKWARD = "src diff_dst > diff_src"
_NORM = "src ?gamma:S beta:S > dst ?mean:S variance:S"
_SIGNATURES = {
    "Abs|Exp|HardSwish|Log|Mish|ReLU|Round|Sigmoid|Sqrt|Square|Tanh|Reciprocal|Reorder": "src > dst >",
    "AbsBackward|HardSwishBackward|MishBackward": f"{_BACKWARD} >",
    "ReLUBackward|SigmoidBackward|SqrtBackward|TanhBackward": f"{_BACKWARD} > use_dst",
    "Clamp": "src > dst > min! max!",
    "ClampBackward": f"{_BACKWARD} > min! max! use_dst",
    "Elu|LeakyReLU": "src > dst > alpha!",
    "EluBackward": f"{_BACKWARD} > alpha! use_dst",
    "GELU": "src > dst > mode",
    "GELUBackward": f"{_BACKWARD} > mode",
    "HardSigmoid": "src > dst > alpha! beta!",
    "HardSigmoidBackward": f"{_BACKWARD} > alpha! beta!",
    "SoftPlus": "src > dst > beta",
    "SoftPlusBackward": f"{_BACKWARD} > beta",
    "Pow": "src > dst > beta!",
    "PReLU": "src slope > dst > data_format per_channel_broadcast",
    "PReLUBackward": "src slope diff_dst > diff_src diff_slope > data_format",
    "Add|Subtract": "src_0:K src_1:L > dst:M > auto_broadcast",
    "Multiply|Divide": "src_0 src_1:G > dst:H > auto_broadcast",
    "Maximum|Minimum|SquaredDifference": "src_0 src_1 > dst > auto_broadcast",
    "GreaterEqual": "src_0:K src_1:K > dst:boolean > auto_broadcast",
    "Select": "cond:boolean src_0 src_1 > dst > auto_broadcast",
    "BiasAdd": "src bias > dst > data_format",
    "BiasAddBackward": "diff_dst > diff_bias > data_format",
    "MatMul": "src weights ?bias > dst:G > transpose_a transpose_b accumulation_mode",
    "Convolution": f"src weights ?bias > dst > {_CONV}",
    "ConvolutionBackwardData": f"diff_dst weights ?dst_shape:s32 > diff_src > {_CONV} output_padding dst_shape",
    "ConvolutionBackwardWeights|ConvTransposeBackwardWeights": (
        f"src diff_dst ?weights_shape:s32 > diff_weights > {_CONV} weights_shape"
    ),
    "ConvTranspose": f"src weights ?bias > dst > {_CONV} output_padding",
    "ConvTransposeBackwardData": f"diff_dst weights > diff_src > {_CONV}",
    "AvgPool": f"src > dst > {_WINDOW} kernel! exclude_pad! rounding_type",
    "AvgPoolBackward": f"diff_dst ?src_shape:s32 > diff_src > {_WINDOW} kernel! exclude_pad! src_shape",
    "MaxPool": f"src > dst > {_WINDOW} kernel! dilations rounding_type",
    "MaxPoolBackward": f"{_BACKWARD} > {_WINDOW} kernel! dilations",
    "Interpolate": f"src ?sizes:s32 > dst > {_RESIZE}",
    "InterpolateBackward": f"src diff_dst ?sizes:s32 > diff_src > {_RESIZE}",
    kinds.REDUCE: "src > dst > axes keep_dims",
    "BatchNormInference": "src gamma:S beta:S mean:S variance:S > dst > epsilon! data_format",
    "BatchNormForwardTraining": (
        "src mean:S variance:S ?gamma:S ?beta:S > dst running_mean:S running_variance:S batch_mean:S batch_variance:S"
        " > epsilon! momentum data_format"
    ),
    "BatchNormTrainingBackward": (
        "src diff_dst mean:S variance:S ?gamma:S > diff_src ?diff_gamma:S ?diff_beta:S > epsilon! data_format"
    ),
    "LayerNorm": f"{_NORM} > keep_stats begin_norm_axis use_affine epsilon",
    "LayerNormBackward": (
        "src diff_dst mean:S variance:S ?gamma:S ?beta:S > diff_src ?diff_gamma:S diff_beta:S"
        " > begin_norm_axis use_affine epsilon"
    ),
    "GroupNorm": f"{_NORM} > keep_stats groups! use_affine epsilon data_format",
    "RMSNorm": "src ?gamma:G > dst > begin_norm_axis epsilon",
    "SoftMax": "src > dst:G ?stats:f32 > axis mode",
    "SoftMaxBackward": "diff_dst dst > diff_src:G > axis",
    "LogSoftmax": "src > dst > axis",
    "LogSoftmaxBackward": "diff_dst dst > diff_src > axis",
    "Concat": f"src{' ?src' * 63} > dst > axis!",
    "StaticReshape": "src > dst > shape! special_zero!",
    "StaticTranspose": "src > dst > order!",
    "GenIndex": "src > dst:s32 > axis!",
    "Dropout": "src seed:s64 offset:s64 probability:f32 > dst ?mask:u8 >",
    "TypeCast": "src > dst:G >",
    "Quantize": "src:f32 > dst:Q > qtype axis scales! zps",
    "Dequantize": "src:Q > dst:f32 > qtype axis scales! zps",
    "DynamicQuantize": "src:f32 scales:f32 ?zps:Z > dst:I > qtype axis",
    "DynamicDequantize": "src:J scales ?zps:Y > dst > qtype axis group_shape",
    "End": "src:E > >",
}
_SIGNATURE_OF = {kind: text for names, text in _SIGNATURES.items() for kind in names.split("|")}
KINDS = frozenset([*_SIGNATURE_OF, "Wildcard"])

ATTR_TYPES = {
    name: type_
    for type_, names in {
        "f32": "alpha beta epsilon max min momentum",
        "f32[]": "scales",
        "s64": "axis begin_norm_axis groups",
        "s64[]": """axes dilations dst_shape group_shape kernel order output_padding pads_begin pads_end shape sizes
            src_shape strides weights_shape zps""",
        "bool": """exclude_pad keep_dims keep_stats per_channel_broadcast special_zero transpose_a transpose_b
            use_affine use_dst""",
        "string": """accumulation_mode auto_broadcast auto_pad coordinate_transformation_mode data_format mode qtype
            rounding_type weights_format""",
    }.items()
    for name in names.split()
}
_CHOICES = (
    ("auto_broadcast", "", "none numpy"),
    ("auto_pad", "", "None SAME_UPPER SAME_LOWER VALID"),
    ("data_format", "", "NCX NXC"),
    ("accumulation_mode", "", "strict relaxed any f32 s32 f16"),
    ("coordinate_transformation_mode", "", "half_pixel align_corners"),
    ("weights_format", "Convolution", "XIO OIX"),
    ("weights_format", "ConvTranspose", "XOI IOX"),
    ("mode", "GELU", "gelu_erf gelu_tanh"),
    ("mode", "SoftMax", "none inf_as_zero"),
    ("mode", "Interpolate", "nearest linear bilinear trilinear"),
)
"""An attribute, how the names of the kinds begin, and its values."""


class Operands(NamedTuple):
    names: list[str]
    types: list[str]
    counts: list[int]


class Schema(NamedTuple):
    inputs: Operands
    outputs: Operands
    attrs: frozenset[str]
    required: list[str]
    choices: dict[str, list[str]]


def _operands(text: str) -> Operands:
    found = re.findall(r"(\??)(\w+):?(\w*)", text)
    counts = [index for index, (may_end, _, _) in enumerate(found) if may_end]
    return Operands([name for _, name, _ in found], [type_ or "F" for _, _, type_ in found], [*counts, len(found)])


@cache
def schema_of(kind: str) -> Schema | None:
    """None for a Wildcard, of which nothing is demanded, and for an unknown kind."""
    if kind not in _SIGNATURE_OF:
        return None
    inputs, outputs, attrs = _SIGNATURE_OF[kind].split(">")
    return Schema(
        _operands(inputs),
        _operands(outputs),
        frozenset(re.findall(r"\w+", attrs)),
        re.findall(r"(\w+)!", attrs),
        {name: values.split() for name, start, values in _CHOICES if kind.startswith(start)},
    )


def fault_of(kind: str, inputs: Sequence[Type], outputs: Sequence[Type], attrs: Mapping[str, Any]) -> str | None:
    """Why the library refuses the op, as a clause. Its attributes must have their `ATTR_TYPES`."""
    if (schema := schema_of(kind)) is None:
        return None
    return (
        _operand_fault(kind, tuple([each.dtype for each in inputs]), tuple([each.dtype for each in outputs]))
        or next(_attr_faults(schema, attrs), None)
        or next(_particular_faults(kind, inputs, outputs, attrs), None)
    )


def _listed(words: Sequence[object]) -> str:
    if len(words) > 6:
        return f"{words[0]} to {words[-1]}" if isinstance(words[0], int) else f"one of {', '.join(map(str, words))}"
    return " or ".join(filter(None, [", ".join(map(str, words[:-1])), str(words[-1])]))


@cache
def _operand_fault(kind: str, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> str | None:
    schema = schema_of(kind)
    assert schema
    settled: dict[str, Sequence[str]] = {}
    for side, wanted, dtypes in (("input", schema.inputs, inputs), ("output", schema.outputs, outputs)):
        if len(dtypes) not in wanted.counts:
            return f"its number of {side}s is {len(dtypes)}, and must be {_listed(wanted.counts)}"
        for index, (dtype, letter) in enumerate(zip(dtypes, wanted.types, strict=False)):
            allowed = settled.get(letter) or _TYPES.get(letter, (letter,))
            if dtype not in allowed:
                return f"{side} {index} ({wanted.names[index]}) is {dtype}, and must be {_listed(allowed)}"
            settled[letter] = (dtype,)
    source, result = inputs[0], outputs[0] if outputs else ""
    if "Norm" in kind and source != "bf16" and "bf16" in inputs + outputs:
        return f"its parameters are bf16, which its {source} data does not allow"
    if kind in ("MatMul", "SoftMaxBackward"):
        is_allowed = result in (source, "f32")
    elif kind == "SoftMax":
        is_allowed = source == result or "f32" in (source, result)
    else:
        is_allowed = kind != "TypeCast" or (source != result and "f32" in (source, result))
    return None if is_allowed else f"it cannot make {result} from {source}"


def _attr_faults(schema: Schema, attrs: Mapping[str, Any]) -> Iterator[str]:
    for name in schema.required:
        if name not in attrs:
            yield f"it lacks the attribute {name}"
    for name, value in attrs.items():
        if name not in schema.attrs:
            if name in ATTR_TYPES:
                yield f"it cannot have the attribute {name}"
        elif name in schema.choices and value not in schema.choices[name]:
            yield f"{name} is '{value}', and must be {_listed(schema.choices[name])}"
        elif name in ("pads_begin", "pads_end") and any(pad < 0 for pad in value):
            yield f"{name} is {list(value)}, and a pad cannot be negative"


def _particular_faults(
    kind: str, inputs: Sequence[Type], outputs: Sequence[Type], attrs: Mapping[str, Any]
) -> Iterator[str]:
    qtype = attrs.get("qtype", "per_tensor")
    if kind in ("Quantize", "Dequantize"):
        scales = len(attrs["scales"])
        if qtype == "per_tensor" and scales != 1:
            yield f"it is per_tensor, and has {scales} scales"
        if "zps" in attrs and inputs[0].dtype in FLOAT8:
            yield "f8 takes no zps"
        if "zps" in attrs and len(attrs["zps"]) != scales:
            yield "its scales and its zps differ in number"
    elif kind in ("DynamicQuantize", "DynamicDequantize"):
        yield from _dynamic_faults(qtype, [each.shape for each in inputs[1:]])
    elif kind.startswith("MaxPool"):
        dilations = list(attrs.get("dilations", attrs["kernel"]))
        if len(dilations) != len(attrs["kernel"]) and dilations != [1] * 12:
            yield "its dilations and its kernel differ in length"
    elif kind.startswith("Interpolate") and bool(attrs.get("sizes")) == bool(attrs.get("scales")):
        yield "it must have exactly one of the attributes sizes and scales"
    elif kind in ("LayerNorm", "GroupNorm", "LayerNormBackward"):
        flag = "use_affine" if kind == "LayerNormBackward" else "keep_stats"
        if attrs.get(flag, True) and len(outputs) != 3:
            yield f"it needs 3 outputs, because {flag} is on"


def _dynamic_faults(qtype: str, shapes: Sequence[tuple[object, ...] | None]) -> Iterator[str]:
    """The shapes are those of the scales and, if there are any, of the zero points."""
    if not all(shape and shape[0] is not None for shape in shapes):
        return
    sizes = [shape[0] for shape in shapes if shape]
    if qtype == "per_tensor" and sizes[-1] != 1:
        yield f"it is per_tensor, and has {sizes[-1]} {'zps' if len(sizes) == 2 else 'scales'}"
    if qtype == "per_channel" and sizes[-1] not in (1, sizes[0]):
        yield "its scales and its zps differ in number"
    if qtype == "per_group" and len(shapes) == 2 and (shapes[0] != shapes[1] or len(shapes[0] or ()) < 2):
        yield "its scales and its zps must have one shape, of two or more dimensions"
