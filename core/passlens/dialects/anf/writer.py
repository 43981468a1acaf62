"""Writes a program in the layout of MindSpore 2. Operators, constants and types keep the spelling that they had."""

from collections import Counter
from collections.abc import Iterator

from passlens.dialects.anf import model
from passlens.dialects.anf.model import CALL, UNDEFINED, operands, parameters, printed
from passlens.dialects.anf.syntax import type_text
from passlens.ir import Module, Node, Role, Value


def program_text(module: Module) -> str:
    """Of a dump folder's state, only the main lane is written: a file holds one program."""
    return "".join(f"{line}\n" for line in _Writer(module).lines())


class _Writer:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._root = module[module.root]
        self._graphs = [self._root, *(g for g in module.graphs() if g is not self._root and not printed(g).lane)]
        self._captured = model.captured_graphs(module)
        self._names = _distinct({graph.id: graph.name for graph in self._graphs})
        """Graphs by name, Parameters as `paraK_NAME`, and CNodes by number."""
        self._labels: dict[int, str] = {}
        self._bodies = {g.id: [node for node in module.topological(g.id) if node.op] for g in self._graphs}
        declared = (node for graph in self._graphs for node in parameters(module, graph.id))
        self._names.update({node.id: f"para{number}_{node.name}" for number, node in enumerate(declared, 1)})
        for graph, body in self._bodies.items():
            body.sort(key=lambda node: node.role is Role.OUTPUT)
            self._label(graph, body)

    def _label(self, graph: int, body: list[Node]) -> None:
        """Other graphs name a node by its label, so a label that they use must be the only one of its kind."""
        module = self._module
        labels = {node.id: node.name or f"CNode_{node.id}" for node in body}
        counts = Counter(labels.values())
        for number, node in enumerate(body):
            label = labels[node.id]
            if any(module[user].graph != graph for user in module.user_ids(node.id)):
                while counts[label] > 1 or ":" in label:
                    label = f"{label.replace(':', '_')}_{number}"
                    counts[label] += 1
            self._names[node.id], self._labels[node.id] = str(number), label

    def lines(self) -> Iterator[str]:
        top = parameters(self._module, self._root.id)
        yield f"# IR entry: @{self._names[self._root.id]}"
        yield f"# Total subgraphs: {len(self._graphs)}"
        yield f"\n# Total params: {len(top)}\n# Params:"
        for node in top:
            rest = printed(node).spelling
            yield f"%{self._names[node.id]}: {type_text(node.outputs[0].type)}{f' : {rest}' if rest else ''}"
        for graph in self._graphs:
            yield from self._graph(graph)

    def _graph(self, graph: Node) -> Iterator[str]:
        declared = [] if graph is self._root else parameters(self._module, graph.id)
        yield "\nsubgraph attr:"
        yield from (f"{name}: {value}" for name, value in printed(graph).flags.items())
        if any(node.outputs[0].type for node in declared):
            yield f"# Parameters: {len(declared)}, ({self._types([node.value() for node in declared])})"
        yield from (f"# {comment}" for comment in printed(graph).comments)
        signature = ", ".join(f"%{self._names[node.id]}" for node in declared)
        yield f"subgraph @{self._names[graph.id]}{self._parent(graph)}({signature}) {{"
        for node in self._bodies[graph.id]:
            yield from self._statement(node)
        yield "}"

    def _parent(self, graph: Node) -> str:
        """The innermost of the graphs whose values it uses: the one that uses those of all the others."""
        owners = self._captured[graph.id]
        parent = next((owner for owner in sorted(owners) if owners - {owner} <= self._captured[owner]), None)
        return "" if parent is None else f" parent: [subgraph @{self._names[parent]}]"

    def _statement(self, node: Node) -> Iterator[str]:
        values, extra = operands(node), printed(node)
        if node.op == CALL and values and not extra.spelling:
            callee = self._operand(node, values.pop(0))
            callee = f"call {callee}" if callee.startswith("@") else callee
        else:
            callee = extra.spelling or node.op
        is_return = node.role is Role.OUTPUT
        target = "" if is_return else f"%{self._names[node.id]}({self._labels[node.id]}) = "
        yield f"  {target}{callee}({', '.join(self._operand(node, value) for value in values)}){_attributes(node)}"
        result = node.outputs[0].type
        if result or model.KERNEL in node.attrs or any(map(self._module.type_of, values)):
            yield f"      : ({self._types(values)}){'' if is_return else f' -> ({type_text(result)})'}"
        yield from (f"      : {line}" for line in node.attrs.get(model.KERNEL, ()))
        yield from (f"      # {comment}" for comment in extra.comments)

    def _types(self, values: list[Value]) -> str:
        nodes = [self._module[value.node] for value in values]
        return ", ".join("<Func, NoShape>" if n.role is Role.GRAPH else type_text(n.outputs[0].type) for n in nodes)

    def _operand(self, reader: Node, value: Value) -> str:
        node = self._module[value.node]
        if node.role is Role.CONSTANT:
            return str(node.attrs["value"])
        if node.role is Role.INPUT and UNDEFINED in node.attrs:
            return printed(node).spelling
        if node.role is Role.GRAPH:
            return f"@{self._names[node.id]}"
        if node.graph == reader.graph:
            return f"%{self._names[node.id]}"
        return f"$(@{self._names[node.graph]}:{self._labels.get(node.id) or self._names[node.id]})"


def _attributes(node: Node) -> str:
    extra, own = printed(node), model.CNODE_ATTRIBUTE
    listed = [
        (name, f"{name.removeprefix(own)}: {value}") for name, value in node.attrs.items() if name != model.KERNEL
    ]
    parts = {
        "": extra.instance and f"instance name: {extra.instance}",
        "primitive_attrs: ": ", ".join(text for name, text in listed if not name.startswith(own)),
        "cnode_attrs: ": ", ".join(text for name, text in listed if name.startswith(own)),
        "cnode_primal_attrs: ": extra.primal_attrs,
    }
    return "".join(f" {heading}{{{text}}}" for heading, text in parts.items() if text)


def _distinct(names: dict[int, str]) -> dict[int, str]:
    taken: dict[str, int] = {}
    for node, name in names.items():
        while name in taken:
            name = f"{name}_{node}"
        taken[name] = node
    return {node: name for name, node in taken.items()}
