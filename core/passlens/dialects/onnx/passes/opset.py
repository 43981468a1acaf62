"""Moving a model to another opset, node by node, with ONNX's version converter."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from onnx import ModelProto, ValueInfoProto, defs, helper, version_converter

from passlens.dialects.onnx.analysis import Facts, facts_of
from passlens.dialects.onnx.analysis.operation import plain_message, tensor_proto
from passlens.dialects.onnx.formats import parse_source
from passlens.dialects.onnx.model import find_schema, opsets
from passlens.dialects.onnx.passes.site import is_removable, redirect
from passlens.dialects.onnx.passes.splicing import copy_body
from passlens.dialects.onnx.reader import read_model
from passlens.dialects.onnx.types import encode_type
from passlens.ir import NO_GRAPH, Editor, Module, Node, Role, Type
from passlens.passes import PassContext, PassError, Setting
from passlens.wording import counted

WIDELY_RUN = 20
"""It has Gelu. From opset 22 on, ONNX Runtime lacks operators that it runs in older ones."""
TARGET: Setting[int] = Setting(
    "convert-opset.target",
    Annotated[int, Meta(ge=0, le=defs.onnx_opset_version())],
    0,
    f"The opset to convert to. 0 stands for at least {WIDELY_RUN}; RMSNormalization needs 23.",
)


def convert_opset(context: PassContext) -> None:
    module = context.module
    facts, root = facts_of(module), module[module.root]
    current = root.attrs["opsets"].get("")
    if current is None or current == (target := context.setting(TARGET) or max(current, WIDELY_RUN)):
        return
    operators = [node for node in module.with_op(*module.operator_counts()) if "::" not in node.op]
    converted: dict[Any, Module | None] = {}
    plans = []
    for node in operators:
        context.check_cancelled()
        if _definition(node, opsets(module, node).get("", target)) != _definition(node, target):
            key = facts.about(node).operation, *facts.inputs(node), node.op
            if key not in converted:
                converted[key] = _convert(facts, node, target)
            if replacement := converted[key]:
                plans.append((node, replacement))
    why = f"From opset {current} to {target}, {counted(len(plans), 'node')} had to be spelled differently."
    with context.step("convert-opset", why, [node for node, _ in plans]) as edit:
        for node, replacement in plans:
            _splice(edit, module[node.id], replacement)
        edit.sweep(edit.released(), partial(is_removable, facts))
        for graph in module.members(NO_GRAPH):
            attrs = {**graph.attrs, "opsets": {**graph.attrs["opsets"], "": target}}
            if graph.id == module.root:
                attrs["ir_version"] = max(attrs["ir_version"], _oldest_ir_version(target))
            edit.update(graph, attrs=attrs)


def _oldest_ir_version(opset: int) -> int:
    return min(row[1] for row in helper.VERSION_TABLE if row[2] >= opset)


def _definition(node: Node, version: int) -> int | None:
    schema = find_schema(node.op, version)
    return schema.since_version if schema else None


def _convert(facts: Facts, node: Node, target: int) -> Module | None:
    """A model of the target opset that does what the node does; None if that is the node as it is."""

    def refusal(cause: str) -> PassError:
        return PassError("cannot_convert", f"{node.op} cannot be converted to opset {target}: {cause}", node)

    if node.role is Role.CONSTANT or (node.links and node.op != "Scan"):
        if _definition(node, target) is None:
            raise refusal("the opset has no such operator.")
        return None
    operation = facts.operation(node)
    if node.links:
        if min(operation.version, target) < 9:
            raise refusal("its operands changed in opset 9.")
        return None
    if node.op == "Resize" and target < 11 <= operation.version:
        raise refusal("older opsets sample other points.")
    if operation.has_open_attribute or facts.about(node).error or operation.schema is None:
        raise refusal(f"{facts.obstacle(node)}.")
    try:
        model = version_converter.convert_version(_single_node_model(facts, node, target), target)
    except (RuntimeError, ValueError, version_converter.ConvertError) as error:
        raise refusal(plain_message(error).rpartition("failed: ")[2]) from error
    if node.op in ("Resize", "Upsample") and operation.version < 11 <= target:
        if (rounding := _old_rounding(facts, node)) is None:
            raise refusal("it may both enlarge and shrink, for which newer opsets have no rounding.")
        _set_resize_attributes(model, coordinate_transformation_mode="asymmetric", nearest_mode=rounding)
    model.ir_version = max(model.ir_version, _oldest_ir_version(target))
    result = read_model(parse_source(memoryview(model.SerializeToString()), Path())).module
    checked = facts_of(result)
    for each in result.nodes.values():
        if error_text := checked.about(each).error:
            raise refusal(error_text)
    [first, *others] = [each for each in result.nodes.values() if each.op]
    is_same = not others and first.op == node.op and first.attrs == node.attrs and len(first.inputs) == len(node.inputs)
    return None if is_same else result


def _single_node_model(facts: Facts, node: Node, target: int) -> ModelProto:
    """Operands are inputs. Small constants are initializers where they may have to become attributes."""
    operation = facts.operation(node)
    model = ModelProto(ir_version=max(4, _oldest_ir_version(operation.version)))
    model.opset_import.add(domain="", version=operation.version)
    graph = model.graph
    graph.name = "node"
    graph.node.append(operation.proto)
    for index, fact in enumerate(facts.inputs(node)):
        if fact is not None and fact.data is not None and target < operation.version:
            graph.initializer.append(tensor_proto(fact))
            graph.initializer[-1].name = f"i{index}"
        elif fact is not None:
            graph.input.append(_info(f"i{index}", fact.type))
    for name, fact in zip(operation.output_names, facts.about(node).outputs, strict=True):
        if name:
            graph.output.append(_info(name, fact.other or Type(fact.dtype)))
    return model


def _info(name: str, type_: Type | None) -> ValueInfoProto:
    info = ValueInfoProto(name=name)
    if type_:
        info.type.ParseFromString(encode_type(type_))
    return info


def _old_rounding(facts: Facts, node: Node) -> str | None:
    """Before opset 11, the nearest entry is the one below when enlarging, and the one above when shrinking."""
    scales = facts[node.input(1)]
    if node.op == "Upsample" or node.attrs.get("mode", "nearest") != "nearest":
        return "floor"
    if scales.data is None:
        return None
    return "floor" if (scales.array() >= 1).all() else "ceil" if (scales.array() <= 1).all() else None


def _set_resize_attributes(model: ModelProto, **attrs: str) -> None:
    """The converter leaves an old Resize with the newer defaults, which sample other points."""
    for node in model.graph.node:
        if node.op_type == "Resize":
            kept = [each for each in node.attribute if each.name not in attrs]
            node.ClearField("attribute")
            node.attribute.extend([*kept, *(helper.make_attribute(name, value) for name, value in attrs.items())])


def _splice(edit: Editor, node: Node, replacement: Module) -> None:
    module = edit.module
    parameters = replacement.members(replacement.root, Role.INPUT)
    arguments = [node.inputs[int(parameter.name[1:])] for parameter in parameters]
    outputs = replacement.members(replacement.root, Role.OUTPUT)
    results = copy_body(edit, replacement, replacement.root, node, arguments, lambda each: {"extra": None})
    for output, result in zip(outputs, results, strict=True):
        assert result is not None
        redirect(module, edit, node.value(int(output.name[1:])), result)
    edit.remove(node)
