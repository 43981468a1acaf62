"""Copies a graph's nodes to the place of one node."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from passlens.ir import Editor, Link, Module, Node, Port, Role, Type, Value


def copy_body(
    edit: Editor,
    source: Module,
    graph: int,
    place: Node,
    arguments: Sequence[Value | None],
    changes: Callable[[Node], dict[str, Any]] = lambda node: {},
) -> list[Value | None]:
    """Adds the nodes of `graph` beside `place`, reading `arguments` for its inputs. Gives the values of its outputs."""
    parameters, outputs = source.members(graph, Role.INPUT), source.members(graph, Role.OUTPUT)
    bound = {node.id: arguments[index] if index < len(arguments) else None for index, node in enumerate(parameters)}
    left_out = {node.id for node in (*parameters, *outputs)}
    originals = [node for node in source.descendants(graph) if node.id not in left_out]
    ids = {node.id: edit.new_id() for node in originals}
    result_names = {output.inputs[0]: port.name for output, port in zip(outputs, place.outputs, strict=False)}
    prefix = place.name or place.label

    def copied(value: Value | None) -> Value | None:
        return value and (bound[value.node] if value.node in bound else Value(ids[value.node], value.index))

    def port_of(node: Node, index: int) -> Port:
        port = node.outputs[index]
        if node.graph != graph:
            return port
        name = port.name and (result_names.get(node.value(index)) or f"{prefix}/{port.name}")
        # The shapes that a body declares are not those of this call.
        return Port(
            name, port.type if node.role is Role.CONSTANT or not port.type or port.type.text else Type(port.type.dtype)
        )

    for original in originals:
        node = replace(original, **changes(original))
        is_top = node.graph == graph
        edit.put(
            replace(
                node,
                id=ids[node.id],
                graph=place.graph if is_top else ids[node.graph],
                name=f"{prefix}/{node.name}" if is_top and node.name and node.role is not Role.GRAPH else node.name,
                inputs=tuple(map(copied, node.inputs)),
                outputs=tuple(port_of(node, index) for index in range(len(node.outputs))),
                links=tuple(Link(link.label, ids.get(link.node, link.node)) for link in node.links),
                scope=(*place.scope, prefix.rpartition("/")[2], *node.scope)
                if is_top and place.links
                else node.scope or place.scope,
                order=place.order if is_top else node.order,
            )
        )
    return [copied(output.inputs[0]) for output in outputs]
