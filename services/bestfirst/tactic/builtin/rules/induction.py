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


@rule()
def induction(goal: Goal) -> Offers:
    for variable in _subjects(goal, recursive=True):
        features = {"blocks": _blocks(variable), "blocks_nothing": not _blocks(variable)}
        features |= {"inductions": goal.inductions, "unfolds": goal.outline.unfolds}
        others = [
            other.name
            for other in goal.variables
            if other is not variable
            and other.in_target
            and other.constructors
            and other.name not in variable.mentions
            and variable.name not in other.mentions
        ]
        if others:
            general = f" generalizing {' '.join(others)}"
            yield offer(_alternatives(goal, variable, "induction", general), **features)
        tactic = _alternatives(goal, variable, "induction")
        yield offer(tactic, fixes_others=bool(others), **features)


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
            yield offer(f"{splits}{closer}{listing(goal.own_definitions)}", **features)


@rule("simp_all", when=lambda goal: goal.own_definitions)
def cases_then_simp(goal: Goal) -> Offers:
    return _split_all(goal, "simp_all")


@rule("grind", when=lambda goal: goal.own_definitions)
def cases_then_grind(goal: Goal) -> Offers:
    return _split_all(goal, "grind")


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
            tactic = f"fun_induction {call.text} <;> grind{listing(goal.own_definitions)}"
            yield offer(tactic, position=position)


@rule("fun_cases")
def fun_cases(goal: Goal) -> Offers:
    for position, call in enumerate(goal.outline.calls):
        features = {"on_terms": not call.on_variables, "recursive": call.recursive}
        yield offer(f"fun_cases {call.text}", position=position, **features)


def _alternatives(goal: Goal, variable: Local, tactic: str, options: str = "") -> str:
    """The tactic with a name for all that it introduces, and each proof left as `?_`."""
    name = variable.name
    if tactic == "cases" and not any(found.fields for found in variable.constructors):
        return f"cases {name}"
    lines = [f"{tactic} {name}{options} with"]
    for constructor in variable.constructors:
        stems = [name if field.recursive else field.name for field in constructor.fields]
        stems = ["x" if stem in ("head", "val") else stem for stem in stems]
        if tactic == "induction":
            stems += ["ih" for field in constructor.fields if field.recursive]
        lines.append(f"| {' '.join([constructor.name, *goal.fresh(stems, name)])} => ?_")
    return "\n".join(lines)
