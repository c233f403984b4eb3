"""A file as Lean has read it, and proposed changes to its text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bestfirst.core.contracts.jobs import EditKind
from bestfirst.core.contracts.verifier import OpenCommand, Opened
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.commands import DEFINITIONS, THEOREMS, TYPES
from bestfirst.core.lean_text.tokens import Lines, Token, tokens_of

_BOM = "\ufeff"


@dataclass(frozen=True, order=True)
class Replacement:
    start: int
    stop: int
    text: str
    reason: str = ""


@dataclass(frozen=True)
class Proposal:
    """Changes to one command. Lean has to accept them before they are kept."""

    kind: EditKind
    replacements: tuple[Replacement, ...]
    cures: tuple[Diagnostic, ...] = ()  # these must go. With none, all the command's errors must
    trial: tuple[Replacement, ...] = ()  # what Lean tests in their place
    renames: tuple[str, str] | None = None  # a declaration's old and new full names


@dataclass(frozen=True)
class Command:
    """Offsets are those of the file's text, and `start` begins a line."""

    start: int
    stop: int
    opened: OpenCommand
    messages: Sequence[Diagnostic]
    tokens: Sequence[Token]
    proof: int | None  # where that of a theorem begins

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.messages if each.severity == "error"]

    @cached_property
    def keyword(self) -> Token | None:
        """Of its declaration."""
        words = THEOREMS | DEFINITIONS | TYPES
        return next((t for t in self.tokens if t.text in words and not t.depth), None)

    @property
    def name(self) -> Token | None:
        after = [t for t in self.tokens if self.keyword and t.start > self.keyword.start]
        return after[0] if after and re.match(r"[^\W\d]|«", after[0].text) else None


class File:
    def __init__(self, text: str, opened: Opened) -> None:
        self._mark = _BOM * text.startswith(_BOM)
        self.text = text.removeprefix(_BOM)
        self.lines = Lines(self.text)
        self.commands = [self._command(each, opened) for each in opened.commands]
        offset = self.lines.offset
        self._broken = [
            (offset(each.line, each.column), offset(*each.end)) for each in opened.broken
        ]

    def place(self, message: Diagnostic) -> int:
        return self.lines.offset(message.line, message.column)

    def end(self, message: Diagnostic) -> int:
        if message.end_line is None or message.end_column is None:
            return self.place(message)
        return self.lines.offset(message.end_line, message.end_column)

    def is_in_broken_proof(self, place: int) -> bool:
        return any(start <= place <= stop for start, stop in self._broken)

    def errors_outside_proofs(self, command: Command) -> list[Diagnostic]:
        return [each for each in command.errors if not self.is_in_broken_proof(self.place(each))]

    def command_at(self, place: int) -> Command | None:
        return next((each for each in self.commands if each.start <= place <= each.stop), None)

    def with_replacements(self, replacements: Iterable[Replacement]) -> str:
        pieces, done = [self._mark], 0
        for each in sorted(replacements):
            pieces += [self.text[done : each.start], self.with_line_ends(each.text)]
            done = each.stop
        return "".join([*pieces, self.text[done:]])

    def with_line_ends(self, text: str) -> str:
        return re.sub(r"\r?\n", "\r\n", text) if "\r\n" in self.text else text

    def moved(self, place: int, replacements: Iterable[Replacement]) -> int:
        """Where the text at this place stands after the replacements that end before it."""
        before = [each for each in replacements if each.stop <= place and each.start < place]
        return place + sum(len(self.with_line_ends(r.text)) - (r.stop - r.start) for r in before)

    def _command(self, command: OpenCommand, opened: Opened) -> Command:
        start = self.lines.offset(command.line)
        stop = self.lines.offset(command.end_line, command.end_column)
        messages = [opened.diagnostics[at] for at in command.diagnostics]
        proof = self.lines.offset(*command.proof) if command.proof else None
        return Command(start, stop, command, messages, tokens_of(self.text, start, stop), proof)
