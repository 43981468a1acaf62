"""The pieces that several patterns of the catalog have in common."""

from collections.abc import Iterable

from passlens.dialects.onednn import conditions as c
from passlens.dialects.onednn import kinds
from passlens.dialects.onednn.language import ANY, IT, START, Repeat, Step, optional
from passlens.passes.patterns import Condition, Maybe, Op, Pattern, Var

Steps = list[Step]


def tested(kind: str, *tests: Condition) -> Op:
    return Op(kind, where=tests)


ADD, RELU, SOFTMAX, DROPOUT = Op("Add"), Op("ReLU"), Op("SoftMax"), Op("Dropout")
CONV, MATMUL = Op("Convolution"), Op("MatMul")
RESHAPE, TRANSPOSE, REORDER, CAST = Op("StaticReshape"), Op("StaticTranspose"), Op("Reorder"), Op("TypeCast")
Q, DQ, DYNAMIC_DQ = Op("Quantize"), Op("Dequantize"), Op("DynamicDequantize")
Q8, DQ8 = tested("Quantize", c.IS_INT8), tested("Dequantize", c.IS_INT8)
Q8_PER_TENSOR, DQ8_PER_TENSOR = (tested(kind, c.IS_INT8, c.PER_TENSOR) for kind in ("Quantize", "Dequantize"))
UNARY, BINARY, POST_OP, SCALE = Op(kinds.UNARY), Op(kinds.BINARY), Op(kinds.POST_OP), Op("Multiply|Divide")
POST_OPS, SOME_POST_OPS = Repeat(POST_OP), Repeat(POST_OP, least=1)
POOL = tested("MaxPool|AvgPool", c.POOL_ROUNDING)
REDUCE = tested(kinds.REDUCE, c.HAS_AXES)
INTERPOLATE = tested("Interpolate", c.HALF_PIXEL)
LAYER_NORM = tested("LayerNorm", c.F32_PARAMETERS, c.LAST_AXIS, c.RANK_2_TO_5)
GROUP_NORM = tested("GroupNorm", c.F32_PARAMETERS)
BATCH_NORM = tested("BatchNormInference", c.F32_PARAMETERS)
BATCH_NORM_BACKWARD = tested("BatchNormTrainingBackward", c.reads("f32", start=2), c.ONE_OR_THREE_OUTPUTS)
PLAIN_ADD = tested("Add", c.NO_BROADCAST)
BIAS = Maybe(tested("BiasAdd", c.NO_BIAS_YET))
CAST_BIAS = Maybe(Op("BiasAdd", IT, Maybe(CAST), where=[c.NO_BIAS_YET]))
SELECT = Maybe(Op("Select", ANY, ANY, IT))
SWISH = Op("Multiply", IT, Op("Sigmoid", IT))
TO_BF16 = tested("TypeCast", c.gives("bf16"))
FROM_BF16 = tested("TypeCast", c.reads("bf16"))
BF16_TO_F32 = tested("TypeCast", c.reads("bf16"), c.gives("f32"))


def feeding(first: Pattern, *ops: Op) -> Pattern:
    """A chain as one operand."""
    for op in ops:
        first = Op("|".join(op.ops or ()), first, where=op.where)
    return first


# Quantized layers

ADD_DEQUANTIZED = Op("Add", IT, DQ)
CONSTANT_Q = tested("Quantize", c.CONSTANT_INPUT)
DQ_S8 = tested("Dequantize", c.IS_S8)
INT8_MATMUL: Steps = [DQ, Op("MatMul", IT, feeding(Maybe(CONSTANT_Q), DQ)), BIAS]
BF16_MATMUL: Steps = [DQ, TO_BF16, Op("MatMul", IT, feeding(Maybe(CONSTANT_Q), DQ, TO_BF16)), CAST_BIAS]
INT8_CONV_TRANSPOSE: Steps = [DQ8, Op("ConvTranspose", IT, feeding(Maybe(Q8), DQ_S8)), BIAS]


def int8_conv(quantize: Op) -> Steps:
    weights = feeding(Maybe(quantize), tested("Dequantize", c.NOT_U8))
    return [DQ, Op("Convolution", IT, weights, where=[c.F8_UNSCALED, c.OPERANDS_FROM_OPS]), BIAS]


def bf16_conv(quantize: Op) -> Steps:
    return [DQ8, TO_BF16, Op("Convolution", IT, feeding(Maybe(quantize), DQ_S8, TO_BF16)), CAST_BIAS]


# Attention

OUT: Steps = [TRANSPOSE, Op("Reorder|StaticReshape")]
CAUSAL_MASK = optional(
    Op("GenIndex"),
    optional(ADD, Op("Subtract")),
    Op("GreaterEqual", IT, Op("GenIndex", START)),
    Op("Select", IT, START),
)
MASKS: Steps = [Maybe(SCALE), CAUSAL_MASK, Maybe(ADD), SELECT]
INT8_SCORES: Steps = [Maybe(SCALE), Maybe(ADD), SELECT, SOFTMAX]
COMPRESSED_KEYS: Steps = [DYNAMIC_DQ, Op("MatMul", ANY, IT)]
COMPRESSED_VALUES = Op("MatMul", IT, DYNAMIC_DQ)


