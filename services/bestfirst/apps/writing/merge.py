"""Merges two sets of changes to a text, line by line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from bestfirst.apps.report import lines_of


@dataclass(frozen=True)
class Change:
    """It replaces the lines from `start` up to `stop`, which count from 0."""

    start: int
    stop: int
    lines: tuple[str, ...]


def changes(old: str, new: str) -> list[Change]:
    before, after = lines_of(old), lines_of(new)
    return [
        Change(start, stop, tuple(after[first:last]))
        for tag, start, stop, first, last in SequenceMatcher(None, before, after).get_opcodes()
        if tag != "equal"
    ]


def carried_over(ours: Sequence[Change], base: str, theirs: str) -> dict[Change, Change]:
    """Our changes to `base` whose lines `theirs` has left alone, each with its place there."""
    blocks = SequenceMatcher(None, lines_of(base), lines_of(theirs)).get_matching_blocks()
    return {
        change: replace(change, start=change.start + to - at, stop=change.stop + to - at)
        for change in ours
        for at, to, size in blocks
        if size and at <= change.start and change.stop <= at + size
    }


def line_after(line: int, old: str, new: str) -> int:
    """Where a line of the old text, counted from 1, stands in the new one."""
    above = [each for each in _known_changes(old, new) if each.stop < line]
    return line + sum(len(each.lines) - (each.stop - each.start) for each in above)


_known_changes = lru_cache(4)(changes)


def applied(text: str, made: Sequence[Change]) -> str:
    lines = lines_of(text)
    for change in sorted(made, key=lambda change: -change.start):
        lines[change.start : change.stop] = change.lines
    return "".join(lines)


def spans(made: Sequence[Change]) -> dict[Change, range]:
    """The lines that each change has in the new text, counted from 1."""
    found, shift = {}, 1
    for change in sorted(made, key=lambda change: change.start):
        found[change] = range(change.start + shift, change.start + shift + len(change.lines))
        shift += len(change.lines) - (change.stop - change.start)
    return found
