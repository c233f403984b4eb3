"""Best-first search: K seeded passes of N expansions, W tactics each, by several agents at once."""

import asyncio
import itertools
import math
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bestfirst.core.contracts.outline import Premises
from bestfirst.core.contracts.policy import Candidate, Query
from bestfirst.search import schedule
from bestfirst.search.answers import Answers
from bestfirst.search.context import Context
from bestfirst.search.graph.frontier import Action, Frontier, Move, Task
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.offers import Neighbours
from bestfirst.search.repair.hints import Hints
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.passes import Pass, TacticRunner

# The search gives up early when this many passes in a row had nothing new to try.
_FRUITLESS_PASSES = 8
_AGENTS_FOR_A_SPARE = 3
# Selecting lemmas costs as much as several tactics, so it waits like a tactic of this score.
_SELECTION_RANK = -1.0
# While the imports are being indexed, selection is repeated, each time ranked lower, down to this.
_LAST_SELECTION_RANK = -5.0
_RECALL_RANK = -0.8  # so that a goal which a quick tactic closes never pays for the index


class BestFirst:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._searches: dict[Node, Search] = {}

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        return await self.search_of(node).run(budget, self._context.parameters.agents)

    def search_of(self, node: Node) -> "Search":
        if node not in self._searches:
            self._searches[node] = Search(self._context, node)
        return self._searches[node]


class Search:
    """The search below one node.

    With a model, each agent has a pass with its own samples, and they share what Lean has answered.
    The built-in policy gives every pass the same tactics, so there the agents pool their passes.
    """

    def __init__(self, context: Context, root: Node) -> None:
        self._context = context
        self._root = root
        self._runner = context.use(TacticRunner)
        self._passes: list[Pass] = []  # those that have not ended
        self._first: Frontier | None = None
        self._fruitless = 0
        passes = context.parameters.passes
        self._numbers: Iterator[int] = iter(range(passes)) if passes else itertools.count()
        self.exhausted = False

    async def run(self, budget: TimeBudget, agents: int, floor: float = -math.inf) -> bool:
        """Until the root is proved, the time is spent, or no task's priority reaches `floor`."""
        if self._root.proved or not budget.left:
            return self._root.proved
        tasks = [
            asyncio.create_task(self._agent(floor)) for _ in range(agents + self._spares(agents))
        ]
        try:
            with suppress(TimeoutError):
                for ended in asyncio.as_completed(tasks, timeout=budget.left):
                    await ended
                    if self._root.proved:
                        break
                else:
                    self.exhausted = not self._passes
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        return self._root.proved

    def stuck(self) -> list[Node]:
        """The most promising goals that are still open."""
        visits = self._first.stuck() if self._first else []
        return [visit.node for visit in visits] or [self._root]

    async def _work(self, current: Pass, floor: float) -> None:
        while not self._root.proved and (task := await current.next_task(floor)):
            with current.doing(task):
                match task.action:
                    case Action.EXPAND:
                        await self._expand(current, task)
                    case Action.SELECT_LEMMAS:
                        await self._select_lemmas(current, task)
                    case Action.RECALL:
                        found = await self._context.use(Neighbours).at(task.visit.node)
                        current.frontier.add_moves(task.visit, self._moves(task.visit.node, found))
                    case Action.RUN_TACTICS:
                        await self._runner.run_best(current, task.visit)

    async def _expand(self, current: Pass, task: Task) -> None:
        if current.expansions_left <= 0:
            return
        node, outlined = task.visit.node, self._context.policy.profile.reads_outline
        current.expansions_left -= 1
        try:
            moves = await self._propose(current, node, None)
        except BaseException:
            current.expansions_left += 1
            raise
        self._context.usage.expansions += 1
        current.frontier.add_moves(task.visit, moves)
        if self._context.recalls:
            following = self._context.use(Neighbours).after(node)
            current.frontier.add_moves(task.visit, self._moves(node, following))
            current.frontier.push(Task(Action.RECALL, task.visit, _RECALL_RANK))
        if outlined:
            current.frontier.push(Task(Action.SELECT_LEMMAS, task.visit, _SELECTION_RANK))

    async def _select_lemmas(self, current: Pass, task: Task) -> None:
        premises = await self._context.use(Answers).premises(task.visit.node)
        moves = await self._propose(current, task.visit.node, premises)
        current.frontier.add_moves(task.visit, moves)
        if not premises.complete and task.rank > _LAST_SELECTION_RANK:
            current.frontier.push(replace(task, rank=task.rank + _SELECTION_RANK))

    async def _propose(self, current: Pass, node: Node, premises: Premises | None) -> list[Move]:
        context, parameters = self._context, self._context.parameters
        outlined = context.policy.profile.reads_outline
        query = Query(
            goal=node.goal,
            width=parameters.width,
            temperature=parameters.temperature,
            seed=current.seeds.getrandbits(63),
            outline=await context.use(Answers).outline(node) if outlined else None,
            premises=premises,
            urgent=node.state.source.urgent,
        )
        proposal = await context.policy.propose(query)
        await asyncio.sleep(0)  # a pass over known ground must not hold up the event loop
        context.usage.model_calls += proposal.model_calls
        context.usage.tokens += proposal.tokens
        context.warn(proposal.warning)
        return self._moves(node, [*context.use(Hints).at(node, premises), *proposal.candidates])

    def _moves(self, node: Node, candidates: list[Candidate]) -> list[Move]:
        if scores := self._context.scores:
            candidates = scores.applied(node.goal, candidates)
        return [Move(each, each.score, _first_effort(each)) for each in candidates]

    async def _agent(self, floor: float) -> None:
        while self._fruitless < _FRUITLESS_PASSES and (current := self._free_pass()):
            current.agents += 1
            try:
                await self._work(current, floor)
            finally:
                current.agents -= 1
            if self._root.proved or current.frontier.size:
                return
            if current in self._passes:
                self._passes.remove(current)
                self._fruitless = 0 if current.tactics else self._fruitless + current.size

    def _spares(self, agents: int) -> int:
        """A pooled pass has more agents, so that Lean has work while some are in Python."""
        return 0 if self._context.policy.profile.samples else agents // _AGENTS_FOR_A_SPARE

    def _free_pass(self) -> Pass | None:
        """One that has room for another agent, or else a new one."""
        parameters = self._context.parameters
        seats = 1 if self._context.policy.profile.samples else parameters.agents
        room = seats + self._spares(seats)
        if found := next((each for each in self._passes if each.agents < room), None):
            return found
        if not (numbers := list(itertools.islice(self._numbers, seats))):
            return None
        self._context.usage.passes += len(numbers)
        frontier = Frontier(self._context.graph, self._root, parameters.alpha)
        self._first = self._first or frontier
        seeds = random.Random(f"{parameters.seed} {numbers[0]}")
        self._passes.append(
            Pass(frontier, seeds, len(numbers), len(numbers) * parameters.expansions)
        )
        return self._passes[-1]


def _first_effort(candidate: Candidate) -> float:
    return 1 if candidate.costly else schedule.BRIEF_TRY if candidate.brief else schedule.FIRST_TRY
