"""Reasoning backwards from the goal and forwards from the facts, with unification."""

from bestfirst.tactic.builtin.goal import Goal
from bestfirst.tactic.builtin.rule import Offers, offer, rule

_LOGICAL = ("And", "Or", "Exists", "False", "True")


def _is_logical(goal: Goal) -> bool:
    return goal.target.in_project or goal.target.head in _LOGICAL


def _has_lemmas(goal: Goal) -> bool:
    return len(goal.outline.laws) > len(goal.defining_laws)


@rule("chain?", when=lambda goal: goal.facts or _is_logical(goal) or goal.outline.constructors)
def chain(goal: Goal) -> Offers:
    """Constructors and hypotheses, applied until no goal is left."""
    yield offer("chain?", equational=not _is_logical(goal))


@rule("chain?", when=_has_lemmas)
def chain_lemmas(goal: Goal) -> Offers:
    yield offer("chain_lemmas?", equational=not _is_logical(goal))


@rule("chain?", when=lambda goal: _is_logical(goal) and not goal.target.binders)
def chain_partly(goal: Goal) -> Offers:
    """The same, with side conditions left to the search."""
    if _has_lemmas(goal) or goal.outline.predicates:
        yield offer("chain_routine?")
        yield offer("chain_plausible?", unproved=1)


@rule("obtain")
def forward(goal: Goal) -> Offers:
    """Apply a quantified hypothesis or a lemma to facts, and take the result apart."""
    hypotheses = {fact.name for fact in goal.facts if fact.induction_hypothesis}
    for position, found in enumerate(goal.outline.consequences):
        start = f"obtain {found.pattern}" if found.pattern else f"have {goal.fresh('h')[0]}"
        yield offer(
            f"{start} := {found.term}",
            position=position,
            atomic=not found.pattern,
            induction_hypothesis=found.source in hypotheses,
            lemma=found.is_lemma,
            guessed=found.guessed,
        )
