"""What always holds of a graph. Tests have it checked after every change."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bestfirst.search.graph.nodes import Graph


def check(graph: "Graph") -> None:
    nodes = set(graph.nodes.values())
    proved = [node for node in nodes if node.proved]
    assert len(graph.proved) == len(proved) and set(graph.proved) == set(proved), "listed once"
    for node in nodes:
        assert node.proved == math.isfinite(node.size), "a proved node has a size"
        for edge in node.edges.values():
            assert edge.node is node, "an edge hangs at its own node"
            assert edge.worked or not edge.children, "a failed tactic leaves no goal"
            assert nodes.issuperset(edge.children), "children are nodes of the graph"
            assert all(edge in child.parents for child in edge.children), "children know parents"
            assert not edge.worked or node.size <= edge.size, "no shorter proof is overlooked"
        if node.best:
            # A child's size is then smaller than its parent's, so a proof has no cycle.
            assert node.best.worked and node.best.size == node.size, "the best edge gives the size"
