import re
from collections.abc import Iterator, Sequence

import onnx
import onnxruntime

from passlens.dialects.onnx.adapters.tools import TINY_MODEL, Offer
from passlens.dialects.onnx.scratch import scratch_folder
from passlens.dialects.onnx.sessions import CPU, session_options
from passlens.printing import silenced

VERBOSE = 0
LEVELS = {
    "basic": "Rewrites that hold for any provider, such as constant folding.",
    "extended": "Those of basic, and fusions into ONNX Runtime's own operators.",
    "layout": "Those of extended, and layouts for this CPU.",
    "all": "All of ONNX Runtime's optimizers, as in a default session on the CPU.",
}
REWRITE_RULES = {
    1: """EliminateIdentity EliminateSlice UnsqueezeElimination EliminateDropout ExpandElimination CastElimination
    CastChainElimination PreShapeNodeElimination NoopElimination DivMulFusion FuseReluClip GemmSumFusion
    GemmTransposeFusion NotWhereFusion ConvAddFusion ConvMulFusion ConvBNFusion Pad_Fusion
    MatMul_BatchNormalization_Fusion LabelEncoderFusion""",
    2: "ClipQuantRewrite ReluQuantRewrite",
}
"""What the rule-based optimizer of a level holds. Unlike the other optimizers, these are in no log."""


def _optimizers(number: int, level: str) -> tuple[str, ...]:
    """ONNX Runtime has no list of them, but logs each as it applies it."""
    options = session_options(level)
    options.log_severity_level = VERBOSE
    with silenced() as log:
        onnxruntime.InferenceSession(onnx.parser.parse_model(TINY_MODEL).SerializeToString(), options, providers=[CPU])
    names = [name for lower, rules in REWRITE_RULES.items() if lower <= number for name in rules.split()]
    names += re.findall(r"GraphTransformer (\w+) modified", "".join(log))
    required = ("RuleBasedTransformer", "EnsureUniqueDQForNodeUnit", "CastFloat16Transformer", "MemcpyTransformer")
    return tuple(name for name in dict.fromkeys(names) if not name.endswith((*required, "DuplicateCastTransformer")))


def offers() -> Iterator[Offer]:
    for number, (level, summary) in enumerate(LEVELS.items(), 1):
        yield Offer(level, summary, parts=_optimizers(number, level), serializes=True)


def run(name: str, model: onnx.ModelProto, off: Sequence[str]) -> onnx.ModelProto:
    options = session_options(name)
    with scratch_folder() as folder:
        options.optimized_model_filepath = str(folder / "optimized.onnx")
        content = model.SerializeToString()
        onnxruntime.InferenceSession(content, options, providers=[CPU], disabled_optimizers=off, enable_fallback=0)
        return onnx.load(options.optimized_model_filepath)
