"""Steps that take a hypothesis apart, or use it."""

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.goal import Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

_RECENT_FACTS = 8
_MOST_DISJUNCTS = 4


def _recent(goal: Goal, *heads: str) -> list[Local]:
    """The last hypotheses, or those of them that have one of these heads."""
    return [fact for fact in goal.facts[-_RECENT_FACTS:] if not heads or fact.type.head in heads]


def _equations(goal: Goal) -> list[Local]:
    return [fact for fact in _recent(goal) if fact.type.conclusion in ("Eq", "Iff")]


fixed_rule("subst", "subst_vars", when=lambda goal: any(f.type.gives_value for f in goal.facts))


@rule()
def injection(goal: Goal) -> Offers:
    yield from (offer(f"cases {fact.name}") for fact in goal.facts if fact.injective)


@rule("obtain")
def obtain(goal: Goal) -> Offers:
    """Those that do not split the goal come first, and any one order is enough."""
    facts = [fact for fact in goal.facts if fact.pattern and fact.type.disjuncts <= _MOST_DISJUNCTS]
    facts.sort(key=lambda fact: "|" in fact.pattern)
    for position, fact in enumerate(facts):
        tactic = f"obtain {fact.pattern} := {fact.name}"
        yield offer(tactic, splits="|" in fact.pattern, position=position)


@rule("obtain")
def obtain_quotient(goal: Goal) -> Offers:
    for fact in _recent(goal, "Dvd.dvd"):
        yield offer(f"obtain ⟨{', '.join(goal.fresh(['k', fact.name], fact.name))}⟩ := {fact.name}")


@rule("rcases")
def all_disjuncts(goal: Goal) -> Offers:
    """For more than `grind` will split."""
    for fact in _recent(goal, "Or"):
        if (count := fact.type.disjuncts) > _MOST_DISJUNCTS:
            pattern = " | ".join(["rfl" if fact.type.lists_values else fact.name] * count)
            yield offer(f"rcases {fact.name} with {pattern}", substitutes=fact.type.lists_values)


@rule()
def unfold_hypothesis(goal: Goal) -> Offers:
    """One level of a definition that `simp` does not open, for `split` to go on with."""
    for fact in _recent(goal):
        for found in goal.own_definitions:
            if found.name in fact.definitions and (found.loops or not found.recursive):
                yield offer(f"unfold {found.name} at {fact.name}")


@rule()
def split_hypothesis(goal: Goal) -> Offers:
    yield from (offer(f"split at {fact.name}") for fact in _recent(goal) if fact.type.branches)


@rule()
def rewrite_hypothesis(goal: Goal) -> Offers:
    for fact in _equations(goal):
        inductive = fact.induction_hypothesis
        yield offer(f"rw [{fact.name}]", induction_hypothesis=inductive)
        yield offer(f"rw [← {fact.name}]", induction_hypothesis=inductive, backwards=1)


@rule(brief=True)
def simp_reversed_hypothesis(goal: Goal) -> Offers:
    for fact in _equations(goal):
        if fact.induction_hypothesis:
            yield offer(f"simp{listing([*goal.for_simp, f'← {fact.name}'])}")


@rule()
def apply_hypothesis(goal: Goal) -> Offers:
    for fact in _recent(goal):
        conclusion = fact.type.conclusion
        negates = conclusion in ("Not", "Ne") and goal.target.head == "False"
        if negates or (fact.type.binders and conclusion == goal.target.head):
            yield offer(f"apply {fact.name}", induction_hypothesis=fact.induction_hypothesis)
