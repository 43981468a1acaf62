"""Puts rounding errors of its own into a model, to see how far rounding alone can move each result."""

from collections.abc import Callable

import numpy as np

from passlens.dialects.onnx.analysis import infer_types
from passlens.dialects.onnx.model import schema_of
from passlens.dialects.onnx.types import DTYPE_CODES
from passlens.dialects.onnx.verify.draws import SEEDS
from passlens.ir import ArrayTensor, Editor, Module, Node, Role, Value

NOISE = {"float64": 1e-12, "float32": 2e-6, "float16": 1e-3}
"""The largest relative error that is put on a value: some units in its last place."""
TABLE_LENGTH = 251
FIRST_OPSET_WITH_ALLOWZERO = 14


def _operators(names: str) -> frozenset[str]:
    return frozenset(names.split())


EXACT = _operators(
    """Abs ArgMax ArgMin Cast CastLike Ceil Clip Compress Concat Constant ConstantOfShape DepthToSpace Dropout Equal
    Expand EyeLike Flatten Floor Gather GatherElements GatherND GlobalMaxPool Greater GreaterOrEqual Hardmax Identity If
    IsInf IsNaN Less LessOrEqual Loop Max MaxPool Min Neg NonZero OneHot Pad RandomNormal RandomNormalLike RandomUniform
    RandomUniformLike Range ReduceMax ReduceMin Relu Reshape ReverseSequence Round Scan ScatterElements ScatterND
    SequenceAt SequenceConstruct SequenceInsert Shape Sign Size Slice SpaceToDepth Split SplitToSequence Squeeze Tile
    TopK Transpose Trilu Unique Unsqueeze Where ConcatFromSequence"""
)
"""Operators that move, pick or compare numbers, or whose rounding is prescribed."""
SUMS = _operators(
    """Add BatchNormalization Conv ConvTranspose Gemm GroupNormalization InstanceNormalization LayerNormalization Mean
    Sub Sum"""
)
"""Operators whose operands may cancel, so that each one's error counts. Of others, only the first operand's does."""
APPROXIMATED = _operators(
    """BlackmanWindow Celu Elu Erf GRU Gelu HammingWindow HannWindow LSTM LogSoftmax MelWeightMatrix Mish RNN Selu
    Sigmoid Softplus Swish Tanh"""
)
"""Operators whose kernels are off by a fixed amount, however small the result. So may unknown operators be."""


def with_noise(module: Module, trial: int) -> Module:
    """A copy in which each operator that rounds has a small random error on its operands and its results."""
    types = infer_types(module)
    noise = _Noise(module.copy(), trial)
    editor = noise.editor

    def dtype(value: Value | None) -> str:
        return types[value].dtype if value in types and types[value].dtype in NOISE else ""

    for node in module.descendants(module.root):
        if node.role is not Role.OPERATOR or node.op in EXACT:
            continue
        for index, value in enumerate(node.inputs if node.op in SUMS else node.inputs[:1]):
            if dtype(value):
                editor.set_input(node, index, noise.on(editor.module[node.id].inputs[index], dtype(value), node))
        is_approximated = node.op in APPROXIMATED or schema_of(module, node) is None
        for value in filter(dtype, map(node.value, range(len(node.outputs)))):
            uses = editor.module.uses(value)
            noisy = noise.on(value, dtype(value), node, is_approximated) if uses else None
            for user, index in uses:
                editor.set_input(user, index, noisy)
    editor.commit("noise", "")
    return editor.module


class _Noise:
    def __init__(self, module: Module, trial: int) -> None:
        self.editor = Editor(module)
        self._random = np.random.default_rng(trial)
        self._root = module[module.root]

    def on(self, value: Value | None, dtype: str, beside: Node, is_absolute: bool = False) -> Value:
        """A product keeps zeros, infinities and NaN as they are, signs included."""
        wide = "float64" if dtype == "float64" else "float32"

        def add(op: str, *operands: object, **attrs: object) -> Value:
            inputs = [x if isinstance(x, Value) else add("Constant", value=ArrayTensor(np.array(x))) for x in operands]
            return self.editor.add(op, inputs, beside=beside, attrs=attrs).value()

        def narrowed(wide_value: Value) -> Value:
            return wide_value if wide == dtype else add("Cast", wide_value, to=DTYPE_CODES[dtype])

        error = self._errors_like(value, NOISE[dtype], wide, add)
        scaled = add("Mul", value, narrowed(add("Add", error, np.ones((), wide))))
        return add("Add", scaled, narrowed(error)) if is_absolute else scaled

    def _errors_like(self, value: Value | None, most: float, dtype: str, add: Callable[..., Value]) -> Value:
        """ONNX Runtime has no random operators in the newest opsets, and the oldest cannot slice to an open size."""
        if self._root.attrs["opsets"].get("", 0) < FIRST_OPSET_WITH_ALLOWZERO:
            seed = int(self._random.integers(1, SEEDS))
            return add("RandomUniformLike", value, dtype=DTYPE_CODES[dtype], low=-most, high=most, seed=seed)
        table = self._random.uniform(-most, most, TABLE_LENGTH).astype(dtype)
        count = add("Reshape", add("Size", value), [1])
        repeats = add("Add", add("Div", count, TABLE_LENGTH), 1)
        enough = add("Slice", add("Tile", table, repeats), [0], count)
        return add("Reshape", enough, add("Shape", value), allowzero=1)
