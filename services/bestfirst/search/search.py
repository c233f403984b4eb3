"""Best-first search: K seeded passes of N expansions, W tactics each, by several agents at once."""

import asyncio
import itertools
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.outline import Premises
from bestfirst.core.contracts.policy import Candidate, Query
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.search.context import Context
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
# While a worker is indexing its imports, selection is tried again, each time ranked lower.
_LAST_SELECTION = -5.0


@dataclass
class _Pass:
    frontier: Frontier
    seeds: random.Random
    expansions: int = 0


class Search:
    """Agents have their own frontiers and samples. They share only what Lean has answered."""

    def __init__(self, context: Context, graph: Graph, root: Node) -> None:
        self._context = context
        self._graph = graph
        self._root = root
        self._progress = asyncio.Event()
        self._news = 0
        self._first: Frontier | None = None
        self._suspended: list[_Pass] = []
        self._barren = 0
        passes = context.parameters.passes
        self._numbers: Iterator[int] = iter(range(passes)) if passes else itertools.count()
        self.exhausted = False

    async def run(self, seconds: float) -> bool:
        """Search until the root is proved or the budget is spent. Every agent has ended by then.

        A later call goes on where this one stopped.
        """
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
        while current := self._suspended.pop(0) if self._suspended else self._new_pass():
            before = self._news
            try:
                await self._pass(current)
            except asyncio.CancelledError:
                self._suspended.append(current)
                raise
            self._barren = self._barren + 1 if self._news == before else 0
            if self._root.proved or self._barren >= _BARREN_PASSES:
                return

    def _new_pass(self) -> _Pass | None:
        if (number := next(self._numbers, None)) is None:
            return None
        parameters = self._context.parameters
        self._context.usage.passes += 1
        frontier = Frontier(self._graph, self._root, parameters.alpha)
        self._first = self._first or frontier
        return _Pass(frontier, random.Random(f"{parameters.seed} {number}"))

    async def _pass(self, current: _Pass) -> None:
        frontier = current.frontier
        elsewhere: list[Visit] = []  # their next tactics are running for another agent
        try:
            while not self._root.proved:
                if visit := frontier.pop():
                    elsewhere.append(visit)
                    if not await self._visit(current, visit):
                        continue
                elif elsewhere:
                    await self._progress.wait()
                else:
                    return
                while elsewhere:
                    frontier.push(elsewhere.pop())
        finally:
            for visit in elsewhere:
                frontier.push(visit)

    async def _visit(self, current: _Pass, visit: Visit) -> bool:
        """Do the next thing for a goal. False if another agent is doing it."""
        if visit.moves is None:
            if current.expansions >= self._context.parameters.expansions:
                visit.moves = []
                return True
            visit.moves = await self._expand(visit.node, current.seeds.getrandbits(63))
            current.expansions += 1
        elif visit.moves[0].candidate is _SELECTION.candidate:
            if _SELECTION.candidate.tactic in visit.node.running:
                return False
            found = await self._lemma_moves(visit.node, current.seeds.getrandbits(63))
            if visit.node.premises is None and visit.moves[0].rank > _LAST_SELECTION:
                found.append(replace(_SELECTION, rank=visit.moves[0].rank + _SELECTION.rank))
            visit.moves = _in_order([*visit.moves[1:], *found])
        else:
            return await self._advance(current.frontier, visit)
        return True

    async def _expand(self, node: Node, seed: int) -> list[Move]:
        context = self._context
        if context.policy.profile.reads_outline and node.outline is None:
            node.outline = await questions.outline(context.verifier, node.state)
        moves = await self._moves(node, seed, None)
        context.usage.expansions += 1
        return _in_order([*moves, _SELECTION]) if node.outline else moves

    async def _lemma_moves(self, node: Node, seed: int) -> list[Move]:
        if (premises := node.premises) is None:
            with self._running(node, [_SELECTION.candidate.tactic]):
                premises = await questions.premises(self._context.verifier, node.state)
            node.premises = premises if premises.complete else None
        return await self._moves(node, seed, premises)

    async def _moves(self, node: Node, seed: int, premises: Premises | None) -> list[Move]:
        context, parameters = self._context, self._context.parameters
        query = Query(node.goal, parameters.width, parameters.temperature, seed, node.outline)
        query = replace(query, premises=premises, urgent=node.state.source.urgent)
        proposal = await context.policy.propose(query)
        await asyncio.sleep(0)  # a pass over known ground must not hold up the event loop
        context.usage.model_calls += proposal.model_calls
        context.usage.tokens += proposal.tokens
        context.warn(proposal.warning)
        return [Move(c, c.score, 1 if c.costly else FIRST_EFFORT) for c in proposal.candidates]

    async def _advance(self, frontier: Frontier, visit: Visit) -> bool:
        """Play the visit's best moves. False if they are all running for another agent."""
        assert visit.moves
        node, floor = visit.node, visit.moves[0].rank - _BATCH_SPREAD
        due = [m for m in visit.moves if m.rank >= floor and m.candidate.tactic not in node.running]
        due = [move for move in due if move.candidate is not _SELECTION.candidate]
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
        return True

    async def _try(self, node: Node, moves: list[Move]) -> None:
        if not moves:
            return
        tactics, effort = [move.candidate.tactic for move in moves], moves[0].effort
        with self._running(node, tactics):
            options = RunOptions(effort=effort, until_closed=True)
            steps = await self._context.verifier.run(node.state, tactics, options)
        self._news += len(steps)
        self._context.usage.tactics += len(steps)
        for move, step in zip(moves, steps, strict=False):  # it stops at one that closes the goal
            self._graph.record(node, move.candidate, step, effort)

    @contextmanager
    def _running(self, node: Node, tactics: list[str]) -> Iterator[None]:
        node.running.update(tactics)
        try:
            yield
        finally:
            node.running.difference_update(tactics)
            self._progress.set()
            self._progress = asyncio.Event()


def _in_order(moves: list[Move]) -> list[Move]:
    return sorted(moves, key=lambda move: -move.rank)


def _answer(node: Node, move: Move) -> Edge | None:
    """What Lean said to this move, unless more effort could change that."""
    edge = node.edges.get(move.candidate.tactic)
    return None if edge and edge.outcome is Outcome.TIMEOUT and edge.effort < move.effort else edge
