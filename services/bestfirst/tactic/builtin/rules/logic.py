"""Steps that follow the connectives of the target."""

from bestfirst.tactic.builtin.goal import Goal
from bestfirst.tactic.builtin.rule import Condition, Offers, fixed_rule, offer, rule

_EXISTENTIALS = ("Exists", "Dvd.dvd")
_CONNECTIVES = ("Not", "Ne", "let", "And", "Iff", "Or", "Eq", *_EXISTENTIALS)
_TESTED_WITNESSES = 2
_WITHOUT_EXTENSIONALITY = ("→", "∀", "Nat", "Int", "Bool", "Rat", "Real")


def _head_is(*heads: str) -> Condition:
    return lambda goal: goal.target.head in heads


def _is_atom(goal: Goal) -> bool:
    return not goal.target.binders and goal.target.head not in _CONNECTIVES


def _is_inductive(goal: Goal) -> bool:
    return _is_atom(goal) and bool(goal.outline.constructors)


@rule(when=lambda goal: goal.target.binders)
def intro(goal: Goal) -> Offers:
    yield offer(f"intro {' '.join(goal.fresh(goal.target.binders))}")


@rule(when=_head_is("Not", "Ne"))
def intro_negation(goal: Goal) -> Offers:
    yield offer(f"intro {goal.fresh('h')[0]}")


@rule(when=_head_is("let"))
def intro_let(goal: Goal) -> Offers:
    yield offer(f"intro {goal.fresh('x')[0]}")


@rule(when=lambda goal: _is_atom(goal) and not _is_inductive(goal))
def intro_hidden(goal: Goal) -> Offers:
    """A definition may unfold to a `∀`."""
    yield offer(f"intro {goal.fresh('x')[0]}")


fixed_rule("conjunction", "constructor", when=_head_is("And", "Iff"))
fixed_rule("left", "left", when=_head_is("Or"))
fixed_rule("right", "right", when=_head_is("Or"))
fixed_rule("split", "split", when=lambda goal: goal.target.branches)
fixed_rule("congr", "congr 1", when=_head_is("Eq"))


@rule(when=_is_inductive)
def constructor(goal: Goal) -> Offers:
    """Where Lean has `constructor!`, the plain one warns if several constructors fit."""
    several = len(goal.outline.constructors) > 1
    yield offer("constructor!" if several and "constructor!" in goal.tactics else "constructor")


@rule(when=lambda goal: goal.facts and not goal.target.binders and goal.target.head != "False")
def by_contradiction(goal: Goal) -> Offers:
    """The negated goal may bound a variable, or meet a negated hypothesis."""
    if goal.target.head not in ("Not", "Ne"):
        yield offer(f"refine Classical.byContradiction fun {goal.fresh('h')[0]} => ?_")


@rule(when=lambda goal: _is_inductive(goal) and len(goal.outline.constructors) > 1)
def apply_constructor(goal: Goal) -> Offers:
    for constructor in goal.outline.constructors:
        yield offer(f"apply {goal.target.head}.{constructor.name}")


@rule("funext", when=lambda goal: goal.target.head == "Eq" and goal.target.carrier in ("→", "∀"))
def funext(goal: Goal) -> Offers:
    yield offer(f"funext {goal.fresh('x')[0]}")


@rule("ext", when=_head_is("Eq"))
def ext(goal: Goal) -> Offers:
    if goal.target.carrier not in _WITHOUT_EXTENSIONALITY:
        yield offer(f"ext {goal.fresh('x')[0]}")
        yield offer("ext1")


@rule("witness?", when=_head_is(*_EXISTENTIALS))
def tested_witness(goal: Goal) -> Offers:
    """Small values and terms in scope, of which Lean picks those that pass tests."""
    yield from (offer(f"witness? {at}", position=at) for at in range(_TESTED_WITNESSES))


@rule(when=_head_is(*_EXISTENTIALS))
def witness(goal: Goal) -> Offers:
    """For a claim that cannot be tested."""
    terms = [variable.name for variable in goal.variables][-4:]
    for position, term in enumerate([*terms, "0", "1"]):
        yield offer(f"refine ⟨{term}, ?_⟩", position=position)


fixed_rule("witness_open", "apply Exists.intro", when=_head_is(*_EXISTENTIALS))


@rule(when=lambda goal: goal.outline.is_data and goal.target.head not in ("∀", "→"))
def any_value(goal: Goal) -> Offers:
    """For a witness that no other goal has determined."""
    terms = [v.name for v in goal.variables if v.type.head == goal.target.head][-1:]
    yield from (offer(f"exact {term}") for term in (*terms, "default"))
