"""Tells a model what came of its draft."""

from bestfirst.core.contracts.planner import OpenGap, Turn
from bestfirst.core.tools import wording

_MOST_ERRORS = 8
_MOST_GAPS = 6
_MOST_NAMES = 4  # for each one that was made up
_LINES_BEFORE = 3


def feedback(turn: Turn) -> str:
    parts = []
    if turn.errors:
        parts.append(
            f"Lean rejects it. Each place is marked <error></error>.\n\n{marked_errors(turn)}"
        )
    for name, real in turn.real_names.items():
        statements = "\n".join(each.statement for each in real[:_MOST_NAMES])
        advice = f" These do:\n```lean\n{statements}\n```" if real else ""
        parts.append(f"`{name}` does not exist.{advice}")
    if turn.refusal:
        parts.append(f"The proof does not count: {wording.message(turn.refusal)}")
    if turn.sketch and turn.gaps:
        parts.append(
            f"After repair and search, Lean accepts this much:\n```lean\n{turn.sketch}\n```"
        )
        parts += [_gap(number, gap) for number, gap in enumerate(turn.gaps[:_MOST_GAPS], 1)]
    parts.append("Write the whole proof again, in one Lean code block at the end of your answer.")
    return "\n\n".join(parts)


def marked_errors(turn: Turn) -> str:
    """Each error below its own lines, with its span between tags."""
    text, shown = turn.proof, []
    for number, error in enumerate(turn.errors[:_MOST_ERRORS], 1):
        start, stop = error.span
        before = "\n".join(text[:start].split("\n")[-_LINES_BEFORE - 1 :])
        inside = text[start:stop].split("\n")
        span = "\n".join(inside if len(inside) <= _LINES_BEFORE else [inside[0], "  …"])
        code = f"{before}<error>{span}</error>{text[stop:].partition(chr(10))[0]}"
        message = wording.message(error.message)
        shown.append(
            f"Error {number}:\n\nCorresponding Code:\n```lean4\n{code}\n```\n\n"
            f"Error Message: {message}"
        )
    return "\n\n".join(shown) or f"Error Message: {turn.refusal or 'The proof uses `sorry`.'}"


def _gap(number: int, gap: OpenGap) -> str:
    text = f"Open goal {number}:\n```\n{wording.goal(gap.goal)}\n```"
    if gap.counterexample:
        return f"{text}\nIt is false. A counterexample: {gap.counterexample}"
    return (
        f"{text}\nThe prover was left with:\n```\n{wording.goal(gap.stuck)}\n```"
        if gap.stuck
        else text
    )
