"""The undeclared names that `autoImplicit` turned into variables, and what to say about them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# What to write in the place of each, without Mathlib.
NUMBER_SETS = {"ℕ": "Nat", "ℤ": "Int", "ℚ": "Rat", "ℝ": None, "ℂ": None}
# The names that Lean binds even with `relaxedAutoImplicit` off.
_ORDINARY = re.compile(r".[0-9₀-₉ₐ-ₜᵢ-ᵪⱼ_']*")


class AutoBound(NamedTuple):
    line: int
    name: str


def number_set_problem(found: Iterable[AutoBound]) -> str | None:
    """Nobody means `ℕ` as a variable."""
    for line, name in found:
        if name in NUMBER_SETS:
            core = NUMBER_SETS[name]
            advice = f"Write `{core}`, or import Mathlib." if core else "Import Mathlib for it."
            return f"{_made_variable(line, name)} {advice}"
    return None


def typo_warnings(found: Iterable[AutoBound]) -> list[str]:
    """One for each name that may be misspelt, at its first line."""
    lines: dict[str, int] = {}
    for line, name in sorted(found):
        lines.setdefault(name, line)
    return [
        f"{_made_variable(line, name)} If it is a typo, this is not the statement that you meant."
        for name, line in lines.items()
        if not _ORDINARY.fullmatch(name)
    ]


def _made_variable(line: int, name: str) -> str:
    return f"Line {line}: `{name}` is not declared, so autoImplicit made it a variable."
