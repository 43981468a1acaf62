"""An operator with its attributes, apart from any graph, and what ONNX itself says about it."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, checker, defs, helper, shape_inference

from passlens.dialects.onnx.analysis.fact import MOST_ITEMS, UNKNOWN, Fact, type_fact
from passlens.dialects.onnx.analysis.sizes import Formula
from passlens.dialects.onnx.builder import attribute_proto
from passlens.dialects.onnx.model import FUNCTION, AttributeRef, Origin, find_schema, is_call, origin_of, split_op
from passlens.dialects.onnx.tensors import WHOLE_BYTE_TYPES, UnreadableTensorError
from passlens.dialects.onnx.types import DTYPE_CODES, DTYPE_NAMES, decode_type, encode_type, without_sizes
from passlens.ir import Node, Tensor, Type

OLDEST_OPSET = 7
_RANDOM = frozenset(
    ["Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"]
)
_FLAGS = frozenset(
    """allowzero ceil_mode count_include_pad exclusive fmod keepdims largest noop_with_empty_axes periodic reverse
    saturate select_last_index sorted training_mode transA transB upper""".split()  # noqa: SIM905
)
_ONNX_ERRORS = (checker.ValidationError, shape_inference.InferenceError, ValueError, RuntimeError, IndexError)

Inputs = Sequence[Fact | None]
"""None for an operand that is left out."""


class InvalidNodeError(Exception):
    pass


class Operation:
    def __init__(self, node: Node, opsets: Mapping[str, int], ir_version: int) -> None:
        self.op = node.op
        self.version = opsets.get(split_op(node.op)[0], 0)
        self.schema = find_schema(node.op, self.version) if self.version else None
        self.attrs: Mapping[str, Any] = {**_defaults(node.op, self.version), **node.attrs}
        """With the defaults."""
        self.output_count = len(node.outputs)
        self.opsets = dict(opsets)
        self._ir_version = ir_version
        self._node = node
        self.has_open_attribute = any(isinstance(value, AttributeRef) for value in node.attrs.values())
        self.has_odd_flag = any(node.attrs[flag] not in (0, 1) for flag in _FLAGS & node.attrs.keys())
        self.obstacle = self._obstacle()
        """Why no rule may touch such a node, if so."""

    def _obstacle(self) -> str:
        if self.has_open_attribute:
            return "an attribute is left to the function's caller"
        if is_call(self._node):
            return ""
        if self.schema is None or self.schema.domain not in ("", "ai.onnx.ml"):
            return "its operator is unknown, and may be random or have side effects"
        if self.has_odd_flag:
            return "a flag is neither 0 nor 1, and runtimes read it in different ways"
        if not self.schema.domain and not OLDEST_OPSET <= self.version <= defs.onnx_opset_version():
            return f"the rules hold for opsets {OLDEST_OPSET} to {defs.onnx_opset_version()} only"
        return ""

    def is_random(self, inputs: Inputs) -> bool:
        if self.op == "Dropout":
            return len(inputs) > 2 and inputs[2] is not None and inputs[2].ints != (False,)
        return self.op in _RANDOM or self._is_marked_random

    @cached_property
    def _is_marked_random(self) -> bool:
        schema: Any = self.schema
        return bool(schema and schema.node_determinism.name == "NonDeterministic" and not self._node.links)

    @cached_property
    def meaning(self) -> Hashable:
        """The same for two that compute the same, however their attributes are spelled."""
        return self.op, self.output_names, attributes_key(dict(sorted(self.attrs.items())))

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        ports = self._node.outputs
        is_as_read = isinstance(self._node.extra, Origin) and len(ports) > 1
        return tuple(f"o{index}" if port.name or not is_as_read else "" for index, port in enumerate(ports))

    @cached_property
    def proto(self) -> NodeProto:
        """The node with numbered operands and empty bodies."""
        node = self._node
        domain, name = split_op(node.op)
        inputs = [f"i{index}" if value else "" for index, value in enumerate(node.inputs)]
        proto = NodeProto(op_type=name, domain=domain, input=inputs, output=self.output_names)
        origin = origin_of(node)
        kept = {
            key
            for key, value in node.attrs.items()
            if origin and value is origin.attrs.get(key) and not isinstance(value, Tensor)
        }
        proto.attribute.extend(each for each in (origin.proto.attribute if origin else ()) if each.name in kept)
        try:
            for key, value in node.attrs.items():
                if key not in kept and self.schema:
                    proto.attribute.append(attribute_proto(key, value, self.schema))
        except (UnreadableTensorError, TypeError, ValueError) as error:
            raise InvalidNodeError(str(error)) from error
        for label in dict.fromkeys(link.label for link in node.links if link.label != FUNCTION):
            proto.attribute.add(name=label, type=AttributeProto.GRAPH, g=GraphProto(name=label))
        return proto

    @cached_property
    def fault(self) -> str:
        """What ONNX's checker objects to, whatever the operands are."""
        if self.op.startswith("::"):
            return ""
        context = checker.C.CheckerContext()
        context.ir_version, context.opset_imports = self._ir_version, self.opsets
        try:
            checker.check_node(self.proto, context)
        except (InvalidNodeError, *_ONNX_ERRORS) as error:
            return plain_message(error)
        return ""

    def infer(self, inputs: Inputs) -> list[Fact]:
        """The output types by ONNX's own rules. Raises `InvalidNodeError` if the operands do not suit."""
        if self.schema is None:
            return [UNKNOWN] * self.output_count
        given = {f"i{index}": fact for index, fact in enumerate(inputs) if fact is not None}
        if not all(fact.dtype or fact.other for fact in given.values()):
            return [Fact(self._output_dtype(self.schema, index, inputs)) for index in range(self.output_count)]
        names: dict[Formula, str] = {}
        types = {key: encode_type(_placeholder_type(fact, names)) for key, fact in given.items()}
        data = {key: tensor_proto(fact).SerializeToString() for key, fact in given.items() if fact.data is not None}
        try:
            # The public `infer_node_outputs` would serialize and parse every type anew.
            infer: Any = self.schema._infer_node_outputs
            found = infer(self._serialized, types, data, {}, self.opsets, self._ir_version)
        except _ONNX_ERRORS as error:
            raise InvalidNodeError(plain_message(error)) from error
        sizes: dict[Any, Formula] = {name: size for size, name in names.items()}
        return [_from_placeholders(decode_type(found.get(name, b"")), sizes) for name in self.output_names]

    @cached_property
    def _serialized(self) -> bytes:
        return self.proto.SerializeToString()

    def _output_dtype(self, schema: defs.OpSchema, index: int, inputs: Inputs) -> str:
        """What the signature tells where the type of an operand is unknown."""
        if self.op == "Cast":
            return DTYPE_NAMES.get(self.attrs["to"], "")
        output = schema.outputs[min(index, len(schema.outputs) - 1)]
        for formal, fact in zip(schema.inputs, inputs, strict=False):
            if formal.type_str == output.type_str and output.is_homogeneous and fact and fact.dtype:
                return fact.dtype
        return {"tensor(int64)": "int64", "tensor(bool)": "bool"}.get("".join(output.types), "")


