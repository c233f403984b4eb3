"""What Lean has said about the goals of one hole. No I/O, and no opinion on what to try next.

Nodes are goals, merged by their structure. An edge is a tactic, and proves its node once all of its
children are proved. Sizes only fall, so their propagation ends, and a cycle can never support
itself. Taking back a proof computes them all again.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, ClassVar

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, State, Step, as_searched
from bestfirst.search.graph import invariants
from bestfirst.search.graph.proof import Proof

_MOST_REFUSALS = 3


@dataclass(eq=False)
class Node:
    goal: str
    state: State
    printed: str  # as Lean prints it, with its `case` lines
    answers: dict[object, Any] = field(default_factory=dict)  # what Lean has computed about it
    counterexample: str | None = None  # values for which Lean has confirmed that it is false
    edges: dict[str, "Edge"] = field(default_factory=dict)  # by the tactic as it was proposed
    running: set[str] = field(default_factory=set)
    parents: list["Edge"] = field(default_factory=list)
    best: "Edge | None" = None
    size: float = math.inf  # the weight of its best proof; see `Edge.size`

    @property
    def proved(self) -> bool:
        return self.best is not None

    @property
    def proof(self) -> Proof:
        assert self.best
        parts = tuple(child.proof for child in self.best.children)
        return Proof(self.best.tactic, parts, goals=max(1, self.goal.count("⊢ ")))

    def has_answer(self, tactic: str, effort: float) -> bool:
        """Whether the tactic has run here, and this effort could not change its result."""
        edge = self.edges.get(tactic)
        return bool(edge and (edge.outcome is not Outcome.TIMEOUT or edge.effort >= effort))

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
    seconds: float | None = None
    refusals: int = 0  # proofs with this step that the final check has refused

    @property
    def worked(self) -> bool:
        return self.outcome in (Outcome.OPEN, Outcome.CLOSED)

    @property
    def size(self) -> float:
        """A step that is slow to check, or counts on inaccessible names, weighs more."""
        own = 1 + int(self.seconds or 0) + self.tactic.startswith("rename_i ")
        return own + sum(child.size for child in self.children)


def unscored(tactic: str, origin: str) -> Candidate:
    """A step that no policy proposed. It must not get a made-up probability."""
    return Candidate(tactic, math.nan, origin)


class Graph:
    checks_invariants: ClassVar[bool] = False  # after every change; it takes time

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.proved: list[Node] = []  # in the order that they were
        self.tactics = 0  # that have been recorded
        self.refused_axioms: set[str] = set()  # entries of `allow_axioms` that steps lacked

    def node(self, goal: str, state: State, key: str | None = None) -> Node:
        """Where Lean gives no `key`, a goal is known by its text."""
        if (key := key or as_searched(goal)) not in self.nodes:
            self.nodes[key] = Node(as_searched(goal), state, goal)
        return self.nodes[key]

    def record(self, node: Node, candidate: Candidate, step: Step, effort: float = 1) -> Edge:
        """If two strategies have run one tactic, the first result that worked stays."""
        if (known := node.edges.get(candidate.tactic)) and known.worked:
            return known
        children = [
            self.node(goal, node.state.after(step.tactic, part), key)
            for part, (goal, key) in enumerate(zip_longest(step.goals, step.keys))
        ]
        edge = Edge(node, candidate, step.tactic, step.outcome, effort, children, step.seconds)
        self.tactics += 1
        node.edges[candidate.tactic] = edge
        for child in children:
            child.parents.append(edge)
        if step.axiom:
            self.refused_axioms.add(step.axiom)
        self._propagate([edge])
        return edge

    def retract(self, root: Node) -> None:
        """Take back a proof that the final check has refused.

        It is not known which step is at fault. The closing steps count as failed at once, and an
        inner step once it has been in several such proofs.
        """
        for edge in set(root.proof_edges()):
            edge.refusals += 1
            if not edge.children or edge.refusals >= _MOST_REFUSALS:
                for child in edge.children:
                    child.parents.remove(edge)
                edge.outcome, edge.children = Outcome.ERROR, []
        self.proved.clear()
        for node in self.nodes.values():
            node.size, node.best = math.inf, None
        self._propagate([edge for node in self.nodes.values() for edge in node.edges.values()])

    def _propagate(self, pending: list[Edge]) -> None:
        while pending:
            through = pending.pop()
            if through.worked and (size := through.size) < through.node.size:
                if not through.node.proved:
                    self.proved.append(through.node)
                through.node.size, through.node.best = size, through
                pending += through.node.parents
        if self.checks_invariants:
            invariants.check(self)
