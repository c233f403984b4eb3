"""What can be asked about the first goal of a state. The worker's parts answer.

An answer is None, or empty, if Lean cannot give one within a tactic's limits.
"""

import re
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeVar

from pydantic import BaseModel, TypeAdapter

from bestfirst.core.contracts.outline import (
    KNOWN_TACTICS,
    NATIVE_TACTICS,
    SEARCHING_TACTICS,
    Outline,
    Premises,
)
from bestfirst.core.contracts.probe import Probe
from bestfirst.core.contracts.verifier import NATIVE, Lean, Question, State

PROBE = "probe?\n"  # begins a step of a path that leads to a gap of the proof after it
WHOLE_PROOF = 4.0  # the most effort that a probe gets; by default, Lean's own limit

Reply = TypeVar("Reply")
_adapter = cache(TypeAdapter)


class Identity(BaseModel):
    """A goal apart from the names of its variables, with the file's definitions under it."""

    key: str
    names: list[str]


class ReadStep(BaseModel):
    name: str | None = None
    signature: str = ""  # the binders, the colon and the statement
    rest: str = ""
    error: str | None = None

    @property
    def proof(self) -> str | None:
        """The tactic block that the step came with."""
        found = re.fullmatch(r"\s*:=\s*(by\b)?([^\n]*)(.*)", self.rest, re.DOTALL)
        if found is None:
            return None
        block = f"{found[2].strip()}\n{textwrap.dedent(found[3]).strip()}".strip()
        return block if found[1] else f"exact {found[2].strip()}{found[3].rstrip()}"


class Conjecture(BaseModel):
    """A statement that survived testing."""

    kind: Literal["identity", "generalization", "equation", "implication"]
    statement: str
    size: int
    words: list[str]  # the functions that it is about


class Counterexample(BaseModel):
    """Values that make a statement false. Lean has accepted the proof of its negation."""

    values: str
    refutation: str


class Declaration(BaseModel):
    name: str  # as it can be written at the goal
    statement: str


class Background(BaseModel):
    """What a goal depends on, as Lean text. The most relevant come first."""

    definitions: list[str] = []
    lemmas: list[str] = []  # their statements
    similar: list[str] = []  # theorems of the project, with their proofs

    def without(self, shown: str) -> "Background":
        """Without what that text has already."""
        return Background(
            definitions=[text for text in self.definitions if text not in shown],
            lemmas=self.lemmas,
            similar=[text for text in self.similar if text not in shown],
        )


async def answer(
    lean: Lean, state: State, question: Question, kind: type[Reply], **arguments: object
) -> Reply | None:
    """Asks the question, and validates its reply as a `kind`."""
    reply = await lean.ask(state, question, arguments)
    return _adapter(kind).validate_python(reply) if reply else None  # type: ignore[arg-type]


async def outline(verifier: Lean, state: State) -> Outline | None:
    """It lists only tactics that can be shown to a user as they are."""
    return await _outline(verifier, state, ())


async def outline_for_search(verifier: Lean, state: State) -> Outline | None:
    """It also lists the worker's searching steps, unless LeanDojo runs the tactics."""
    return await _outline(verifier, state, () if state.source.theorem else SEARCHING_TACTICS)


async def _outline(verifier: Lean, state: State, more: Sequence[str]) -> Outline | None:
    native = NATIVE_TACTICS if NATIVE in state.source.allow_axioms else ()
    tactics = (*KNOWN_TACTICS, *native, *more)
    return await answer(verifier, state, "outline", Outline, tactics=tactics)


async def premises(verifier: Lean, state: State) -> Premises:
    return await answer(verifier, state, "premises", Premises) or Premises(complete=False)


async def identity(verifier: Lean, state: State) -> Identity | None:
    return await answer(verifier, state, "identify", Identity)


async def values(verifier: Lean, state: State, hole: tuple[int, int] | None) -> list[str]:
    """Terms for the data `hole`, by line and column, that make this goal pass the tests.

    With no hole, the goal is the data's own, and the terms are untested.
    """
    return await answer(verifier, state, "values", list[str], sorry=hole) or []


async def read_steps(verifier: Lean, state: State, texts: Sequence[str]) -> list[ReadStep]:
    """The `have` statement that each text begins with."""
    steps = await answer(verifier, state, "read_steps", list[ReadStep], texts=texts)
    return steps or [ReadStep(error="Lean could not read it.") for _ in texts]


async def probe(verifier: Lean, state: State, text: str, effort: float) -> Probe | None:
    """Run a term, or a theorem's equations, with `effort` times the heartbeats of a tactic."""
    return await answer(verifier, state, "probe", Probe, text=text, effort=effort)


def gap_state(state: State, text: str, gap: int) -> State:
    """The state of one of the gaps that `probe` has found in the text."""
    return state.after(PROBE + text, gap)


async def similar_names(verifier: Lean, state: State, name: str) -> list[Declaration]:
    return await answer(verifier, state, "similar_names", list[Declaration], name=name) or []


async def declaration(verifier: Lean, state: State, name: str) -> str | None:
    """Its statement, doc and source, as far as they are at hand."""
    return await answer(verifier, state, "declaration", str, name=name)


async def matching(verifier: Lean, state: State, query: str) -> list[str]:
    """The statements of theorems that have a pattern, or words in their names."""
    return await answer(verifier, state, "matching", list[str], query=query) or []


async def background(verifier: Lean, state: State, selected: Sequence[str]) -> Background:
    """It includes the statements of the `selected` theorems."""
    found = await answer(verifier, state, "background", Background, selected=selected)
    return found or Background()


async def imported_sources(verifier: Lean, state: State) -> list[str]:
    """The texts of the nearest imports, where those are at hand."""
    return await answer(verifier, state, "sources", list[str]) or []


async def project_scores(verifier: Lean, state: State) -> str:
    """The text of the project's learned scores."""
    return await answer(verifier, state, "scores", str) or ""


async def conjectures(
    verifier: Lean, state: State, seconds: float, *, explore: bool
) -> list[Conjecture]:
    """Generalisations of the goal. `explore` adds small laws of its functions, at a higher cost.

    Those that are found within `seconds`.
    """
    arguments = {"explore": explore, "seconds": seconds}
    return await answer(verifier, state, "conjecture", list[Conjecture], **arguments) or []


async def counterexample(
    verifier: Lean,
    state: State,
    cases: int,
    seconds: float,
    *,
    ignored: Sequence[str] = (),
    declaration: bool = False,
) -> Counterexample | None:
    """Of the goal without its `ignored` hypotheses, or of the `declaration` that holds it."""
    arguments = {"cases": cases, "seconds": seconds, "ignored": ignored, "declaration": declaration}
    return await answer(verifier, state, "refute", Counterexample, **arguments)
