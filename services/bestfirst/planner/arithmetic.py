"""Facts that linear arithmetic cannot find for itself, and that put a goal within its reach.

Each comes with its proof where that is always the same.
"""

import itertools
from collections.abc import Iterator

from bestfirst.core.contracts.outline import Outline, Power, Product

_LONGEST_CYCLE = 24
_MOST_DIVISORS = 40
_LARGEST_DIVIDEND = 5000  # the kernel tries every smaller number
_NUMBERS = ("Nat", "Int")


def arithmetic_steps(outline: Outline) -> Iterator[str]:
    for power in outline.powers:
        if power.carrier in _NUMBERS and power.base > 1:
            for modulus in outline.moduli[:2]:
                yield from _remainders(power, modulus)
            if power.carrier == "Nat":
                yield from _exponent(power, outline)
    products = [product for product in outline.products if product.carrier in _NUMBERS]
    # One long disjunction settles a factor. Several would swamp all automation.
    yield from sorted((step for product in products for step in _factors(product)), key=len)[:1]
    for product in products:
        if product.carrier == "Int" and not product.value:
            yield f"have sign : 0 ≤ {product.text}"


def _remainders(power: Power, modulus: int) -> Iterator[str]:
    """The remainders of powers run into a cycle. Induction proves that, and omega uses it."""
    if modulus < 2:
        return
    rests: list[int] = []
    while (rest := pow(power.base, len(rests), modulus)) not in rests:
        rests.append(rest)
        if len(rests) > _LONGEST_CYCLE:
            return
    start = rests.index(rest)
    period = len(rests) - start

    def claim(exponent: str) -> str:
        cases = []
        for at, rest in enumerate(rests):
            conditions = [f"{exponent} = {at}"] if at < start else []
            if at >= start > 0:
                conditions.append(f"{start} ≤ {exponent}")
            if at >= start and period > 1:
                conditions.append(f"{exponent} % {period} = {at % period}")
            base = power.base if power.carrier == "Nat" else f"({power.base} : Int)"
            cases.append(" ∧ ".join([*conditions, f"{base} ^ {exponent} % {modulus} = {rest}"]))
        return " ∨ ".join(cases)

    cases = " | ".join(["h"] * len(rests))
    lemmas = "Nat.pow_succ, Nat.mul_mod" if power.carrier == "Nat" else "Int.pow_succ, Int.mul_emod"
    yield _step(
        f"remainder : {claim(_atom(power.exponent))}",
        f"have cycle (k : Nat) : {claim('k')} := by",
        "  induction k with",
        "  | zero => decide",
        f"  | succ k ih => rcases ih with {cases} <;> simp [{lemmas}, h] <;> omega",
        "exact cycle _",
    )


def _exponent(power: Power, outline: Outline) -> Iterator[str]:
    """A power that the facts keep below a numeral has a small exponent."""
    text, ceiling = f"{power.base} ^ {_atom(power.exponent)}", max(outline.numerals, default=0)
    bound = next(at for at in itertools.count() if power.base**at > ceiling)
    known = [
        f"have : {text} ≤ {product.value} := Nat.le_of_dvd (by decide) {_witness(product, text)}"
        for product in outline.products
        if product.value and text in product.factors
    ]
    if bound > 2 and power.in_facts:
        yield _step(
            f"bound : {power.exponent} < {bound}",
            *known[:1],
            f"exact (Nat.pow_lt_pow_iff_right (a := {power.base}) (by decide)).mp (by omega)",
        )


def _factors(product: Product) -> Iterator[str]:
    """A factor of a known number is one of its divisors."""
    value = product.value or 0
    if not 0 < value <= _LARGEST_DIVIDEND:
        return
    divisors = [number for number in range(1, value + 1) if value % number == 0]
    signs, lemmas = [""], "List.mem_cons, List.not_mem_nil, or_false"
    if product.carrier == "Int":
        signs, lemmas = ["", "-"], f"{lemmas}, Int.natAbs_eq_iff, or_assoc, Int.cast_ofNat_Int"
    factors = [factor for factor in product.factors if not factor.isdecimal() and "^" not in factor]
    for factor in factors if len(divisors) <= _MOST_DIVISORS else ():
        cases = [f"{factor} = {sign}{each}" for each in divisors for sign in signs]
        lines = [f"have divides : {factor} ∣ {value} := {_witness(product, factor)}"]
        if product.carrier == "Int":
            lines.append("replace divides := Int.natAbs_dvd_natAbs.mpr divides")
        yield _step(
            f"divisor : {' ∨ '.join(cases)}",
            *lines,
            f"have all : ∀ d ≤ {value}, d ∣ {value} → d ∈ {divisors} := by decide +kernel",
            f"simpa only [{lemmas}]",
            "  using all _ (Nat.le_of_dvd (by decide) divides) divides",
        )


def _witness(product: Product, factor: str) -> str:
    others = list(product.factors)
    others.remove(factor)
    return f"⟨{' * '.join(map(_atom, others))}, by grind⟩"


def _step(claim: str, *proof: str) -> str:
    return "\n  ".join([f"have {claim} := by", *proof])


def _atom(term: str) -> str:
    return f"({term})" if " " in term else term
