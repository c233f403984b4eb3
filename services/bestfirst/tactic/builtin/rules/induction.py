"""Induction and case analysis, on the variables that keep definitions from unfolding.

A goal that still `unfolds` is better split afterwards, and the same steps are offered there.
"""

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.goal import MACHINE_INTEGERS, Goal, listing
from bestfirst.tactic.builtin.rule import Offers, offer, rule

# Taking these apart leads into their representation, away from the mathematics.
_OPAQUE = {
    *("Int", "Rat", "Real", "Complex", "String", "Char", "BitVec", "Float", "Finset", "Multiset"),
    *MACHINE_INTEGERS,
}
_MOST_SPLITS = 3


def _splittable(goal: Goal) -> list[Local]:
    return [v for v in goal.variables if v.constructors and v.type.head not in _OPAQUE]


def _subjects(goal: Goal, *, recursive: bool) -> list[Local]:
    return [v for v in _splittable(goal) if goal.matters(v) and v.is_recursive == recursive]


def _blocks(variable: Local) -> float:
    """How many calls wait for the variable, up to two. One in a hypothesis counts half."""
    return min(variable.blocks_target + variable.blocks_facts / 2, 2)


@rule()
def cases(goal: Goal) -> Offers:
    for variable in _subjects(goal, recursive=False):
        tactic = _alternatives(goal, variable, "cases")
        yield offer(tactic, blocks=_blocks(variable), unfolds=goal.outline.unfolds)


@rule()
def cases_recursive(goal: Goal) -> Offers:
    for variable in _subjects(goal, recursive=True):
        blocks = _blocks(variable)
        yield offer(
            _alternatives(goal, variable, "cases"),
            blocks=blocks,
            blocks_nothing=not blocks,
            before_induction=bool(blocks) and not goal.inductions,
            unfolds=goal.outline.unfolds,
        )


def _others(goal: Goal, variable: Local) -> list[Local]:
    """The variables that an induction on this one can generalise."""
    return [
        other
        for other in goal.variables
        if other is not variable
        and goal.matters(other)
        and other.type.head not in ("→", "∀")
        and other.name not in variable.mentions
        and variable.name not in other.mentions
    ]


def _generalizing(others: list[Local]) -> str:
    return f" generalizing {' '.join(other.name for other in others)}" if others else ""


@rule()
def induction(goal: Goal) -> Offers:
    for variable in _subjects(goal, recursive=True):
        if variable.family:
            continue
        features = {"blocks": _blocks(variable), "blocks_nothing": not _blocks(variable)}
        features |= {"inductions": goal.inductions, "unfolds": goal.outline.unfolds}
        if others := _others(goal, variable):
            tactic = _alternatives(goal, variable, "induction", _generalizing(others))
            yield offer(tactic, **features)
        tactic = _alternatives(goal, variable, "induction")
        yield offer(tactic, fixes_others=bool(others), **features)


@rule("grind", when=lambda goal: not goal.inductions and not goal.target.binders)
def induction_then_grind(goal: Goal) -> Offers:
    """Where a library has taught `grind` its functions, that is the whole proof."""
    subjects = [v for v in _subjects(goal, recursive=True) if v.in_target and not v.family]
    subjects.sort(key=lambda variable: (-_blocks(variable), variable.type.head == "Nat"))
    for position, variable in enumerate(subjects[:2] if goal.outline.definitions else ()):
        others = _others(goal, variable)
        start = f"induction {variable.name}{_generalizing(others)} <;> "
        closer = f"grind{listing(goal.for_grind)}"
        yield offer(start + closer, position=position)
        if position:
            continue
        splits = "".join(f"cases {o.name} <;> " for o in others[:_MOST_SPLITS] if _blocks(o))
        if splits:
            yield offer(start + splits + closer, more_splits=1)
        if unfolded := [f.name for f in goal.library_definitions if f.in_project]:
            yield offer(f"{start}{splits}grind{listing([*goal.for_grind, *unfolded])}", unfolds=1)
        if goal.grind_laws:
            yield offer(
                f"{start}{splits}grind{listing([*goal.for_grind, *goal.grind_laws])}", laws=1
            )


@rule("simp_all", when=lambda goal: goal.defining_laws and not goal.inductions)
def induction_then_laws(goal: Goal) -> Offers:
    """Each case of a sealed function is computed by the laws that define it."""
    subjects = [v for v in _subjects(goal, recursive=True) if v.in_target and not v.family]
    for position, variable in enumerate(sorted(subjects, key=_blocks, reverse=True)[:2]):
        tactic = f"induction {variable.name} <;> simp_all{listing(goal.for_simp)}"
        yield offer(tactic, position=position)


