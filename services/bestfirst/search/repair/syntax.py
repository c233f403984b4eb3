"""Edits of a script that does not parse. They go by its lines, since Lean gives no structure."""

import re
from collections.abc import Iterator

from bestfirst.search.repair.script import COMMENT

_CLOSERS = {"(": ")", "[": "]", "⟨": "⟩", "{": "}"}
_OPENS_STEP = re.compile(r" *(?:(?:·|\|[^=]*=>|(?:next|case)\b[^=]*=>) *)*(?:by )?")
_LINES_BACK = 3


def parsable_versions(text: str, place: int) -> Iterator[str]:
    """Those that keep the most come first. `place` is that of the syntax error."""
    lines = text.split("\n")
    at = text.count("\n", 0, min(place, len(text.rstrip())))
    yield from _from_lean_3(text)
    yield from _with_brackets_closed(lines, at)
    yield from _realigned(lines, at)
    for line in (at - 1, at):  # a `by`, a bullet or a case with nothing after it
        if line >= 0 and lines[line].rstrip().endswith(("by", "=>", ":=", "·", "<;>")):
            yield "\n".join([*lines[:line], f"{lines[line].rstrip()} sorry", *lines[line + 1 :]])
    for first in range(at, max(at - _LINES_BACK, -1), -1):
        yield from _with_lines_cut(lines, first, at)


def _from_lean_3(text: str) -> Iterator[str]:
    new = re.sub(r"^( *)begin\b", r"\1by", text)
    new = re.sub(r"\s+end\Z", "", new) if new != text else new
    new = re.sub(r"(?m)^( *)\{ (.*?)(?: \},?)?$", r"\1· \2", new)
    new = re.sub(r"(?:λ|fun) ([\w' ]+),", r"fun \1 =>", new)
    depth, kept = 0, []
    for line in new.split("\n"):
        depth += sum((c in "([⟨") - (c in ")]⟩") for c in line)
        kept.append(line if depth else re.sub(r"( \})?,( *--.*)?$", r"\2", line))
    yield "\n".join(kept)


def _with_brackets_closed(lines: list[str], at: int) -> Iterator[str]:
    for line in (at - 1, at):
        unclosed: list[str] = []
        for character in COMMENT.sub("", "\n".join(lines[: line + 1])):
            if character in _CLOSERS:
                unclosed.append(_CLOSERS[character])
            elif unclosed[-1:] == [character]:
                unclosed.pop()
        if unclosed:
            closed = lines[line].rstrip(" ,") + "".join(reversed(unclosed))
            yield "\n".join([*lines[:line], closed, *lines[line + 1 :]])


def _realigned(lines: list[str], at: int) -> Iterator[str]:
    """The lines from the error on become a bullet, or line up with the steps above them."""
    for first in (at, at - 1):
        if first < 1:
            continue
        depth, stop = _indentation(lines[first]), _block_end(lines, first, same=True)
        if depth >= len("· "):
            bullet = f"{' ' * (depth - 2)}· {lines[first].lstrip()}"
            yield "\n".join([*lines[:first], bullet, *lines[first + 1 :]])
        above = [column for line in reversed(lines[1:first]) for column in _columns(line)]
        for column in list(dict.fromkeys(above))[:_LINES_BACK]:
            moved = [" " * column + line[depth:] for line in lines[first:stop]]
            yield "\n".join([*lines[:first], *moved, *lines[stop:]])


def _with_lines_cut(lines: list[str], first: int, at: int) -> Iterator[str]:
    """From `first` through the error's line, and then through the end of its block."""
    head = _OPENS_STEP.match(lines[first])
    assert head
    ends = [_block_end(lines, first, same=False), _block_end(lines, first, same=True)]
    for stop in dict.fromkeys(max(end, _block_end(lines, at, same=False)) for end in ends):
        comments = COMMENT.findall("\n".join(lines[first:stop]))
        if first and not comments:
            yield "\n".join([*lines[:first], *lines[stop:]])
        margin = " " * _indentation(lines[first])
        kept = [margin + comment for comment in comments if first]
        yield "\n".join([*lines[:first], *kept, f"{head[0]}sorry", *lines[stop:]])


def _block_end(lines: list[str], first: int, *, same: bool) -> int:
    """Past the lines that are indented further than the first, or also the `same`."""
    least = _indentation(lines[first]) + (not same)
    later = range(first + 1, len(lines))
    return next(
        (n for n in later if lines[n].strip() and _indentation(lines[n]) < least), len(lines)
    )


def _columns(line: str) -> list[int]:
    return [len(line) - len(line.lstrip(" ·")), _indentation(line)] if line.strip() else []


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
