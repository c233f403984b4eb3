"""What can be asked about the first goal of a state. The worker's parts answer.

An answer is None, or empty, if Lean cannot give one within a tactic's limits.
"""

import re
import textwrap
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from bestfirst.core.contracts.outline import (
    KNOWN_TACTICS,
    NATIVE_TACTICS,
    SEARCHING_TACTICS,
    Outline,
    Premises,
)
from bestfirst.core.contracts.probe import Probe
from bestfirst.core.contracts.verifier import NATIVE, Lean, State

PROBE = "probe?\n"  # begins a step of a path that leads to a gap of the proof after it
WHOLE_PROOF = 4.0  # the most effort that a probe gets; by default, Lean's own limit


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


async def outline(verifier: Lean, state: State) -> Outline | None:
    """It lists only tactics that can be shown to a user as they are."""
    return await _outline(verifier, state, ())


async def outline_for_search(verifier: Lean, state: State) -> Outline | None:
    """It also lists the worker's searching steps, unless LeanDojo runs the tactics."""
    return await _outline(verifier, state, () if state.source.theorem else SEARCHING_TACTICS)


async def _outline(verifier: Lean, state: State, more: Sequence[str]) -> Outline | None:
    native = NATIVE_TACTICS if NATIVE in state.source.allow_axioms else ()
    reply = await verifier.ask(state, "outline", {"tactics": (*KNOWN_TACTICS, *native, *more)})
    return Outline.model_validate(reply) if reply else None


async def premises(verifier: Lean, state: State) -> Premises:
    reply = await verifier.ask(state, "premises", {})
    return Premises.model_validate(reply) if reply else Premises(complete=False)


async def identity(verifier: Lean, state: State) -> Identity | None:
    reply = await verifier.ask(state, "identify", {})
    return Identity.model_validate(reply) if reply else None


async def values(verifier: Lean, state: State, hole: tuple[int, int] | None) -> list[str]:
    """Terms for the data `hole`, by line and column, that make this goal pass the tests.

    With no hole, the goal is the data's own, and the terms are untested.
    """
    return list(await verifier.ask(state, "values", {"sorry": hole}) or ())


async def read_steps(verifier: Lean, state: State, texts: Sequence[str]) -> list[ReadStep]:
    """The `have` statement that each text begins with."""
    reply = await verifier.ask(state, "read_steps", {"texts": texts})
    unread = [{"error": "Lean could not read it."}] * len(texts)
    return [ReadStep.model_validate(row) for row in reply or unread]


async def probe(verifier: Lean, state: State, text: str, effort: float) -> Probe | None:
    """Run a term, or a theorem's equations, with `effort` times the heartbeats of a tactic."""
    reply = await verifier.ask(state, "probe", {"text": text, "effort": effort})
    return Probe.model_validate(reply) if reply else None


def gap_state(state: State, text: str, gap: int) -> State:
    """The state of one of the gaps that `probe` has found in the text."""
    return state.after(PROBE + text, gap)


async def similar_names(verifier: Lean, state: State, name: str) -> list[Declaration]:
    reply = await verifier.ask(state, "similar_names", {"name": name})
    return [Declaration.model_validate(row) for row in reply or ()]


async def declaration(verifier: Lean, state: State, name: str) -> str | None:
    """Its statement, doc and source, as far as they are at hand."""
    reply = await verifier.ask(state, "declaration", {"name": name})
    return str(reply) if reply else None


async def matching(verifier: Lean, state: State, query: str) -> list[str]:
    """The statements of theorems that have a pattern, or words in their names."""
    return list(await verifier.ask(state, "matching", {"query": query}) or ())


async def background(verifier: Lean, state: State, selected: Sequence[str]) -> Background:
    """It includes the statements of the `selected` theorems."""
    reply = await verifier.ask(state, "background", {"selected": selected})
    return Background.model_validate(reply or {})


async def imported_sources(verifier: Lean, state: State) -> list[str]:
    """The texts of the nearest imports, where those are at hand."""
    return list(await verifier.ask(state, "sources", {}) or ())


async def project_scores(verifier: Lean, state: State) -> str:
    """The text of the project's learned scores."""
    return str(await verifier.ask(state, "scores", {}) or "")


async def conjectures(
    verifier: Lean, state: State, seconds: float, *, explore: bool
) -> list[Conjecture]:
    """Generalisations of the goal. `explore` adds small laws of its functions, at a higher cost.

    Those that are found within `seconds`.
    """
    reply = await verifier.ask(state, "conjecture", {"explore": explore, "seconds": seconds})
    return [Conjecture.model_validate(row) for row in reply or ()]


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
    reply = await verifier.ask(state, "refute", arguments)
    return Counterexample.model_validate(reply) if reply else None
