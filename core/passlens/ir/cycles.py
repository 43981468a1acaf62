"""Finds cycles, at little cost where there are none."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from passlens.ir.module import post_order

T = TypeVar("T", bound=Hashable)


def closing_edges(roots: Iterable[int], operands: Callable[[int], Iterable[int]]) -> list[tuple[int, int]]:
    """Each reader and operand whose edge closes a cycle. Without them, there is none."""
    place = {node: index for index, node in enumerate(post_order(roots, operands))}
    return [(node, operand) for node, index in place.items() for operand in operands(node) if place[operand] >= index]


def strong_components(edges: Iterable[tuple[T, T]]) -> Iterable[set[T]]:
    """The largest sets in which each leads to every other, and each other node alone."""
    import networkx

    return networkx.strongly_connected_components(networkx.DiGraph(list(edges)))
