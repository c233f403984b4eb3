"""Chooses the goals to show when a search has failed, and the steps that led to each."""

import re
from collections.abc import Sequence

from bestfirst.search.graph.nodes import Edge, Node

_SHOWN = 3
_MOST_ALIKE = 0.8  # of their words, above which two goals count as one


def distinct_goals(root: Node, stuck: Sequence[Node]) -> list[tuple[Node, list[str]]]:
    """The first of those that are not below one another, nor nearly the same."""
    reached, chosen = _first_edges(root), list[tuple[Node, list[Edge]]]()
    for node in stuck:
        path = _path(node, reached)
        above = {edge.node for edge in path}
        if not any(
            other in above or node in {edge.node for edge in way} or _are_alike(node, other)
            for other, way in chosen
        ):
            chosen.append((node, path))
        if len(chosen) == _SHOWN:
            break
    return [(node, [_headline(edge) for edge in path]) for node, path in chosen]


def _first_edges(root: Node) -> dict[Node, Edge | None]:
    """For each goal, the last step of a shortest way to it."""
    reached: dict[Node, Edge | None] = {root: None}
    for node in (queue := [root]):
        for edge in node.edges.values():
            for child in edge.children:
                if child not in reached:
                    reached[child] = edge
                    queue.append(child)
    return reached


def _path(node: Node, reached: dict[Node, Edge | None]) -> list[Edge]:
    path = []
    while edge := reached.get(node):
        path.append(edge)
        node = edge.node
    return path[::-1]


def _are_alike(one: Node, other: Node) -> bool:
    first, second = (set(re.findall(r"[\w']+|\S", node.goal)) for node in (one, other))
    return len(first & second) > _MOST_ALIKE * len(first | second)


def _headline(edge: Edge) -> str:
    """A step on one line, with how many of its goals were proved."""
    text = "; ".join(edge.tactic.partition(" with\n")[0].split("\n"))
    closed = sum(child.proved for child in edge.children)
    return f"{text}  -- {closed} of {len(edge.children)} cases proved" if closed else text
