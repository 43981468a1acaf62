"""Which graphs the entry still reaches, and which reach themselves."""

from passlens.dialects.anf.model import graph_operands
from passlens.ir import Module
from passlens.ir.module import post_order
from passlens.passes import PassContext


def _cut_off(module: Module, graph: int) -> list[int]:
    """The graph and all that name it, if the entry graph is not among them. A loop keeps itself in use."""
    seen = {graph}
    stack = [iter(module.user_ids(graph))]
    while stack and module.root not in seen:
        for user in stack[-1]:
            if (owner := module[user].graph) not in seen:
                seen.add(owner)
                stack.append(iter(module.user_ids(owner)))
                break
        else:
            stack.pop()
    return [] if module.root in seen else sorted(seen)


def unreachable_with(module: Module, start: int) -> list[int]:
    """As `_cut_off`. A file may also hold a graph that nothing names: it goes with the graph whose values it uses."""
    graphs = _cut_off(module, start)
    found = set(graphs)
    for graph in graphs:
        for reader in {module[user].graph for member in module.members(graph) for user in module.user_ids(member.id)}:
            if reader not in found:
                graphs += (more := [each for each in _cut_off(module, reader) if each not in found])
                found.update(more)
    return graphs


class Recursion:
    """Which graphs can reach themselves. A graph that cannot is remembered, so asking is linear over a run."""

    def __init__(self, context: PassContext) -> None:
        self._module = context.module
        self._plain: set[int] = set()

    def forget(self) -> None:
        """For a rewrite that makes a closure name a graph, which may close a cycle."""
        self._plain.clear()

    def is_recursive(self, graph: int) -> bool:
        if graph in self._plain:
            return False
        named: dict[int, list[int]] = {}

        def successors(each: int) -> list[int]:
            named[each] = [other for other in graph_operands(self._module, each) if other not in self._plain]
            return named[each]

        for each in post_order([graph], successors):
            if self._plain.issuperset(named[each]):
                self._plain.add(each)
        if any(graph in others for others in named.values()):
            return True
        self._plain.add(graph)
        return False
