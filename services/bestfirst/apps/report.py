"""The one wording of a result, for the terminal, MCP, the tactic and `bench`.

It imports only the standard library, since the tactic waits for these imports on every use.
"""

import difflib
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bestfirst.core.contracts.jobs import Edit, Hole

_LONGEST_EDIT = 80
_LEFT = {
    "conditional": "rests on a sorry",
    "not_proved": "not proved",
    "refuted": "false",
    "skipped": "left",
}


def outcome(hole: "Hole") -> str:
    if hole.status == "proved":
        return "repaired" if hole.repair else "filled"
    return _LEFT.get(hole.status, hole.status)


def verdict(hole: "Hole") -> str:
    """The outcome, with its reason."""
    reason = hole.reason or ""
    if hole.counterexample and hole.status != "refuted":
        reason += " The statement may still be true: change the steps before this goal."
    return f"{outcome(hole)}. {reason}".strip()


def details(hole: "Hole") -> str:
    """What a repair has changed, or where the search was stuck."""
    if hole.repair and hole.repair.replacement:
        if hole.repair.replacement == hole.repair.original:
            return "Its proof stays, under an option."
        old, new = hole.repair.original.split("\n"), hole.repair.replacement.split("\n")
        was = [f"Lean said: {hole.repair.error.splitlines()[0]}"] if hole.repair.error else []
        return "\n".join(was + [line for line in difflib.ndiff(old, new) if line[0] in "+-"])
    return dead_end(hole.open_goals, hole.partial_proof, hole.open_steps)


def change(edit: "Edit") -> str:
    """An upgrade's edit, on one line."""
    old, new = (
        textwrap.shorten(text, _LONGEST_EDIT, placeholder=" …") for text in (edit.old, edit.new)
    )
    if old and new:
        return f"{old} → {new}"
    return (
        f"added {new}"
        if new
        else f"removed {edit.declaration if edit.kind == 'duplicate' else old}"
    )


def dead_end(
    open_goals: Sequence[str], partial_proof: str | None, open_steps: Sequence[Sequence[str]] = ()
) -> str:
    parts = []
    for goal, steps in zip_longest(open_goals, open_steps[: len(open_goals)]):
        parts += [("After", "\n".join(steps or ())), ("Stuck at", goal)]
    parts.append(("The proof so far", partial_proof or ""))
    return "\n".join(f"{title}:\n{indented(text)}" for title, text in parts if text)


def progress(statuses: Sequence[str], tactics: int) -> str:
    """Of a running job, from its holes' statuses."""
    holes = [status for status in statuses if status != "skipped"]
    if not holes:
        return "Loading"
    stage = "Searching" if "searching" in holes else "Checking"
    found = sum(status in ("found", "proved") for status in holes)
    return f"{stage}: {found} of {len(holes)} found, {tactics} tactics tried"


def diff(name: str, old: str, new: str) -> str:
    """As `git apply` takes it."""
    lines = difflib.unified_diff(lines_of(old), lines_of(new), f"a/{name}", f"b/{name}")
    return "".join(x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)


def lines_of(text: str) -> list[str]:
    """With their ends. As in Lean, only LF ends a line."""
    *whole, last = text.split("\n")
    return [*(f"{line}\n" for line in whole), *([last] if last else [])]


def indented(text: str) -> str:
    return textwrap.indent(text, "  ")