@rule(when=lambda goal: not goal.inductions)
def mutual_induction(goal: Goal) -> Offers:
    for variable in goal.variables:
        if (family := variable.family) and goal.matters(variable):
            cases = [(each.name, [f.name for f in each.fields]) for each in family.alternatives]
            head = f"induction {variable.name} using {family.eliminator}"
            yield offer(goal.alternatives(head, cases, variable.name))


@rule(when=lambda goal: not goal.inductions)
def strong_induction(goal: Goal) -> Offers:
    for variable in goal.variables:
        if variable.type.head == "Nat" and variable.in_target:
            options = _generalizing(_others(goal, variable))
            head = f"induction {variable.name} using Nat.strongRecOn{options}"
            tactic = goal.alternatives(head, [("ind", [variable.name, "ih"])], variable.name)
            yield offer(tactic, divides="division" in goal.target.operators)


def _split_all(goal: Goal, closer: str) -> Offers:
    """Split all that blocks a definition, and close the cases. Most inductive steps end so.

    Splitting the variables of `f x y` mostly leads to `f x' y'` and many goals, so pivots go first.
    """
    blocking = [v for v in _splittable(goal) if v.blocks_target + v.blocks_facts]
    blocking.sort(key=lambda variable: -variable.blocks_target)
    pivots = [variable for variable in blocking if variable.pivot]
    choices = (pivots, {"before_induction": not goal.inductions}), (blocking, {"not_pivots": True})
    for chosen, features in choices:
        if chosen and not any(variable.hidden for variable in chosen):
            splits = "".join(f"cases {variable.name} <;> " for variable in chosen[:_MOST_SPLITS])
            yield offer(f"{splits}{closer}", **features)


@rule("simp_all", when=lambda goal: goal.for_simp or goal.outline.laws)
def cases_then_simp(goal: Goal) -> Offers:
    return _split_all(goal, f"simp_all{listing(goal.for_simp)}")


@rule("grind", when=lambda goal: goal.for_grind or goal.outline.laws)
def cases_then_grind(goal: Goal) -> Offers:
    return _split_all(goal, f"grind{listing(goal.for_grind)}")


@rule("grind", when=lambda goal: not goal.inductions)
def recurrence(goal: Goal) -> Offers:
    """Powers, and sequences that hypotheses define, unfold at a successor as definitions do."""
    defined = any(fact.type.at_successor for fact in goal.facts)
    for variable in goal.variables:
        if variable.type.head == "Nat" and variable.in_target and (variable.in_exponent or defined):
            yield offer(f"induction {variable.name} <;> grind")


@rule("fun_induction")
def fun_induction(goal: Goal) -> Offers:
    for position, call in enumerate(goal.outline.calls):
        if call.recursive:
            features = {"on_terms": not call.on_variables, "inductions": goal.inductions}
            yield offer(f"fun_induction {call.text}", position=position, **features)


@rule("fun_induction", "grind", when=lambda goal: goal.own_definitions and not goal.inductions)
def fun_induction_then_grind(goal: Goal) -> Offers:
    for position, call in enumerate(goal.outline.calls):
        if call.recursive and call.on_variables:
            tactic = f"fun_induction {call.text} <;> grind{listing(goal.for_grind)}"
            yield offer(tactic, position=position)
            if goal.grind_laws:
                lemmas = listing([*goal.for_grind, *goal.grind_laws])
                yield offer(
                    f"fun_induction {call.text} <;> grind{lemmas}", position=position, laws=1
                )


@rule("fun_cases")
def fun_cases(goal: Goal) -> Offers:
    for position, call in enumerate(goal.outline.calls):
        features = {"on_terms": not call.on_variables, "recursive": call.recursive}
        yield offer(f"fun_cases {call.text}", position=position, **features)


def _alternatives(goal: Goal, variable: Local, tactic: str, options: str = "") -> str:
    name = variable.name
    if tactic == "cases" and not any(found.fields for found in variable.constructors):
        return f"cases {name}"
    cases = []
    for constructor in variable.constructors:
        stems = [name if field.recursive else field.name for field in constructor.fields]
        stems = ["x" if stem in ("head", "val") else stem for stem in stems]
        if tactic == "induction":
            stems += ["ih" for field in constructor.fields if field.recursive]
        cases.append((constructor.name, stems))
    return goal.alternatives(f"{tactic} {name}{options}", cases, name)
