"""Cuts a few nodes out of a state, as a model of their own."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from onnx import GraphProto, ModelProto

from passlens.dialects.onnx.analysis import infer_types
from passlens.dialects.onnx.analysis.queries import contradicts
from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.verify.bench import Bench
from passlens.dialects.onnx.verify.comparing import Values, parts
from passlens.ir import NO_GRAPH, ArrayTensor, Editor, Module, Node, Port, Role, Type, Value
from passlens.ir.module import post_order

Capture = Callable[[Module, Mapping[Value, Port]], Values]
"""Gives what these values are in a state, under these names."""


def cut(
    module: Module, ids: Iterable[int], inputs: Mapping[Value, Port], outputs: Iterable[tuple[Value, Port]]
) -> Module:
    """These nodes of the main graph, with their bodies and constants. All else that they read must be in `inputs`."""

    def needs(node_id: int) -> list[int]:
        node = module[node_id]
        inside = [member.id for member in module.members(node_id)] if node.role is Role.GRAPH else []
        read = [value.node for value in node.inputs if value and value not in inputs]
        return [*inside, *read, *(link.node for link in node.links)]

    outputs = list(outputs)
    roots = [*ids, *(value.node for value, _ in outputs if value not in inputs)]
    root = structs.replace(module[module.root], extra=None)
    nodes = map(module.__getitem__, post_order(roots, needs))
    kept = [node for node in nodes if node.role is not Role.OUTPUT or node.graph != root.id]
    source: Source = module.extra
    # Nothing of the model's own header goes along: a part may be sent to strangers.
    header = ModelProto(producer_name="passlens", graph=GraphProto(name="part"))
    part = Module(module.dialect, [root, *kept], root.id, replace(source, skeleton=header))
    part.next_id, part.steps_applied = module.next_id, 1
    editor = Editor(part)

    def boundary(role: Role, port: Port, *operands: Value) -> Value:
        return editor.put(Node(editor.new_id(), root.id, role, "", port.name, operands, (port,), order=-1)).value()

    moves = {value: boundary(Role.INPUT, port) for value, port in inputs.items()}
    editor.redirect_all(moves)
    for value, port in outputs:
        boundary(Role.OUTPUT, port, moves.get(value, value))
    part.next_id = editor.new_id()
    return part


def in_main_graph(module: Module, ids: Iterable[int]) -> set[int]:
    """The nodes themselves, or for one in a branch or a function, the nodes of the main graph that run it."""

    def runners(node_id: int) -> Collection[int]:
        node = module[node_id]
        if node.role is Role.GRAPH:
            return module.user_ids(node_id)
        return () if node.graph == module.root else (node.graph,)

    reached = map(module.__getitem__, post_order((node for node in ids if node in module), runners))
    return {node.id for node in reached if node.graph == module.root and node.role is not Role.GRAPH}


def readers(module: Module, ids: Iterable[int]) -> set[int]:
    return in_main_graph(module, (user for node in ids for user in module.user_ids(node)))


@dataclass(frozen=True)
class Excerpt:
    """A region as a model, once for each state that it was cut from, with the values that reach it."""

    models: list[Module]
    feeds: Values


class Region:
    """Nodes of the main graph, in one state or in two. Outside them, two states are alike."""

    def __init__(self, states: list[Module], ids: Iterable[int]) -> None:
        self.states, self.ids = states, set(ids)

    @classmethod
    def between(cls, before: Module, after: Module) -> "Region":
        edited = [
            node
            for node in before.nodes.keys() | after.nodes.keys()
            if not _does_the_same(before.nodes.get(node), after.nodes.get(node))
        ]
        region = cls([before, after], in_main_graph(before, edited) | in_main_graph(after, edited))
        # A weight that was changed in place shows in what reads it.
        weights = [node for node in region.ids if node in after and after[node].role is not Role.OPERATOR]
        region.ids |= readers(after, weights)
        if any(node.graph == NO_GRAPH and _changes_opset(node, after.nodes.get(node.id)) for node in before.graphs()):
            region.ids |= {node.id for node in after.members(after.root) if node.role is not Role.GRAPH}
        return region

    def with_nodes(self, ids: Iterable[int]) -> "Region":
        return Region(self.states, self.ids.union(ids))

    def closed(self) -> "Region":
        """With all that lies on a path from one of its operators to another."""
        last = self.states[-1]
        ends = [node for node in self.ids if node in last and last[node].role is not Role.CONSTANT]
        above = post_order(ends, lambda node: [value.node for value in last.operands(last[node])])
        return self.with_nodes(set(above).intersection(post_order(ends, lambda node: readers(last, [node]))))

    def bridged(self, capture: Capture) -> "Region":
        """With the nodes between its own whose results change shape, as when a Transpose is moved past them."""
        last, between = self.states[-1], self.closed().ids - self.ids
        types = infer_types(last)
        operands = (value for node in self.ids if node in last for value in last.operands(last[node]))
        ports = {value: Port(str(value), types.get(value)) for value in operands if value.node in between}
        before, after = (parts(capture(state, ports)) for state in self.states)
        reshaped = {key[0] for key in before.keys() & after.keys() if before[key].shape != after[key].shape}

        def makers(node: int) -> list[int]:
            return [value.node for value in last.operands(last[node]) if value.node in between]

        return self.with_nodes(post_order([v.node for v, port in ports.items() if port.name in reshaped], makers))

    def excerpt(self, capture: Capture) -> Excerpt:
        first = self.states[0]
        types = [infer_types(state) for state in self.states]
        ids, operands = self._with_operands(types[0])
        names: set[str] = set()

        def named(wanted: str) -> str:
            name = next(name for n in range(len(names) + 1) if (name := f"{wanted}_{n}" if n else wanted) not in names)
            names.add(name)
            return name

        ports = {value: Port(named(first.port(value).name or "input"), types[0].get(value)) for value in operands}
        feeds = capture(first, ports)
        inputs = {value: completed(port, feeds.get(port.name)) for value, port in ports.items()}
        results = [(named(name or "output"), values) for name, values in self._results(ids)]
        models = [
            cut(
                state,
                [node for node in sorted(ids) if node in state and state[node].role is Role.OPERATOR],
                inputs,
                [(values[side], Port(name, types[side].get(values[side]))) for name, values in results],
            )
            for side, state in enumerate(self.states)
        ]
        return Excerpt(models, feeds)

    def _with_operands(self, types: Mapping[Value, Type]) -> tuple[set[int], list[Value]]:
        """What it must be fed. It grows over the makers of sequences and the like, which a file cannot hold."""
        first = self.states[0]
        ids, pending = set(self.ids), sorted(self.ids)
        operands: dict[Value, None] = {}
        for node in pending:
            for value in (v for state in self.states if node in state for v in state.operands(state[node])):
                maker = first.nodes.get(value.node)
                if maker is None or maker.role is Role.CONSTANT:
                    continue
                if maker.role is Role.INPUT or (maker.id not in ids and not types.get(value, Type()).text):
                    operands[value] = None
                elif maker.id not in ids:
                    ids.add(maker.id)
                    pending.append(maker.id)
        return ids, [value for value in operands if value.node not in ids or first[value.node].role is Role.INPUT]

    def _results(self, ids: set[int]) -> list[tuple[str, list[Value]]]:
        """Each value that leaves it: its name, and what it is in each state."""
        last, results = self.states[-1], []
        for node_id in sorted(node for node in ids if all(node in state for state in self.states)):
            node = last[node_id]
            if node.role is Role.OUTPUT:
                values = [value for state in self.states for value in state[node_id].inputs[:1] if value]
                results += [(node.name, values)] if len(values) == len(self.states) else []
            elif node.role is Role.OPERATOR:
                is_dead = not any(state.is_used(node_id) for state in self.states)
                for index in range(min(len(state[node_id].outputs) for state in self.states)):
                    users = in_main_graph(last, [user.id for user, _ in last.uses(node.value(index))])
                    if users - ids or (is_dead and node.outputs[index].name):
                        results.append((node.outputs[index].name, [node.value(index)] * len(self.states)))
        return results


def captured(bench: Bench, module: Module, ports: Mapping[Value, Port]) -> Values:
    """What these values are when the state runs on the bench's inputs. Only the nodes that lead to them are run."""
    given = {node.value(): node for node in module.members(module.root, Role.INPUT) if node.name in bench.feeds}
    found = {port.name: bench.feeds[given[value].name] for value, port in ports.items() if value in given}
    # The runtime takes a declared shape for true, so only the element type is told.
    outputs = [
        (value, Port(f"captured {index}", Type(port.type.dtype) if port.type and port.type.dtype else None))
        for index, (value, port) in enumerate(ports.items())
        if value not in given
    ]
    if outputs:
        part = cut(module, (), {value: node.outputs[0] for value, node in given.items()}, outputs)
        results = bench.run(part, {node.name: bench.feeds[node.name] for node in given.values()})
        found |= {ports[value].name: results[port.name] for value, port in outputs}
    return {port.name: found[port.name] for port in ports.values()}


def completed(port: Port, value: object) -> Port:
    """With a type that is whole, and true of the value."""
    if not isinstance(value, np.ndarray) or (port.type and port.type.text):
        return port
    actual = ArrayTensor(value).type
    is_fit = port.type and port.type.dtype and port.type.shape is not None and not contradicts(port.type, actual)
    return port if is_fit else Port(port.name, actual)


def _does_the_same(before: Node | None, after: Node | None) -> bool:
    if before is None or after is None or before is after:
        return before is after
    same_place = (before.graph, before.inputs, before.links) == (after.graph, after.inputs, after.links)
    return same_place and (before.role, before.op) == (after.role, after.op) and _same_settings(before, after)


def _same_settings(before: Node, after: Node) -> bool:
    """Attributes that compare equal may still differ, as 0.0 and -0.0 do."""
    is_moved = before.role in (Role.INPUT, Role.OUTPUT) and before.order != after.order
    return before.attrs is after.attrs and len(before.outputs) == len(after.outputs) and not is_moved


def _changes_opset(before: Node, after: Node | None) -> bool:
    versions = after.attrs["opsets"] if after else {}
    return any(versions.get(domain, version) != version for domain, version in before.attrs["opsets"].items())
