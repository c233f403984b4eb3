"""The step model's own frontier, beside the rules' on the same graph.

Samples are cheap on a GPU and Lean's time is scarce, so each goal is sampled several times. Lean's
work is then spread over the steps by their weights. A step weighs more the more often it is sampled
at its goal, and less the more other goals it is sampled at: the rules have the all-purpose steps.
"""

import asyncio
import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.policy import Candidate, Query
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.runtime.tasks import Tasks
from bestfirst.search import efforts
from bestfirst.search.best_first.sampling import Sampling
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.shares import Share

# The model's weight, beside the rules' 1. Each goal that it closes adds to it.
_FIRST_WEIGHT, _FOR_A_GOAL, _MOST_WEIGHT = 0.2, 0.3, 2.0
_GOALS_IN_WINDOW = 16  # a new goal gets this part of the window
_BACKLOG_FOR_A_CORE = 2  # goals with samples that wait for Lean
_FRUITLESS_PASSES = 8
_DEEPEST = 100
_PAUSE_SECONDS = 5  # on the clock, after a request has failed
_STUCK_GOALS, _STUCK_WEIGHT = 3, 0.1
_RETRY_VISITS = 8  # after which a sample that timed out gets a tactic's whole limits
# The rules' closers, with the visits after which a goal gets them.
_CLOSERS = ((0, ("rfl", "omega")), (4, ("simp_all",)), (8, ("grind",)))


@dataclass(eq=False)
class _Goal:
    """What the model has said about a node, and the work that it has had."""

    samples: dict[str, Candidate] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)  # of the requests that gave each tactic
    unrun: list[Candidate] = field(default_factory=list)
    slow: list[Candidate] = field(default_factory=list)  # they timed out
    asked: int = 0
    in_flight: int = 0
    closers: int = 0  # the groups that it has had
    is_running: bool = False
    visits: int = 0  # batches that Lean ran here or below
    followed: Counter[str] = field(default_factory=Counter)  # the same, by tactic


@dataclass(frozen=True)
class _Reached:
    node: Node
    later: tuple[Node, ...] = ()  # the goals after it in the state that the model is shown
    path: tuple[tuple[_Goal, str], ...] = ()


