"""Best-first search with the built-in rules. All of a job's agents work on one pass at a time."""

import asyncio
import math
import random
from dataclasses import replace

from bestfirst.core.contracts.outline import Premises
from bestfirst.core.contracts.policy import Candidate, Query
from bestfirst.core.runtime.tasks import Tasks
from bestfirst.search import efforts
from bestfirst.search.answers import Answers
from bestfirst.search.best_first.passes import Pass, TacticRunner
from bestfirst.search.context import HoleContext
from bestfirst.search.cores import with_spares
from bestfirst.search.graph.frontier import Action, Frontier, Move, Task
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.offers import Neighbours
from bestfirst.search.repair.hints import Hints
from bestfirst.search.shares import Allowance

# The search gives up early when this many passes in a row had nothing new to try.
_FRUITLESS_PASSES = 8
# Selecting lemmas costs as much as several tactics, so it waits like a tactic of this score.
_SELECTION_RANK = -1.0
# While the imports are being indexed, selection is repeated, each time ranked lower, down to this.
_LAST_SELECTION_RANK = -5.0
_RECALL_RANK = -0.8  # so that a goal which a quick tactic closes never pays for the index


class RuleSearch:
    """The search below one node. A pass stands for one of the K passes on each agent."""

    def __init__(
        self, context: HoleContext, proposer: "Proposer", runner: TacticRunner, root: Node
    ) -> None:
        self._context = context
        self._proposer = proposer
        self._runner = runner
        self._root = root
        self._current: Pass | None = None
        self._first: Frontier | None = None
        self._begun = 0
        self._fruitless = 0
        self.exhausted = False

    async def run(self, allowance: Allowance, floor: float = -math.inf) -> bool:
        """With a `floor`, one agent does only the tasks whose priority reaches it."""
        if self._root.proved or not allowance.left:
            return self._root.proved
        count = 1 if math.isfinite(floor) else with_spares(self._context.parameters.agents)
        async with allowance.limit(), Tasks() as agents:
            for _ in range(count):
                agents.start(self._agent(floor))
            while agents and not self._root.proved:
                await agents.next_ended()
        return self._root.proved

    def stuck(self) -> list[Node]:
        visits = self._first.stuck() if self._first else []
        return [visit.node for visit in visits] or [self._root]

    async def _agent(self, floor: float) -> None:
        while current := self._current or self._next_pass():
            while not self._root.proved and (task := await current.next_task(floor)):
                with current.doing(task):
                    await self._do(current, task)
            if self._root.proved or current.frontier.size:
                return
            if current is self._current:
                self._current = None
                self._fruitless = 0 if current.tactics else self._fruitless + current.size
        self.exhausted = True

    async def _do(self, current: Pass, task: Task) -> None:
        match task.action:
            case Action.EXPAND:
                await self._proposer.expand(current, task)
            case Action.SELECT_LEMMAS:
                await self._proposer.select_lemmas(current, task)
            case Action.RECALL:
                await self._proposer.recall(current, task)
            case Action.RUN_TACTICS:
                await self._runner.run_best(current, task.visit)

    def _next_pass(self) -> Pass | None:
        parameters = self._context.parameters
        size = parameters.agents
        size = min(size, parameters.passes - self._begun) if parameters.passes else size
        if not size or self._fruitless >= _FRUITLESS_PASSES:
            return None
        frontier = Frontier(self._context.graph, self._root, parameters.alpha)
        seeds = random.Random(f"{parameters.seed} {self._begun}")
        self._begun += size
        self._context.usage.passes += size
        self._first = self._first or frontier
        self._current = Pass(frontier, seeds, size, size * parameters.expansions)
        return self._current


class Proposer:
    """Adds tactics to a pass: the rules', the neighbours' and those of a broken proof."""

    def __init__(
        self, context: HoleContext, answers: Answers, hints: Hints, neighbours: Neighbours
    ) -> None:
        self._context = context
        self._answers = answers
        self._hints = hints
        self._neighbours = neighbours
        self._rules = context.job.sources.first

    async def expand(self, current: Pass, task: Task) -> None:
        if current.expansions_left <= 0:
            return
        node = task.visit.node
        current.expansions_left -= 1
        try:
            moves = await self._propose(current, node, None)
        except BaseException:
            current.expansions_left += 1
            raise
        self._context.usage.expansions += 1
        current.frontier.add_moves(task.visit, moves)
        if self._context.recalls:
            current.frontier.add_moves(task.visit, self._moves(node, self._neighbours.after(node)))
            current.frontier.push(Task(Action.RECALL, task.visit, _RECALL_RANK))
        if self._rules.profile.reads_outline:
            current.frontier.push(Task(Action.SELECT_LEMMAS, task.visit, _SELECTION_RANK))

    async def select_lemmas(self, current: Pass, task: Task) -> None:
        premises = await self._answers.premises(task.visit.node)
        moves = await self._propose(current, task.visit.node, premises)
        current.frontier.add_moves(task.visit, moves)
        if not premises.complete and task.rank > _LAST_SELECTION_RANK:
            current.frontier.push(replace(task, rank=task.rank + _SELECTION_RANK))

    async def recall(self, current: Pass, task: Task) -> None:
        found = await self._neighbours.at(task.visit.node)
        current.frontier.add_moves(task.visit, self._moves(task.visit.node, found))

    async def _propose(self, current: Pass, node: Node, premises: Premises | None) -> list[Move]:
        """Beside a model, a request's width and temperature are the model's."""
        context, profile = self._context, self._rules.profile
        own = profile if context.job.sources.model else context.parameters
        query = Query(
            goal=node.goal,
            width=own.width,
            temperature=own.temperature,
            seed=current.seeds.getrandbits(63),
            outline=await self._answers.outline(node) if profile.reads_outline else None,
            premises=premises,
            urgent=node.state.source.urgent,
        )
        proposal = await self._rules.propose(query)
        await asyncio.sleep(0)  # a pass over known ground must not hold up the event loop
        return self._moves(node, [*self._hints.at(node, premises), *proposal.candidates])

    def _moves(self, node: Node, candidates: list[Candidate]) -> list[Move]:
        if scores := self._context.job.scores:
            candidates = scores.applied(node.goal, candidates)
        return [Move(each, each.score, _first_effort(each)) for each in candidates]


def _first_effort(candidate: Candidate) -> float:
    if candidate.costly:
        return efforts.SECOND_TRY
    return efforts.BRIEF_TRY if candidate.brief else efforts.FIRST_TRY
