"""How ONNX nodes are drawn."""

from functools import cache

from passlens.dialects.onnx.model import Origin, find_schema, split_op
from passlens.ir import Node, Role
from passlens.picture.hints import Family, Hints, value_text

_FAMILIES = {
    Family.LAYER: """Conv ConvTranspose ConvInteger DeformConv QLinearConv FusedConv Gemm FusedGemm MatMul MatMulInteger
        QLinearMatMul MatMulNBits Einsum LSTM GRU RNN Attention MultiHeadAttention GroupQueryAttention RotaryEmbedding
        STFT DFT""",
    Family.ACTIVATION: """Relu LeakyRelu PRelu Elu Celu Selu Gelu BiasGelu FastGelu QuickGelu Sigmoid HardSigmoid Tanh
        HardSwish Swish Mish Softmax LogSoftmax Hardmax Softplus Softsign ThresholdedRelu Clip Erf Shrink""",
    Family.NORMALIZATION: "LRN Dropout",
    Family.POOLING: "ArgMax ArgMin TopK CumSum CumProd Resize Upsample RoiAlign GridSample MaxUnpool NonMaxSuppression",
    Family.ARITHMETIC: """Add Sub Mul Div Pow Mod Neg Abs Sign Sqrt Exp Log Reciprocal Floor Ceil Round Min Max Sum Mean
        Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor
        Not Where IsNaN IsInf BitShift BitwiseAnd BitwiseOr BitwiseXor BitwiseNot Det""",
    Family.SHAPE: """Shape Size Reshape Flatten Squeeze Unsqueeze Transpose Expand Identity DepthToSpace SpaceToDepth
        ConstantOfShape Range EyeLike""",
    Family.DATA: """Gather GatherElements GatherND Scatter ScatterElements ScatterND Slice Split Concat Pad Tile
        NonZero Compress OneHot Trilu Unique ReverseSequence""",
    Family.QUANTIZATION: "Cast CastLike QuantizeLinear DequantizeLinear DynamicQuantizeLinear",
    Family.CONTROL: "If Loop Scan SequenceMap",
}
_FAMILY_OF = {op: family for family, ops in _FAMILIES.items() for op in ops.split()}


@cache
def _family(op: str) -> Family:
    name = split_op(op)[1]
    if "Normalization" in name:
        return Family.NORMALIZATION
    if name.endswith("Pool") or name.startswith("Reduce"):
        return Family.POOLING
    return _FAMILY_OF.get(name, Family.OTHER)


@cache
def _input_name(op: str, index: int) -> str:
    schema = find_schema(op)
    if schema is None or not schema.inputs:
        return f"#{index}"
    formal = schema.inputs[min(index, len(schema.inputs) - 1)]
    if formal.option == schema.FormalParameterOption.Variadic:
        return f"#{index}"
    return str(formal.name) if index < len(schema.inputs) else f"#{index}"


class OnnxHints(Hints):
    def title(self, node: Node) -> str:
        return split_op(node.op)[1] or node.label

    def family(self, node: Node) -> Family:
        return Family.CONTROL if node.links else _family(node.op)

    def is_inline(self, node: Node) -> bool:
        return super().is_inline(node) or (node.role is Role.INPUT and "default" in node.attrs)

    def inline_text(self, node: Node) -> str:
        return f"{value_text(node.attrs['default'])} (input)" if "default" in node.attrs else super().inline_text(node)

    def input_name(self, node: Node, index: int) -> str:
        return _input_name(node.op, index)

    def facts(self, node: Node) -> list[tuple[str, str]]:
        proto = node.extra.proto if isinstance(node.extra, Origin) else node.extra
        rows = [("domain", domain)] if (domain := split_op(node.op)[0]) else []
        if proto is not None:
            rows += [("description", str(proto.doc_string))] if proto.doc_string else []
            rows += [(str(entry.key), str(entry.value)) for entry in proto.metadata_props]
        return rows
