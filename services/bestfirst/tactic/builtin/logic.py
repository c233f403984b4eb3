"""Steps that follow the connectives of the target and of the hypotheses."""

from bestfirst.core.contracts.outline import Local
from bestfirst.tactic.builtin.view import Scored, View, listing

_RECENT_FACTS = 8


def introductions(view: View) -> Scored:
    target = view.target
    if target.binders:
        yield -0.15, f"intro {' '.join(view.fresh(target.binders))}"
    elif target.head in ("Not", "Ne"):
        yield -1.0, f"intro {view.fresh('h')[0]}"
    elif target.head == "let":
        yield -0.6, f"intro {view.fresh('x')[0]}"
    elif target.head in ("And", "Iff"):
        yield -0.6, "constructor"
    elif target.head == "Or":
        yield -1.8, "left"
        yield -1.8, "right"
    elif target.head in ("Exists", "Dvd.dvd"):
        yield from _witnesses(view)
    elif view.outline.constructors and target.head not in ("Eq", "False"):
        yield -1.6, "constructor"
        if len(view.outline.constructors) > 1:
            for constructor in view.outline.constructors:
                yield -2.4, f"apply {target.head}.{constructor.name}"
    elif target.head != "Eq":
        yield -3.0, f"intro {view.fresh('x')[0]}"
    if target.head == "Eq":
        name = view.fresh("x")[0]
        if target.carrier in ("→", "∀"):
            yield -0.5, f"funext {name}"
        elif target.carrier not in ("Nat", "Int", "Bool", "Rat", "Real"):
            yield -3.2, f"ext {name}"
        yield -3.0, "congr 1"
    if target.branches:
        yield -0.7, "split"


def _witnesses(view: View) -> Scored:
    terms = [variable.name for variable in view.variables][-4:]
    numbers = dict.fromkeys([0, 1, 2, *view.outline.numerals[:4], 3, 4, 5])
    for at, term in enumerate([*terms, *map(str, numbers)]):
        yield -2.0 - 0.1 * at, f"refine ⟨{term}, ?_⟩"
    for variable in view.variables[-3:]:
        if variable.type.head in ("Nat", "Int"):
            yield -2.6, f"refine ⟨{variable.name} + 1, ?_⟩"
    yield -2.4, "exact ⟨_, rfl⟩"
    yield -3.2, "constructor"


def hypotheses(view: View) -> Scored:
    for fact in view.facts[-_RECENT_FACTS:]:
        yield from _eliminations(view, fact)
        yield from _uses(view, fact)
    if any(fact.type.head == "Eq" for fact in view.facts):
        yield -1.3, "subst_vars"


def _eliminations(view: View, fact: Local) -> Scored:
    name, head = fact.name, fact.type.head
    if head == "And":
        yield -1.2, f"obtain ⟨{', '.join(view.fresh([name, name], name))}⟩ := {name}"
    elif head in ("Exists", "Dvd.dvd"):
        score = -0.7 if head == "Exists" else -1.8
        yield score, f"obtain ⟨{', '.join(view.fresh(['k', name], name))}⟩ := {name}"
    elif head == "Or":
        if (cases := fact.type.text.count(" ∨ ") + 1) > 2:  # more than `grind` will split
            values = any(fact.type.text.startswith(f"{v.name} = ") for v in view.variables)
            yield -0.9, f"rcases {name} with {' | '.join([name] * cases)}"
            if values:
                yield -0.01, f"rcases {name} with {' | '.join(['rfl'] * cases)}"
        yield -0.9 - (cases > 2), f"rcases {name} with {name} | {name}"
    elif fact.constructors and head not in (
        "Eq",
        "Iff",
        "True",
        "LE.le",
        "LT.lt",
        "GE.ge",
        "GT.gt",
    ):
        yield -1.6, f"cases {name}"
        if any(field.recursive for found in fact.constructors for field in found.fields):
            yield -1.3 - view.inductions, f"induction {name}"
    if fact.type.branches:
        yield -1.6, f"split at {name}"


def _uses(view: View, fact: Local) -> Scored:
    name, conclusion = fact.name, fact.type.conclusion
    if conclusion in ("Eq", "Iff"):
        bonus = 0.8 if name.startswith("ih") else 0
        yield -2.4 + bonus, f"rw [{name}]"
        yield -2.8 + bonus, f"rw [← {name}]"
        if bonus:
            yield -2.4, f"simp{listing([*view.own_definitions, f'← {name}'])}"
    negates = conclusion in ("Not", "Ne") and view.target.head == "False"
    if negates or (fact.type.binders and conclusion == view.target.head):
        yield -1.9, f"apply {name}"
