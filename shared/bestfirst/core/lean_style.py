"""Fits the lines of a found proof to the file's indentation and line width."""

import re
from collections import Counter
from dataclasses import dataclass

from bestfirst.core.lean_breaks import STATEMENT, pieces

_WIDTHS = (80, 100, 120)
_USUAL_WIDTH = 100
_LINES_TO_TELL = 60  # a shorter file does not show how long its lines may be
_PROOF_INDENT = 2  # in the proofs that the search writes
_OPENS_BLOCK = ("=>", " by")
_BODY = re.compile(r"^\S.*(?:\n {4}.*)*? := by *\r?\n( +)\S", re.MULTILINE)
_ENDS = re.compile(r":=| by\b| from\b|^ *\| ")  # a statement
_CASE = re.compile(r"( *)((?:\||next) [^=]*=>) (.*)")


@dataclass(frozen=True)
class Style:
    indent: int = _PROOF_INDENT
    width: int = _USUAL_WIDTH

    @classmethod
    def of(cls, text: str) -> "Style":
        indents = Counter(len(found) for found in _BODY.findall(text) if len(found) in (2, 4))
        lengths = [len(line.rstrip()) for line in text.split("\n")]
        width = next((each for each in _WIDTHS if each >= max(lengths)), _WIDTHS[-1])
        return cls(
            indents.most_common(1)[0][0] if indents else _PROOF_INDENT,
            width if len(lengths) >= _LINES_TO_TELL else _USUAL_WIDTH,
        )

    def fit(self, steps: list[str], column: int) -> list[str]:
        """For a block that starts in `column`."""
        lines, in_statement = list[str](), False
        for step in self._indented(steps):
            lines += self._wrapped(step, column, in_statement=in_statement)
            in_statement = (in_statement or bool(STATEMENT.match(step))) and not _ENDS.search(step)
        return lines

    def _indented(self, steps: list[str]) -> list[str]:
        shifts, lines, previous = {0: 0}, [], ""
        for step in steps:
            depth = len(step) - len(step.lstrip())
            shifts = {at: shift for at, shift in shifts.items() if at <= depth}
            deeper = self.indent - _PROOF_INDENT if previous.endswith(_OPENS_BLOCK) else 0
            shifts.setdefault(depth, shifts[max(shifts)] + deeper)
            if step.lstrip().startswith("· "):  # what follows a bullet stays aligned with it
                shifts[depth + len("· ")] = shifts[depth]
            lines.append(" " * shifts[depth] + step)
            previous = step
        return lines

    def _wrapped(self, line: str, column: int, *, in_statement: bool = False) -> list[str]:
        room = self.width - column
        if len(line) <= room or '"' in line or "--" in line:
            return [line]
        if case := _CASE.fullmatch(line):
            body = f"{case[1]}{' ' * self.indent}{case[3]}"
            return [case[1] + case[2], *self._wrapped(body, column)]
        # The rest of a statement, or of a line that opens a block, stands apart from the block.
        is_deep = STATEMENT.match(line) or line.endswith((*_OPENS_BLOCK, " with"))
        margin = len(line) - len(line.lstrip(" ·"))
        hanging = " " * (margin + self.indent * (0 if in_statement else 2 if is_deep else 1))
        first, *rest = pieces(line, len(hanging), room)
        lines = [first, *(hanging + piece for piece in rest)]
        if rest and lines[-2].endswith(" by"):
            lines[-1:] = self._wrapped(
                " " * (margin + self.indent * (not in_statement)) + rest[-1], column
            )
        return lines
