"""Removing what no output depends on."""

from passlens.dialects.onnx.analysis import Facts
from passlens.dialects.onnx.passes.site import Site, is_removable, onnx_rule
from passlens.ir import NO_GRAPH, Node, Role
from passlens.passes import Var


def _is_unused(facts: Facts, node: Node) -> bool:
    return not facts.module.is_used(node.id) and node.role is not Role.OUTPUT


@onnx_rule("remove-unused", Var(), _is_unused)
def remove_unused(site: Site) -> str:
    """A node, constant or function that nothing uses goes, with all that only it used."""
    node = site.root
    site.require(not site.module.is_used(node.id), "its result is used", near_miss=False)
    is_boundary = node.role in (Role.INPUT, Role.OUTPUT) or node.id == site.module.root
    site.require(not is_boundary, "the model's inputs and outputs never change", near_miss=False)
    site.require(is_removable(site.facts, node), "it holds a node that is unknown or invalid")
    site.edit.remove(node)
    if node.role is Role.GRAPH:
        return f"Nothing {'calls the function' if node.graph == NO_GRAPH else 'runs the graph'} {node.label}."
    return f"Nothing reads the {'constant' if node.role is Role.CONSTANT else 'result of ' + node.op} {node.label}."


RULES = (remove_unused,)
