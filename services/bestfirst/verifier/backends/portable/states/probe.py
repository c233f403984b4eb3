"""Runs a whole proof on a state, and reads the steps of a plan, as the worker's `Core/` does."""

import re
from dataclasses import dataclass

from bestfirst.core.contracts.probe import Gap, Message, Probe, Span
from bestfirst.core.contracts.questions import ReadStep
from bestfirst.core.lean_text.blocks import Structure
from bestfirst.core.lean_text.commands import Declaration
from bestfirst.core.lean_text.tokens import is_balanced, tokens_of
from bestfirst.verifier.backends.portable.refusals import why_no_proof
from bestfirst.verifier.backends.portable.server import Note
from bestfirst.verifier.backends.portable.states.cursor import Cursor, survey
from bestfirst.verifier.backends.portable.states.steps import Reached, Steps

_GIVES_UP = ("admit", "stop")
_SYNTAX_ERROR = re.compile(r"unexpected |expected |unknown tactic|unterminated |missing end of")


@dataclass(frozen=True)
class Probed:
    probe: Probe
    gaps: list[Cursor]


def _unread(reason: str) -> Probed:
    return Probed(Probe(parsed=False, errors=[Message(span=Span(0, 0), message=reason)]), [])


async def probe(steps: Steps, state: Reached, text: str, seconds: float) -> Probed:
    """The text keeps its own columns, since brackets lift Lean's rules on them."""
    if reason := why_no_proof(text):
        return _unread(reason)
    tokens = tokens_of(text)
    start = state.cursor.then("exact (@fun" if text.lstrip().startswith("|") else "exact (").before
    whole, first = f"{start}{text}\n)\n{state.cursor.after}", len(start)
    if (notes := await steps.within(state, whole, seconds)) is None:
        return _unread("It takes too long.")

    def message(note: Note) -> Message:
        places = (min(max(at - first, 0), len(text)) for at in (note.start, note.stop))
        return Message(span=Span(*places), message=note.text)

    errors = [message(note) for note in state.new_errors(notes, first + len(text))]
    if unparsed := [error for error in errors if _SYNTAX_ERROR.match(error.message)]:
        return Probed(Probe(parsed=False, errors=unparsed[:1]), [])
    errors += [
        Message(span=Span(token.start, token.stop), message=f"`{token.text}` gives up the proof")
        for token in tokens
        if token.text in _GIVES_UP
    ]
    moved = [t._replace(start=t.start + first, stop=t.stop + first) for t in tokens]
    sorries = await survey(steps.server, whole, [t for t in moved if t.text == "sorry"])
    structure = Structure(tokens)
    found = Probe(
        parsed=True,
        errors=errors,
        warnings=[message(n) for n in notes if n.severity == "warning" and n.start >= first],
        blocks=structure.blocks,
        cases=structure.cases,
        terms=structure.terms,
        arguments=structure.arguments,
    )
    cursors = []
    for each in sorries:
        span = Span(each.token.start - first, each.token.stop - first)
        if not each.is_tactic:
            found.term_sorries.append(span)
        elif each.is_reachable:
            found.gaps += [
                Gap(span=span, goal=g, key="", is_proof=each.is_proof) for g in each.goals
            ]
            cursors += [Cursor.at(whole, each, goal) for goal in range(len(each.goals))]
        elif each.goals:
            found.errors.append(Message(span=span, message="its goals cannot be told apart"))
    return Probed(found, cursors)


def read_step(text: str) -> ReadStep:
    """Lean finds any other fault of the statement when the step is run."""
    tokens = tokens_of(text)
    if not tokens or tokens[0].text != "have":
        return ReadStep(error="expected `have`")
    step = Declaration([tokens[0]._replace(text="theorem"), *tokens[1:]], "")
    signature = tokens[step.signature_at : step.value_at]
    if not (is_balanced(signature) and any(t.text == ":" and not t.depth for t in signature[:-1])):
        return ReadStep(error="expected `:` and a statement")
    start, stop = signature[0].start, signature[-1].stop
    return ReadStep(name=step.name, signature=text[start:stop], rest=text[stop:])
