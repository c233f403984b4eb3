"""Fits the lines of a found proof to the file's indentation and line width."""

import re
from collections import Counter
from dataclasses import dataclass

_WIDTHS = (80, 100, 120)
_USUAL_WIDTH = 100
_LINES_TO_TELL = 60  # a shorter file does not show how long its lines may be
_PROOF_INDENT = 2  # in the proofs that the search writes
_OPENS_BLOCK = ("=>", " by")
_BODY = re.compile(r"^\S.*(?:\n {4}.*)*? := by *\r?\n( +)\S", re.MULTILINE)
_CONNECTIVES = ("→", "↔", "∧", "∨")
_RELATIONS = ("=", "≠", "≤", "<", "≥", ">", "=>", "then", "else")
_BINDER = re.compile(r" (\[|[({][^():]+ : )")
_KEPT_TOGETHER = re.compile(r"←|. (:=|:|by)( |$)| ")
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
        return [line for step in self._indented(steps) for line in self._wrapped(step, column)]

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

    def _wrapped(self, line: str, column: int) -> list[str]:
        room = self.width - column
        if len(line) <= room or '"' in line or "--" in line:
            return [line]
        if case := _CASE.fullmatch(line):
            body = f"{case[1]}{' ' * self.indent}{case[3]}"
            return [case[1] + case[2], *self._wrapped(body, column)]
        hanging = " " * (len(line) - len(line.lstrip(" ·")) + 2 * self.indent)
        lines = []
        while len(line) > room and (cut := _break_at(line, len(hanging), room)):
            lines.append(line[:cut])
            line = hanging + line[cut + 1 :]
        return [*lines, line]


def _break_at(line: str, start: int, room: int) -> int | None:
    """The last of the best blanks: between binders or after an operator, outside brackets."""
    depth, blanks = 0, []
    for at, character in enumerate(line[: room + 1]):
        depth += (character in "([{⟨") - (character in ")]}⟩")
        if character != " " or at <= start or _KEPT_TOGETHER.match(line, at - 1):
            continue
        word, is_late = line[:at].rpartition(" ")[2], at > (start + room) // 2
        if not depth and (word == ":" or (word[-1:] in ")]}" and _BINDER.match(line, at))):
            rank = 0 if is_late or word != ":" else 1
        elif word.endswith(",") or word in _CONNECTIVES:
            rank = 1 + depth + 4 * (not is_late)
        else:
            rank = (3 if word in _RELATIONS else 6) + depth + 8 * (not is_late)
        blanks.append((-rank, at))
    return max(blanks)[1] if blanks else None
