"""A whole file, cut into commands by Lean's parser."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cached_property

from bestfirst.core.lean_text.commands import header_lines
from bestfirst.core.lean_text.tokens import Lines, Token, normalised, tokens_of
from bestfirst.verifier.backends.portable.commands import KINDS, Command
from bestfirst.verifier.backends.portable.reader import Reader, Report
from bestfirst.verifier.document.document import Completion, Place
from bestfirst.verifier.processes.process import RefusedError

# By what a last theorem has after its statement.
_ENDINGS = {"": " := by sorry", ":=": " by sorry", ":= by": " sorry"}


class Text:
    """A file with LF line ends, its header blanked out, and a proof for its last statement."""

    def __init__(self, body: str, reports: Sequence[Report]) -> None:
        self.body, self.lines = body, Lines(body)
        self.commands = [Command(body, self.lines, report) for report in reports]
        self.completion: Completion | None = None
        self._starts = [command.start for command in self.commands]

    @cached_property
    def sorries(self) -> list[Token]:
        return [token for command in self.commands for token in command.sorries]

    @cached_property
    def written(self) -> set[str]:
        """The names that its text declares, as opposed to those that Lean generates."""
        return {each.name for command in self.commands for each in command.named}

    def place(self, offset: int) -> Place:
        return Place(*self.lines.position(offset))

    def command_at(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def reached_from(self, at: int) -> set[int]:
        """The earlier commands that this one depends on."""
        found, used = set(), {name for each in self.commands[at].constants for name in each.uses}
        for index in reversed(range(at)):
            constants = self.commands[index].constants
            if any(each.name in used and "_example" not in each.name for each in constants):
                found.add(index)
                used.update(name for each in constants for name in each.uses)
        return found


async def read(
    reader: Reader,
    source: str,
    audited: Collection[int] | None = (),
    refuses_unsafe: bool = False,
) -> Text:
    """The `audited` commands, or all for None, come with their statements and their axioms."""

    async def parsed(body: str) -> Text:
        reports = await reader.read(body, KINDS, audited, refuses_unsafe)
        if reports and (refused := reports[-1].refused):
            raise RefusedError(
                f"the portable check cannot judge a file with `unsafe` (line {refused[0][0]})"
            )
        return Text(body, reports)

    source = normalised(source)
    header = header_lines(tokens_of(source))
    end = header[-1][-1].stop if header else 0
    text = await parsed(re.sub(r"[^\n]", " ", source[:end]) + source[end:])
    if not (ending := _ending(text)):
        return text
    stop = text.commands[-1].stop
    completed = await parsed(text.body[:stop] + ending + text.body[stop:])
    if len(completed.commands) != len(text.commands) or completed.commands[-1].syntax_errors:
        return text
    completed.completion = Completion(**vars(text.place(stop)), text=ending)
    return completed


def _ending(text: Text) -> str | None:
    """What a last theorem lacks for its proof to be `sorry`."""
    declarations = text.commands[-1].declarations if text.commands else []
    if not (declarations and declarations[-1].is_theorem):
        return None
    value = tokens_of(text.body, declarations[-1].value_start)
    return _ENDINGS.get(" ".join(token.text for token in value))
