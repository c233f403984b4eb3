"""A pass of best-first search, and how its tactics are sent to Lean."""

import asyncio
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.search import efforts
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.frontier import Action, Frontier, Move, Task, Visit
from bestfirst.search.graph.nodes import Edge, Node

# How far a tactic that timed out falls before its second try. Before its last, twice as far.
_TIMEOUT_PENALTY = 1.2
_LOOP_PENALTY = 3.0
_SIBLING_PENALTY = 0.7
# Tactics whose scores are this close go to Lean together.
_BATCH_SPREAD = 0.45
# A batch ends after this time, so that the tactics behind a slow one go to another agent.
_BATCH_SECONDS = 0.05
# Python keeps up with this many agents at those limits. With more, batches grow in proportion.
_AGENTS_SERVED = 12
_NEW_TIME_WEIGHT = 0.3  # in a rule's running mean


@dataclass(eq=False)
class Pass:
    frontier: Frontier
    seeds: random.Random
    size: int  # how many of the K passes it stands for
    expansions_left: int
    idle: int = 0  # agents that wait for a task
    tactics: int = 0  # that Lean ran for it
    under_way: int = 0  # work that may yet add tasks
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    async def next_task(self, floor: float) -> Task | None:
        while (task := self.frontier.pop(floor)) is None and self.under_way:
            self.changed.clear()
            self.idle += 1
            try:
                await self.changed.wait()
            finally:
                self.idle -= 1
        return task

    @contextmanager
    def doing(self, task: Task) -> Iterator[None]:
        """A task that is cancelled goes back to the frontier."""
        self.under_way += 1
        try:
            yield
        except BaseException:
            if task.action is not Action.RUN_TACTICS:  # that one puts its own moves back
                self.frontier.push(task)
            raise
        finally:
            self.work_done()

    def work_done(self) -> None:
        self.under_way -= 1
        self.changed.set()


class TacticRunner:
    """Runs each tactic once at a node, whichever passes want it."""

    def __init__(self, context: HoleContext) -> None:
        self._context = context
        self._waiting: defaultdict[tuple[Node, str], list[tuple[Pass, Visit, Move]]]
        self._waiting = defaultdict(list)
        self._seconds: dict[str | None, float] = {}  # that each rule's tactics have taken of late
        # Timing would make a search with one agent differ from run to run, and gain it nothing.
        self._batch_seconds = _BATCH_SECONDS if context.parameters.agents > 1 else None

    async def run_best(self, current: Pass, visit: Visit) -> None:
        """Run a batch of the visit's best moves, and follow them to the goals that they leave."""
        node, batch = visit.node, []
        scale = max(1, min(self._context.parameters.agents, current.frontier.size) / _AGENTS_SERVED)
        seconds = self._batch_seconds and self._batch_seconds * scale
        moves = self._take_batch(current, visit, _BATCH_SPREAD * scale, seconds)
        for move in list(moves):
            if move.candidate.tactic in node.running:
                moves.remove(move)
                current.under_way += 1
                self._waiting[node, move.candidate.tactic].append((current, visit, move))
            elif _answer(node, move) is None:
                batch.append(move)
        try:
            if batch:
                await self._run(current, node, batch, seconds)
        finally:
            again = [later for move in moves if (later := _follow(current.frontier, visit, move))]
            _demote_like_timeouts(visit, batch)
            current.frontier.set_moves(visit, [*visit.moves, *again])

    def _take_batch(
        self, current: Pass, visit: Visit, spread: float, limit: float | None
    ) -> list[Move]:
        """The best move. If no agent is idle, also those close behind it that fit in the time."""
        best, batch, rest, seconds = visit.moves[0], [], [], 0.0
        for move in visit.moves:
            expected = self._seconds.get(move.candidate.rule, 0)
            fits = not limit or seconds + expected <= limit
            close = move.rank >= best.rank - spread and move.effort == best.effort
            if move is best or (close and fits and not current.idle):
                batch.append(move)
                seconds += expected
            else:
                rest.append(move)
        current.frontier.set_moves(visit, rest)
        current.changed.set()
        return batch

    async def _run(
        self, current: Pass, node: Node, moves: list[Move], seconds: float | None
    ) -> None:
        context, effort = self._context, moves[0].effort
        tactics = [move.candidate.tactic for move in moves]
        options = RunOptions(effort=effort, until_closed=True, slice_seconds=seconds)
        node.running.update(tactics)
        try:
            steps = await context.lean.run(node.state, tactics, options)
            current.tactics += len(steps)
            context.usage.tactics += len(steps)
            for move, step in zip(moves, steps, strict=False):  # it may stop early
                context.graph.record(node, move.candidate, step, effort)
                if (rule := move.candidate.rule) and step.seconds:
                    mean = self._seconds.get(rule, step.seconds)
                    self._seconds[rule] = mean + _NEW_TIME_WEIGHT * (step.seconds - mean)
        finally:
            node.running.difference_update(tactics)
            for tactic in tactics:
                for other, visit, move in self._waiting.pop((node, tactic), ()):
                    other.frontier.add_moves(visit, [move])
                    other.work_done()


def _answer(node: Node, move: Move) -> Edge | None:
    """What Lean said to this move, unless more effort could change that."""
    tactic = move.candidate.tactic
    return node.edges[tactic] if node.has_answer(tactic, move.effort) else None


def _demote_like_timeouts(visit: Visit, ran: list[Move]) -> None:
    """Where one `simp` or `grind` is slow, the others tend to be too, so they wait."""

    def kind(move: Move) -> str:
        tactic = move.candidate.tactic
        return "grind" if "grind" in tactic else re.split(r"[\s_]", tactic, maxsplit=1)[0]

    for move in ran:
        edge = visit.node.edges.get(move.candidate.tactic)
        if edge and edge.outcome is Outcome.TIMEOUT:
            for other in visit.moves:
                other.rank -= _SIBLING_PENALTY * (kind(other) == kind(move))


def _follow(frontier: Frontier, visit: Visit, move: Move) -> Move | None:
    """Take on what the move has left. Returns the move if it is to run again, or has yet to run."""
    if (edge := _answer(visit.node, move)) is None:
        return move
    if edge.outcome is Outcome.TIMEOUT and edge.effort < 1:
        penalty = _LOOP_PENALTY if move.candidate.brief else _TIMEOUT_PENALTY
        effort = efforts.SECOND_TRY if edge.effort < efforts.SECOND_TRY else 1
        return replace(move, rank=move.rank - penalty * (1 + (effort == 1)), effort=effort)
    frontier.follow(visit, edge, move.candidate.score + move.candidate.leaves_goals)
    return None
