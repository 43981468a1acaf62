"""The families of op kinds that patterns speak of, in the form that `Op` takes."""

UNARY = "Abs|Clamp|Elu|Exp|GELU|HardSigmoid|HardSwish|LeakyReLU|Log|Mish|ReLU|Round|Sigmoid|SoftPlus|Sqrt|Square|Tanh"
UNARY_BACKWARD = (
    "AbsBackward|ClampBackward|EluBackward|GELUBackward|HardSigmoidBackward|HardSwishBackward|MishBackward|"
    "ReLUBackward|SigmoidBackward|SoftPlusBackward|SqrtBackward|TanhBackward"
)
BINARY = "Add|Multiply|Maximum|Minimum|Divide|Subtract"
POST_OP = f"{UNARY}|{BINARY}"
REDUCE = "ReduceL1|ReduceL2|ReduceMax|ReduceMean|ReduceMin|ReduceProd|ReduceSum"
QUANTIZING = "Quantize|Dequantize|DynamicQuantize|DynamicDequantize"

FAMILY_NAMES = {
    frozenset(kinds.split("|")): name
    for name, kinds in {
        "unary": UNARY,
        "unary backward": UNARY_BACKWARD,
        "binary": BINARY,
        "post-op": POST_OP,
        "Reduce": REDUCE,
    }.items()
}

SWAPPABLE = {"Add": (0, 1), "Multiply": (0, 1), "Maximum": (0, 1), "Minimum": (0, 1), "Select": (1, 2)}
"""The operands that a pattern may take in either order."""
