"""The pattern passes of oneDNN 3.12.1 for the CPU, in the library's run order. `language` explains the notation."""

from collections.abc import Sequence
from functools import cached_property

from passlens.dialects.onednn import blocks as b
from passlens.dialects.onednn import conditions as c
from passlens.dialects.onednn import kinds
from passlens.dialects.onednn.blocks import (
    ADD,
    BIAS,
    BINARY,
    CAST,
    CONV,
    DQ,
    DQ8,
    DROPOUT,
    MASKS,
    MATMUL,
    OUT,
    POOL,
    POST_OPS,
    Q8,
    RELU,
    REORDER,
    RESHAPE,
    SCALE,
    SELECT,
    SOFTMAX,
    TRANSPOSE,
    Q,
    feeding,
    tested,
)
from passlens.dialects.onednn.language import ANY, IT, EveryOperand, Repeat, Step, Variant, describe, optional
from passlens.passes.patterns import Condition, Maybe, Op, Var


class Fusion:
    """One pass: its name, priority and kind of partition in the library, and the variants of its pattern."""

    def __init__(
        self, name: str, priority: float, kind: str, *steps: Sequence[Step], about: str = "", enabled: bool = True
    ) -> None:
        self.name, self.priority, self.kind, self.enabled = name, priority, kind, enabled
        self.summary = about or describe(steps[0])
        self._steps = steps

    @cached_property
    def variants(self) -> list[Variant]:
        return [Variant(steps) for steps in self._steps]


SINGLE_OP_PRIORITY = 8
BLOCKS, INT8_BLOCKS = "residual_conv_blocks", "quantized_residual_conv_blocks"
SDP, INT8_SDP = "sdp", "quantized_sdp"
CONVS, INT8_CONVS = "convolution_post_ops", "quantized_convolution_post_ops"
DECONVS, INT8_DECONVS = "convtranspose_post_ops", "quantized_convtranspose_post_ops"
MATMULS, INT8_MATMULS = "matmul_post_ops", "quantized_matmul_post_ops"
POOLS, INT8_POOLS = "pooling_post_ops", "quantized_pooling_post_ops"
MISC, INT8_MISC = "misc_post_ops", "misc_quantized_post_ops"


def _resnet50(name: str, priority: float, identities: int) -> Fusion:
    int8 = name.startswith("int8")
    about = f"A ResNet-50 stage: a projection block and {identities} identity blocks."
    return Fusion(name, priority, INT8_BLOCKS if int8 else BLOCKS, *b.resnet([identities], int8=int8), about=about)


def _resnet34(name: str, priority: float, identities: int, projects: bool = True) -> Fusion:
    network = b.Residual(int8=True, bias_add=False, convs=2)
    steps = network.stage(identities) if projects else [network.identity()] * identities
    about = f"A ResNet-34 stage: {'a projection block and ' if projects else ''}{identities} identity blocks."
    return Fusion(name, priority, INT8_BLOCKS, steps, about=about)


def _itex(name: str, priority: float, identities: int, quantized_result: bool = True) -> Fusion:
    steps = b.Residual(int8=True, bias_add=True).itex_stage(identities, quantized_result=quantized_result)
    about = f"A ResNet-50 stage as TensorFlow quantizes it: a projection block and {identities} identity blocks."
    return Fusion(name, priority, INT8_BLOCKS, steps, about=about)


def _single(name: str, kind: str | Op, *tests: Condition) -> Fusion:
    return Fusion(name, SINGLE_OP_PRIORITY, MISC, [kind if isinstance(kind, Op) else tested(kind, *tests)])


_BETWEEN_RESHAPES: list[Step] = [Maybe(RESHAPE), TRANSPOSE, Maybe(RESHAPE)]
_SYMMETRIC_S8 = (c.IS_S8, c.PER_TENSOR, c.NO_ZERO_POINT)

