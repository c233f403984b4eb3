"""Finds the proof state at a place in a file: at a `sorry`, or inside any proof."""

from dataclasses import dataclass, replace

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Lean, Source, State, Verifier
from bestfirst.core.lean_text.tokens import Lines, normalised


@dataclass(frozen=True)
class Place:
    state: State
    goal: str


async def at_line(verifier: Verifier, source: Source, line: int | None) -> Place:
    """Before the first step that begins on the line. With no line, at the first `sorry`."""
    opened = await verifier.open(source)
    holes = [hole for hole in opened.holes if hole.goals and line in (None, hole.line)]
    text = normalised(source.text)
    if holes and (line is None or text.split("\n")[line - 1].strip(" ·") == "sorry"):
        return _first_goal(source, holes[0].goals)
    command = next((c for c in opened.commands if line and c.line <= line <= c.end_line), None)
    if not (line and command and command.proof):
        if holes:
            return _first_goal(source, holes[0].goals)
        raise BadRequestError(
            opened.problem
            if line is None and opened.problem
            else f"Line {line} is in no theorem, and has no `sorry`."
        )
    lines = Lines(text)
    start, stop = lines.offset(*command.proof), lines.offset(command.end_line, command.end_column)
    masked = replace(source, text=text[:start] + ":= " * (text[start] == "|") + "sorry\n")
    if not (
        roots := [hole.goals for hole in (await verifier.open(masked)).holes[-1:] if hole.goals]
    ):
        raise BadRequestError(f"Lean rejects the statement on line {command.line}.")
    root, margin = _first_goal(masked, roots[0]), command.proof[1]
    if line < command.proof[0]:
        return root
    offset = max(lines.offset(line) - start + margin, 0)
    found = await in_proof(verifier, root, " " * margin + text[start:stop], offset)
    return found or (_first_goal(source, holes[0].goals) if holes else root)


async def in_proof(lean: Lean, root: Place, proof: str, offset: int) -> Place | None:
    """Before the first step of this proof of the root that begins at the offset, or after it."""
    probe = await questions.probe(lean, root.state, proof, questions.WHOLE_PROOF)
    starts = [step.start for block in (probe.blocks if probe else ()) for step in block.steps]
    if (start := min((each for each in starts if each >= offset), default=None)) is None:
        return None
    column = start - proof.rfind("\n", 0, start) - 1
    marked = f"{proof[:start]}sorry\n{' ' * column}{proof[start:]}"
    probe = await questions.probe(lean, root.state, marked, questions.WHOLE_PROOF)
    for number, gap in enumerate(probe.gaps if probe else ()):
        if gap.span.start == start:
            return Place(questions.gap_state(root.state, marked, number), gap.goal)
    raise BadRequestError(
        "Lean does not reach that step: an earlier one fails, or closes the goal."
    )


async def at_end(verifier: Verifier, source: Source, line: int | None = None) -> Place:
    """A state that has the file's declarations in scope: those above the line, or else all."""
    text = normalised(source.text)
    commands = (await verifier.open(source)).commands if line else []
    if first := next((each.line for each in commands if line and each.end_line >= line), None):
        text = text[: Lines(text).offset(first)]
    longer = replace(source, text=f"{text}\nexample : True := sorry\n")
    opened = await verifier.open(longer)
    if not (opened.holes and opened.holes[-1].goals):
        raise BadRequestError(opened.problem or "Lean does not get to the end of the file.")
    return _first_goal(longer, opened.holes[-1].goals)


def _first_goal(source: Source, goals: dict[int, str]) -> Place:
    return Place(State(source, min(goals)), goals[min(goals)])
