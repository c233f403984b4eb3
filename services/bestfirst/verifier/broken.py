"""The proofs of a document that Lean rejects, as places in the user's text."""

import re
from collections.abc import Iterator

from bestfirst.core.contracts.verifier import BrokenProof
from bestfirst.core.lean_text.tokens import normalised
from bestfirst.verifier.document import Command, Document, Place, ProofText

# A line at the theorem's own indentation can still belong to its proof.
_CONTINUES = re.compile(r"(by|begin)\b|[|{}·)⟩\]]")
_IS_COMMENT = re.compile(r"\s*(--.*)?")


def broken_proofs(text: str, document: Document) -> list[BrokenProof]:
    """If some do not parse, only those are given, since the errors after them mean little."""
    commands = document.commands
    if not any(command.broken or command.syntax_errors for command in commands):
        return []
    lines = normalised(text).split("\n")
    return list(_unparsed(lines, commands)) or [
        _described(lines, command, proof, _error_in(command, proof))
        for command in commands
        for proof in command.broken
        if lines[proof.start.line - 1][proof.start.column : proof.stop.column] != "sorry"
        if not (document.completion and command is commands[-1])
    ]


def _unparsed(lines: list[str], commands: list[Command]) -> Iterator[BrokenProof]:
    """The parser gives up inside such a proof, so its indentation tells where it ends."""
    errors = [
        (place, command.failures[at].message)
        for command in commands
        for at, place in enumerate(command.syntax_errors)
    ]
    theorems = [command for command in commands if command.names or command.proof]
    for command, after in zip(theorems, [*theorems[1:], None], strict=False):
        if errors and (proof := command.proof):
            limit = after.first_line - 1 if after else len(lines)
            stop = max(proof.stop, _end_by_layout(lines, command, proof, limit))
            # An unfinished proof has its error at whatever comes next.
            own = command.syntax_errors
            inside = [m for place, m in errors if proof.start <= place <= stop or place in own]
            if inside and proof.start < stop:
                whole = proof.model_copy(update={"stop": stop})
                yield _described(lines, command, whole, inside[0])


def _end_by_layout(lines: list[str], command: Command, proof: ProofText, limit: int) -> Place:
    margin, last = _indentation(lines[command.first_line - 1]), proof.start.line
    in_begin = lines[last - 1][proof.start.column :].startswith("begin")
    for number in range(last + 1, limit + 1):
        line = lines[number - 1]
        if _IS_COMMENT.fullmatch(line):
            continue
        closes = in_begin and line.strip() == "end"
        if _indentation(line) <= margin and not (closes or _CONTINUES.match(line.lstrip())):
            break
        last, in_begin = number, in_begin and not (closes and _indentation(line) <= margin)
    return Place(line=last, column=len(lines[last - 1].rstrip())) if last <= limit else proof.stop


def _error_in(command: Command, proof: ProofText) -> str | None:
    inside = [
        error
        for error in command.failures
        if proof.start <= Place(line=error.line, column=error.column) <= proof.stop
    ]
    return next((error.message for error in inside or command.failures), None)


def _described(
    lines: list[str], command: Command, proof: ProofText, error: str | None
) -> BrokenProof:
    start, stop = proof.start, proof.stop
    own = [*lines[start.line - 1 : stop.line - 1], lines[stop.line - 1][: stop.column]]
    is_whole = command.proof and command.proof.start == start
    return BrokenProof(
        kind=proof.kind,
        line=start.line,
        column=start.column,
        text="\n".join(own)[start.column :],
        margin=_indentation(lines[(command.first_line if is_whole else start.line) - 1]),
        error=error,
    )


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
