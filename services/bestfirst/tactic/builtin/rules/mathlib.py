"""Mathlib's and Aesop's automation, offered where the file has imported it."""

from itertools import combinations

from bestfirst.tactic.builtin.goal import ORDERS, Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule


def _compares(goal: Goal) -> bool:
    return goal.target.head in (*ORDERS, "Ne")


def _has_fraction(goal: Goal) -> bool:
    return bool({"division", "inverse"} & set(goal.target.operators))


def _assumes_fraction(goal: Goal) -> bool:
    return any("division" in fact.type.operators for fact in goal.facts)


fixed_rule("linarith", "linarith", "linarith")
fixed_rule("nlinarith", "nlinarith", "nlinarith")
fixed_rule("aesop", "aesop", "aesop")
fixed_rule("tauto", "tauto", "tauto")
fixed_rule("norm_num_facts", "norm_num at *", "norm_num", when=lambda goal: goal.facts)
fixed_rule("ring", "ring", "ring", when=lambda goal: goal.target.head == "Eq")
fixed_rule("positivity", "positivity", "positivity", when=_compares)
fixed_rule("gcongr", "gcongr", "gcongr", when=_compares)
fixed_rule("field_simp", "field_simp", "field_simp", when=_has_fraction)
fixed_rule("field_simp_facts", "field_simp at *", "field_simp", when=_assumes_fraction)


@rule("norm_num")
def norm_num(goal: Goal) -> Offers:
    yield offer(f"norm_num{listing(goal.for_simp)}")


@rule("ring_nf")
def ring_nf(goal: Goal) -> Offers:
    yield offer("ring_nf at *" if goal.facts else "ring_nf")


@rule("nlinarith")
def nlinarith_squares(goal: Goal) -> Offers:
    numbers = [v.name for v in goal.variables if v.type.head in ("Real", "Rat", "Int")][:3]
    terms = [f"({a} {sign} {b})" for a, b in combinations(numbers, 2) for sign in "-+"]
    if numbers:
        yield offer(f"nlinarith{listing(f'sq_nonneg {term}' for term in (*terms, *numbers))}")
