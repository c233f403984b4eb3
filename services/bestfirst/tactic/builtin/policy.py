"""Gathers the rules' tactics into one ranking."""

import random

from bestfirst.core.outline import Outline
from bestfirst.core.policy import Candidate, PolicyProfile, Proposal, Query
from bestfirst.tactic.builtin import arithmetic, automation, induction, logic
from bestfirst.tactic.builtin.view import View

NAME = "builtin"
_RULES = (
    automation.closers,
    automation.simplification,
    automation.mathlib,
    logic.introductions,
    logic.hypotheses,
    induction.structural,
    induction.functional,
    arithmetic.enumeration,
    arithmetic.remainders,
    arithmetic.casts,
)


class BuiltinPolicy:
    # Its steps never run out, so a depth-first alpha would follow one induction for ever.
    profile = PolicyProfile(name=NAME, width=64, temperature=0.1, alpha=0.3, reads_outline=True)

    async def propose(self, query: Query) -> Proposal:
        scores = score_tactics(query.outline) if query.outline else {}
        noise = random.Random(query.seed)
        candidates = [
            Candidate(tactic, score * noise.lognormvariate(0, query.temperature), NAME)
            for tactic, score in scores.items()
        ]
        candidates.sort(key=lambda candidate: -candidate.score)
        return Proposal(candidates[: query.width])


def score_tactics(outline: Outline) -> dict[str, float]:
    view = View(outline)
    scores: dict[str, float] = {}
    for rule in _RULES:
        for score, tactic in rule(view):
            if view.can_run(tactic):
                written = view.exposing(tactic)
                scores[written] = max(score, scores.get(written, score))
    return scores
