"""The theorems of a text, as they are written."""

from collections.abc import Sequence
from dataclasses import dataclass

from bestfirst.core.lean_text.commands import THEOREMS, commands_of
from bestfirst.core.lean_text.tokens import Lines, Token


@dataclass(frozen=True)
class Theorem:
    name: str  # in full
    first_line: int  # of its command, which may be a `mutual` block
    last_line: int
    statement: Sequence[Token]
    proof: str  # after blanks that keep it in its column
    value_start: int  # the offset of its `:=`, or of its first equation
    stands_alone: bool  # it is no example, and in no `mutual` block


def theorems_of(text: str) -> list[Theorem]:
    """Of a text with LF line ends and no BOM."""
    lines, found = Lines(text), []
    for command in commands_of(text):
        for each in command.declarations:
            if each.keyword in THEOREMS and each.value_at and (proof := each.proof):
                found.append(
                    Theorem(
                        name=each.name or "",
                        first_line=lines.position(command.start)[0],
                        last_line=lines.position(command.stop)[0],
                        statement=each.tokens[each.signature_at : each.value_at],
                        proof=" " * proof[0].column + text[proof[0].start : proof[-1].stop],
                        value_start=each.tokens[each.value_at].start,
                        stands_alone=bool(each.name) and command.keyword != "mutual",
                    )
                )
    return found
