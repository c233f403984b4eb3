"""Inversion and rule induction, on hypotheses that are proofs of an inductive predicate."""

from collections.abc import Iterator

from bestfirst.core.contracts.outline import Derivation, Local
from bestfirst.tactic.builtin.goal import Goal, listing
from bestfirst.tactic.builtin.rule import Offers, offer, rule


def _derivations(goal: Goal) -> Iterator[tuple[Local, Derivation]]:
    return ((fact, fact.derivation) for fact in goal.facts if fact.derivation)


def _inductive(goal: Goal) -> Iterator[tuple[Local, Derivation]]:
    return ((f, found) for f, found in _derivations(goal) if f.is_recursive and not found.is_mutual)


def _generalize(goal: Goal, fact: Local, found: Derivation) -> tuple[str, list[str]]:
    """The line that turns each fixed index into a variable and an equation, and those names."""
    names = goal.fresh([stem for _ in found.fixed for stem in ("heq", "t")])
    parts = [
        f"{names[2 * at]} : {term} = {names[2 * at + 1]}" for at, term in enumerate(found.fixed)
    ]
    return (f"generalize {', '.join(parts)} at {fact.name}\n" if parts else ""), names[::2]


def _generalizing(goal: Goal, fact: Local) -> str:
    """The other variables, which may differ from one induction hypothesis to the next."""
    names = [
        variable.name
        for variable in goal.variables
        if goal.matters(variable)
        and variable.name not in fact.mentions
        and variable.type.head not in ("→", "∀")
        and not any(other.name in variable.mentions for other in goal.variables)
    ]
    return f" generalizing {' '.join(names)}" if names else ""


@rule()
def inversion(goal: Goal) -> Offers:
    for fact, found in _derivations(goal):
        if found.possible == []:
            yield offer(f"cases {fact.name}", closes=1)
            continue
        start, taken = _generalize(goal, fact, found) if found.possible is None else ("", [])
        left = [c for c in fact.constructors if found.possible is None or c.name in found.possible]
        cases = [(each.name, [field.name for field in each.fields]) for each in left]
        head = f"{start}cases {fact.name}"
        named = any(stems for _, stems in cases) and not taken
        yield offer(
            goal.alternatives(head, cases, fact.name) if named else head,
            one_case=len(left) == 1,
            excludes_none=len(left) == len(fact.constructors) > 1 and fact.is_recursive,
            library=not found.in_project,
        )


@rule()
def rule_induction(goal: Goal) -> Offers:
    for position, (fact, found) in enumerate(_inductive(goal)):
        start, _ = _generalize(goal, fact, found)
        cases = [
            (each.name, [f.name for f in each.fields] + ["ih" for f in each.fields if f.recursive])
            for each in fact.constructors
        ]
        general = _generalizing(goal, fact)
        for options in dict.fromkeys([general, ""]):
            head = f"{start}induction {fact.name}{options}"
            yield offer(
                goal.alternatives(head, cases, fact.name, *found.free),
                position=position,
                inductions=goal.inductions,
                fixed_indices=len(found.fixed),
                fixes_others=options != general,
                library=not found.in_project,
            )


@rule("grind", when=lambda goal: not goal.inductions and not goal.target.binders)
def rule_induction_then_grind(goal: Goal) -> Offers:
    for position, (fact, found) in enumerate(_inductive(goal)):
        start = f"{_generalize(goal, fact, found)[0]}induction {fact.name}"
        tactic = f"{start}{_generalizing(goal, fact)} <;> grind{listing(goal.for_grind)}"
        yield offer(tactic, position=position, library=not found.in_project)
