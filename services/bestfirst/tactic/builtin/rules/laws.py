"""Steps that use the project's own theorems about the goal, all at once."""

from bestfirst.tactic.builtin.goal import Goal, listing
from bestfirst.tactic.builtin.rule import Offers, offer, rule

_MOST_LAWS = 16


def _simplifying(goal: Goal) -> list[str]:
    found = [law.name for law in goal.outline.laws if law.kind == "simplifying" and not law.simp]
    return found[:_MOST_LAWS]


@rule(when=_simplifying, brief=True)
def simp_laws(goal: Goal) -> Offers:
    yield offer(f"{goal.simp}{listing([*goal.for_simp, *_simplifying(goal)])}")


@rule("grind", when=lambda goal: goal.grind_laws)
def grind_laws(goal: Goal) -> Offers:
    """With all the definitions, with only those in the goal, and with none."""
    direct = [each.name for each in goal.own_definitions if each.direct and not each.reducible]
    folded = [*(law.name for law in goal.defining_laws if law.grind), *goal.outline.predicates]
    for position, names in enumerate([[*folded, *direct], goal.for_grind, folded]):
        chosen = set(names)
        lemmas = [*(name for name in goal.for_grind if name in chosen), *goal.grind_laws]
        yield offer(f"grind{listing(lemmas)}", position=position)


@rule("grind", when=lambda goal: goal.defining_laws and goal.grind_laws and goal.inductions)
def rearrange(goal: Goal) -> Offers:
    """What is left once sealed functions are computed. Their defining laws only slow `grind`."""
    yield offer(f"grind{listing(goal.grind_laws)}")
