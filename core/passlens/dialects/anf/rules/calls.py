"""Substitutions on calls and branches."""

from msgspec.structs import replace

from passlens.dialects.anf import constants
from passlens.dialects.anf.model import CALL, has_flag, nested_graphs, operands, parameters, return_of
from passlens.dialects.anf.rules.reach import Recursion
from passlens.dialects.anf.rules.site import Site, substitution
from passlens.ir import Node, Role, Value
from passlens.passes import REST, Const, Op, Var

MOST_CNODES_OF_A_TRIVIAL_GRAPH = 2


@substitution("switch_simplify", Op("Switch", Const("condition"), Var("then"), Var("else")))
def switch_simplify(site: Site) -> str:
    """A Switch on a constant bool is the operand that it selects."""
    truth = constants.truth(site.constant("condition"))
    site.require(truth is not None, "its condition is a constant, but no bool scalar")
    chosen = site["then" if truth else "else"]
    why = f"The condition is always {str(truth).lower()}, so the Switch is {site.called(chosen)}."
    site.replace(chosen)
    return why


@substitution("partial_eliminate", Op(CALL, Op("Partial", Var("callee"), REST, name="partial"), REST))
def partial_eliminate(site: Site) -> str:
    """A call of a Partial is a call of its graph, with the bound arguments first."""
    bound = operands(site.node("partial"))[1:]
    site.require(bound, "the Partial binds no argument")
    site.require(not site.monad_kind(bound[-1]), "the Partial ends in a state token, which must stay last")
    why = f"The Partial only fixes the leading arguments of {site.called(site['callee'])}."
    if site.node("partial").graph != site.root.graph:
        site.context.shared(Recursion).forget()
    site.replace(site.add(CALL, [site["callee"], *bound, *operands(site.root)[1:]]))
    return why


@substitution("inline", Op(CALL, Var("callee"), REST))
def inline(site: Site) -> str:
    """A call of a known graph is that graph's body, with the arguments put in."""
    module, graph, arguments = site.module, site.node("callee"), operands(site.root)[1:]
    site.require(graph.role is Role.GRAPH, "its callee is computed", near_miss=False)
    site.require(not has_flag(graph, "defer_inline"), "the callee has the flag defer_inline")
    formal = parameters(module, graph.id)
    site.require(
        len(formal) == len(arguments),
        "the call and the callee differ in their number of arguments",
        value=len(arguments),
        limit=len(formal),
    )
    is_only_use = module.is_used_once(graph.id) and graph.id != module.root
    if site.is_recursive(graph):
        is_trivial = sum(bool(node.op) for node in module.members(graph.id)) <= MOST_CNODES_OF_A_TRIVIAL_GRAPH
        is_own_block = is_only_use and graph.id in nested_graphs(module, site.root.graph)
        site.require(is_trivial or has_flag(graph, "core") or is_own_block, "the callee is recursive")
    if not is_only_use:
        _require_straight_code(site, graph)
    given_a_graph = (
        each for each, value in zip(formal, arguments, strict=True) if module[value.node].role is Role.GRAPH
    )
    if any(module[user].graph != graph.id for parameter in given_a_graph for user in module.user_ids(parameter.id)):
        site.context.shared(Recursion).forget()
    body = graph if is_only_use else clone(site, graph)
    _move_into_caller(site, body, arguments)
    if is_only_use:
        return f"@{graph.name} is used only here, so its body moves into the caller."
    return f"@{graph.name} has other users, so a copy of its body takes the place of the call."


def _require_straight_code(site: Site, callee: Node) -> None:
    """Copies of code that branches would multiply, and those of a graph that calls itself would never end."""
    module = site.module
    reached, seen, calls_itself = [callee.id], {callee.id}, False
    for graph in reached:
        for node in module.members(graph, Role.OPERATOR):
            first = module.producer(node.input(0))
            if node.op == "Switch" and first and (first.role is not Role.CONSTANT or first.name.startswith("Tensor")):
                site.decline("the callee has other users, and it branches", detail=f"at {node.label}")
            if node.op in (CALL, "Partial") and first and first.role is Role.GRAPH:
                calls_itself = calls_itself or first.id == callee.id
                if first.id not in seen:
                    seen.add(first.id)
                    reached.append(first.id)
    site.require(not calls_itself, "the callee always calls itself, so inlining would never end")


def _move_into_caller(site: Site, graph: Node, arguments: list[Value]) -> None:
    module, edit, call = site.module, site.edit, site.root
    for parameter, argument in zip(parameters(module, graph.id), arguments, strict=True):
        site.substitute(parameter.value(), argument)
        edit.remove(parameter)
    end = return_of(module, graph.id)
    edit.remove(end)
    for node in module.members(graph.id):
        edit.update(node, graph=call.graph, order=call.order)
    edit.remove(graph)
    site.replace(operands(end)[0])


def clone(site: Site, graph: Node) -> Node:
    """A copy of a graph and of those nested in it. Where the graph names itself, the copy names the original."""
    module = site.module
    graphs = [graph, *(module[each] for each in nested_graphs(module, graph.id))]
    members = [node for each in graphs for node in module.members(each.id)]
    ids = {node.id: site.edit.new_id() for node in (*graphs, *members)}
    targets = {**ids, graph.id: graph.id}
    for each in graphs:
        site.edit.put(replace(each, id=ids[each.id], name=f"{each.name}_{ids[each.id]}"))
    for node in members:
        inputs = tuple(Value(targets.get(value.node, value.node)) for value in operands(node))
        site.edit.put(replace(node, id=ids[node.id], graph=ids[node.graph], inputs=inputs))
    return module[ids[graph.id]]
