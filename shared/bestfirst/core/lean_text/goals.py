"""A goal as Lean prints it, cut into its hypotheses and its target. It relies on layout alone."""

import re
from dataclasses import dataclass

_ENTRY_START = re.compile(r"\n(?=\S)")  # Lean indents the later lines of an entry
_HYPOTHESIS = re.compile(r"([^:]+?) :\s+(.*)", re.DOTALL)


@dataclass(frozen=True)
class PrintedGoal:
    hypotheses: list[tuple[str, str]]  # a name, and its type with any `:= value`
    target: str


def entries(state: str) -> list[str]:
    return _ENTRY_START.split(state)


def first_goal(state: str) -> PrintedGoal | None:
    hypotheses: list[tuple[str, str]] = []
    for entry in entries(state.strip()):
        if entry.startswith("⊢"):
            return PrintedGoal(hypotheses, entry[1:].strip())
        if found := _HYPOTHESIS.fullmatch(entry):
            hypotheses += [(name, found[2].strip()) for name in found[1].split()]
    return None
