"""Makes a `Document` of a text that Lean has read."""

import re
from collections.abc import Iterator, Sequence

from bestfirst.core.contracts.verifier import ProofKind
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.verifier.backends.portable.commands import Command, Declaration, Span
from bestfirst.verifier.backends.portable.server import Note
from bestfirst.verifier.backends.portable.states.cursor import Sorry
from bestfirst.verifier.backends.portable.text import Text
from bestfirst.verifier.document import document
from bestfirst.verifier.document.document import (
    Concealed,
    Document,
    Hole,
    Owner,
    ProofText,
    Role,
    Slot,
)

_USES_SORRY = re.compile(r"declaration uses .sorry")
_GIVES_UP = ("tacticAdmit", "tacticStop_")


def document_of(text: Text, sorries: Sequence[Sorry] = ()) -> Document:
    own: list[list[Sorry]] = [[] for _ in text.commands]
    for each in sorries:
        own[text.command_at(each.token.start)].append(each)
    commands = [_command(text, *pair) for pair in zip(text.commands, own, strict=True)]
    failed = {at for at, command in enumerate(commands) if command.errors}
    for at, command in enumerate(commands):
        command.rests_on_error = bool(failed and command.holes and failed & text.reached_from(at))
    return Document(commands=commands, completion=text.completion)


def _command(text: Text, command: Command, sorries: list[Sorry]) -> document.Command:
    """Its terms tell whether it uses `sorry`, since an option can silence Lean's warning."""
    notes = [n for n in command.notes if n.severity != "warning" or not _USES_SORRY.match(n.text)]
    if command.keyword == "#exit":
        notes = [Note(command.start, command.start, "error", "Lean reads nothing after `#exit`")]
    faults = [note.start for note in notes if note.severity == "error"]
    notes = [*command.syntax_errors, *notes]
    errors = [note for note in notes if note.severity == "error"]
    uses_sorry = any(constant.has_sorry for constant in command.constants)
    giving_up = command.spans(*_GIVES_UP) if uses_sorry else []
    hidden = uses_sorry and not (errors or giving_up or command.sorries)
    faults += [span.start for span in giving_up]
    stop = text.place(command.stop)
    last = command.declarations[-1] if command.declarations else None
    return document.Command(
        key="",
        skipped=False,
        first_line=text.place(command.start).line,
        last_line=stop.line,
        last_column=stop.column,
        names=[each.name for each in command.named if not each.is_example],
        holes=[_hole(text, command, each, uses_sorry or bool(errors)) for each in sorries],
        diagnostics=[_diagnostic(text, note) for note in notes],
        auto_bound=list(dict.fromkeys(command.auto_bound)),
        rests_on_error=False,
        warns_of_sorry=uses_sorry and not errors,
        waits_for_holes=bool(errors)
        and not (command.declarations or command.syntax_errors)
        and all("sorry" in error.text for error in errors),
        concealed=[
            Concealed(**vars(text.place(span.start)), text=text.body[span.start : span.stop])
            for span in ([(last and last.proof) or command.span] if hidden else giving_up)
        ],
        proof=_whole_proof(text, last) if last else None,
        broken=[proof for each in command.declarations for proof in _broken(text, each, faults)],
        syntax_errors=[text.place(note.start) for note in command.syntax_errors],
    )


def _diagnostic(text: Text, note: Note) -> Diagnostic:
    start, stop = text.place(note.start), text.place(note.stop)
    places = vars(start) | {"end_line": stop.line, "end_column": stop.column}
    return Diagnostic.model_validate(places | {"severity": note.severity, "message": note.text})


def _proof_text(text: Text, kind: ProofKind, span: Span) -> ProofText:
    return ProofText(kind=kind, start=text.place(span.start), stop=text.place(span.stop))


def _whole_proof(text: Text, declaration: Declaration) -> ProofText | None:
    if not (declaration.is_theorem and declaration.proof):
        return None
    return _proof_text(text, "equations" if declaration.by_cases else "term", declaration.proof)


def _broken(text: Text, declaration: Declaration, faults: list[int]) -> Iterator[ProofText]:
    """Lean reports a failure of the kernel or of termination at the name."""
    own = [at for at in faults if declaration.span.holds(at)]
    if (proof := _whole_proof(text, declaration)) and declaration.proof:
        in_statement = any(
            declaration.signature.start <= at < declaration.value_start for at in own
        )
        if not in_statement and any(at <= declaration.proof.stop for at in own):
            yield proof
            own = [at for at in own if at > declaration.proof.stop]
    for hint, tactics in declaration.decreasing:
        if any(map(hint.holds, own)):
            yield _proof_text(text, "termination", tactics)


def _hole(text: Text, command: Command, found: Sorry, uses_sorry: bool) -> Hole:
    offset = found.token.start
    start, stop = text.place(offset), text.place(found.token.stop)
    owner = next((each for each in command.declarations if each.span.holds(offset)), None)
    name = (owner.name or owner.keyword) if owner else command.keyword
    before = [token.text for token in command.tokens if token.start < offset]
    line = text.body[offset - start.column : offset]
    return Hole(
        name=name,
        line=start.line,
        column=start.column,
        end_line=stop.line,
        end_column=stop.column,
        slot=_slot(found, before[-1] if before else ""),
        role=_role(found, before, owner),
        anchor=len(line) - len(line.lstrip(" ·")) if line.strip(" ·") else 0,
        goals=list(found.goals),
        keys=[],
        is_tactic=found.is_tactic,
        is_proof=found.is_proof,
        in_proof=False,
        mentions=[],
        kept=uses_sorry and (bool(found.goals) or not found.is_tactic),
        owner=Owner(name=name, section_size=0, self_contained=False, unstated=[], restatement=None),
        beyond_backend=_why_beyond(found, command, owner),
    )


def _why_beyond(found: Sorry, command: Command, owner: Declaration | None) -> str | None:
    """The check compares statements alone, so no proof may be able to choose any data."""
    if found.goals and not found.is_reachable:
        return "has several goals, which it cannot tell apart"
    if owner is None:
        return "is in no declaration that it knows"
    if not owner.is_theorem and (found.shares_goals or found.has_metavariable):
        return "is tied to the data of its definition"
    if owner.is_type or command.spans("partial", "unsafe"):
        return "is in a declaration whose meaning it cannot compare"
    return None


def _slot(found: Sorry, before: str) -> Slot:
    if not found.is_tactic:
        return "body" if before == ":=" else "term"
    if found.shares_goals or before == "<;>":
        return "operand"
    if before in ("by", "·", "=>", "decreasing_by"):
        return "block"
    return "step" if found.token.starts_line or before == ";" else "operand"


def _role(found: Sorry, before: list[str], owner: Declaration | None) -> Role:
    if before[-2:] in (["disch", ":="], ["discharger", ":="]):
        return "discharger"
    if "decreasing_by" in before and "termination_by" not in before:
        return "guessedMeasure"
    in_value = owner and not owner.is_type and owner.value_start < found.token.start
    if before[-2:] == [":=", "by"] and not (found.goals or in_value):
        return "defaultTactic"
    return "proof"
