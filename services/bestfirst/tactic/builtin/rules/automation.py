"""Lean's own automation, given the definitions that the goal is about."""

from bestfirst.tactic.builtin.goal import Goal, listing
from bestfirst.tactic.builtin.rule import Offers, fixed_rule, offer, rule

_MOST_UNFOLDED = 8


def _is_closed(goal: Goal) -> bool:
    return not any(variable.in_target for variable in goal.variables)


def _is_decrease(goal: Goal) -> bool:
    return goal.target.head == "Prod.Lex" or "size" in goal.target.operators


def _has_lemmas(goal: Goal) -> bool:
    return any(found.has_lemmas for found in goal.own_definitions)


@rule()
def assumption(goal: Goal) -> Offers:
    yield from (offer(f"exact {fact.name}") for fact in goal.facts if fact.is_target)


@rule(when=_is_decrease)
def decreasing(goal: Goal) -> Offers:
    """To Lean, a field is smaller than its structure only once that is taken apart."""
    yield offer("decreasing_tactic")
    for variable in goal.variables:
        if len(variable.constructors) == 1 and variable.in_target and not variable.hidden:
            yield offer(f"cases {variable.name}\ndecreasing_tactic", splits=True)


fixed_rule("rfl", "rfl", when=lambda goal: goal.target.head in ("Eq", "Iff", "HEq"))
fixed_rule("decide", "decide", "decide", when=_is_closed)
fixed_rule("decide_kernel", "decide +kernel", "decide +kernel", when=_is_closed, costly=True)
fixed_rule("omega", "omega", "omega", when=lambda goal: goal.is_arithmetic)
fixed_rule("trivial", "trivial", when=lambda goal: "chain?" not in goal.tactics)
fixed_rule("ac_rfl", "ac_rfl", "ac_rfl", when=lambda goal: goal.target.head == "Eq")
fixed_rule("bv_omega", "bv_omega", "bv_omega", when=lambda goal: goal.target.carrier == "BitVec")
fixed_rule("bv_decide", "bv_decide", "bv_decide", when=lambda goal: goal.has_bit_vectors)
fixed_rule("library_search", "exact?", "exact?", costly=True)  # where no lemmas are selected
fixed_rule("solve_by_elim", "solve_by_elim", "solve_by_elim", when=lambda goal: goal.facts)


@rule(when=lambda goal: goal.facts)
def contradiction(goal: Goal) -> Offers:
    """It is slow on derivations, which inversion covers."""
    yield offer("contradiction", derivations=any(fact.derivation for fact in goal.facts))


def _has_structure(goal: Goal) -> bool:
    """Then `intro`, inversion or a constructor is the natural step, and `simp` only restates it."""
    return bool(goal.outline.predicates or (goal.target.binders and goal.target.in_project))


@rule(brief=True)
def simp(goal: Goal) -> Offers:
    """With definitions to unfold, it mostly agrees with `simp_all`, and leaves one more goal."""
    beside_facts = bool(goal.for_simp and goal.facts)
    yield offer(
        f"simp{listing(goal.for_simp)}",
        unfolds_beside_facts=beside_facts,
        structured=_has_structure(goal),
    )


@rule("simp_all", when=lambda goal: goal.facts, brief=True)
def simp_all(goal: Goal) -> Offers:
    yield offer(
        f"simp_all{listing(goal.for_simp)}",
        only_lemmas=goal.has_only_lemmas,
        structured=_has_structure(goal),
    )


@rule(when=lambda goal: goal.facts, brief=True)
def simp_with_facts(goal: Goal) -> Offers:
    tactic = f"simp{listing([*goal.for_simp, '*'])}"
    yield offer(tactic, has_lemmas=bool(goal.lemmas), only_lemmas=goal.has_only_lemmas)


@rule("grind")
def grind(goal: Goal) -> Offers:
    yield offer(f"grind{listing(goal.for_grind)}")


@rule(when=lambda goal: goal.for_simp, brief=True)
def simp_folded(goal: Goal) -> Offers:
    yield offer(goal.simp, has_lemmas=_has_lemmas(goal))


@rule("grind", when=lambda goal: goal.for_grind)
def grind_folded(goal: Goal) -> Offers:
    yield offer("grind", has_lemmas=_has_lemmas(goal))


@rule(when=lambda goal: goal.for_simp, brief=True)
def simp_only_definitions(goal: Goal) -> Offers:
    tactic = f"simp only{listing(goal.for_simp)}" + (" at *" if goal.facts else "")
    yield offer(tactic, sealed_predicate=bool(goal.defining_laws) and goal.target.in_project)


@rule(when=lambda goal: goal.library_definitions, brief=True)
def simp_library_definitions(goal: Goal) -> Offers:
    names = [found.name for found in goal.library_definitions if not found.loops]
    yield offer(f"{goal.simp}{listing([*goal.for_simp, *names])}")


@rule("grind", when=lambda goal: goal.library_definitions)
def grind_library_definitions(goal: Goal) -> Offers:
    names = [found.name for found in goal.library_definitions if not found.reducible]
    yield offer(f"grind{listing([*goal.for_grind, *names])}")


@rule()
def unfold(goal: Goal) -> Offers:
    for found in goal.outline.definitions[:_MOST_UNFOLDED]:
        if found.in_target:
            yield offer(f"unfold {found.name}", recursive=found.recursive, loops=found.loops)


@rule(when=lambda goal: len(goal.outline.definitions) > 1, brief=True)
def simp_one_definition(goal: Goal) -> Offers:
    for found in goal.outline.definitions[:_MOST_UNFOLDED]:
        if found.in_target and not found.loops:
            yield offer(f"simp [{found.name}]")


@rule(when=lambda goal: goal.outline.class_fields, brief=True)
def unfold_notation(goal: Goal) -> Offers:
    """Where notation stands for the project's functions, and no lemma speaks of it."""
    tactic = f"simp only{listing(goal.outline.class_fields)}" + (" at *" if goal.facts else "")
    yield offer(tactic, has_laws=bool(goal.defining_laws), predicates=bool(goal.outline.predicates))