def attributes_key(attrs: Mapping[str, Any]) -> Hashable:
    """Equal only for equal attributes. As text, 0.0 and -0.0 differ, and so do 1 and 1.0."""
    text = repr(attrs)
    if "<Tensor" not in text:
        return text
    return text, *[_tensor_key(value) for value in attrs.values() if isinstance(value, Tensor | tuple)]


def _tensor_key(value: Any) -> Hashable:
    try:
        if isinstance(value, Tensor) and value.size <= MOST_ITEMS and value.dtype in WHOLE_BYTE_TYPES:
            return value.array().tobytes()
    except UnreadableTensorError:
        pass
    return (value,)


def tensor_proto(fact: Fact) -> TensorProto:
    return TensorProto(dims=fact.fixed_shape, data_type=DTYPE_CODES[fact.dtype], raw_data=fact.data)


def plain_message(error: Exception) -> str:
    """ONNX's message without its tags, and without the names of the stand-in node."""
    text = str(error).partition("==> Context")[0]
    text = re.sub(r"\[\w+Error\] ?| ?\(\)|(?<=schema\()::", "", " ".join(text.split())).rstrip(" .")
    return f"{text}."


@cache
def _defaults(op: str, version: int) -> dict[str, Any]:
    schema = find_schema(op, version) if version else None
    found = {}
    for name, attribute in schema.attributes.items() if schema else ():
        if attribute.default_value.type:
            value = helper.get_attribute_value(attribute.default_value)
            found[name] = tuple(map(_as_text, value)) if isinstance(value, list) else _as_text(value)
    return found


def _as_text(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value


def _placeholder_type(fact: Fact, names: dict[Formula, str]) -> Type:
    if fact.other or fact.shape is None:
        return fact.other or Type(fact.dtype)
    shape = [names.setdefault(size, f"${len(names)}") if isinstance(size, Formula) else size for size in fact.shape]
    return Type(fact.dtype, tuple(shape))


def _from_placeholders(type_: Type | None, sizes: dict[Any, Formula]) -> Fact:
    if type_ is not None and type_.text:
        return Fact(other=without_sizes(type_))
    if type_ is None or type_.shape is None or not type_.dtype:
        return type_fact(type_)
    return Fact(type_.dtype, tuple([size if isinstance(size, int) else sizes.get(size) for size in type_.shape]))
