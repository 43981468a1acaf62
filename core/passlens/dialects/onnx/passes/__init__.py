"""The ONNX pipeline. Passes of one priority run in the order in which they are listed here."""

from passlens.dialects.onnx.model import INPUT_SHAPES
from passlens.dialects.onnx.passes import (
    activations,
    annotation,
    arithmetic,
    casts,
    dead_code,
    duplicates,
    folding,
    gemm,
    identities,
    inlining,
    normalization,
    opset,
    padding,
    reshapes,
    scaling,
    shapes,
    slices,
)
from passlens.dialects.onnx.passes.site import MAX_GROWTH
from passlens.passes import Pass, Rule, rule_pass

SIMPLIFY = "simplify"


def _repeated(name: str, summary: str, *rules: Rule) -> Pass:
    return rule_pass(name, summary, rules, repeat_group=SIMPLIFY)


PASSES = (
    Pass(
        "set-input-shapes",
        "Gives inputs the shapes that were asked for.",
        annotation.set_input_shapes,
        priority=100,
        settings=(INPUT_SHAPES,),
        automatic=lambda settings: bool(settings[INPUT_SHAPES]),
    ),
    Pass(
        "inline-functions",
        "Replaces calls of local functions by their bodies.",
        inlining.inline_functions,
        rules=(inlining.inline_call,),
    ),
    Pass(
        "convert-opset",
        "Moves the model to another opset.",
        opset.convert_opset,
        enabled=False,
        settings=(opset.TARGET,),
    ),
    Pass("lift-constants", "Turns Constant nodes into initializers.", duplicates.lift_constants, repeat_group=SIMPLIFY),
    Pass("infer-shapes", "Works out the type and shape of each value.", annotation.infer_shapes, repeat_group=SIMPLIFY),
    _repeated("eliminate-dead-code", "Removes what no output depends on.", *dead_code.RULES),
    _repeated("eliminate-identity", "Removes Identity, and Dropout outside training.", *identities.RULES),
    _repeated("fold-shapes", "Simplifies what is computed from shapes.", *shapes.RULES),
    rule_pass(
        "fold-constants",
        "Computes what depends on constants alone.",
        folding.RULES,
        repeat_group=SIMPLIFY,
        settings=(MAX_GROWTH,),
    ),
    _repeated("inline-constant-if", "Replaces an If by the branch that it always takes.", inlining.constant_if),
    _repeated(
        "eliminate-no-ops", "Removes casts, reshapes, slices and pads that change nothing.", *identities.NO_OP_RULES
    ),
    _repeated(
        "merge-chains",
        "Merges chains of casts, transposes, reshapes, slices and concats.",
        *casts.RULES,
        *reshapes.RULES,
        *slices.RULES,
    ),
    Pass("merge-constants", "Keeps one of several equal constants.", duplicates.merge_constants, repeat_group=SIMPLIFY),
    _repeated("eliminate-common-subexpressions", "Computes equal nodes once.", *duplicates.RULES),
    _repeated("fuse-normalization", "Finds spelled-out LayerNormalization and RMSNormalization.", *normalization.RULES),
    _repeated("fuse-activation", "Finds spelled-out Gelu and HardSwish.", *activations.RULES),
    _repeated("simplify-arithmetic", "Removes arithmetic that changes nothing, such as x·1.", *arithmetic.RULES),
    _repeated("fuse-pad", "Moves a Pad into the Conv or pool that reads it.", *padding.RULES),
    _repeated("fuse-matmul-add", "Turns MatMul and Add into Gemm.", *gemm.RULES),
    _repeated("fuse-conv-bn", "Folds BatchNormalization into Conv, ConvTranspose and Gemm.", *scaling.BATCH_NORM_RULES),
    _repeated("fuse-scale-shift", "Folds a Mul or Add per channel into the layer before it.", *scaling.RULES),
)
