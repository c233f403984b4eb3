"""Finite case analysis on numbers: all values below a bound, or all remainders."""

import math
import re

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.view import Scored, View

_MOST_CASES = 12_000  # the kernel gets through about this many in a second or two
_MOST_REMAINDERS = 20


def enumeration(view: View) -> Scored:
    """Check every value below a bound that the numerals suggest. The bounds are left to prove."""
    numbers = [variable for variable in view.variables if view.matters(variable)]
    if not numbers or any(variable.type.head != "Nat" for variable in numbers):
        return
    names = [variable.name for variable in numbers]
    facts = [fact for fact in view.facts if fact.type.head != "∀" or "<" in fact.type.text]
    if not facts or view.target.binders:
        return
    claim = " → ".join(_premise(fact) for fact in facts) + f" → {view.target.text}"
    key = view.fresh(["key"])[0]
    arguments = " ".join([*(f"{name} ?_" for name in names), *(fact.name for fact in facts)])
    stated = {name: bound for name in names if (bound := _stated_bound(name, facts))}
    cases = _MOST_CASES // math.prod(stated.values())
    if not cases:
        stated, cases = {}, _MOST_CASES
    free = len(names) - len(stated)
    for at, bound in enumerate(_bounds(view.outline.numerals, free, cases) if free else [0]):
        ranges = "".join(f"∀ {name} < {stated.get(name, bound)}, " for name in names)
        yield (
            -1.7 - 0.4 * at if free else -0.7,
            f"have {key} : {ranges}{claim} := by decide +kernel\nrefine {key} {arguments}",
        )


def _premise(fact: Local) -> str:
    loose = fact.type.head in ("∀", "→", "Exists", "Iff", "let") or fact.type.branches
    return f"({fact.type.text})" if loose else fact.type.text


def _stated_bound(name: str, facts: list[Local]) -> int | None:
    found = (re.fullmatch(rf"{re.escape(name)} ([<≤]) (\d{{1,9}})", f.type.text) for f in facts)
    return min((int(each[2]) + (each[1] == "≤") for each in found if each), default=None)


def _bounds(numerals: list[int], variables: int, cases: int) -> list[int]:
    widest = math.floor(min(cases ** (1 / variables), 1500))
    fitting = sorted({number + 1 for number in numerals if 2 < number < widest}, reverse=True)
    return fitting[:2] if max(numerals, default=0) < widest else [*fitting[:1], widest]


def remainders(view: View) -> Scored:
    """Write a variable as a multiple of a modulus plus each possible remainder."""
    for variable in view.variables:
        if variable.type.head not in ("Nat", "Int") or not variable.in_target:
            continue
        name = variable.name
        if name.startswith("q"):  # the quotient of an earlier split
            continue
        quotient = view.fresh("q")[0]
        for modulus in [m for m in view.outline.moduli if 2 <= m <= _MOST_REMAINDERS][:2]:
            forms = [f"{name} = {modulus} * {quotient} + {rest}" for rest in range(modulus)]
            forms[0] = forms[0].removesuffix(" + 0")
            yield (
                -1.9 - modulus / 10,
                f"obtain ⟨{quotient}, {' | '.join(['rfl'] * modulus)}⟩ : "
                f"∃ {quotient}, {' ∨ '.join(forms)} := ⟨{name} / {modulus}, by omega⟩",
            )
    if view.outline.moduli and view.facts:
        yield -2.0, "simp [Nat.add_mod, Nat.mul_mod, Nat.pow_mod, Int.add_emod, Int.mul_emod, *]"


def casts(view: View) -> Scored:
    integers = [v.name for v in view.variables if v.type.head == "Int" and view.matters(v)]
    lifts = [
        f"obtain ⟨{n}, rfl⟩ := Int.eq_ofNat_of_zero_le (a := {n}) (by omega)" for n in integers
    ]
    if lifts and view.facts:
        yield -1.5, "\n".join(lifts)
        yield from ((-2.4, lift) for lift in lifts)
    if (view.target.head, view.target.carrier) == ("Eq", "Nat"):  # truncation hides the algebra
        left, _, right = view.target.text.partition(" = ")
        if " - " in left:
            yield -1.7, "apply Nat.sub_eq_of_eq_add"
        if " - " in right:
            yield -1.7, "apply Nat.eq_sub_of_add_eq"
    if any("↑" in found.text for found in (view.target, *(fact.type for fact in view.facts))):
        yield -1.9, "norm_cast at *"
        yield -2.6, "push_cast at *"
