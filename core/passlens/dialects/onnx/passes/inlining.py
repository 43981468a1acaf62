"""Putting the body of a function, or the branch that an If always takes, in the place of its node."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from onnx import NodeProto

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.model import (
    AttributeRef,
    Origin,
    callees,
    find_schema,
    is_call,
    is_recursive,
    outermost_graph,
    split_op,
)
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.dialects.onnx.passes.splicing import copy_body
from passlens.dialects.onnx.reader import constant_of
from passlens.ir import NO_GRAPH, Node, Port, Role
from passlens.ir.module import file_order, post_order
from passlens.passes import REST, Op, PassContext, Var, apply_rule

MOST_INLINED_NODES = 500_000
DEEPEST_INLINED = 100


def _has_known_condition(facts: Facts, node: Node) -> bool:
    return len(facts[node.input(0)].ints or ()) == 1


@onnx_rule("constant-if", Op("If", Var("condition")), _has_known_condition)
def constant_if(site: Site) -> str:
    """An If whose condition is known becomes the branch that it takes."""
    node, module = site.root, site.module
    site.require(_has_known_condition(site.facts, node), "its condition is not known", near_miss=False)
    label = "then_branch" if any(site.fact("condition").ints or ()) else "else_branch"
    [branch] = [link.node for link in node.links if link.label == label]
    site.require(not module.members(branch, Role.INPUT), "the branch has inputs")
    results = [output.inputs[0] for output in module.members(branch, Role.OUTPUT)]
    for member in module.members(branch):
        if member.role is not Role.OUTPUT:
            site.edit.update(member, graph=node.graph, order=node.order, scope=member.scope or node.scope)
    for link in node.links:
        site.edit.remove(module[link.node])
    site.replace(node, *results)
    return f"The condition is always {str(label == 'then_branch').lower()}, so the {label} takes the place of the If."


@onnx_rule("inline-call", Op("*", REST))
def inline_call(site: Site) -> str:
    """A call of a local function becomes a copy of its body."""
    call, module = site.root, site.module
    site.require(is_call(call), "it is not a call of a local function", near_miss=False)
    site.require(outermost_graph(module, call).id == module.root, "it is inlined with its caller", near_miss=False)
    site.require(len(call.links) == 1, "a graph is passed as an attribute")
    function = module[call.links[0].node]
    nodes, depth = site.context.shared(_expansions).get(function.id, (0, 0))
    site.require(depth <= DEEPEST_INLINED, f"its calls nest over {DEEPEST_INLINED} deep")
    site.require(nodes <= MOST_INLINED_NODES, f"it would come to over {MOST_INLINED_NODES:,} nodes")
    site.require(not is_recursive(module, function.id), "the function calls itself")
    site.require(
        not any(each.type in (each.GRAPH, each.GRAPHS) for each in function.extra.attribute_proto),
        "a graph is passed as an attribute",
    )
    parameters, outputs = (module.members(function.id, role) for role in (Role.INPUT, Role.OUTPUT))
    site.require(
        len(call.inputs) <= len(parameters) and len(call.outputs) <= len(outputs), "the call does not fit the function"
    )
    _share_opsets(site, function)
    results = copy_body(site.edit, module, function.id, call, call.inputs, lambda node: _bound(node, call, function))
    used = [index for index in range(len(call.outputs)) if module.uses(call.value(index))]
    site.require(all(results[index] for index in used), "a result is an operand that the call leaves out")
    site.replace(call, *results[: len(call.outputs)])
    return f"The body of {function.name} takes the place of its call, so that the other passes can see into it."


def _expansions(context: PassContext) -> dict[int, tuple[int, int]]:
    """For each function, its nodes once all is inlined, and the depth of its calls. A few lines can mean billions."""
    module = context.module
    found: dict[int, tuple[int, int]] = {}
    for function in post_order(callees(module, module.root), lambda graph: callees(module, graph)):
        inner = [found.get(callee, (0, 0)) for callee in callees(module, function)]
        own = sum(bool(node.op) for node in module.descendants(function))
        found[function] = own + sum(nodes for nodes, _ in inner), 1 + max((depth for _, depth in inner), default=0)
    return found


def _share_opsets(site: Site, function: Node) -> None:
    root = site.module[site.module.root]
    own: Mapping[str, int] = function.attrs["opsets"]
    shared = {**own, **root.attrs["opsets"]}
    for node in site.module.descendants(function.id):
        domain = split_op(node.op)[0]
        if node.op and own.get(domain) != shared.get(domain) and not is_call(node):
            schemas = [find_schema(node.op, versions.get(domain, 0)) for versions in (own, shared)]
            is_same = schemas[0] and schemas[1] and schemas[0].since_version == schemas[1].since_version
            site.require(
                is_same or node.role is Role.CONSTANT,
                "the function uses another version of an operator",
                detail=node.op,
            )
    if shared.keys() != root.attrs["opsets"].keys():
        site.edit.update(root, attrs={**root.attrs, "opsets": {**root.attrs["opsets"], **shared}})


def _bound(node: Node, call: Node, function: Node) -> dict[str, Any]:
    """The fields of a body's node that change once the caller's attributes are filled in."""
    if not any(isinstance(value, AttributeRef) for value in node.attrs.values()):
        return {}
    values = {**function.attrs.get("defaults", {}), **call.attrs}
    given = {each.name: each for each in (*function.extra.attribute_proto, *call.extra.proto.attribute)}
    proto = NodeProto()
    proto.CopyFrom(node.extra.proto)
    proto.ClearField("attribute")
    attrs = {}
    for attribute in node.extra.proto.attribute:
        if not attribute.ref_attr_name:
            proto.attribute.append(attribute)
            if attribute.name in node.attrs:
                attrs[attribute.name] = node.attrs[attribute.name]
        elif attribute.ref_attr_name in values:
            proto.attribute.append(given[attribute.ref_attr_name])
            proto.attribute[-1].name = attribute.name
            attrs[attribute.name] = values[attribute.ref_attr_name]
    fields: dict[str, Any] = {}
    if node.op == "Constant" and len(node.outputs) == 1 and (tensor := constant_of(attrs)) is not None:
        attrs, fields = (
            {"value": tensor},
            {"role": Role.CONSTANT, "outputs": (Port(node.outputs[0].name, tensor.type),)},
        )
    return {**fields, "attrs": attrs, "extra": Origin(proto, node.op, attrs)}


def inline_functions(context: PassContext) -> None:
    """Each call, and then the calls that it brought in. A small model may unfold into any number of them."""
    module = context.module
    callers = [caller for function in module.members(NO_GRAPH) for caller in module.users(function.id)]
    calls = deque(node.id for node in sorted(callers, key=file_order))
    while calls and context.rules:
        if (call := module.nodes.get(calls.popleft())) and (step := apply_rule(context, inline_call, call)):
            calls += [node.id for node in step.added if is_call(node)]
