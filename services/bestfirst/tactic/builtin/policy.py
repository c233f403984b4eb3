"""Runs the rules on a goal, and ranks their tactics by the weights."""

import pkgutil
import random
import tomllib
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from bestfirst.core.contracts.outline import Outline, Premises
from bestfirst.core.contracts.policy import Candidate, PolicyProfile, Proposal, Query
from bestfirst.core.lean_text.outline import outline_from_text
from bestfirst.tactic.builtin import rules
from bestfirst.tactic.builtin.goal import Goal
from bestfirst.tactic.builtin.rule import RULES, Rule

NAME = "builtin"
WEIGHTS: dict[str, dict[str, float]] = tomllib.loads(
    Path(__file__).with_name("weights.toml").read_text(encoding="utf-8")
)
for _family in pkgutil.iter_modules(rules.__path__):
    import_module(f"{rules.__name__}.{_family.name}")


class BuiltinPolicy:
    # Its steps never run out, so a depth-first alpha would follow one induction for ever.
    profile = PolicyProfile(
        name=NAME, width=96, temperature=0.1, alpha=0.3, reads_outline=True, samples=False
    )

    async def propose(self, query: Query) -> Proposal:
        outline = query.outline or outline_from_text(query.goal)
        noise = partial(random.Random(query.seed).lognormvariate, 0, query.temperature)
        found = offered(outline, query.premises, noise).values() if outline else ()
        candidates = [each for each in found if each.tactic.startswith(query.prefix)]
        candidates.sort(key=lambda candidate: -candidate.score)
        return Proposal(candidates[: query.width])


def offered(
    outline: Outline, premises: Premises | None = None, noise: Callable[[], float] = lambda: 1
) -> dict[str, Candidate]:
    """By tactic. With `premises` only the rules that use lemmas run, and else only the others."""
    goal = Goal(outline, premises or Premises())
    best: dict[str, tuple[float, Rule]] = {}
    for rule in RULES:
        if rule.uses_lemmas != (premises is not None) or not rule.applies(goal):
            continue
        weights = WEIGHTS[rule.name]
        for tactic, features in rule.offers(goal):
            score = weights["bias"] + sum(weights[name] * size for name, size in features.items())
            tactic = goal.exposing(tactic)
            if tactic not in best or best[tactic][0] < score:
                best[tactic] = score, rule
    return {
        tactic: Candidate(
            tactic,
            score * noise(),
            NAME,
            costly=rule.costly,
            rule=rule.name,
            brief=rule.brief,
            leaves_goals=WEIGHTS[rule.name].get("leaves_goals", 0),
        )
        for tactic, (score, rule) in best.items()
    }
