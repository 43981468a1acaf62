"""Asks Graphviz for the order and position of the things in each row of one part of a piece."""

from functools import lru_cache

SEPARATION = 12
_POINTS_PER_INCH = 72

Breadths = tuple[tuple[int, ...], ...]
"""For each row, the room that each of its slots needs."""
Joins = tuple[tuple[int, int, int], ...]
"""Two slots of adjacent rows, numbered through all rows, and how much it matters that the join is straight."""
Ends = tuple[tuple[int, ...], ...]
"""The slots at the ports of the first row and of the last, in the order that they must keep."""


@lru_cache(maxsize=4096)
def positions(rows: Breadths, joins: Joins, ends: Ends, keeps_join_order: bool) -> tuple[float, ...]:
    """The centre of each slot. With `keeps_join_order`, the joins that arrive at a slot keep their order."""
    count = sum(map(len, rows))
    if all(len(row) <= 1 for row in rows):
        return (0.0,) * count
    import pygraphviz

    # No text, and no routing of edges: those are what make dot slow.
    lines = [f'digraph{{splines=none;nodesep={SEPARATION / _POINTS_PER_INCH};node[shape=box,label="",fixedsize=true];']
    lines += ["ordering=in;"] * keeps_join_order
    first = 0
    for row in rows:
        slots = (f"{slot}[width={breadth / _POINTS_PER_INCH:.3f}];" for slot, breadth in enumerate(row, first))
        lines.append(f"{{rank=same;{''.join(slots)}}}")
        first += len(row)
    lines += [f"{upper}->{lower}[weight={weight}];" for upper, lower, weight in joins]
    lines += [f"{'->'.join(map(str, slots))};" for slots in ends if len(slots) > 1]
    graph = pygraphviz.AGraph(string="".join(lines) + "}")
    graph.number_of_nodes = lambda: 0  # Or past 1,000 it prints a warning, which has no switch.
    plain = graph.draw(format="plain", prog="dot")
    centres = [0.0] * count
    for line in plain.splitlines():
        if line.startswith(b"node "):
            _, slot, x, _ = line.split(b" ", 3)
            centres[int(slot)] = round(float(x) * _POINTS_PER_INCH)
    return tuple(centres)