# fmt: off
FUSIONS = (
    Fusion("int8_resnext101_backbone_fusion", 23, INT8_BLOCKS, *b.resnet([2, 3, 22, 2], int8=True, grouped=True),
           about="All four stages of ResNeXt-101."),
    _itex("itex_int8_resnet50_stage_3_fusion", 22.3, 5),
    _resnet50("int8_resnet50_stage_3_fusion", 22.2, 5),
    _resnet34("int8_resnet34_stage_3_fusion", 22.2, 5),
    _resnet50("f32_resnet50_stage_3_fusion", 22.2, 5),
    _itex("itex_int8_resnet50_stage_2_fusion", 22.2, 3),
    _resnet50("int8_resnet50_stage_2_fusion", 22.1, 3),
    _resnet34("int8_resnet34_stage_2_fusion", 22.1, 3),
    _resnet50("f32_resnet50_stage_2_fusion", 22.1, 3),
    _itex("itex_int8_resnet50_stage_1_fusion", 22.1, 2),
    _itex("itex_int8_resnet50_stage_4_fusion", 22.1, 2, quantized_result=False),
    Fusion("quantized_gated_mlp", 22.1, MATMULS, b.gated_mlp(swish=False, quantized=True)),
    Fusion("quantized_gated_mlp_v1", 22.1, MATMULS, b.gated_mlp(swish=True, quantized=True)),
    Fusion("gated_mlp_v1", 22.05, MATMULS, b.gated_mlp(swish=True, quantized=False)),
    _resnet50("int8_resnet50_stage_1_4_fusion", 22, 2),
    _resnet34("int8_resnet34_stage_1_4_fusion", 22, 3, projects=False),
    _resnet50("f32_resnet50_stage_1_4_fusion", 22, 2),
    Fusion("int8_sdp_fusion", 22, INT8_SDP,
           [*b.matmul_after(DQ), *b.INT8_SCORES, Q, *b.matmul_after(DQ), optional(*OUT), Q]),
    Fusion("int8_bf16_sdp_fusion", 22, INT8_SDP,
           [*b.matmul_after(DQ, CAST), *b.INT8_SCORES, CAST, Q, *b.matmul_after(DQ, CAST), *OUT, CAST, Q]),
    Fusion("sdp_with_compressed_kv_fusion", 22, INT8_SDP, [*b.COMPRESSED_KEYS, *MASKS, SOFTMAX, b.COMPRESSED_VALUES]),
    Fusion("sdp_with_compressed_v_fusion", 22, INT8_SDP, [MATMUL, *MASKS, SOFTMAX, b.COMPRESSED_VALUES]),
    Fusion("sdp_with_compressed_k_fusion", 22, INT8_SDP, [*b.COMPRESSED_KEYS, *MASKS, SOFTMAX, MATMUL]),
    Fusion("float_gpt_sdp", 22, SDP, b.gpt_attention(bf16=False, int8=False)),
    Fusion("bfloat16_gpt_sdp", 22, SDP, b.gpt_attention(bf16=True, int8=False)),
    Fusion("int8_fp32_gpt_sdp", 22, INT8_SDP, b.gpt_attention(bf16=False, int8=True)),
    Fusion("int8_bf16_gpt_sdp", 22, INT8_SDP, b.gpt_attention(bf16=True, int8=True)),
    Fusion("gated_mlp", 22, MATMULS, b.gated_mlp(swish=False, quantized=False)),
    Fusion("float_gqa_fusion", 21.1, SDP,
           [*b.matmul_after(RESHAPE), SCALE, Maybe(Op("Add", IT, RESHAPE)), SELECT, SOFTMAX, Maybe(DROPOUT),
            Op("MatMul", IT, RESHAPE), RESHAPE, optional(*OUT)]),
    Fusion("float_gqa_backward_fusion", 21.1, SDP, *b.attention_backward(grouped=True),
           about="The gradients of grouped-query attention."),
    Fusion("float_sdp_fusion", 21, SDP,
           [MATMUL, *MASKS, SOFTMAX, Maybe(tested("Dropout", c.F32_DATA)), Maybe(CAST), MATMUL, optional(*OUT)]),
    Fusion("float_sdp_gemma_fusion_cpu", 21, SDP,
           [MATMUL, Maybe(SCALE), optional(Op("Tanh"), Op("Multiply")), SELECT, SOFTMAX, MATMUL, optional(*OUT)]),
    Fusion("float_sdp_backward_fusion", 21, SDP, *b.attention_backward(grouped=False),
           about="The gradients of attention."),
    Fusion("float_sdp_jax_fusion", 21, SDP,
           [MATMUL, SCALE, ADD, SOFTMAX, TRANSPOSE, REORDER, Op("MatMul", ANY, IT), *OUT]),
    Fusion("float_mqa_jax_fusion", 21, SDP,
           [MATMUL, RESHAPE, TRANSPOSE, ADD, SOFTMAX, TRANSPOSE, RESHAPE, Op("MatMul", ANY, IT)]),
    Fusion("float_bmb", 19.5, MISC,
           [tested(kinds.BINARY, c.gives("f32")), Repeat(BINARY), Maybe(CAST), MATMUL, Repeat(BINARY), Maybe(CAST)]),
    Fusion("x8x8x8_conv_add_post_ops_cpu", 10.6, INT8_CONVS, [*b.int8_conv(Q8), b.ADD_DEQUANTIZED, POST_OPS, Q]),
    Fusion("x8s8x_conv_reshape_post_ops", 10.6, INT8_CONVS,
           [DQ8, Op("Convolution", IT, feeding(RESHAPE, Q, b.DQ_S8, RESHAPE)), BIAS, POST_OPS, Maybe(Q)]),
    Fusion("x8s8x_tc_conv_add_post_ops_cpu", 10.6, INT8_CONVS,
           [*b.bf16_conv(b.CONSTANT_Q), Op("Add", IT, feeding(DQ8, CAST)), Repeat(b.POST_OP, rereads=False),
            b.BF16_TO_F32, Q]),
    Fusion("x8s8x8_convtranspose_add_post_ops_cpu", 10.6, INT8_DECONVS,
           [*b.INT8_CONV_TRANSPOSE, b.ADD_DEQUANTIZED, POST_OPS, Q8]),
    Fusion("x8x8x_conv_post_ops", 10.5, INT8_CONVS, [*b.int8_conv(Q), POST_OPS, Maybe(Q)]),
    Fusion("x8s8x_tc_conv_post_ops", 10.5, INT8_CONVS,
           [*b.bf16_conv(tested("Quantize", c.CONSTANT_INPUT, c.IS_INT8)), POST_OPS, optional(b.BF16_TO_F32, Q)]),
    Fusion("x8s8x8_convtranspose_post_ops_cpu", 10.5, INT8_DECONVS, [*b.INT8_CONV_TRANSPOSE, POST_OPS, Maybe(Q)]),
    Fusion("x8x8x8_tc_matmul_add_post_ops_cpu", 10.5, INT8_MATMULS,
           [*b.BF16_MATMUL, Op("Add", IT, feeding(DQ, CAST)), POST_OPS, CAST, Maybe(SCALE), Q]),
    Fusion("x8x8x8_tc_matmul_reshape_transpose_reshape", 10.5, INT8_MATMULS,
           [*b.BF16_MATMUL, *_BETWEEN_RESHAPES, b.FROM_BF16, Q]),
    Fusion("x8x8x_tc_matmul_transpose_reorder", 10.5, INT8_MATMULS,
           [*b.BF16_MATMUL, TRANSPOSE, REORDER, optional(b.FROM_BF16, Q)]),
    Fusion("fp_convtranspose_post_ops", 10.4, DECONVS, [Op("ConvTranspose"), BIAS, POST_OPS]),
    Fusion("x8x8x_tc_matmul_post_ops", 10.4, INT8_MATMULS,
           [*b.BF16_MATMUL, POST_OPS, SELECT, Maybe(CAST), Maybe(ADD), optional(Maybe(SCALE), Q)]),
    Fusion("fp_conv_postops_depthwise_postops_cpu", 10.3, CONVS,
           [tested("Convolution", c.kernel_of(1)), BIAS, POST_OPS,
            tested("Convolution", c.kernel_of(3)), BIAS, POST_OPS]),
    Fusion("x8_reorder_sum_cpu", 10.2, INT8_MISC, [DQ8, REORDER, Op("Add", IT, DQ8, where=[c.NO_BROADCAST]), Q8]),
    Fusion("x8_pool_add_post_ops_cpu", 10.1, INT8_POOLS,
           [b.DQ8_PER_TENSOR, POOL, b.ADD_DEQUANTIZED, POST_OPS, b.Q8_PER_TENSOR]),
    Fusion("fp_reorder_sum", 10.1, MISC, [REORDER, b.PLAIN_ADD]),
    Fusion("x8_reorder", 10.1, INT8_MISC, [DQ8, REORDER, Q8]),
    Fusion("x8x8x8_matmul_add_post_ops_cpu", 10, INT8_MATMULS, [*b.INT8_MATMUL, b.ADD_DEQUANTIZED, POST_OPS, Q]),
    Fusion("x8x8x8_matmul_reshape_transpose_reshape", 10, INT8_MATMULS, [*b.INT8_MATMUL, *_BETWEEN_RESHAPES, Q]),
    Fusion("x8x8x_matmul_transpose_reorder", 10, INT8_MATMULS, [*b.INT8_MATMUL, TRANSPOSE, REORDER, Maybe(Q)]),
    Fusion("x8_pool_reshape_transpose", 10, INT8_POOLS,
           [b.DQ8_PER_TENSOR, POOL, Maybe(Op("StaticReshape|StaticTranspose")), b.Q8_PER_TENSOR]),
    Fusion("x8_pool_post_ops", 10, INT8_POOLS, [b.DQ8_PER_TENSOR, POOL, POST_OPS, b.Q8_PER_TENSOR]),
    Fusion("fp_conv_post_ops_swish_post_ops", 9.9, CONVS, [CONV, b.POST_OP, b.SWISH, POST_OPS]),
    Fusion("x8x8x_matmul_post_ops", 9.9, INT8_MATMULS, [*b.INT8_MATMUL, POST_OPS, SELECT, Maybe(Q)]),
    Fusion("fp_pool_post_ops", 9.9, POOLS, [POOL, b.SOME_POST_OPS]),
    Fusion("fp_conv_post_ops", 9.8, CONVS,
           [CONV, BIAS, Maybe(Op("BatchNormInference")), POST_OPS, Maybe(b.BF16_TO_F32)]),
    Fusion("fp_conv_bwd_weights_bias", 9.7, "convolution_backward_post_ops",
           [Op("*", name="gradient"), Op("ConvolutionBackwardWeights", ANY, IT, where=[c.input_count(2)]),
            Op("BiasAddBackward", Var("gradient"))],
           about="The gradients of a convolution's weights and bias.", enabled=False),
    Fusion("fp_matmul_transpose_reorder", 9.1, MATMULS, [MATMUL, BIAS, Maybe(CAST), TRANSPOSE, REORDER]),
    Fusion("s8f32s8_bnorm", 9, "batch_norm_post_ops",
           [tested("Dequantize", *_SYMMETRIC_S8), b.BATCH_NORM, Maybe(RELU), tested("Quantize", *_SYMMETRIC_S8)]),
    Fusion("fp_matmul_reshape_transpose_reshape", 9, MATMULS, [MATMUL, BIAS, Maybe(CAST), *_BETWEEN_RESHAPES]),
    Fusion("fp_matmul_dropout", 8.9, MISC, [MATMUL, DROPOUT]),
    Fusion("fp_bnorm_relu", 8.8, "batch_norm_post_ops",
           [tested("BatchNormInference|BatchNormForwardTraining", c.F32_PARAMETERS), RELU]),
    Fusion("fp_bnorm_bwd_relu_bwd", 8.8, MISC, [Op("ReLUBackward"), b.BATCH_NORM_BACKWARD]),
    Fusion("fp_matmul_post_ops", 8.8, MATMULS, [MATMUL, BIAS, POST_OPS, SELECT, Maybe(CAST)]),
    Fusion("fp_interpolate_post_ops", 8.4, "interpolate_post_ops", [b.INTERPOLATE, b.SOME_POST_OPS]),
    Fusion("fp_reduction_post_ops", 8.4, "reduction_post_ops", [b.REDUCE, POST_OPS]),
    Fusion("groupnorm_post_ops_fusion", 8.4, MISC, [b.GROUP_NORM, POST_OPS, Maybe(CAST), POST_OPS, Maybe(Q)]),
    Fusion("fp_binary_post_ops", 8.3, "binary_post_ops", [BINARY, b.SOME_POST_OPS]),
    Fusion("fp_eltwise_dropout", 8.3, MISC, [b.UNARY, DROPOUT]),
    Fusion("fp_reciprocal_multiply", 8.2, "binary_post_ops", [Op("Reciprocal"), Op("Multiply")]),
    Fusion("int8_concat_fusion", 8.2, INT8_MISC, [DQ8, EveryOperand("Concat", where=[c.UNIFORM_QUANTIZATION]), Q8]),
    Fusion("fp_eltwise_binary", 8.2, "unary_post_ops", [b.UNARY, Repeat(BINARY, least=1)]),
    Fusion("fp_softmax_post_ops", 8.2, MISC,
           [SOFTMAX, Repeat(tested(kinds.POST_OP, c.reads("f32"))), Maybe(tested("TypeCast", c.reads("f32"))),
            Maybe(Q)]),
    Fusion("layernorm_post_ops_fusion_cpu", 8.2, MISC, [b.LAYER_NORM, Maybe(CAST), POST_OPS, Maybe(Q)]),
    Fusion("shuffle_fusion", 8.2, MISC, [RESHAPE, TRANSPOSE, RESHAPE]),
    Fusion("typecast_quantize_fusion", 8.1, INT8_MISC, [b.FROM_BF16, Q]),
    Fusion("sum_fusion", 8.1, "binary_post_ops", [b.PLAIN_ADD, Repeat(b.PLAIN_ADD, least=1, rereads=False)]),
    _single("eltwise_fwd_pass", kinds.UNARY, c.ROUND_IN_F32),
    _single("eltwise_bwd_pass", kinds.UNARY_BACKWARD),
    _single("binary_pass", f"{kinds.BINARY}|BiasAdd|SquaredDifference|Select"),
    _single("quant_dequant_pass", kinds.QUANTIZING),
    _single("avg_pool_bw_pass", "AvgPoolBackward", c.input_count(1)),
    _single("bn_pass", b.BATCH_NORM),
    _single("bn_fw_train_pass", "BatchNormForwardTraining", c.F32_PARAMETERS, c.input_count(3, 5)),
    _single("bn_bw_pass", b.BATCH_NORM_BACKWARD),
    _single("ln_pass", b.LAYER_NORM),
    _single("ln_bw_pass", "LayerNormBackward", c.reads("f32", start=2), c.LAST_AXIS, c.RANK_2_TO_5),
    _single("concat_pass", "Concat"),
    _single("conv_pass", CONV),
    _single("conv_data_bw_pass", "ConvolutionBackwardData", c.input_count(2)),
    _single("conv_weights_bwd_pass", "ConvolutionBackwardWeights", c.input_count(2)),
    _single("convtranspose_pass", "ConvTranspose"),
    _single("convtranspose_data_bwd_pass", "ConvTransposeBackwardData"),
    _single("convtranspose_weights_bwd_pass", "ConvTransposeBackwardWeights", c.input_count(2)),
    _single("gen_index_pass", "GenIndex"),
    _single("matmul_pass", MATMUL),
    _single("max_pool_pass", "MaxPool"),
    _single("prelu_pass", "PReLU"),
    _single("logsoftmax_pass", "LogSoftmax"),
    _single("softmax_pass", SOFTMAX),
    _single("max_pool_bw_pass", "MaxPoolBackward"),
    _single("prelu_bwd_pass", "PReLUBackward"),
    _single("logsoftmax_bwd_pass", "LogSoftmaxBackward"),
    _single("softmax_bwd_pass", "SoftMaxBackward"),
    _single("reorder_pass", "Reorder|StaticTranspose|StaticReshape"),
    _single("gn_pass", b.GROUP_NORM),
    _single("interpolate_pass", b.INTERPOLATE),
    _single("interpolate_bwd_pass", "InterpolateBackward", c.HALF_PIXEL),
    _single("typecast_pass", CAST),
    _single("reduce_pass", b.REDUCE),
    _single("greater_equal_pass", "GreaterEqual"),
    _single("rmsn_pass", "RMSNorm", c.LAST_AXIS, c.RANK_2_TO_5),
    _single("fp_avg_pool", "AvgPool", c.POOL_ROUNDING),
)
# fmt: on

FUSION_NAMED = {fusion.name: fusion for fusion in FUSIONS}
