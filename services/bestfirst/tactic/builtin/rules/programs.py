"""Steps for programs: loops and machine integers."""

from bestfirst.tactic.builtin.goal import MACHINE_INTEGERS, Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

fixed_rule("loop", "loop?", "loop?", when=lambda goal: goal.outline.has_loop, costly=True)


@rule(brief=True)
def machine_integers(goal: Goal) -> Offers:
    """Say it of the numbers that they stand for, where `omega` and `grind` can reach it."""
    carriers = {goal.target.carrier, *(fact.type.carrier for fact in goal.facts)}
    for name in sorted(carriers & MACHINE_INTEGERS):
        value = "toNat" if name.startswith("U") else "toInt"
        lemmas = [f"{name}.{order}_iff_{value}_{order}" for order in ("lt", "le")]
        yield offer(f"{goal.simp}{listing([*goal.for_simp, *lemmas, f'← {name}.{value}_inj'])}")


@rule("bv_decide", when=lambda goal: goal.has_bit_vectors and goal.for_simp, costly=True)
def unfold_then_bv_decide(goal: Goal) -> Offers:
    yield offer(f"simp only{listing(goal.for_simp)} at *\nbv_decide")
