"""The order in which one pass visits the graph. No I/O.

A goal's priority is the sum of the scores on its path over `depth ** alpha`. A tactic that has not
run yet has the priority that its result would get, so costly, low-scored tactics wait their turn.
The goals that a tactic leaves are taken one at a time: work on the second is wasted if the first
turns out to be false.
"""

import heapq
import itertools
from dataclasses import dataclass, field

from bestfirst.core.contracts.policy import Candidate
from bestfirst.search.graph import Edge, Graph, Node


@dataclass(frozen=True)
class Move:
    candidate: Candidate
    rank: float  # its score, less a penalty if it has already timed out
    effort: float


@dataclass(eq=False)
class Visit:
    node: Node
    score: float = 0
    depth: int = 0
    moves: list[Move] | None = None  # best first; None until the policy has been asked
    wanted_by: list[tuple["Visit", Edge, float]] = field(default_factory=list)
    wants: list["Visit"] = field(default_factory=list)
    parked: bool = False
    wanted_at: int = -1  # the number of proved nodes when it was last known to be needed


class Frontier:
    def __init__(self, graph: Graph, root: Node, alpha: float) -> None:
        self._graph = graph
        self._alpha = alpha
        self._heap: list[tuple[float, int, Visit]] = []
        self._order = itertools.count()
        self._seen_proved = len(graph.proved)
        self.root = Visit(root)
        self.visits = {root: self.root}
        self.push(self.root)

    def push(self, visit: Visit) -> None:
        if visit.moves == []:
            return
        score, depth = visit.score, visit.depth
        if visit.moves:
            score, depth = score + visit.moves[0].rank, depth + 1
        priority = score / depth**self._alpha if depth else 0
        heapq.heappush(self._heap, (-priority, next(self._order), visit))

    def pop(self) -> Visit | None:
        """The best visit that could still help to prove the root."""
        while self._seen_proved < len(self._graph.proved):
            if visit := self.visits.get(self._graph.proved[self._seen_proved]):
                for parent, edge, score in visit.wanted_by:
                    self.follow(parent, edge, score)
            self._seen_proved += 1
        while self._heap:
            visit = heapq.heappop(self._heap)[2]
            if self._is_wanted(visit):
                return visit
            visit.parked = True
        return None

    def follow(self, parent: Visit, edge: Edge, score: float) -> None:
        """Take on the first goal of an edge that is still open. `score` is the step's own."""
        child = next((child for child in edge.children if not child.proved), None)
        if child is None or parent.node in edge.children:
            return
        visit = self.visits.get(child)
        if visit is None:
            visit = self.visits[child] = Visit(child, parent.score + score, parent.depth + 1)
            self.push(visit)
        elif not self._is_wanted(visit):
            self._revive(visit)
        visit.wanted_by.append((parent, edge, score))
        parent.wants.append(visit)

    def stuck(self) -> list[Visit]:
        """The open goals below the root that were worked on, most promising first."""
        found = [v for v in self.visits.values() if v.depth and v.node.edges and self._is_wanted(v)]
        return sorted(found, key=lambda visit: -visit.score / visit.depth)

    def _is_wanted(self, visit: Visit) -> bool:
        now = len(self._graph.proved)
        pending, seen = [visit], {visit}
        while pending:
            current = pending.pop()
            if current.node.proved:
                continue
            if current is self.root or current.wanted_at == now:
                visit.wanted_at = now
                return True
            parents = [parent for parent, _, _ in current.wanted_by if parent not in seen]
            seen.update(parents)
            pending += parents
        return False

    def _revive(self, visit: Visit) -> None:
        pending, seen = [visit], {visit}
        while pending:
            current = pending.pop()
            if current.parked:
                current.parked = False
                self.push(current)
            below = [v for v in current.wants if v not in seen and not v.node.proved]
            seen.update(below)
            pending += below
