"""Best-first search: K seeded passes of N expansions, W tactics each, by several agents at once."""

import asyncio
import itertools
import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bestfirst.core import questions
from bestfirst.core.jobs import Usage
from bestfirst.core.outline import Premises
from bestfirst.core.policy import Candidate, Policy, Query
from bestfirst.core.verifier import Outcome, RunOptions, Verifier
from bestfirst.search.frontier import Frontier, Move, Visit
from bestfirst.search.graph import Edge, Graph, Node

# A tactic first gets this share of its limits. If that is not enough, it gets all of them later.
FIRST_EFFORT = 0.06
_TIMEOUT_PENALTY = 4.0
# Tactics whose scores are this close go to Lean together.
_BATCH_SPREAD = 0.45
# The search gives up early when this many passes in a row had nothing new to try.
_BARREN_PASSES = 8
# Selecting lemmas costs as much as several tactics, so it waits its turn like one.
_SELECTION = Move(Candidate("", -1.0, ""), -1.0, 0)


@dataclass(frozen=True)
class Parameters:
    width: int
    temperature: float
    alpha: float
    agents: int
    seed: int
    passes: int | None
    expansions: int


@dataclass
class Context:
    """What the searches of one job share."""

    verifier: Verifier
    policy: Policy
    parameters: Parameters
    usage: Usage
    warnings: list[str] = field(default_factory=list)

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)


class Search:
    """Agents have their own frontiers and samples. They share only what Lean has answered."""

    def __init__(self, context: Context, graph: Graph, root: Node) -> None:
        self._context = context
        self._graph = graph
        self._root = root
        self._progress = asyncio.Event()
        self._news = 0
        self._first: Frontier | None = None
        self._barren = 0
        passes = context.parameters.passes
        self._numbers: Iterator[int] = iter(range(passes)) if passes else itertools.count()
        self.exhausted = False

    async def run(self, seconds: float) -> bool:
        """Search until the root is proved or the budget is spent. Every agent has ended by then."""
        agents = [
            asyncio.create_task(self._agent()) for _ in range(self._context.parameters.agents)
        ]
        try:
            with suppress(TimeoutError):
                for ended in asyncio.as_completed(agents, timeout=max(seconds, 0)):
                    await ended
                    if self._root.proved:
                        break
                else:
                    self.exhausted = True
        finally:
            for agent in agents:
                agent.cancel()
            await asyncio.gather(*agents, return_exceptions=True)
        return self._root.proved

    def stuck(self) -> list[Node]:
        """The most promising goals that are still open."""
        visits = self._first.stuck() if self._first else []
        return [visit.node for visit in visits] or [self._root]

    async def _agent(self) -> None:
        for number in self._numbers:
            before = self._news
            await self._pass(number)
            self._barren = self._barren + 1 if self._news == before else 0
            if self._root.proved or self._barren >= _BARREN_PASSES:
                return

    async def _pass(self, number: int) -> None:
        parameters = self._context.parameters
        self._context.usage.passes += 1
        seeds = random.Random(f"{parameters.seed} {number}")
        frontier = Frontier(self._graph, self._root, parameters.alpha)
        self._first = self._first or frontier
        elsewhere: list[Visit] = []  # their next tactics are running for another agent
        expansions = 0
        while not self._root.proved:
            visit = frontier.pop()
            if visit is None:
                if not elsewhere:
                    return
                await self._progress.wait()
            elif visit.moves is None:
                if expansions < parameters.expansions:
                    expansions += 1
                    visit.moves = await self._expand(visit.node, seeds.getrandbits(63))
                    frontier.push(visit)
            elif visit.moves[0] is _SELECTION:
                found = await self._lemma_moves(visit.node, seeds.getrandbits(63))
                visit.moves = _in_order([*visit.moves[1:], *found])
                frontier.push(visit)
            elif not await self._advance(frontier, visit):
                elsewhere.append(visit)
                continue
            while elsewhere:
                frontier.push(elsewhere.pop())

    async def _expand(self, node: Node, seed: int) -> list[Move]:
        context = self._context
        if context.policy.profile.reads_outline and node.outline is None:
            node.outline = await questions.outline(context.verifier, node.state)
        moves = await self._moves(node, seed, None)
        context.usage.expansions += 1
        return _in_order([*moves, _SELECTION]) if node.outline else moves

    async def _lemma_moves(self, node: Node, seed: int) -> list[Move]:
        if node.premises is None:
            node.premises = await questions.premises(self._context.verifier, node.state)
        return await self._moves(node, seed, node.premises)

    async def _moves(self, node: Node, seed: int, premises: Premises | None) -> list[Move]:
        context, parameters = self._context, self._context.parameters
        query = Query(node.goal, parameters.width, parameters.temperature, seed, node.outline)
        proposal = await context.policy.propose(replace(query, premises=premises))
        await asyncio.sleep(0)  # a pass over known ground must not hold up the event loop
        context.usage.model_calls += proposal.model_calls
        context.usage.tokens += proposal.tokens
        context.warn(proposal.warning)
        return [Move(found, found.score, FIRST_EFFORT) for found in proposal.candidates]

    async def _advance(self, frontier: Frontier, visit: Visit) -> bool:
        """Play the visit's best moves. False if they are all running for another agent."""
        assert visit.moves
        node, floor = visit.node, visit.moves[0].rank - _BATCH_SPREAD
        due = [m for m in visit.moves if m.rank >= floor and m.candidate.tactic not in node.running]
        due = [move for move in due if move is not _SELECTION]
        due = [move for move in due if move.effort == due[0].effort]
        if not due:
            return False
        await self._try(node, [move for move in due if _answer(node, move) is None])
        moves = [move for move in visit.moves if move not in due]
        for move in due:
            edge = _answer(node, move)
            if edge and edge.outcome is Outcome.TIMEOUT and edge.effort < 1:
                moves.append(replace(move, rank=move.rank - _TIMEOUT_PENALTY, effort=1))
            elif edge:
                frontier.follow(visit, edge, move.candidate.score)
        visit.moves = _in_order(moves)
        frontier.push(visit)
        return True

    async def _try(self, node: Node, moves: list[Move]) -> None:
        if not moves:
            return
        tactics, effort = [move.candidate.tactic for move in moves], moves[0].effort
        node.running.update(tactics)
        try:
            options = RunOptions(effort=effort, until_closed=True)
            steps = await self._context.verifier.run(node.state, tactics, options)
        finally:
            node.running.difference_update(tactics)
            self._progress.set()
            self._progress = asyncio.Event()
        self._news += len(steps)
        self._context.usage.tactics += len(steps)
        for move, step in zip(moves, steps, strict=False):  # it stops at one that closes the goal
            self._graph.record(node, move.candidate, step, effort)


def _in_order(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: -move.rank)


def _answer(node: Node, move: Move) -> Edge | None:
    """What Lean said to this move, unless more effort could change that."""
    edge = node.edges.get(move.candidate.tactic)
    return None if edge and edge.outcome is Outcome.TIMEOUT and edge.effort < move.effort else edge
