"""A proof as a tree of tactics, and its text."""

from collections.abc import Iterator
from dataclasses import dataclass

# An alternative of `cases` or `induction` whose proof is still to come.
PENDING = "=> ?_"
# Ends a step of a plan. Lean leaves the main goal first, and then the step's own.
LEMMA = " := ?_"


@dataclass(frozen=True)
class Proof:
    """`parts` proves, in order, the independent parts of what `tactic` leaves."""

    tactic: str
    parts: tuple["Proof", ...] = ()
    goals: int = 1  # how many goals it proves together

    @property
    def text(self) -> str:
        return "\n".join(self._lines())

    @property
    def is_lemma(self) -> bool:
        return (
            self.tactic.startswith("have ") and self.tactic.endswith(LEMMA) and len(self.parts) == 2
        )

    def steps(self) -> Iterator["Proof"]:
        yield self
        for part in self.parts:
            yield from part.steps()

    def _lines(self) -> list[str]:
        own = self.tactic.split("\n")
        parts = [part._lines() for part in self.parts]
        if self.is_lemma and self.goals == 1:
            return [*own[:-1], own[-1].removesuffix("?_") + "by", *indent(parts[1]), *parts[0]]
        single = all(part.goals == 1 for part in self.parts) and self.goals == 1
        if single and parts and sum(line.endswith(PENDING) for line in own) == len(parts):
            return _fill_alternatives(own, parts)
        if len(parts) == 1:
            return own + parts[0]
        same = len(parts) > 1 and len(parts[0]) == 1 and all(part == parts[0] for part in parts)
        if single and same and not any(mark in own[-1] for mark in (";", ":=", "=>", "--", " by ")):
            return [*own[:-1], f"{own[-1]} <;> {parts[0][0]}"]
        for part, lines in zip(self.parts, parts, strict=True):
            # A bullet takes one goal. Goals that share a metavariable go on unfocused.
            own += _focused(lines) if part.goals == 1 else lines
        return own


def indent(lines: list[str]) -> list[str]:
    return [f"  {line}" if line else line for line in lines]


def _focused(lines: list[str]) -> list[str]:
    if lines[0].startswith("rename_i ") and lines[1:]:
        head = f"next {lines[0].removeprefix('rename_i ')} =>"
        return [head, *indent(lines[1:])] if lines[2:] else [f"{head} {lines[1]}"]
    return [f"· {lines[0]}", *indent(lines[1:])]


def _fill_alternatives(own: list[str], parts: list[list[str]]) -> list[str]:
    remaining = iter(parts)
    lines = []
    for line in own:
        if not line.endswith(PENDING):
            lines.append(line)
        elif len(part := next(remaining)) == 1:
            lines.append(f"{line.removesuffix('?_')}{part[0]}")
        else:
            lines += [line.removesuffix(" ?_"), *indent(part)]
    return lines


def for_each_goal(proofs: list[str]) -> str:
    """One block that proves whichever of several goals it meets."""
    distinct = list(dict.fromkeys(proofs))
    if len(distinct) == 1:
        return distinct[0]
    blocks = [text.split("\n") for text in distinct]
    return "\n".join(["solve", *(x for b in blocks for x in (f"| {b[0]}", *indent(b[1:])))])
