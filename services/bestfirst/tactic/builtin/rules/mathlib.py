"""Mathlib's and Aesop's automation, offered where the file has imported it.

Only tactics that close a goal, change it or fail are used. `ring`, `abel` and `field` can instead
succeed with a complaint.
"""

from itertools import combinations

from bestfirst.tactic.builtin.goal import ORDERS, Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

_CONTINUITY = ("Continuous", "ContinuousAt", "ContinuousOn", "Differentiable", "Measurable")
_MOST_EQUATIONS = 3


def _compares(goal: Goal) -> bool:
    return goal.target.head in (*ORDERS, "Ne")


def _is_equation(goal: Goal) -> bool:
    return goal.target.head == "Eq"


def _has_fraction(goal: Goal) -> bool:
    return bool({"division", "inverse"} & set(goal.target.operators))


def _assumes_fraction(goal: Goal) -> bool:
    return any("division" in fact.type.operators for fact in goal.facts)


def _is_about_sets(goal: Goal) -> bool:
    """A newer Mathlib writes `⊆` on sets with `LE.le`."""
    return goal.target.carrier in ("Set", "Finset")


fixed_rule("linarith", "linarith", "linarith")
fixed_rule("nlinarith", "nlinarith", "nlinarith")
fixed_rule("tauto", "tauto", "tauto")
fixed_rule("norm_num_facts", "norm_num at *", "norm_num", when=lambda goal: goal.facts)
fixed_rule("ring", "ring1", "ring1", when=_is_equation)
fixed_rule("abel", "abel1", "abel1", when=_is_equation)
fixed_rule("positivity", "positivity", "positivity", when=_compares)
fixed_rule("gcongr", "gcongr", "gcongr", when=_compares)
fixed_rule(
    "order", "order", "order", when=lambda goal: goal.target.head in (*ORDERS, "Eq", "False")
)
fixed_rule("fun_prop", "fun_prop", "fun_prop", when=lambda goal: goal.target.head in _CONTINUITY)
fixed_rule("field_simp", "field_simp", "field_simp", when=_has_fraction)
fixed_rule("field_simp_facts", "field_simp at *", "field_simp", when=_assumes_fraction)


@rule("aesop")
def aesop(goal: Goal) -> Offers:
    """It warns when it leaves goals. Polishing takes the `done` out of a proof."""
    yield offer("aesop\ndone")


@rule("norm_num")
def norm_num(goal: Goal) -> Offers:
    yield offer(f"norm_num{listing(goal.for_simp)}")


@rule("ring_nf")
def ring_nf(goal: Goal) -> Offers:
    yield offer("ring_nf at *" if goal.facts else "ring_nf")


@rule("nlinarith")
def nlinarith_squares(goal: Goal) -> Offers:
    """One ill-typed term would fail them all, so the numbers are of the goal's own type."""
    kinds = [goal.target.carrier] if goal.target.carrier else ["Real"]
    fitting = [
        v.name
        for v in goal.variables
        if v.type.head in kinds and v.type.head in ("Real", "Rat", "Int")
    ]
    numbers = fitting[:3]
    terms = [f"({a} {sign} {b})" for a, b in combinations(numbers, 2) for sign in "-+"]
    if numbers:
        yield offer(f"nlinarith{listing(f'sq_nonneg {term}' for term in (*terms, *numbers))}")


@rule("linear_combination", when=_is_equation)
def linear_combination(goal: Goal) -> Offers:
    fitting = [
        f for f in goal.facts if (f.type.head, f.type.carrier) == ("Eq", goal.target.carrier)
    ]
    names = [fact.name for fact in fitting[-_MOST_EQUATIONS:]]
    yield from (offer(f"linear_combination {sign}{name}") for name in names for sign in ("", "-"))
    for a, b in combinations(names, 2):
        yield from (offer(f"linear_combination {a} {sign} {b}", two=1) for sign in "+-")


@rule("linarith", when=lambda goal: _is_equation(goal) and goal.facts)
def antisymmetry(goal: Goal) -> Offers:
    if any(fact.type.head in ORDERS for fact in goal.facts):
        yield offer("apply le_antisymm")


@rule("linarith", when=lambda goal: "absolute" in goal.target.operators and _compares(goal))
def absolute_value(goal: Goal) -> Offers:
    yield offer("rw [abs_lt]" if goal.target.head in ("LT.lt", "GT.gt") else "rw [abs_le]")


@rule(
    "field_simp", when=lambda goal: _has_fraction(goal) and goal.target.head in ("LE.le", "LT.lt")
)
def clear_denominator(goal: Goal) -> Offers:
    order = "le" if goal.target.head == "LE.le" else "lt"
    for name in (f"div_{order}_div_iff₀", f"div_{order}_iff₀", f"{order}_div_iff₀"):
        yield offer(f"rw [{name}]")


@rule("zify", "qify", when=lambda goal: goal.target.carrier == "Nat")
def leave_naturals(goal: Goal) -> Offers:
    where = " at *" if goal.facts else ""
    if "subtraction" in goal.target.operators:
        yield offer(f"zify{where}")
    if "division" in goal.target.operators:
        yield offer(f"qify{where}")


@rule("interval_cases")
def interval_cases(goal: Goal) -> Offers:
    for variable in goal.variables:
        if variable.bound is not None and variable.bound <= 50 and variable.in_target:
            yield offer(f"interval_cases {variable.name}")


@rule("fin_cases")
def fin_cases(goal: Goal) -> Offers:
    for variable in goal.variables:
        if variable.type.head in ("Fin", "ZMod") and variable.in_target:
            yield offer(f"fin_cases {variable.name}")


@rule("ring1")
def finite_sums(goal: Goal) -> Offers:
    """The last term of a range comes off, as after an induction, or the terms are compared."""
    index, member = goal.fresh(["i", "hi"])
    for operator, word in (("sum", "sum"), ("product", "prod")):
        if operator in goal.target.operators:
            yield offer(f"rw [Finset.{word}_range_succ]")
            yield offer(f"simp [Finset.{word}_range_succ]", simplifies=1)
            if _is_equation(goal):
                yield offer(
                    f"refine Finset.{word}_congr rfl fun {index} {member} => ?_", termwise=1
                )
    if "sum" in goal.target.operators:
        yield offer(
            "simp only [Finset.mul_sum, Finset.sum_mul, Finset.sum_add_distrib]", termwise=1
        )
        for name in ("sum_le_sum", "sum_nonneg") if goal.target.head == "LE.le" else ():
            yield offer(f"refine Finset.{name} fun {index} {member} => ?_", termwise=1)


@rule("tauto", when=_is_about_sets)
def elementwise(goal: Goal) -> Offers:
    element, member = goal.fresh(["x", "hx"])
    start = f"ext {element}" if _is_equation(goal) else f"intro {element} {member}"
    yield offer(start)
    yield offer(f"{start}\nsimp at *\ntauto", closes=1)
