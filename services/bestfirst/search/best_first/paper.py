"""The search of BFS-Prover: K passes of N expansions, with W samples each, and no rules.

A pass takes its best state, asks the model, and runs every sample at once with a tactic's whole
limits. A state has all of its goals. Passes share only Lean's answers.
"""

import asyncio
import heapq
import itertools
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bestfirst.core.contracts.policy import Candidate, Query
from bestfirst.core.contracts.verifier import RunOptions
from bestfirst.core.runtime.tasks import Tasks, each_of
from bestfirst.search.best_first.sampling import Sampling
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.shares import Allowance

# Without a K, the search gives up when this many passes in a row had nothing new to try.
_FRUITLESS_PASSES = 32
_LONGEST_TURN = 5  # on the clock, as a multiple of the turn's Lean work: the model may be slow
_QUEUED_FOR_A_CORE = 8  # tactics; with more waiting, Lean is behind and no pass is added

Claim = Callable[[int], Awaitable[bool]]  # whether the pass with this number is ours to make


@dataclass(order=True)
class _Visit:
    rank: float  # its priority, negated
    order: int
    node: Node = field(compare=False)
    score: float = field(default=0, compare=False)
    depth: int = field(default=0, compare=False)


@dataclass(eq=False)
class _Pass:
    seeds: random.Random
    expansions_left: int
    heap: list[_Visit]
    seen: set[Node]
    samples: asyncio.Task[list[Candidate]] | None = None  # for its best state
    tactics: int = 0  # that Lean ran for it


class PaperSearch:
    """The search below one node."""

    def __init__(self, context: HoleContext, sampling: Sampling, root: Node) -> None:
        self.exhausted = False
        self.claim: Claim | None = None  # set while other search workers make passes too
        self.begun = 0  # the passes that were made here or elsewhere
        self._context = context
        self._sampling = sampling
        self._root = root
        self._paused: list[_Pass] = []
        self._requests = Tasks()  # they outlive a turn
        self._once: defaultdict[tuple[Node, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._expanded: dict[Node, float] = {}  # with the mean score of their paths
        self._queued = 0
        self._fruitless = 0

    async def run(self, allowance: Allowance) -> bool:
        async with allowance.on_clock(_LONGEST_TURN * allowance.left).limit(), Tasks() as lanes:
            for _ in range(min(self._context.parameters.agents, self._sampling.window)):
                lanes.start(self._lane(lanes))
            while lanes and not self._root.proved:
                await lanes.next_ended()
            self.exhausted = not (self._root.proved or self._paused)
        if self._root.proved:
            await self.aclose()
        return self._root.proved

    def stuck(self) -> list[Node]:
        found = [node for node in self._expanded if not node.proved]
        return sorted(found, key=lambda node: -self._expanded[node]) or [self._root]

    async def aclose(self) -> None:
        await self._requests.aclose()

    async def _lane(self, lanes: Tasks) -> None:
        """Makes one pass after another. While Lean keeps up, each expansion adds a lane."""
        agents = self._context.parameters.agents
        while not self._root.proved and (current := await self._next_pass()):
            try:
                while current.heap and current.expansions_left and not self._root.proved:
                    await self._expand(current)
                    keeps_up = self._queued < _QUEUED_FOR_A_CORE * agents
                    if keeps_up and len(lanes) < self._sampling.window:
                        lanes.start(self._lane(lanes))
            except asyncio.CancelledError:
                self._paused.append(current)
                raise
            self._fruitless = 0 if current.tactics else self._fruitless + 1

    async def _next_pass(self) -> _Pass | None:
        if self._paused:
            return self._paused.pop(0)
        parameters = self._context.parameters
        most = parameters.passes
        while self.begun < most if most else self._fruitless < _FRUITLESS_PASSES:
            number, self.begun = self.begun, self.begun + 1
            if self.claim is None or await self.claim(number):
                self._context.usage.passes += 1
                seeds, first = random.Random(f"{parameters.seed} {number}"), self._root
                return _Pass(seeds, parameters.expansions, [_Visit(0, 0, first)], {first})
        return None

    async def _expand(self, current: _Pass) -> None:
        visit, alpha = current.heap[0], self._context.parameters.alpha
        if current.samples is None:
            query = self._query(visit.node, current.seeds.getrandbits(63))
            current.samples = self._requests.start(self._sampling.sample(query))
        candidates = await asyncio.shield(current.samples)
        await self._run_all(current, visit.node, candidates)
        heapq.heappop(current.heap)
        current.samples, current.expansions_left = None, current.expansions_left - 1
        if visit.depth:
            self._expanded[visit.node] = visit.score / visit.depth
        for candidate in candidates:
            edge = visit.node.edges.get(candidate.tactic)
            for child in itertools.islice(edge.children if edge else (), 1):
                if child not in current.seen:
                    current.seen.add(child)
                    score, depth = visit.score + candidate.score, visit.depth + 1
                    rank, order = -score / depth**alpha, len(current.seen)
                    heapq.heappush(current.heap, _Visit(rank, order, child, score, depth))

    def _query(self, node: Node, seed: int) -> Query:
        """Under a plan, the model sees only the first goal, without its `case` line."""
        parameters = self._context.parameters
        state = node.goal.partition("\n\n")[0] if self._root.state.path else node.printed
        urgent = node.state.source.urgent
        return Query(state, parameters.width, parameters.temperature, seed, urgent=urgent)

    async def _run_all(self, current: _Pass, node: Node, candidates: list[Candidate]) -> None:
        context = self._context

        async def run(candidate: Candidate) -> None:
            async with self._once[node, candidate.tactic]:
                if candidate.tactic in node.edges:
                    return
                self._queued += 1
                try:
                    options = RunOptions(split=False)
                    (step,) = await context.lean.run(node.state, [candidate.tactic], options)
                finally:
                    self._queued -= 1
                context.graph.record(node, candidate, step)
                context.usage.tactics += 1
                current.tactics += 1
                if node.proved:
                    raise _ClosedError

        try:
            await each_of(run, candidates, len(candidates))
        except _ClosedError:  # the other samples need not finish
            return


class _ClosedError(Exception):
    pass
