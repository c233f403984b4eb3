"""Takes the proof of a similar theorem for a broken proof of this one, and mends it."""

import math

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, Step
from bestfirst.search import schedule
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.offers import POLICY, Neighbours
from bestfirst.search.repair.mender import Mender
from bestfirst.search.repair.script import as_tactics
from bestfirst.search.schedule import TimeBudget

_TRIED = 4
_LEAST_LIKENESS = 0.35


class Analogy:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._spent: set[str] = set()

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        context = self._context
        if not context.recalls or node.state.path:
            return False
        for likeness, neighbour in await context.use(Neighbours).most_alike(node, _TRIED):
            proof = neighbour.versions[0]
            if likeness < _LEAST_LIKENESS or not budget.left or node.proved:
                break
            if proof in self._spent:
                continue
            self._spent.add(proof)
            mender, turn = Mender(context, node, proof), budget.seconds * schedule.ANALOGY_TURN
            await mender.start(budget.next(2 * turn), turn)
            if mender.sketches and (text := await mender.close(mender.sketches[0], budget, turn)):
                candidate = Candidate(as_tactics(text), math.nan, POLICY, rule="neighbour_repair")
                context.graph.record(node, candidate, Step(Outcome.CLOSED, candidate.tactic))
        return node.proved
