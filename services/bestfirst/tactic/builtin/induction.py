"""Induction and case analysis, on the variables that keep definitions from unfolding."""

from bestfirst.core.outline import Local
from bestfirst.tactic.builtin.view import Scored, View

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


def structural(view: View) -> Scored:
    for variable in view.variables:
        if not variable.constructors or not view.matters(variable):
            continue
        if variable.type.head in _OPAQUE or variable.type.head.startswith(("UInt", "Int")):
            continue
        blocks = min(variable.blocks_target + 0.5 * variable.blocks_facts, 2)
        if not any(field.recursive for found in variable.constructors for field in found.fields):
            yield -1.4 + 0.3 * blocks, _alternatives(view, variable, "cases")
            continue
        yield (-1.5 + 0.2 * blocks if blocks else -3.0), _alternatives(view, variable, "cases")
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
