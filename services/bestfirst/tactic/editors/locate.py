"""Finds a Lean state for an editor's goal: in the file that came with it, or by restating it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Source, State, Verifier
from bestfirst.core.lean_text.goals import PrintedGoal, first_goal

# The environment need not have the editor's own plug-in.
_PLUG_IN = re.compile(r"^import (LLMlean|LLMstep|LeanCopilot)\b.*$", re.MULTILINE)
_INACCESSIBLE = re.compile(r"✝([⁰¹²³⁴⁵⁶⁷⁸⁹]*)")
_STAND_IN = re.compile(r"_hidden[0-9]*✝[⁰¹²³⁴⁵⁶⁷⁸⁹]*")
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_LEVELS = re.compile(r"\b(?:Type|Sort) (\w+|\([^()]*\))")


@dataclass(frozen=True)
class Located:
    state: State
    goal: str


async def in_context(verifier: Verifier, blank: Source, context: str, goal: str) -> Located | None:
    text = _PLUG_IN.sub("", context) + "sorry\n"
    wanted = first_goal(goal)
    return await _last_hole(
        verifier, replace(blank, text=text), lambda found: not goal or _same(found, wanted)
    )


async def restated(verifier: Verifier, blank: Source, goal: str) -> Located | None:
    """Only if Lean prints it as it came, since printing drops information."""
    wanted = first_goal(goal)
    if wanted is None:
        return None
    source = replace(blank, text=restatement(wanted))
    return await _last_hole(verifier, source, lambda found: _same(found, wanted))


def restatement(goal: PrintedGoal) -> str:
    """`intro _` makes a name inaccessible again, so that no suggestion can depend on it."""
    texts = [text for _, text in goal.hypotheses] + [goal.target]
    levels = {
        word
        for text in texts
        for level in _LEVELS.findall(text)
        for word in re.findall(r"[^\W\d]\w*", level)
    } - {"max", "imax"}
    lines = ["set_option autoImplicit false"]
    lines += [f"universe {' '.join(sorted(levels))}"] if levels else []
    lines.append("example :")
    for name, text in goal.hypotheses:
        text = text.replace("\n", "\n    ")
        defined = " :=" in text and not text.startswith(("let ", "have ")) and "{" not in text
        lines.append(f"    let {name} : {text};" if defined else f"    ∀ ({name} : {text}),")
    lines.append("    " + goal.target.replace("\n", "\n    ") + " := by")
    if goal.hypotheses:
        names = ["_" if "✝" in name else name for name, _ in goal.hypotheses]
        lines.append(f"  intro {' '.join(names)}")
    text = "\n".join([*lines, "  sorry", ""])
    return _INACCESSIBLE.sub(lambda found: "_hidden" + found[1].translate(_DIGITS), text)


async def _last_hole(
    verifier: Verifier, source: Source, fits: Callable[[PrintedGoal | None], bool]
) -> Located | None:
    try:
        # The rest of the file is missing, so errors after the hole are to be expected.
        opened = await verifier.open(source)
    except BadRequestError:
        return None
    hole = opened.holes[-1] if opened.holes else None
    if hole and hole.line == source.text.count("\n"):
        for index, goal in hole.goals.items():
            if fits(first_goal(goal)):
                return Located(State(source, index), goal)
    return None


def _same(found: PrintedGoal | None, wanted: PrintedGoal | None) -> bool:
    def words(goal: PrintedGoal) -> list[str]:
        text = " ".join([*(f"{name} : {text}" for name, text in goal.hypotheses), goal.target])
        return _INACCESSIBLE.sub("✝", _STAND_IN.sub("✝", text)).split()

    return found is not None and wanted is not None and words(found) == words(wanted)