class GuidedSearch:
    """For all the nodes of one hole."""

    def __init__(
        self, context: HoleContext, sampling: Sampling, stuck: Callable[[Node], list[Node]]
    ) -> None:
        """`stuck` gives the goals below a node that the rules are left with."""
        self._context = context
        self._sampling = sampling
        self._stuck = stuck
        self._goals: defaultdict[Node, _Goal] = defaultdict(_Goal)
        self._spread: Counter[str] = Counter()  # the goals at which each tactic was sampled
        self._seeds = random.Random(f"{context.parameters.seed} model")
        self._requests = Tasks()  # they outlive a turn
        self._changes: dict[Node, asyncio.Event] = {}  # by the goals whose search is running
        self._offered: dict[Node, list[Node]] = {}
        self._passes = 1  # each lets every goal have more samples
        self._fruitless = 0
        self._asked = 0
        self.share = Share(self._weight)

    async def run(self, root: Node) -> bool:
        if root in self._changes:
            return False
        changed = self._changes[root] = asyncio.Event()
        try:
            with self.share.paying():
                await self._search(root, changed)
        finally:
            del self._changes[root]
        return root.proved

    async def aclose(self) -> None:
        await self._requests.aclose()

    async def _search(self, root: Node, changed: asyncio.Event) -> None:
        agents = self._context.parameters.agents
        async with Tasks(changed.set) as runners:
            while not root.proved:
                changed.clear()
                runners.raise_failure()
                self._requests.raise_failure()
                for _ in range(min(self._fill_window(root), agents) - len(runners)):
                    runners.start(self._run_best(root))
                if runners or self._requests or any(g.is_running for g in self._goals.values()):
                    await changed.wait()
                elif not self._begin_pass():
                    return

    def _begin_pass(self) -> bool:
        self._passes, self._fruitless = self._passes + 1, self._fruitless + 1
        return self._fruitless <= _FRUITLESS_PASSES

    def _fill_window(self, root: Node) -> int:
        """Asks about the best goals, until too many better ones wait for Lean. Counts those."""
        parameters, window = self._context.parameters, self._sampling.window
        most = (parameters.passes or math.inf) * parameters.expansions
        first, backlog = max(window // _GOALS_IN_WINDOW, 1) * self._passes, 0
        for reached in self._open_goals(root):
            goal = self._goals[reached.node]
            backlog += self._has_batch(reached.node)
            if backlog > _BACKLOG_FOR_A_CORE * parameters.agents:
                break
            wanted = first + 2 * math.sqrt(goal.visits)
            while goal.asked < wanted and len(self._requests) < window and self._asked < most:
                goal.asked, goal.in_flight = goal.asked + 1, goal.in_flight + 1
                self._asked += 1
                self._requests.start(self._sample(reached)).add_done_callback(self._wake)
        return backlog

    def _open_goals(self, root: Node) -> Iterator[_Reached]:
        """Best first. Of the steps at a goal, the best has had the least work for its weight."""
        offered = self._offered.get(root, [])
        starts = {root: 1.0} | {node: _STUCK_WEIGHT for node in offered if node is not root}
        order = sorted(starts, key=lambda node: starts[node] / (1 + self._goals[node].visits))
        pending, seen = [_Reached(node) for node in order], set()
        while pending:
            reached = pending.pop()
            node = reached.node
            if node not in seen and not node.proved and node.counterexample is None:
                seen.add(node)
                yield reached
                pending += self._below(reached) if len(reached.path) < _DEEPEST else []

    def _below(self, reached: _Reached) -> list[_Reached]:
        """The first open goal that each sample has left, best last."""
        goal, found = self._goals[reached.node], []
        for tactic, candidate in goal.samples.items():
            edge = reached.node.edges.get(tactic)
            if edge and (left := list(itertools.dropwhile(lambda n: n.proved, edge.children))):
                weight = goal.counts[tactic] ** 2 * math.exp(candidate.score) / self._spread[tactic]
                below = _Reached(
                    left[0], (*left[1:], *reached.later), (*reached.path, (goal, tactic))
                )
                found.append((weight / (1 + goal.followed[tactic]), below))
        return [below for _, below in sorted(found, key=lambda each: each[0])]

    async def _sample(self, reached: _Reached) -> None:
        parameters, node = self._context.parameters, reached.node
        state = "\n\n".join(each.printed for each in (node, *reached.later))
        seed, goal = self._seeds.getrandbits(63), self._goals[node]
        urgent = node.state.source.urgent
        try:
            query = Query(state, parameters.width, parameters.temperature, seed, urgent=urgent)
            candidates = await self._sampling.sample(query)
        except UnavailableError as error:
            self._sampling.note_failure(str(error))
            await asyncio.sleep(_PAUSE_SECONDS)
            return
        finally:
            goal.in_flight -= 1
        for candidate in candidates:
            goal.counts[candidate.tactic] += 1
            if candidate.tactic not in goal.samples:
                goal.samples[candidate.tactic] = candidate
                goal.unrun.append(candidate)
                self._spread[candidate.tactic] += 1
                self._fruitless = 0

    def _has_batch(self, node: Node) -> bool:
        goal = self._goals[node]
        is_retry_due = goal.slow and goal.visits >= _RETRY_VISITS
        return not goal.is_running and bool(goal.unrun or is_retry_due or self._closers(node))

    def _closers(self, node: Node) -> tuple[str, ...]:
        """Those that are due. A goal at which every sample has failed need not wait."""
        goal = self._goals[node]
        if goal.closers == len(_CLOSERS) or not goal.samples:
            return ()
        visits, tactics = _CLOSERS[goal.closers]
        edges = (node.edges.get(tactic) for tactic in goal.samples)
        is_dead_end = not goal.in_flight and all(edge and not edge.worked for edge in edges)
        return tactics if goal.visits >= visits or is_dead_end else ()

    async def _run_best(self, root: Node) -> None:
        """It chooses once it has a core, since better samples may come while it waits."""
        async with self._context.job.cores.turn():
            reached = next((r for r in self._open_goals(root) if self._has_batch(r.node)), None)
            if reached is None:
                return
            goal = self._goals[reached.node]
            goal.is_running, goal.visits = True, goal.visits + 1
            for above, tactic in reached.path:
                above.visits += 1
                above.followed[tactic] += 1
            try:
                await self._run_batch(reached.node, goal)
            finally:
                goal.is_running = False
                self._wake()
        if self._goals[root].visits % _RETRY_VISITS == 0:
            self._offered[root] = self._stuck(root)[:_STUCK_GOALS]

    async def _run_batch(self, node: Node, goal: _Goal) -> None:
        if goal.unrun:
            batch = sorted(goal.unrun, key=lambda each: -goal.counts[each.tactic])
            goal.slow += await self._run(node, batch, efforts.SECOND_TRY)
            goal.unrun = [each for each in goal.unrun if each not in batch]
        elif closers := self._closers(node):
            batch = [Candidate(tactic, math.nan, "builtin", rule=tactic) for tactic in closers]
            await self._run(node, [*self._closed_before(node), *batch], efforts.BRIEF_TRY)
            goal.closers += 1
        else:
            await self._run(node, goal.slow[:1], 1)
            del goal.slow[0]

    def _closed_before(self, node: Node) -> list[Candidate]:
        """The samples that closed its siblings, since one such as `all_goals simp` meant all."""
        bests = (child.best for edge in node.parents for child in edge.children)
        found = [best for best in bests if best and not best.children]
        return list(
            {e.candidate.tactic: e.candidate for e in found if not e.candidate.rule}.values()
        )

    async def _run(self, node: Node, batch: list[Candidate], effort: float) -> list[Candidate]:
        """Gives those that time out."""
        context = self._context
        if batch := [each for each in batch if not node.has_answer(each.tactic, effort)]:
            options = RunOptions(effort=effort, until_closed=True)
            steps = await context.lean.run(node.state, [each.tactic for each in batch], options)
            context.usage.tactics += len(steps)
            for candidate, step in zip(batch, steps, strict=False):  # it may stop early
                context.graph.record(node, candidate, step, effort)
                if step.outcome is Outcome.CLOSED and not candidate.rule:
                    self._sampling.merit += 1 / max(self._spread[candidate.tactic], 1)
        self.share.weight = self._weight
        edges = [node.edges.get(each.tactic) for each in batch]
        return [edge.candidate for edge in edges if edge and edge.outcome is Outcome.TIMEOUT]

    @property
    def _weight(self) -> float:
        return min(_FIRST_WEIGHT + _FOR_A_GOAL * self._sampling.merit, _MOST_WEIGHT)

    def _wake(self, _: object = None) -> None:
        for changed in self._changes.values():
            changed.set()