def matmul_after(*ops: Op) -> Steps:
    """A MatMul with the same ops ahead of both its operands."""
    return [*ops, Op("MatMul", IT, feeding(ANY, *ops))]


def gpt_attention(*, bf16: bool, int8: bool) -> Steps:
    cast = [CAST] if bf16 else []
    matmul = matmul_after(DQ, *cast) if int8 else [MATMUL]
    steps: Steps = [*matmul, Op("Select", ANY, IT), Op("Divide"), ADD, SOFTMAX]
    steps += [Repeat(CAST, most=2)] if bf16 else []
    return [*steps, Q, *matmul, *OUT, optional(*cast, Q)] if int8 else [*steps, *matmul, *OUT]


def attention_backward(*, grouped: bool) -> list[Steps]:
    """With and without casts; plain, with dropout, or with the gradient of the mask as an output."""
    query, key, gradient = Var("query"), Var("key"), Var("gradient")
    summed = [Op("ReduceSum")] if grouped else []
    variants = []
    for dtypes, cast in ((["f32"], []), (["f16", "bf16"], [CAST])):
        for dropout, end in (([], []), ([DROPOUT], []), ([], [Op("End")])):
            correction = feeding(Op("Multiply", ANY, gradient), Op("ReduceSum"))
            corrected = Op("Subtract", feeding(Op("MatMul", gradient), *dropout), correction)
            scaled = Op("Multiply|Divide", Var("softmax"), name="" if cast else "scores")
            steps: Steps = [
                Op("MatMul", query, key, where=[c.reads(*dtypes, test=c.Selector)]),
                *MASKS,
                Op("Subtract"),
                Op("Exp", name="probabilities"),
                Op("MatMul", feeding(IT, *dropout, *cast), gradient),
                *summed,
                Op("Multiply", Var("probabilities"), corrected, name="softmax"),
                *end,
                Op("TypeCast", scaled, name="scores") if cast else scaled,
                Op("MatMul", IT, query),
                *summed,
                Op("MatMul", Var("scores"), key),
            ]
            variants.append(steps)
    return variants


def gated_mlp(*, swish: bool, quantized: bool) -> Steps:
    source, weights = Var("source"), DYNAMIC_DQ if quantized else ANY
    gate = Op("MatMul", source, weights, name="gate")
    activation = Op("Multiply", gate, Op("Sigmoid", Var("gate"))) if swish else Maybe(Op(kinds.UNARY, gate))
    up: Steps = [DYNAMIC_DQ, Op("MatMul", source, IT)] if quantized else [Op("MatMul", source)]
    return [*up, Op(kinds.BINARY, activation, IT), Maybe(CAST), Op("MatMul", IT, weights)]


class Residual:
    """The blocks of one kind of residual network. Each is one step."""

    def __init__(self, *, int8: bool, bias_add: bool, convs: int = 3, grouped: bool = False) -> None:
        self._int8, self._bias_add, self._convs, self._grouped = int8, bias_add, convs, grouped

    def identity(self, *, quantized_result: bool = True) -> Op:
        return self._join(self._body(), IT, quantized_result)

    def projection(self) -> Op:
        return self._join(self._body(), self._quantized(self._conv(IT)))

    def stage(self, identities: int) -> Steps:
        return [self.projection(), *[self.identity()] * identities]

    def itex_stage(self, identities: int, *, quantized_result: bool = True) -> Steps:
        """The projection, not the body, is added before it is quantized."""
        first: Steps = [self._quantized(self._body()), self._join(self._conv(ANY), IT)]
        return [*first, *[self.identity()] * (identities - 1), self.identity(quantized_result=quantized_result)]

    def _conv(self, source: Pattern, grouped: bool = False) -> Op:
        tests = [c.input_count(2 if self._bias_add else 3, test=c.Selector), c.GROUPED if grouped else c.UNGROUPED]
        operands = [feeding(source, DQ8), feeding(Maybe(Q8), DQ8)] if self._int8 else [source]
        conv = Op("Convolution", *operands, where=tests)
        return Op("BiasAdd", conv) if self._bias_add else conv

    def _quantized(self, op: Op) -> Op:
        return Op("Quantize", op, where=Q8.where) if self._int8 else op

    def _body(self) -> Op:
        result = self._conv(IT)
        for place in range(1, self._convs):
            result = self._conv(self._quantized(Op("ReLU", result)), self._grouped and place == 1)
        return result

    def _join(self, body: Op, shortcut: Pattern, quantized_result: bool = True) -> Op:
        result = Op("ReLU", Op("Add", body, feeding(shortcut, DQ8) if self._int8 else shortcut))
        return self._quantized(result) if quantized_result else result


def resnet(identities: Iterable[int], *, int8: bool, grouped: bool = False) -> list[Steps]:
    """Stages of bottleneck blocks: with the bias as an input of each convolution, and as a BiasAdd."""
    networks = (Residual(int8=int8, bias_add=bias_add, grouped=grouped) for bias_add in (False, True))
    return [[step for count in identities for step in network.stage(count)] for network in networks]
