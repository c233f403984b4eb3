"""Finite case analysis on numbers, and casts between Nat and Int."""

import math

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.goal import Goal
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

_MOST_CONNECTIVES = 5  # with quantifiers. Past it, Lean's default limit may refuse `Decidable`.
_MOST_CASES = 12_000  # the kernel gets through about this many in a second or two
_WIDEST_RANGE = 1500
_MOST_REMAINDERS = 20


@rule("decide", when=lambda goal: goal.target.text and not goal.target.binders, costly=True)
def enumeration(goal: Goal) -> Offers:
    """Check every value below a bound that the numerals suggest. The bounds are left to prove."""
    numbers = [variable for variable in goal.variables if goal.matters(variable)]
    facts = [fact for fact in goal.facts if fact.type.head != "∀" or "less" in fact.type.operators]
    if not numbers or not facts or any(variable.type.head != "Nat" for variable in numbers):
        return
    names = [variable.name for variable in numbers]
    claim = " → ".join([*map(_premise, facts), goal.target.text])
    key = goal.fresh(["key"])[0]
    arguments = " ".join([*(f"{name} ?_" for name in names), *(fact.name for fact in facts)])
    stated = {variable.name: variable.bound for variable in numbers if variable.bound}
    cases = _MOST_CASES // math.prod(stated.values())
    if not cases:
        stated, cases = {}, _MOST_CASES
    free = len(names) - len(stated)
    decide = "decide +kernel"
    if len(names) + sum(map(claim.count, "→∧∨")) > _MOST_CONNECTIVES:
        decide = f"set_option synthInstance.maxSize 1024 in {decide}"
    for position, bound in enumerate(_bounds(goal.outline.numerals, free, cases) if free else [0]):
        ranges = "".join(f"∀ {name} < {stated.get(name, bound)}, " for name in names)
        tactic = f"have {key} : {ranges}{claim} := by {decide}\nrefine {key} {arguments}"
        yield offer(tactic, guessed_bound=bool(free), position=position)


def _premise(fact: Local) -> str:
    loose = fact.type.head in ("∀", "→", "Exists", "Iff", "let") or fact.type.branches
    return f"({fact.type.text})" if loose else fact.type.text


def _bounds(numerals: list[int], variables: int, cases: int) -> list[int]:
    widest = math.floor(min(cases ** (1 / variables), _WIDEST_RANGE))
    fitting = sorted({number + 1 for number in numerals if 2 < number < widest}, reverse=True)
    return fitting[:2] if max(numerals, default=0) < widest else [*fitting[:1], widest]


@rule("obtain", "omega", when=lambda goal: goal.outline.moduli)
def remainders(goal: Goal) -> Offers:
    """Write a variable as a multiple of a modulus plus each possible remainder.

    A variable already multiplied by the modulus, such as an earlier quotient, is left alone.
    """
    moduli = [modulus for modulus in goal.outline.moduli if 2 <= modulus <= _MOST_REMAINDERS][:2]
    quotient = goal.fresh("q")[0]
    for variable in goal.variables:
        if variable.type.head not in ("Nat", "Int") or not variable.in_target:
            continue
        for modulus in (modulus for modulus in moduli if variable.factor % modulus):
            forms = [f"{variable.name} = {modulus} * {quotient} + {r}" for r in range(modulus)]
            forms[0] = forms[0].removesuffix(" + 0")
            yield offer(
                f"obtain ⟨{quotient}, {' | '.join(['rfl'] * modulus)}⟩ : "
                f"∃ {quotient}, {' ∨ '.join(forms)} := ⟨{variable.name} / {modulus}, by omega⟩",
                cases=modulus,
                nonlinear=bool(goal.outline.nonlinear),
            )


@rule("obtain", "omega", when=lambda goal: goal.facts)
def lift_to_nat(goal: Goal) -> Offers:
    lifts = [
        f"obtain ⟨{v.name}, rfl⟩ := Int.eq_ofNat_of_zero_le (a := {v.name}) (by omega)"
        for v in goal.variables
        if v.type.head == "Int" and goal.matters(v)
    ]
    if lifts:
        yield offer("\n".join([*lifts, "norm_cast at *"]), casts_away=1)
        yield offer("\n".join(lifts))
    yield from (offer(lift, one_variable=1) for lift in lifts)


@rule(when=lambda goal: (goal.target.head, goal.target.carrier) == ("Eq", "Nat"))
def undo_subtraction(goal: Goal) -> Offers:
    """Truncated subtraction hides the algebra."""
    if goal.target.subtracts_left:
        yield offer("apply Nat.sub_eq_of_eq_add")
    if goal.target.subtracts_right:
        yield offer("apply Nat.eq_sub_of_add_eq")


def _has_cast(goal: Goal) -> bool:
    return any("cast" in found.operators for found in (goal.target, *(f.type for f in goal.facts)))


fixed_rule("norm_cast", "norm_cast at *", "norm_cast", when=_has_cast)
fixed_rule("push_cast", "push_cast at *", "push_cast", when=_has_cast)
fixed_rule(
    "simp_remainders",
    "simp [Nat.add_mod, Nat.mul_mod, Nat.pow_mod, Int.add_emod, Int.mul_emod, *]",
    when=lambda goal: goal.outline.moduli and goal.facts,
)
