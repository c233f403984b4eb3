"""Reads a goal's text, to choose the next step. Lean checks whatever is chosen."""

import re
from collections.abc import Sequence

from bestfirst.core.lean_text.goals import first_goal
from bestfirst.search.graph.nodes import Node

_HYPOTHESIS = re.compile(r"(\w+_)?ih\d*✝?")
_EVERY_INDEX = re.compile(r"∀ \(\w+ : Nat\),[^∀]*\Z")
_BITS = re.compile(
    r"(?s)(?=.*(?:Int(?:8|16|32|64)|BitVec)).*(?:<<<|>>>|&&&|\|\|\||\^\^\^|\.toU?Int\d)"
)


def has_bits(node: Node) -> bool:
    return bool(_BITS.match(node.goal))


def named_in(goal: str, names: Sequence[str]) -> list[str]:
    """Those that the goal has, by their full names or as fields."""
    written = set(re.findall(r"[\w'!?.]+", goal))
    fields = {part for word in written.difference(names) for part in word.split(".")[1:]}
    return [name for name in names if name in written or name.split(".")[-1] in fields]


def target(node: Node) -> str:
    return node.goal.rpartition("⊢")[2]


def is_conjunction(text: str) -> bool:
    """Or an `↔`. Only what stands outside brackets counts."""
    while (shorter := re.sub(r"\([^()]*\)", "", text)) != text:
        text = shorter
    found = re.search(r"[∧↔∀∃∨→]", text)
    return bool(found and found[0] in "∧↔")


def induction_hypothesis(node: Node) -> tuple[str, str] | None:
    """The tactic that gives it a name, if it needs one, and that name."""
    goal = first_goal(node.goal)
    names = [name for name, _ in goal.hypotheses] if goal else []
    found = next((name for name in reversed(names) if _HYPOTHESIS.fullmatch(name)), None)
    if found is None or "✝" not in found:
        return ("", found) if found else None
    later = [name for name in names[names.index(found) + 1 :] if "✝" in name]
    name = next(each for at in range(len(names) + 1) if (each := f"ih{at or ''}") not in names)
    return f"rename_i {name}{' _' * len(later)}\n", name


def at_one_index(node: Node) -> str | None:
    """The tactic that takes a claim about every index, and the facts of that form, at one index.

    With no quantifier left, `grind` cannot go round in circles.
    """
    goal = first_goal(node.goal)
    if not (goal and _EVERY_INDEX.match(target(node).strip())):
        return None
    facts = [
        name for name, type_ in goal.hypotheses if _EVERY_INDEX.match(type_) and "✝" not in name
    ]
    index = unused_name(node, "k")
    return (
        "\n".join([f"intro {index}", *(f"specialize {name} {index}" for name in facts)])
        if facts
        else None
    )


def unused_name(node: Node, stem: str) -> str:
    goal = first_goal(node.goal)
    taken = {name for name, _ in goal.hypotheses} if goal else set()
    return next(name for at in range(len(taken) + 1) if (name := f"{stem}{at or ''}") not in taken)


def about_loops(node: Node) -> list[str]:
    """The hypotheses that speak of a `for` loop."""
    goal = first_goal(node.goal)
    facts = goal.hypotheses if goal else []
    return [name for name, type_ in facts if "forIn" in type_ and "✝" not in name]


def hidden_condition(node: Node) -> str | None:
    """That of a loop's first turn, where `split` would take a `match` around the loop instead."""
    before = " ".join(target(node).split()).partition("forIn")[0]
    found = re.search(r"\bmatch .*?\bif ((?:(?! : ).)*?) then ", before)
    return found[1] if found else None


def new_names(node: Node) -> dict[str, str]:
    """A name for each inaccessible variable."""
    goal = first_goal(node.goal)
    names = [name for name, _ in goal.hypotheses] if goal else []
    given: dict[str, str] = {}
    for name in (name for name in names if "✝" in name):
        stem, taken = name.partition("✝")[0].lstrip("_") or "x", {*names, *given.values()}
        options = (f"{stem}{number or ''}" for number in range(len(taken) + 1))
        given[name] = next(option for option in options if option not in taken)
    return given


def naming(node: Node) -> str | None:
    """The tactic that gives those names."""
    return f"rename_i {' '.join(given.values())}" if (given := new_names(node)) else None
