"""Lean's own automation, given the definitions that the goal is about."""

from bestfirst.tactic.builtin.goal import Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

_MOST_UNFOLDED = 8


def _is_closed(goal: Goal) -> bool:
    return not any(variable.in_target for variable in goal.variables)


@rule()
def assumption(goal: Goal) -> Offers:
    yield from (offer(f"exact {fact.name}") for fact in goal.facts if fact.is_target)


fixed_rule("rfl", "rfl", when=lambda goal: goal.target.head in ("Eq", "Iff", "HEq"))
fixed_rule("decide", "decide", "decide", when=_is_closed)
fixed_rule("decide_kernel", "decide +kernel", "decide", when=_is_closed, costly=True)
fixed_rule("decreasing", "decreasing_tactic", when=lambda goal: goal.target.head == "Prod.Lex")
fixed_rule("omega", "omega", "omega", when=lambda goal: goal.is_arithmetic)
fixed_rule("contradiction", "contradiction", when=lambda goal: goal.facts)
fixed_rule("trivial", "trivial")
fixed_rule("ac_rfl", "ac_rfl", "ac_rfl", when=lambda goal: goal.target.head == "Eq")
fixed_rule("bv_omega", "bv_omega", "bv_omega", when=lambda goal: goal.target.carrier == "BitVec")
fixed_rule("bv_decide", "bv_decide", "bv_decide", when=lambda goal: goal.has_bit_vectors)
fixed_rule("solve_by_elim", "solve_by_elim", "solve_by_elim", when=lambda goal: goal.facts)


@rule()
def simp(goal: Goal) -> Offers:
    """With definitions to unfold, it mostly agrees with `simp_all`, and leaves one more goal."""
    own = goal.own_definitions
    yield offer(f"simp{listing(own)}", unfolds_beside_facts=bool(own and goal.facts))


@rule("simp_all", when=lambda goal: goal.facts)
def simp_all(goal: Goal) -> Offers:
    yield offer(f"simp_all{listing(goal.own_definitions)}", only_lemmas=goal.has_only_lemmas)


@rule(when=lambda goal: goal.facts)
def simp_with_facts(goal: Goal) -> Offers:
    tactic = f"simp{listing([*goal.own_definitions, '*'])}"
    yield offer(tactic, has_lemmas=bool(goal.lemmas), only_lemmas=goal.has_only_lemmas)


@rule("grind")
def grind(goal: Goal) -> Offers:
    yield offer(f"grind{listing(goal.own_definitions)}")


@rule(when=lambda goal: goal.own_definitions)
def simp_folded(goal: Goal) -> Offers:
    yield offer(goal.simp)


fixed_rule("grind_folded", "grind", "grind", when=lambda goal: goal.own_definitions)


@rule(when=lambda goal: goal.own_definitions)
def simp_only_definitions(goal: Goal) -> Offers:
    yield offer(f"simp only{listing(goal.own_definitions)}" + (" at *" if goal.facts else ""))


@rule(when=lambda goal: goal.library_definitions)
def simp_library_definitions(goal: Goal) -> Offers:
    yield offer(f"{goal.simp}{listing([*goal.own_definitions, *goal.library_definitions])}")


@rule("grind", when=lambda goal: goal.library_definitions)
def grind_library_definitions(goal: Goal) -> Offers:
    yield offer(f"grind{listing([*goal.own_definitions, *goal.library_definitions])}")


@rule()
def unfold(goal: Goal) -> Offers:
    for found in goal.outline.definitions[:_MOST_UNFOLDED]:
        if found.in_target:
            yield offer(f"unfold {found.name}", recursive=found.recursive)


@rule(when=lambda goal: len(goal.library_definitions) > 1)
def simp_one_definition(goal: Goal) -> Offers:
    for found in goal.outline.definitions[:_MOST_UNFOLDED]:
        if found.in_target and not found.own:
            yield offer(f"simp [{found.name}]")
