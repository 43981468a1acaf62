"""How oneDNN ops are drawn."""

from functools import cache

from passlens.dialects.onednn import kinds
from passlens.dialects.onednn.model import Origin, origin
from passlens.dialects.onednn.schemas import schema_of
from passlens.ir import Node
from passlens.picture.hints import Family, Hints

_FAMILIES = {
    Family.LAYER: "Convolution|ConvTranspose|MatMul",
    Family.ACTIVATION: f"{kinds.UNARY}|PReLU|SoftMax|LogSoftmax",
    Family.NORMALIZATION: "BatchNorm|BatchNormInference|LayerNorm|GroupNorm|RMSNorm|Dropout",
    Family.POOLING: f"{kinds.REDUCE}|MaxPool|AvgPool|Interpolate",
    Family.ARITHMETIC: f"{kinds.BINARY}|BiasAdd|SquaredDifference|Select|GreaterEqual|Pow|Reciprocal",
    Family.SHAPE: "StaticReshape|StaticTranspose|Reorder|GenIndex",
    Family.DATA: "Concat",
    Family.QUANTIZATION: f"{kinds.QUANTIZING}|TypeCast",
}
_FAMILY_OF = {kind: family for family, names in _FAMILIES.items() for kind in names.split("|")}


@cache
def _family(kind: str) -> Family:
    for training in ("Forward", "Training", "Backward"):
        kind = kind.partition(training)[0]
    return _FAMILY_OF.get(kind, Family.OTHER)


class OnednnHints(Hints):
    def family(self, node: Node) -> Family:
        return _family(node.op)

    def lines(self, node: Node) -> list[str]:
        recorded = origin(node).recorded
        return [f"library's partition {recorded}"] if recorded else []

    def inline_text(self, node: Node) -> str:
        return str(node.outputs[0].type) if node.outputs else node.label

    def input_name(self, node: Node, index: int) -> str:
        names = schema.inputs.names if (schema := schema_of(node.op)) and node.op != "Concat" else []
        return names[index] if index < len(names) else str(index)

    def facts(self, node: Node) -> list[tuple[str, str]]:
        if not isinstance(node.extra, Origin):
            return []
        rows = [("op id", str(node.extra.op_id))]
        if recorded := node.extra.recorded:
            rows.append(("library's partition", str(recorded)))
        return rows
