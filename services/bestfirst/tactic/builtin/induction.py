"""Induction and case analysis, on the variables that keep definitions from unfolding."""

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.view import Scored, View, listing

# Taking these apart leads into their representation, away from the mathematics.
_OPAQUE = (
    "Int",
    "Rat",
    "Real",
    "Complex",
    "String",
    "Char",
    "BitVec",
    "Float",
    "Finset",
    "Multiset",
)
_NESTING_PENALTY = 1.3
_UNFOLD_FIRST = 0.8


def structural(view: View) -> Scored:
    """A goal that still unfolds is better split afterwards: the same steps are offered there."""
    for score, tactic in _by_variable(view):
        yield score - _UNFOLD_FIRST * view.outline.unfolds, tactic


def exhaustive(view: View) -> Scored:
    """Split all that blocks a definition, and simplify. This is how most inductive steps end."""
    blocking = [v for v in view.variables if _splittable(v) and v.blocks_target + v.blocks_facts]
    blocking.sort(key=lambda v: -v.blocks_target)
    own = view.own_definitions
    # Splitting the variables of `f x y` mostly leads to `f x' y'`, and to many goals.
    pivots = [v for v in blocking if v.pivot]
    for score, chosen in ((-0.5 if view.inductions else -1.2, pivots), (-2.4, blocking)):
        if own and chosen and not any(v.hidden for v in chosen):
            splits = "".join(f"cases {v.name} <;> " for v in chosen[:3])
            yield score, f"{splits}simp_all{listing(own)}"
            yield score - 1.3, f"{splits}grind{listing(own)}"


def recurrences(view: View) -> Scored:
    """Powers and sequences that hypotheses define unfold at a successor, as definitions do."""
    exponents = {word for power in view.outline.powers for word in power.exponent.split()}
    defined = any(fact.type.binders and "+ 1)" in fact.type.text for fact in view.facts)
    for variable in view.variables:
        wanted = variable.name in exponents or defined
        if variable.type.head == "Nat" and variable.in_target and wanted and not view.inductions:
            yield -1.3, f"induction {variable.name} <;> grind"


def _splittable(variable: Local) -> bool:
    head = variable.type.head
    return (
        bool(variable.constructors) and head not in _OPAQUE and not head.startswith(("UInt", "Int"))
    )


def _by_variable(view: View) -> Scored:
    for variable in view.variables:
        if not _splittable(variable) or not view.matters(variable):
            continue
        blocks = min(variable.blocks_target + 0.5 * variable.blocks_facts, 2)
        if not any(field.recursive for found in variable.constructors for field in found.fields):
            yield -1.4 + 0.3 * blocks, _alternatives(view, variable, "cases")
            continue
        score = -1.5 + 0.2 * blocks - 0.6 * (not view.inductions) if blocks else -3.0
        yield score, _alternatives(view, variable, "cases")
        score = (-1.4 + 0.2 * blocks if blocks else -2.3) - _NESTING_PENALTY * view.inductions
        others = [
            other.name
            for other in view.variables
            if other is not variable
            and other.in_target
            and other.constructors
            and other.name not in variable.mentions
            and variable.name not in other.mentions
        ]
        if others:
            general = f" generalizing {' '.join(others)}"
            yield score, _alternatives(view, variable, "induction", general)
        yield score - 0.7 * bool(others), _alternatives(view, variable, "induction")


def functional(view: View) -> Scored:
    for at, call in enumerate(view.outline.calls):
        score = -0.1 * at - (0 if call.on_variables else 1.2)
        if call.recursive:
            yield score - 1.5 - _NESTING_PENALTY * view.inductions, f"fun_induction {call.text}"
            if call.on_variables and view.own_definitions and not view.inductions:
                yield (
                    score - 0.9,
                    f"fun_induction {call.text} <;> grind{listing(view.own_definitions)}",
                )
        yield score - (3.0 if call.recursive else 1.6), f"fun_cases {call.text}"


def _alternatives(view: View, variable: Local, tactic: str, options: str = "") -> str:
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
        lines.append(f"| {' '.join([constructor.name, *view.fresh(stems, name)])} => ?_")
    return "\n".join(lines)
