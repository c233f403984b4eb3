"""Lean's and Mathlib's own automation, given the definitions that the goal is about."""

from itertools import combinations

from bestfirst.tactic.builtin.view import Scored, View, listing

_ORDERS = ("LE.le", "LT.lt", "GE.ge", "GT.gt")


def closers(view: View) -> Scored:
    target = view.target
    for fact in view.facts:
        if fact.type.text == target.text:
            yield 0, f"exact {fact.name}"
    if target.head in ("Eq", "Iff", "HEq"):
        yield -0.02, "rfl"
    if not any(variable.in_target for variable in view.variables):
        yield -0.05, "decide"
        yield -1.6, "decide +kernel"
    if target.head == "Prod.Lex":
        yield -0.01, "decreasing_tactic"
    if view.arithmetic:
        yield -0.08, "omega"
    if view.facts:
        yield -0.1, "contradiction"
    yield -0.95, "trivial"
    if target.head == "Eq":
        yield -2.0, "ac_rfl"
    if "BitVec" in target.carrier:
        yield -1.5, "bv_omega"
    if "bv_decide" in view.outline.tactics and view.has_bit_vectors:
        yield -1.6, "bv_decide"
    if view.facts:
        yield -3.0, "solve_by_elim"


def simplification(view: View) -> Scored:
    own, library = view.own_definitions, view.library_definitions[:6]
    # With the file's own definitions the three mostly agree, and each result is a goal to search.
    yield (-1.2 if own and view.facts else -0.3), f"simp{listing(own)}"
    if view.facts:
        only_lemmas = len(view.lemmas) == len(view.facts)
        yield (-1.5 if only_lemmas else -0.35), f"simp_all{listing(own)}"
        yield (
            (-0.33 if only_lemmas else -1.0 if view.lemmas else -1.4),
            f"simp{listing([*own, '*'])}",
        )
    yield -0.9, f"grind{listing(own)}"
    if own:
        yield -2.4, "simp_all" if view.facts else "simp"
        yield -2.6, "grind"
        yield -2.2, f"simp only{listing(own)}" + (" at *" if view.facts else "")
    if library:
        simp = "simp_all" if view.facts else "simp"
        yield -1.8, f"{simp}{listing([*own, *library])}"
        yield -3.0, f"grind{listing([*own, *library])}"
    for found in view.outline.definitions[:8]:
        if found.in_target:
            yield -2.4 - 0.8 * found.recursive, f"unfold {found.name}"
            if not found.own and len(library) > 1:
                yield -2.2, f"simp [{found.name}]"


def mathlib(view: View) -> Scored:
    """Offered only where the file has imported them."""
    target = view.target
    yield -0.4, f"norm_num{listing(view.own_definitions)}"
    yield -0.6, "linarith"
    yield -1.5, "nlinarith"
    yield -1.9, "aesop"
    yield -2.3, "tauto"
    yield -2.5, "ring_nf at *" if view.facts else "ring_nf"
    if view.facts:
        yield -2.0, "norm_num at *"
    if target.head == "Eq":
        yield -0.5, "ring"
    if target.head in (*_ORDERS, "Ne"):
        yield -0.6, "positivity"
        yield -2.6, "gcongr"
    if "/" in target.text or "⁻¹" in target.text:
        yield -1.3, "field_simp"
    if any("/" in fact.type.text for fact in view.facts):
        yield -2.0, "field_simp at *"
    numbers = [v.name for v in view.variables if v.type.head in ("Real", "Rat", "Int")][:3]
    squares = [f"sq_nonneg ({a} {sign} {b})" for a, b in combinations(numbers, 2) for sign in "-+"]
    if numbers:
        yield -2.4, f"nlinarith{listing([*squares, *(f'sq_nonneg {name}' for name in numbers)])}"
