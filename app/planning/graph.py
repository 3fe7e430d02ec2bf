"""Dependency graphs. A graph maps each node to the nodes that it must wait for."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)
Graph = Mapping[Node, Collection[Node]]


def restricted(graph: Graph[Node]) -> dict[Node, list[Node]]:
    """Without the edges that lead out of the graph."""
    return {node: [other for other in needs if other in graph and other != node] for node, needs in graph.items()}


def reversed_graph(graph: Graph[Node]) -> dict[Node, list[Node]]:
    result: dict[Node, list[Node]] = {node: [] for node in graph}
    for node, needs in restricted(graph).items():
        for other in needs:
            result[other].append(node)
    return result


def in_order(graph: Graph[Node]) -> Iterator[Node]:
    return iter(TopologicalSorter(restricted(graph)).static_order())


def without_cycles(graph: Graph[int]) -> dict[int, list[int]]:
    """Rows from different updates can require each other. Ids grow with time; the newest row of a cycle goes first.

    If row 1 requires row 2 and row 2 requires row 1, then 1 stops requiring 2, so 2 is deleted before 1.
    """
    edges = restricted(graph)
    while True:
        try:
            TopologicalSorter(edges).prepare()
        except CycleError as error:
            cycle: list[int] = error.args[1]  # each node is required by the next; the first is also the last
            newest = max(cycle)
            edges[cycle[cycle.index(newest) + 1]].remove(newest)
        else:
            return edges
