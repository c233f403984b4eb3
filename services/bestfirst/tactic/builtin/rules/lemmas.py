"""Steps with the theorems that were selected for a goal.

Automation is given several at once. Polishing takes out those that it does not use.
"""

from collections import Counter
from collections.abc import Iterator

from bestfirst.core.contracts.outline import PremiseStep
from bestfirst.tactic.builtin.goal import Goal, listing
from bestfirst.tactic.builtin.rule import Offers, offer, rule

_REWRITES = ("rewrite", "backward")
_GROUP_SIZES = (2, 5, 10)
_MOST_SINGLES = 8
# Features stop growing at these values.
_TOP_RELEVANCE, _LAST_POSITION, _LEAST_GROWTH, _MOST_GROWTH = 1.2, 20, 0.7, 4


def _ranked(goal: Goal) -> Iterator[tuple[PremiseStep, int]]:
    """Each step, with its position among those of its kind on the same hypothesis."""
    counts: Counter[tuple[str | None, bool]] = Counter()
    for step in goal.premises.steps:
        kind = step.fact, step.use in _REWRITES
        yield step, counts[kind]
        counts[kind] += 1


def _unfinished(goal: Goal, *uses: str) -> Iterator[tuple[PremiseStep, dict[str, float]]]:
    for step, position in _ranked(goal):
        if step.use in uses and not step.closes:
            relevance = min(step.relevance, _TOP_RELEVANCE)
            yield step, {"relevance": relevance, "position": min(position, _LAST_POSITION)}


@rule(uses_lemmas=True)
def closing_lemma(goal: Goal) -> Offers:
    for step, position in _ranked(goal):
        if step.closes:
            rewrites = step.use in _REWRITES
            tactic = _rewrite(step) if rewrites else _apply(step)
            yield offer(tactic, position=position)
            finished = f"rwa{tactic.removeprefix('rw')}" if rewrites else f"{tactic} <;> assumption"
            yield offer(finished, position=position, then_assumption=1)


@rule(uses_lemmas=True)
def forward_lemma(goal: Goal) -> Offers:
    for step, features in _unfinished(goal, "forward"):
        arguments = " ".join([step.name, *["_"] * step.arity, str(step.fact)])
        yield offer(f"have {goal.fresh('h')[0]} := {arguments}", **features)


@rule(uses_lemmas=True)
def rewrite_lemma(goal: Goal) -> Offers:
    for step, features in _unfinished(goal, *_REWRITES):
        features |= {"goals": step.goals, "growth": max(step.growth, _LEAST_GROWTH)}
        features |= {"at_hypothesis": bool(step.fact), "backwards": step.use == "backward"}
        yield offer(_rewrite(step), **features)


@rule(uses_lemmas=True)
def apply_lemma(goal: Goal) -> Offers:
    for step, features in _unfinished(goal, "apply", "mp", "mpr"):
        growth = min(step.growth, _MOST_GROWTH)
        yield offer(_apply(step), goals=step.goals, growth=growth, open=step.is_open, **features)


def _rewriting(goal: Goal) -> list[PremiseStep]:
    """The lemmas that rewrite the goal, and that `simp` does not have."""
    steps = [step for step in goal.premises.steps if step.use == "rewrite" and not step.simp]
    return list({step.name: step for step in reversed(steps)}.values())[::-1]


def _definitions(goal: Goal, tactic: str) -> list[str]:
    return goal.for_grind if tactic == "grind" else goal.for_simp


def _in_groups(goal: Goal, tactic: str, names: list[str]) -> Offers:
    for position, size in enumerate(_GROUP_SIZES):
        if len(names) > size // 2:
            lemmas = listing([*_definitions(goal, tactic), *names[:size]])
            yield offer(f"{tactic}{lemmas}", position=position)


@rule(uses_lemmas=True, brief=True)
def simp_one_lemma(goal: Goal) -> Offers:
    for position, step in enumerate(_rewriting(goal)[:_MOST_SINGLES]):
        tactic = f"{goal.simp}{listing([*goal.for_simp, step.name])}"
        growth = min(max(step.growth, 1), _MOST_GROWTH)
        relevance = min(step.relevance, _TOP_RELEVANCE)
        yield offer(tactic, position=position, relevance=relevance, growth=growth)


@rule("grind", uses_lemmas=True)
def grind_one_lemma(goal: Goal) -> Offers:
    for position, premise in enumerate(goal.premises.related[:_MOST_SINGLES]):
        yield offer(f"grind{listing([*goal.for_grind, premise.name])}", position=position)


@rule(uses_lemmas=True, brief=True)
def simp_rewriting_lemmas(goal: Goal) -> Offers:
    return _in_groups(goal, goal.simp, [step.name for step in _rewriting(goal)])


@rule(uses_lemmas=True, brief=True)
def simp_related_lemmas(goal: Goal) -> Offers:
    return _in_groups(goal, goal.simp, [p.name for p in goal.premises.related if not p.simp])


@rule("grind", uses_lemmas=True)
def grind_related_lemmas(goal: Goal) -> Offers:
    return _in_groups(goal, "grind", [premise.name for premise in goal.premises.related])


def _rewrite(step: PremiseStep) -> str:
    arrow = "← " if step.use == "backward" else ""
    return f"rw [{arrow}{step.name}]" + (f" at {step.fact}" if step.fact else "")


def _apply(step: PremiseStep) -> str:
    if step.use == "apply":
        return f"apply {step.name}"
    return f"apply ({step.name} ..).{step.use}"
