"""The tests that oneDNN's patterns put to an op, each with the reason that is given when it fails."""

from collections.abc import Callable

from passlens.dialects.onednn.model import origin
from passlens.ir import Module, Node, Role
from passlens.ir.module import file_order
from passlens.passes import Condition

INT8 = ("s8", "u8")
FLOAT8 = ("f8_e4m3", "f8_e5m2")


class Selector(Condition):
    """A test that tells one pattern from another. To fail it is no near miss."""


class Fatal(Condition):
    """Not a test of the library's: it takes this for granted, and crashes where it does not hold."""


def input_types(module: Module, node: Node) -> list[str]:
    return [type_.dtype if (type_ := module.type_of(value)) else "" for value in node.inputs]


def output_types(node: Node) -> list[str]:
    return [port.type.dtype if port.type else "" for port in node.outputs]


def _shape(module: Module, node: Node, index: int) -> tuple[object, ...] | None:
    return type_.shape if (type_ := module.type_of(node.input(index))) else None


def _producer(module: Module, node: Node, index: int) -> Node | None:
    source = module.producer(node.input(index))
    return source if source and source.role is Role.OPERATOR else None


def reads(*dtypes: str, start: int = 0, test: type[Condition] = Condition) -> Condition:
    which = f"its inputs from operand {start} on are" if start else "what it reads is"
    return test(
        f"{which} not {' or '.join(dtypes)}",
        lambda module, node: all(dtype in dtypes for dtype in input_types(module, node)[start:]),
    )


def gives(dtype: str) -> Condition:
    return Condition(f"its result is not {dtype}", lambda _, node: all(each == dtype for each in output_types(node)))


def input_count(*counts: int, test: type[Condition] = Condition) -> Condition:
    return test(f"it does not have {' or '.join(map(str, counts))} inputs", lambda _, node: len(node.inputs) in counts)


def kernel_of(size: int) -> Condition:
    def holds(module: Module, node: Node) -> bool:
        shape = _shape(module, node, 1)
        if shape is None:
            return False
        return all(dim == size for dim in (shape[2:] if node.attrs.get("weights_format") == "OIX" else shape[:-2]))

    return Selector(f"its kernel is not known to be {size} in every direction", holds)


def _of_attrs(otherwise: str, holds: Callable[[Node], object], test: type[Condition] = Condition) -> Condition:
    return test(otherwise, lambda _, node: bool(holds(node)))


def _quantized_type(module: Module, node: Node) -> str:
    return output_types(node)[0] if node.op == "Quantize" else input_types(module, node)[0]


def _has_constant_input(module: Module, node: Node) -> bool:
    source = _producer(module, node, 0)
    return source is None or source.op == "Wildcard" or origin(node).reads_constant


def _follows_op_without_bias(module: Module, node: Node) -> bool:
    source = _producer(module, node, 0)
    return source is not None and len(source.inputs) == 2


def _f8_is_unscaled(module: Module, node: Node) -> bool:
    for index in (0, 1):
        source = _producer(module, node, index)
        if source is None or source.op != "Dequantize":
            break
        if _quantized_type(module, source) in FLOAT8 and (
            any(scale != 1 for scale in source.attrs.get("scales", ())) or any(source.attrs.get("zps", ()))
        ):
            return False
    return True


def _normalizes_last_axis(module: Module, node: Node) -> bool:
    shape, axis = _shape(module, node, 0), node.attrs.get("begin_norm_axis", -1)
    return bool(axis == -1 or (shape is not None and axis == len(shape) - 1))


def _quantization_is_uniform(module: Module, node: Node) -> bool:
    readers = [user for user in map(module.__getitem__, module.user_ids(node.id)) if user.role is Role.OPERATOR]
    if not readers or "zps" not in (wanted := min(readers, key=file_order).attrs):
        return False
    sources = (_producer(module, node, index) for index in range(len(node.inputs)))
    return all(
        source and all(source.attrs.get(key) == wanted.get(key) for key in ("scales", "zps")) for source in sources
    )


IS_INT8 = Condition("its quantized type is not s8 or u8", lambda module, node: _quantized_type(module, node) in INT8)
IS_S8 = Condition("its quantized type is not s8", lambda module, node: _quantized_type(module, node) == "s8")
NOT_U8 = Condition("the weights are u8, not s8", lambda module, node: _quantized_type(module, node) != "u8")
PER_TENSOR = _of_attrs(
    "its qtype is not per_tensor", lambda node: node.attrs.get("qtype", "per_tensor") == "per_tensor"
)
NO_ZERO_POINT = _of_attrs("it has a zero point other than 0", lambda node: not any(node.attrs.get("zps", ())))
CONSTANT_INPUT = Condition("the weights that it quantizes are computed, not constant", _has_constant_input)
F8_UNSCALED = Condition("an f8 input has a scale other than 1, or a zero point", _f8_is_unscaled)
UNIFORM_QUANTIZATION = Condition(
    "its inputs and its result do not all have the same scales and zps", _quantization_is_uniform
)
OPERANDS_FROM_OPS = Fatal(
    "one operand comes from a Dequantize, and the other is a graph input",
    lambda module, node: all(_producer(module, node, index) for index in (0, 1)),
)

NO_BIAS_YET = Condition("the op before it already has a bias", _follows_op_without_bias)
F32_PARAMETERS = reads("f32", start=1)
F32_DATA = Condition("its data is not f32", lambda module, node: input_types(module, node)[0] == "f32")
NO_BROADCAST = _of_attrs("its auto_broadcast is not none", lambda node: node.attrs.get("auto_broadcast") == "none")
GROUPED = _of_attrs("it has one group", lambda node: node.attrs.get("groups", 1) > 1, Selector)
UNGROUPED = _of_attrs("it has several groups", lambda node: node.attrs.get("groups", 1) <= 1, Selector)
HAS_AXES = _of_attrs("its axes are empty", lambda node: node.attrs.get("axes"))
HALF_PIXEL = _of_attrs(
    "its coordinate_transformation_mode is not half_pixel",
    lambda node: node.attrs.get("coordinate_transformation_mode", "half_pixel") == "half_pixel",
)
POOL_ROUNDING = _of_attrs(
    "it rounds up and counts the padding in its average",
    lambda node: node.op != "AvgPool" or node.attrs.get("rounding_type") != "ceil" or node.attrs.get("exclude_pad"),
)
LAST_AXIS = Condition("it normalizes more than the last axis", _normalizes_last_axis)
RANK_2_TO_5 = Condition(
    "its input does not have 2 to 5 dimensions",
    lambda module, node: (shape := _shape(module, node, 0)) is None or 2 <= len(shape) <= 5,
)
ROUND_IN_F32 = Condition(
    "Round is supported for f32 only", lambda module, node: node.op != "Round" or input_types(module, node) == ["f32"]
)
ONE_OR_THREE_OUTPUTS = _of_attrs("it does not have 1 or 3 outputs", lambda node: len(node.outputs) in (1, 3))
