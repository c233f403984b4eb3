"""The tools that change nothing. Each gives a short text for a model to read."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import (
    Lean,
    Outcome,
    RunOptions,
    Source,
    State,
    Step,
    Verifier,
)
from bestfirst.core.lean_text.commands import commands_of
from bestfirst.core.lean_text.generated import code_refusal
from bestfirst.core.lean_text.tokens import NAME, normalised
from bestfirst.core.tools import wording
from bestfirst.core.tools.places import Place

_MOST_GOALS = 6
_MOST_LEMMAS = 8  # of a kind
_LONGEST_ECHO = 60
_PROJECTION = re.compile(r"(?:\.(?:mp|mpr|symm|\d+))+\Z")


async def messages(verifier: Verifier, source: Source) -> str:
    """Lean's errors and warnings on a file, and the goal of each `sorry`."""
    opened = await verifier.open(source)
    holes = [(hole, goal) for hole in opened.holes for goal in hole.goals.values()]
    parts = wording.diagnostics(opened.diagnostics) + [
        f"Line {hole.line}, {hole.name}: `sorry` for\n{wording.goal(goal)}"
        for hole, goal in holes[:_MOST_GOALS]
    ]
    if lines := dict.fromkeys(str(hole.line) for hole, _ in holes[_MOST_GOALS:]):
        parts.append(f"More goals are open, on these lines: {', '.join(lines)}.")
    return "\n\n".join(parts) or "Lean has no message, and there is no `sorry`."


async def try_tactics(
    lean: Lean, place: Place, tactics: Sequence[str], *, by_user: bool = False
) -> str:
    """The goal, and what each tactic leaves of it."""
    options = RunOptions(split=False, errors=True, by_user=by_user)
    steps = await lean.run(place.state, tactics, options) if tactics else []
    return "\n\n".join([f"Goal:\n{wording.goal(place.goal)}", *map(_outcome, tactics, steps)])


async def run_code(verifier: Verifier, source: Source, code: str) -> str:
    """Lean's output on scratch code that follows the source. Without a sandbox it may run none."""
    above = normalised(source.text).rstrip("\n") + "\n" if source.text.strip() else ""
    is_open = (await verifier.open(replace(source, text=above or "\n"))).no_sandbox
    if is_open and (refusal := code_refusal(code)):
        raise BadRequestError(f"Lean has no sandbox here. {refusal}.")
    opened, first = await verifier.open(replace(source, text=above + code)), above.count("\n") + 1
    own = [each for each in opened.diagnostics if each.line >= first or not opened.commands]
    goals = [goal for hole in opened.holes if hole.line >= first for goal in hole.goals.values()]
    parts = wording.diagnostics(own, first)
    parts += [f"`sorry` for\n{wording.goal(goal)}" for goal in goals[:_MOST_GOALS]]
    return "\n".join(parts) or "Lean accepts it, and prints nothing."


async def look_up(lean: Lean, state: State, name: str) -> str:
    """A declaration's statement, doc and source, or else the names that are like this one."""
    name = _PROJECTION.sub("", name.strip())
    if found := await questions.declaration(lean, state, name):
        return found
    similar = await questions.similar_names(lean, state, name)
    return "\n".join(
        [
            f"`{name}` does not exist." + " These do:" * bool(similar),
            *(s.statement for s in similar),
        ]
    )


def outline(text: str) -> str:
    """Each declaration's line and statement."""
    text, lines = normalised(text), []
    for declaration in (each for command in commands_of(text) for each in command.declarations):
        tokens = declaration.tokens[: declaration.value_at]
        statement = " ".join(text[tokens[0].start : tokens[-1].stop].split())
        is_open = any(token.text == "sorry" for token in declaration.tokens)
        lines.append(
            f"{text.count(chr(10), 0, tokens[0].start) + 1}: {statement}" + "  -- sorry" * is_open
        )
    return "\n".join(lines) or "It declares nothing."


async def lemmas_like(lean: Lean, state: State, query: str) -> str:
    """Theorems by a pattern such as `_ ++ [] = _`, by words of their names, or by a name."""
    found = await questions.matching(lean, state, query)
    if NAME.fullmatch(query.strip()) and len(found) < _MOST_LEMMAS:
        similar = await questions.similar_names(lean, state, _PROJECTION.sub("", query.strip()))
        found += [each.statement for each in similar]
    return "\n".join(dict.fromkeys(found)) or "None was found. Try fewer words, or more `_`."


async def lemmas_for(lean: Lean, state: State) -> str:
    """The project's theorems about the goal's definitions, and then those that fit the goal."""
    own = (await questions.background(lean, state, ())).lemmas[:_MOST_LEMMAS]
    found = await questions.premises(lean, state)
    fitting = sorted(found.steps, key=lambda step: (not step.closes, -step.relevance))
    names = [each.name for each in (*fitting[:_MOST_LEMMAS], *found.related[: _MOST_LEMMAS // 2])]
    selected = (await questions.background(lean, state, names)).lemmas[: len(set(names))]
    return "\n".join(dict.fromkeys([*own, *selected])) or "None fits. Unfold a definition first."


def _outcome(tactic: str, step: Step) -> str:
    """A long block is not repeated. A tactic that has searched gives what it found."""
    shown = (
        step.tactic
        if step.tactic != tactic
        else textwrap.shorten(tactic, _LONGEST_ECHO, placeholder=" …")
    )
    if step.outcome is Outcome.CLOSED:
        return f"`{shown}`: closes the goal"
    goals = [goal for text in step.goals for goal in text.split("\n\n")]
    more = "\n\n".join(map(wording.goal, goals[:_MOST_GOALS])) or wording.message(step.error or "")
    outcome = Outcome.ERROR if step.outcome is Outcome.CRASH else step.outcome
    return f"`{shown}`: {outcome}\n{textwrap.indent(more, '  ')}".rstrip()
