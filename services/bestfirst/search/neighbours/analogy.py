"""Copies the proof of a similar theorem to this one, and repairs the steps that fail."""

import math

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, Step
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.offers import POLICY, Neighbours
from bestfirst.search.repair.mender import NewMender
from bestfirst.search.repair.script import as_tactics
from bestfirst.search.shares import Allowance

_TRIED = 6
_LEAST_LIKENESS = 0.35
_EDIT_SECONDS = 0.5
_GAP_SECONDS = (0.7, 3)  # in the first round, and in the second


class Analogy:
    def __init__(self, context: HoleContext, neighbours: Neighbours, mender: NewMender) -> None:
        self._context = context
        self._neighbours = neighbours
        self._mender = mender

    async def solve(self, node: Node, allowance: Allowance) -> None:
        if not self._context.recalls:
            return
        alike = await self._neighbours.most_alike(node, _TRIED)
        proofs = [each.versions[0] for likeness, each in alike if likeness >= _LEAST_LIKENESS]
        menders = [self._mender(node, proof) for proof in dict.fromkeys(proofs)]
        for seconds in _GAP_SECONDS:
            for mender in menders:
                await mender.start(allowance.next(_EDIT_SECONDS + seconds), _EDIT_SECONDS)
                for sketch in mender.sketches[:1]:
                    if text := await mender.close(sketch, allowance, seconds):
                        self._record(node, as_tactics(text))
                if node.proved:
                    return

    def _record(self, node: Node, tactic: str) -> None:
        candidate = Candidate(tactic, math.nan, POLICY, rule="neighbour_repair")
        self._context.graph.record(node, candidate, Step(Outcome.CLOSED, tactic))
