"""Facts about products, squares, quotients and powers, with which a goal becomes linear.

Lean keeps those whose side conditions hold. Tidying takes out those that the proof does not use.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, combinations_with_replacement

from bestfirst.core.contracts.outline import Nonlinear
from bestfirst.tactic.builtin.goal import ORDERS, WHICHEVER, Goal
from bestfirst.tactic.builtin.rule import Offers, offer, rule

_MOST_FACTS = 16
_MOST_FACTORS = 3
_MOST_INEQUALITIES = 4


def _facts(terms: Iterable[str]) -> Offers:
    if lines := [f"have := {term}" for term in dict.fromkeys(terms)][:_MOST_FACTS]:
        yield offer(WHICHEVER + "\n".join(lines))


def _is_inequality(goal: Goal) -> bool:
    heads = {goal.target.head, *(fact.type.head for fact in goal.facts)}
    return bool(goal.outline.nonlinear and heads & set(ORDERS)) and not goal.target.binders


@rule("whichever?", "omega", when=lambda goal: goal.outline.nonlinear and not goal.target.binders)
def signs_and_bounds(goal: Goal) -> Offers:
    return _facts(fact for term in goal.outline.nonlinear for fact in _about(term))


def _about(term: Nonlinear) -> Iterator[str]:
    a, b, side = term.left, term.right, "(by omega)"
    match term.operator, term.carrier:
        case "product", "Nat":
            yield f"Nat.le_mul_of_pos_right {a} (m := {b}) (by grind)"
            yield f"Nat.le_mul_of_pos_left {b} (n := {a}) (by grind)"
        case "product", "Int":
            yield f"Int.mul_nonneg (a := {a}) (b := {b}) {side} {side}"
            yield f"Int.mul_nonneg_of_nonpos_of_nonpos (a := {a}) (b := {b}) {side} {side}"
            yield f"Int.mul_nonpos_of_nonneg_of_nonpos (a := {a}) (b := {b}) {side} {side}"
            yield f"Int.mul_nonpos_of_nonpos_of_nonneg (a := {a}) (b := {b}) {side} {side}"
        case "quotient", "Nat":
            yield f"Nat.div_add_mod {a} {b}"
            yield f"Nat.mod_lt {a} (y := {b}) {side}"
            yield f"Nat.div_le_self {a} {b}"
        case "quotient", "Int":
            yield f"Int.mul_ediv_add_emod {a} {b}"
            yield f"Int.emod_nonneg {a} (b := {b}) {side}"
            yield f"Int.emod_lt_of_pos {a} (b := {b}) {side}"
        case "power", "Nat" if term.left_is_numeral:
            yield f"Nat.lt_pow_self (a := {a}) (n := {b}) {side}"
        case "power", "Nat":
            yield f"Nat.le_self_pow (n := {b}) {side} {a}"
            yield f"Nat.pow_pos (a := {a}) (n := {b}) {side}"


@rule("whichever?", "grind", when=_is_inequality)
def squares(goal: Goal) -> Offers:
    """No square is negative: those of the factors, and of their sums and differences."""
    terms = [term for term in goal.outline.nonlinear if term.operator != "quotient"]
    found = [term.left for term in terms if not term.left_is_numeral]
    found += [term.right for term in terms if term.operator == "product"]
    factors = sorted(dict.fromkeys(found), key=len)[:_MOST_FACTORS]
    bases = [f"({a} {sign} {b})" for a, b in combinations(factors, 2) for sign in "-+"]
    bases += [base for a in factors for base in (a, f"({a} - 1)", f"({a} + 1)")]
    rational = any(term.carrier == "Rat" for term in terms)
    form = "Lean.Grind.OrderedRing.sq_nonneg (a := {})" if rational else "Int.sq_nonneg {}"
    return _facts(map(form.format, bases))


@rule("whichever?", "grind", when=_is_inequality)
def products_of_inequalities(goal: Goal) -> Offers:
    facts = [fact for fact in goal.facts if fact.type.head in ORDERS][-_MOST_INEQUALITIES:]
    terms = []
    for first, second in combinations_with_replacement(facts, 2):
        if first.type.carrier == second.type.carrier == "Nat":
            terms.append(f"Nat.mul_le_mul {first.name} {second.name}")
        elif first.type.carrier == second.type.carrier == "Int":
            signs = (f"(Int.sub_nonneg_of_le {fact.name})" for fact in (first, second))
            terms.append(f"Int.mul_nonneg {' '.join(signs)}")
    naturals = [v.name for v in goal.variables if v.type.head == "Nat" and v.in_target]
    for fact in (fact for fact in facts if fact.type.carrier == "Nat"):
        terms += [f"Nat.mul_le_mul_left {name} {fact.name}" for name in naturals[:_MOST_FACTORS]]
    return _facts(terms)
