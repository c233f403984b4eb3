"""A whole proof as Lean has read and run it on a state (`Steps/Probe.lean`)."""

from typing import NamedTuple

from pydantic import BaseModel


class Span(NamedTuple):
    """Characters of the proof's text."""

    start: int
    stop: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.stop <= self.stop


class Message(BaseModel, frozen=True):
    span: Span
    message: str


class Block(BaseModel):
    """A sequence of tactics."""

    owner: Span  # the `by`, bullet or case that it belongs to
    steps: list[Span]


class Gap(BaseModel):
    """A goal of a `sorry` tactic. After `<;>`, one `sorry` has several."""

    span: Span
    goal: str
    key: str
    is_proof: bool


class Probe(BaseModel):
    parsed: bool
    errors: list[Message]  # `admit` and `stop` count
    warnings: list[Message] = []
    gaps: list[Gap] = []
    blocks: list[Block] = []
    terms: list[Span] = []  # those that are proofs, and hold an error or a gap
    term_sorries: list[Span] = []
    cases: list[Span] = []  # of `induction`, `cases` and `match`
    arguments: list[Span] = []  # of `simp`, `rw` and `grind`
