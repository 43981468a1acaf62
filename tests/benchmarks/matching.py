"""Structural matching: its accuracy on scrambled models, and its growth with size.

Run as `python -m tests.benchmarks.matching`. The tests use the helpers here too.
"""

import random
import time

from msgspec.structs import replace

from passlens import Document
from passlens.ir import NO_GRAPH, Link, Module, Port, Role, Value
from passlens.ir.matching import match
from tests.support import MODELS, toy_module


def scrambled(module, seed):
    """The module with other ids, order and names, and the new id of each node. Inputs and outputs keep their order."""
    generator = random.Random(seed)
    ids = dict(zip(module.nodes, generator.sample(range(len(module.nodes)), len(module.nodes)), strict=True))
    names = [node.name for node in module.nodes.values()]
    generator.shuffle(names)
    nodes = [
        replace(
            node,
            id=ids[node.id],
            graph=ids.get(node.graph, NO_GRAPH),
            name=name,
            scope=(),
            inputs=tuple(value and Value(ids[value.node], value.index) for value in node.inputs),
            outputs=tuple(Port(f"v{generator.random()}", port.type) for port in node.outputs),
            links=tuple(Link(link.label, ids[link.node]) for link in node.links),
            order=node.order if node.role in (Role.INPUT, Role.OUTPUT) else ids[node.id],
        )
        for node, name in zip(module.nodes.values(), names, strict=True)
    ]
    return Module(module.dialect, sorted(nodes, key=lambda node: node.id), ids[module.root], module.extra), ids


def with_change(module, node, **fields):
    changed = module.copy()
    changed.swap(node, replace(node, **fields))
    return changed


def residual_chain(blocks):
    lines = ["n0 = input"]
    for block in range(blocks):
        lines += [f"c{block} = const 1", f"m{block} = Mul n{block} c{block}", f"r{block} = Relu m{block}"]
        lines.append(f"n{block + 1} = Add r{block} n{block}")
    return toy_module("\n".join([*lines, f"out = output n{blocks}"]))


def measure(title, old, twin):
    operators = [node for node in twin.nodes.values() if node.role is Role.OPERATOR]
    planted = operators[len(operators) // 2]
    new, ids = scrambled(with_change(twin, planted, op="Planted"), seed=1)
    start = time.process_time()
    matching = match(old, new)
    seconds = time.process_time() - start
    right = sum(matching.pairs.get(node) == ids[node] for node in old.nodes) / len(old.nodes)
    is_exact = list(matching.changes) == [planted.id] and not matching.added and not matching.removed
    print(
        f"{title:10} {len(old.nodes):8,} nodes {seconds:6.2f} s  {right:.2%} paired rightly, change exact: {is_exact}"
    )


if __name__ == "__main__":
    for path in sorted(MODELS.glob("*.onnx")):
        measure(path.stem, Document(path).module, Document(path).module)
    for size in (1_000, 10_000, 100_000):
        measure("chain", residual_chain(size // 4), residual_chain(size // 4))
