"""Finite case analysis on numbers: all values below a bound, or all remainders."""

import math

from bestfirst.core.outline import Local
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
    for at, bound in enumerate(_bounds(view.outline.numerals, len(names))):
        ranges = "".join(f"∀ {name} < {bound}, " for name in names)
        yield (
            -1.7 - 0.4 * at,
            f"have {key} : {ranges}{claim} := by decide +kernel\nrefine {key} {arguments}",
        )


def _premise(fact: Local) -> str:
    loose = fact.type.head in ("∀", "→", "Exists", "Iff", "let") or fact.type.branches
    return f"({fact.type.text})" if loose else fact.type.text


def _bounds(numerals: list[int], variables: int) -> list[int]:
    widest = math.floor(min(_MOST_CASES ** (1 / variables), 1500))
    fitting = sorted({number + 1 for number in numerals if 2 < number < widest}, reverse=True)
    return fitting[:2] if max(numerals, default=0) < widest else [widest, *fitting[:1]]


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
    for variable in view.variables:
        if variable.type.head == "Int" and view.matters(variable) and view.facts:
            name = variable.name
            yield -2.2, f"obtain ⟨{name}, rfl⟩ := Int.eq_ofNat_of_zero_le (a := {name}) (by omega)"
    if any("↑" in found.text for found in (view.target, *(fact.type for fact in view.facts))):
        yield -1.9, "norm_cast at *"
        yield -2.6, "push_cast at *"
