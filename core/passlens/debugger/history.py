"""A node's history, as rows of the inspector."""

from collections.abc import Iterator, Mapping

from passlens.debugger.messages import Row
from passlens.ir import Node, classify
from passlens.passes import Trace
from passlens.passes.lineage import Lineage

MOST_RELATIVES = 12


def titled(node: Node, title: str) -> str:
    """A node's name, after its title unless the name already says it."""
    return node.label if title in node.label else f"{title}  {node.label}"


def history_rows(trace: Trace, lineage: Lineage, nodes: Mapping[int, Node], node: Node, steps: int) -> Iterator[Row]:
    """`nodes` has every node of the trace, and `steps` is the state that the user is looking at."""
    origins = [other for other in lineage.origins(node.id, steps) if other != node.id]
    yield from _relatives("came from", origins, nodes, 0)
    for index in lineage.steps_at(node.id):
        step = trace.steps[index]
        edit = next((edit for edit in step.edits if (edit[0] or edit[1] or node).id == node.id), (node, node))
        is_grouped = any(node.id in group.nodes for group in step.groups)
        run = trace.run_of(index)
        if run is not None and (verb := classify(*edit).value or ("grouped" if is_grouped else "")):
            yield Row(verb, f"{run.name}, step {index - run.first_step + 1:,}", step.why, node=node.id, step=index + 1)
    if (successors := lineage.successors(node.id)) != [node.id]:
        yield from _relatives("became", successors, nodes, len(trace.steps))


def _relatives(name: str, ids: list[int], nodes: Mapping[int, Node], steps: int) -> Iterator[Row]:
    """Operators say more than the constants that went with them."""
    relatives = [nodes[other] for other in ids if other in nodes]
    relatives = [other for other in relatives if other.op and "value" not in other.attrs] or relatives
    for place, other in enumerate(relatives[:MOST_RELATIVES]):
        yield Row("" if place else name, titled(other, other.op), node=other.id, step=steps)
    if len(relatives) > MOST_RELATIVES:
        yield Row("", f"and {len(relatives) - MOST_RELATIVES:,} more")
