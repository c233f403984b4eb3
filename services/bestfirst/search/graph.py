"""What Lean has said about the goals of one hole. No I/O, and no opinion on what to try next.

Nodes are goals, merged by their text. An edge is a tactic, and proves its node once all of its
children are proved. Only `Node.size` and `Node.best` ever change, and sizes only fall, so their
propagation ends, and a cycle can never support itself.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from bestfirst.core.outline import Outline, Premises
from bestfirst.core.policy import Candidate
from bestfirst.core.verifier import Outcome, State, Step, as_searched
from bestfirst.search.proof import Proof


@dataclass(eq=False)
class Node:
    goal: str
    state: State
    outline: Outline | None = None
    premises: Premises | None = None
    edges: dict[str, "Edge"] = field(default_factory=dict)  # by the tactic as it was proposed
    running: set[str] = field(default_factory=set)
    parents: list["Edge"] = field(default_factory=list)
    best: "Edge | None" = None
    size: float = math.inf  # the steps of its shortest proof

    @property
    def proved(self) -> bool:
        return self.best is not None

    @property
    def proof(self) -> Proof:
        assert self.best
        parts = tuple(child.proof for child in self.best.children)
        return Proof(self.best.tactic, parts, goals=max(1, self.goal.count("⊢ ")))

    def proof_edges(self) -> Iterator["Edge"]:
        if self.best:
            yield self.best
            for child in self.best.children:
                yield from child.proof_edges()


@dataclass(eq=False)
class Edge:
    node: Node
    candidate: Candidate
    tactic: str
    outcome: Outcome
    effort: float
    children: list[Node]

    @property
    def worked(self) -> bool:
        return self.outcome in (Outcome.OPEN, Outcome.CLOSED)


def unscored(tactic: str, origin: str) -> Candidate:
    """A step that no policy proposed. It must not get a made-up probability."""
    return Candidate(tactic, math.nan, origin)


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.proved: list[Node] = []  # in the order that they were

    def node(self, goal: str, state: State) -> Node:
        goal = as_searched(goal)
        if goal not in self.nodes:
            self.nodes[goal] = Node(goal, state)
        return self.nodes[goal]

    def record(self, node: Node, candidate: Candidate, step: Step, effort: float = 1) -> Edge:
        children = [
            self.node(goal, node.state.after(step.tactic, part))
            for part, goal in enumerate(step.goals)
        ]
        edge = Edge(node, candidate, step.tactic, step.outcome, effort, children)
        node.edges[candidate.tactic] = edge
        for child in children:
            child.parents.append(edge)
        pending = [edge] if edge.worked else []
        while pending:
            through = pending.pop()
            size = 1 + sum(child.size for child in through.children)
            if size < through.node.size:
                if not through.node.proved:
                    self.proved.append(through.node)
                through.node.size, through.node.best = size, through
                pending += through.node.parents
        return edge
