"""The tokens of a Lean text, with their places and their depth in brackets."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

OPENING, CLOSING = "([{⟨⦃⟦", ")]}⟩⦄⟧"
DOCSTRING = "/--"
_PART = r"(?:«[^»]{0,255}»|(?![λΠΣ])[^\W\d][\w'!?]*)"
NAME = re.compile(rf"{_PART}(?:\.{_PART})*")
_TOKEN = re.compile(
    rf"""--[^\n]*|/-[-!]?|r(\#*)".*?(?:"\1|\Z)|"(?:\\.|[^"\\])*"?|'(?:\\.[^']{{0,5}}|[^'\\])'"""
    rf"|[#`]?{NAME.pattern}|\d+|\.\.|:=|=>|<;>|\?_|\|>|<\||\|\||\S",
    re.DOTALL,
)
_COMMENT_MARK = re.compile("/-|-/")


class Token(NamedTuple):
    text: str
    start: int
    stop: int
    column: int
    depth: int  # a bracket has the depth of what is around it
    starts_line: bool


def normalised(source: str) -> str:
    """With LF line ends and no BOM."""
    return source.removeprefix("\ufeff").replace("\r\n", "\n")


def tokens_of(text: str, at: int = 0, stop: int | None = None) -> list[Token]:
    """Comments are left out, but a docstring is one token. A word in column 0 closes brackets."""
    found: list[Token] = []
    line_start = counted = text.rfind("\n", 0, at) + 1
    depth = 0
    while match := _TOKEN.search(text, at, len(text) if stop is None else stop):
        word, start, at = match[0], match.start(), match.end()
        if word.startswith("/-"):
            at = _comment_end(text, start)
        if word.startswith("--") or word in ("/-", "/-!"):
            continue
        newline, counted = text.rfind("\n", counted, start), start
        line_start = newline + 1 or line_start
        if start == line_start and word in ("theorem", "lemma", "def", "instance"):
            depth = 0
        depth = max(depth - (word in CLOSING), 0)
        found.append(Token(word, start, at, start - line_start, depth, newline >= 0 or not found))
        depth += word in OPENING
    return found


def is_balanced(tokens: Sequence[Token]) -> bool:
    depths = [0, *accumulate((t.text in OPENING) - (t.text in CLOSING) for t in tokens)]
    return min(depths) == 0 == depths[-1]


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        if not (depth := depth + (1 if mark[0] == "/-" else -1)):
            return mark.end()
    return len(text)


class Lines:
    """Converts between offsets and Lean's positions: lines from 1, columns from 0."""

    def __init__(self, text: str) -> None:
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1]

    def offset(self, line: int, column: int = 0) -> int:
        return self._starts[min(line, len(self._starts)) - 1] + column
