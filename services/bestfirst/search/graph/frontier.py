"""The order in which one pass visits the graph.

A goal's priority is the sum of the scores on its path over `depth ** alpha`. A tactic that has not
run yet has the priority that its result would get, so costly, low-scored tactics wait their turn.
The goals that a tactic leaves are taken one at a time: work on the second is wasted if the first
turns out to be false.
"""

import heapq
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from bestfirst.core.contracts.policy import Candidate
from bestfirst.search.graph.nodes import Edge, Graph, Node


class Action(Enum):
    EXPAND = auto()  # ask the policy for tactics
    SELECT_LEMMAS = auto()  # ask Lean for lemmas, and the policy for tactics that use them
    RECALL = auto()  # look up the steps of similar theorems
    RUN_TACTICS = auto()  # run the best tactics that are waiting


@dataclass(slots=True, eq=False)
class Move:
    """A tactic that waits to be run."""

    candidate: Candidate
    rank: float  # its score, less a penalty if it or a similar tactic has timed out
    effort: float  # the share of a tactic's limits that it gets


@dataclass(eq=False)
class Visit:
    """A node as one pass has reached it."""

    node: Node
    score: float = 0
    depth: int = 0
    moves: list[Move] = field(default_factory=list)  # best first
    run_task: "Task | None" = None  # the task for those moves; any earlier one is out of date
    wanted_by: list[tuple["Visit", Edge, float]] = field(default_factory=list)
    wants: list["Visit"] = field(default_factory=list)
    parked: list["Task"] = field(default_factory=list)  # set aside while nothing needed the goal
    wanted_at: int = -1  # the number of proved nodes when it was last known to be needed


@dataclass(slots=True, eq=False)
class Task:
    action: Action
    visit: Visit
    rank: float = 0  # as a step's score


class Frontier:
    def __init__(self, graph: Graph, root: Node, alpha: float) -> None:
        self._graph = graph
        self._alpha = alpha
        self._heap: list[tuple[float, int, Task]] = []
        self._order = itertools.count()
        self._seen_proved = len(graph.proved)
        self.root = Visit(root)
        self.visits = {root: self.root}
        self.push(Task(Action.EXPAND, self.root))

    def push(self, task: Task) -> None:
        depth = task.visit.depth + (task.action is not Action.EXPAND)
        priority = (task.visit.score + task.rank) / depth**self._alpha if depth else 0
        heapq.heappush(self._heap, (-priority, next(self._order), task))

    def pop(self, floor: float = -math.inf) -> Task | None:
        """The best task that could still help the root, if its priority reaches `floor`."""
        while self._seen_proved < len(self._graph.proved):
            if visit := self.visits.get(self._graph.proved[self._seen_proved]):
                for parent, edge, score in visit.wanted_by:
                    self.follow(parent, edge, score)
            self._seen_proved += 1
        while self._heap and -self._heap[0][0] >= floor:
            task = heapq.heappop(self._heap)[2]
            if task.action is Action.RUN_TACTICS and task is not task.visit.run_task:
                continue
            if self._is_wanted(task.visit):
                return task
            task.visit.parked.append(task)
        return None

    @property
    def size(self) -> int:
        """The tasks that wait, including some that are out of date."""
        return len(self._heap)

    def set_moves(self, visit: Visit, moves: Iterable[Move]) -> None:
        visit.moves = sorted(moves, key=lambda move: -move.rank)
        visit.run_task = None
        if visit.moves:
            visit.run_task = Task(Action.RUN_TACTICS, visit, visit.moves[0].rank)
            self.push(visit.run_task)

    def add_moves(self, visit: Visit, moves: list[Move]) -> None:
        if moves:
            self.set_moves(visit, [*visit.moves, *moves])

    def follow(self, parent: Visit, edge: Edge, score: float) -> None:
        """Take on the first goal of an edge that is still open. `score` is the step's own."""
        child = next((child for child in edge.children if not child.proved), None)
        if child is None or parent.node in edge.children:
            return
        visit = self.visits.get(child)
        if visit is None:
            visit = self.visits[child] = Visit(child, parent.score + score, parent.depth + 1)
            self.push(Task(Action.EXPAND, visit))
        elif not self._is_wanted(visit):
            self._revive(visit)
        visit.wanted_by.append((parent, edge, score))
        parent.wants.append(visit)

    def stuck(self) -> list[Visit]:
        """The open goals below the root that were worked on, most promising first."""
        found = [v for v in self.visits.values() if v.depth and v.node.edges and self._is_wanted(v)]
        return sorted(found, key=lambda visit: -visit.score / visit.depth)

    def _is_wanted(self, visit: Visit) -> bool:
        """Whether a chain of open goals leads from the root to this one."""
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
        """Take up the parked tasks of a goal that is needed again, and of those below it."""
        pending, seen = [visit], {visit}
        while pending:
            current = pending.pop()
            while current.parked:
                self.push(current.parked.pop())
            below = [v for v in current.wants if v not in seen and not v.node.proved]
            seen.update(below)
            pending += below
