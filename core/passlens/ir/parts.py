"""Connected parts, without networkx: importing that would delay the first picture."""

from collections.abc import Iterable


def connected_parts(nodes: Iterable[int], ties: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The nodes that ties join, also by way of others that are not listed. All keep the order of `nodes`."""
    leaders: dict[int, int] = {}

    def leader(node: int) -> int:
        while (above := leaders.get(node, node)) != node:
            leaders[node] = leaders.get(above, above)
            node = leaders[node]
        return node

    for one, other in ties:
        leaders[leader(one)] = leader(other)
    parts: dict[int, list[int]] = {}
    for node in nodes:
        parts.setdefault(leader(node), []).append(node)
    return list(parts.values())
