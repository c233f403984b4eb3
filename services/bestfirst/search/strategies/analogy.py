"""Takes the proof of a similar theorem for a broken proof of this one, and mends it."""

import math

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, Step
from bestfirst.core.runtime.tasks import race
from bestfirst.search import schedule
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.offers import POLICY, Neighbours
from bestfirst.search.repair.mender import Mender
from bestfirst.search.repair.script import as_tactics
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.best_first import BestFirst
from bestfirst.search.strategies.cached import CachedSearch

_TRIED = 6
_LEAST_LIKENESS = 0.35


class Analogy:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        context = self._context
        if not context.recalls or node.state.path:
            return False
        if not context.graph.tactics:  # plain search comes first, unless a planner is to
            if context.planners or context.parameters.plan:
                return False
            if await context.use(CachedSearch).solve(node, budget.share(schedule.BEFORE_ANALOGY)):
                return True
        alike = await context.use(Neighbours).most_alike(node, _TRIED)
        proofs = [each.versions[0] for likeness, each in alike if likeness >= _LEAST_LIKENESS]
        if proofs:
            # Mending keeps one core busy, so plain search goes on beside it.
            beside = (
                [context.use(BestFirst).solve(node, budget)]
                if context.parameters.agents > 1
                else []
            )
            await race(self._mend(node, proofs, budget), *beside)
        return node.proved

    async def _mend(self, node: Node, proofs: list[str], budget: TimeBudget) -> None:
        context, turn = self._context, budget.seconds * schedule.ANALOGY_TURN
        for proof in dict.fromkeys(proofs):
            if node.proved or not budget.left:
                return
            mender = Mender(context, node, proof)
            await mender.start(budget.next(2 * turn), turn)
            if mender.sketches and (text := await mender.close(mender.sketches[0], budget, turn)):
                candidate = Candidate(as_tactics(text), math.nan, POLICY, rule="neighbour_repair")
                context.graph.record(node, candidate, Step(Outcome.CLOSED, candidate.tactic))
