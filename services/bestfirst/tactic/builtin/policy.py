"""Gathers the rules' tactics into one ranking."""

import random

from bestfirst.core.contracts.outline import Outline, Premises
from bestfirst.core.contracts.policy import Candidate, PolicyProfile, Proposal, Query
from bestfirst.tactic.builtin import arithmetic, automation, induction, lemmas, logic
from bestfirst.tactic.builtin.sketch import sketch
from bestfirst.tactic.builtin.view import View

NAME = "builtin"
_RULES = (
    automation.closers,
    automation.simplification,
    automation.mathlib,
    logic.introductions,
    logic.hypotheses,
    induction.structural,
    induction.exhaustive,
    induction.functional,
    induction.recurrences,
    arithmetic.enumeration,
    arithmetic.remainders,
    arithmetic.casts,
)


class BuiltinPolicy:
    # Its steps never run out, so a depth-first alpha would follow one induction for ever.
    profile = PolicyProfile(
        name=NAME, width=64, temperature=0.1, alpha=0.3, reads_outline=True, samples=False
    )

    async def propose(self, query: Query) -> Proposal:
        outline = query.outline or sketch(query.goal)
        scores = score_tactics(outline, query.premises) if outline else {}
        noise = random.Random(query.seed)
        candidates = [
            Candidate(
                tactic,
                score * noise.lognormvariate(0, query.temperature),
                NAME,
                "+kernel" in tactic,
            )
            for tactic, score in scores.items()
            if tactic.startswith(query.prefix)
        ]
        candidates.sort(key=lambda candidate: -candidate.score)
        return Proposal(candidates[: query.width])


def score_tactics(outline: Outline, premises: Premises | None = None) -> dict[str, float]:
    view = View(outline)
    if premises is None:
        offers = [rule(view) for rule in _RULES]
    else:
        offers = [lemmas.steps(view, premises), lemmas.packs(view, premises)]
    scores: dict[str, float] = {}
    for offer in offers:
        for score, tactic in offer:
            if view.can_run(tactic):
                written = view.exposing(tactic)
                scores[written] = max(score, scores.get(written, score))
    return scores
