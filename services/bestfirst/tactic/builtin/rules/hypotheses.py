"""Steps that take a hypothesis apart, or use it."""

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.goal import ORDERS, Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

_RECENT_FACTS = 8
_NO_PREDICATE = ("And", "Exists", "Dvd.dvd", "Or", "Eq", "Iff", "True", *ORDERS)


def _recent(goal: Goal, *heads: str) -> list[Local]:
    """The last hypotheses, or those of them that have one of these heads."""
    return [fact for fact in goal.facts[-_RECENT_FACTS:] if not heads or fact.type.head in heads]


def _derivations(goal: Goal) -> list[Local]:
    return [f for f in _recent(goal) if f.constructors and f.type.head not in _NO_PREDICATE]


def _equations(goal: Goal) -> list[Local]:
    return [fact for fact in _recent(goal) if fact.type.conclusion in ("Eq", "Iff")]


fixed_rule("subst", "subst_vars", when=lambda goal: any(f.type.head == "Eq" for f in goal.facts))


@rule("obtain")
def obtain_and(goal: Goal) -> Offers:
    for name in (fact.name for fact in _recent(goal, "And")):
        yield offer(f"obtain ⟨{', '.join(goal.fresh([name, name], name))}⟩ := {name}")


@rule("obtain")
def obtain_exists(goal: Goal) -> Offers:
    for fact in _recent(goal, "Exists", "Dvd.dvd"):
        names = ", ".join(goal.fresh(["k", fact.name], fact.name))
        yield offer(f"obtain ⟨{names}⟩ := {fact.name}", divisibility=fact.type.head != "Exists")


@rule("rcases")
def first_disjunct(goal: Goal) -> Offers:
    for fact in _recent(goal, "Or"):
        name = fact.name
        yield offer(f"rcases {name} with {name} | {name}", more_than_two=fact.type.disjuncts > 2)


@rule("rcases")
def all_disjuncts(goal: Goal) -> Offers:
    """For more than `grind` will split."""
    for fact in _recent(goal, "Or"):
        if (count := fact.type.disjuncts) > 2:
            yield offer(f"rcases {fact.name} with {' | '.join([fact.name] * count)}")
            if fact.type.lists_values:
                yield offer(f"rcases {fact.name} with {' | '.join(['rfl'] * count)}", substitutes=1)


@rule()
def inversion(goal: Goal) -> Offers:
    yield from (offer(f"cases {fact.name}") for fact in _derivations(goal))


@rule()
def rule_induction(goal: Goal) -> Offers:
    for fact in _derivations(goal):
        if fact.is_recursive:
            yield offer(f"induction {fact.name}", inductions=goal.inductions)


@rule()
def split_hypothesis(goal: Goal) -> Offers:
    yield from (offer(f"split at {fact.name}") for fact in _recent(goal) if fact.type.branches)


@rule()
def rewrite_hypothesis(goal: Goal) -> Offers:
    for fact in _equations(goal):
        inductive = fact.induction_hypothesis
        yield offer(f"rw [{fact.name}]", induction_hypothesis=inductive)
        yield offer(f"rw [← {fact.name}]", induction_hypothesis=inductive, backwards=1)


@rule()
def simp_reversed_hypothesis(goal: Goal) -> Offers:
    for fact in _equations(goal):
        if fact.induction_hypothesis:
            yield offer(f"simp{listing([*goal.own_definitions, f'← {fact.name}'])}")


@rule()
def apply_hypothesis(goal: Goal) -> Offers:
    for fact in _recent(goal):
        conclusion = fact.type.conclusion
        negates = conclusion in ("Not", "Ne") and goal.target.head == "False"
        if negates or (fact.type.binders and conclusion == goal.target.head):
            yield offer(f"apply {fact.name}")
