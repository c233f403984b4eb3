"""The verifier's interface: open a file, run tactics, and check a finished text."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from bestfirst.core.contracts.wire import (
    AllowedAxioms,
    Body,
    Check,
    Diagnostic,
    Text,
    Theorem,
    Trust,
)

_CASE_LINE = re.compile(r"^case .*\n", re.MULTILINE)
NATIVE = "native"  # in `allow_axioms`: those that `bv_decide` and `native_decide` make


def how_to_allow(axiom: str) -> str:
    return f'To accept that, add "{axiom}" to allow_axioms (--allow-axiom on the command line).'


def as_searched(goal: str) -> str:
    """A goal's text without its `case` lines, as the tree and our own checkpoints have it."""
    return _CASE_LINE.sub("", goal)


@dataclass(frozen=True)
class Source:
    text: str
    environment: str | None = None
    theorem: Theorem | None = None  # the text came from `Verifier.fetch`, and LeanDojo runs tactics
    owner: str = ""  # the API key's name: no Lean process serves two
    urgent: bool = False  # somebody waits at an editor
    allow_axioms: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()  # the full names of theorems that no new proof may rest on
    masked: tuple[str, ...] = ()  # the user's proofs that the text has masks for

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


@dataclass(frozen=True)
class State:
    """A recipe that any worker can replay, so that a lost worker never loses a search.

    `goal` counts the goals of all the file's holes. A step of the path is a tactic, with the
    independent part of its result to go on with, or None for all of it.
    """

    source: Source
    goal: int
    path: tuple[tuple[str, int | None], ...] = ()

    def after(self, tactic: str, part: int | None) -> "State":
        return replace(self, path=(*self.path, (tactic, part)))


class Outcome(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASH = "crash"  # it killed Lean, or passed the memory cap


@dataclass(frozen=True)
class Step:
    outcome: Outcome
    tactic: str  # as it should be written down: `exact?` is replaced by what it found
    goals: Sequence[str] = ()
    error: str | None = None
    keys: Sequence[str] = ()  # of the goals' structure; LeanDojo gives none
    axiom: str | None = None  # the entry of `allow_axioms` that the step would have needed
    seconds: float | None = None  # that it took


@dataclass(frozen=True)
class RunOptions:
    effort: float = 1  # the share of the per-tactic limits to allow
    split: bool = True  # report independent goals apart
    errors: bool = False  # formatting an error costs as much as running the tactic
    until_closed: bool = False  # leave out the tactics after one that closes the state
    slice_seconds: float | None = None  # leave out the tactics that have not begun by then
    by_user: bool = False  # a generated tactic may run no code but that of `Source.masked`


class OpenHole(BaseModel):
    name: str
    line: int
    column: int
    end_line: int
    end_column: int
    goals: dict[int, str]  # by `State.goal`; `cases x <;> sorry` has several
    keys: dict[int, str] = {}  # as in `Step`
    selected: bool
    unsearchable: str | None  # why it is no proof to search for
    unused: bool = False  # no declaration has this `sorry` in it
    guessed_measure: bool = False  # the goal depends on the termination measure that Lean guessed
    is_data: bool = False  # inside a proof, such as a witness or an invariant
    is_tactic: bool = True  # and not a term
    needs: list[int] = []  # the data holes that its goals mention
    command_line: int | None = None  # where its command begins, if that has its first line alone


ProofKind = Literal["term", "equations", "termination"]


class BrokenProof(BaseModel):
    """One that Lean rejects, or that gives up with `admit` or `stop`."""

    kind: ProofKind
    line: int
    column: int
    text: str  # with LF line ends
    margin: int  # the indentation of what it belongs to
    error: str | None

    @property
    def end(self) -> tuple[int, int]:
        *whole, last = self.text.split("\n")
        return self.line + len(whole), len(last) + (0 if whole else self.column)

    @property
    def stand_in(self) -> str:
        """A hole that can take its place."""
        return {"equations": ":= sorry", "termination": "all_goals sorry"}.get(self.kind, "sorry")

    @property
    def mask(self) -> str:
        """That hole, padded so that the text after it keeps its lines."""
        blank = re.sub(r"[^\n]", " ", self.text)
        return self.stand_in + re.sub(rf"^ {{0,{len(self.stand_in)}}}", "", blank)


class OpenCommand(BaseModel):
    line: int
    end_line: int
    end_column: int
    names: list[str]
    proof: tuple[int, int] | None  # the line and column at which that of a theorem begins
    diagnostics: list[int]  # by their index in `Opened.diagnostics`
    parses: bool
    rests_on_error: bool


class Opened(Trust):
    fingerprint: str  # changes whenever the environment could judge a text differently
    has_scores: bool = False  # its project has learned scores of its own
    refutes: bool = False  # it can look for counterexamples
    problem: str | None = None  # why the input is invalid
    misreading: str | None = None  # such a problem that not even an editor's search may pass over
    holes: list[OpenHole] = []
    commands: list[OpenCommand] = []
    broken: list[BrokenProof] = []
    diagnostics: list[Diagnostic] = []
    excused: list[Diagnostic] = []  # what plain `lean` also says, since the text has holes
    warnings: list[str] = []


class Fetched(BaseModel):
    """A theorem's file, with `sorry` for its proof."""

    text: str
    line: int  # of that `sorry`


class Pair(BaseModel, frozen=True):
    state: str
    tactic: str


class Extracted(BaseModel):
    """A theorem of a file. Its proof begins at `line` and `column`, with `:=` or `|`."""

    name: str
    line: int
    column: int
    pairs: list[Pair]


class Verdict(BaseModel):
    rejected: str | None = None
    final: bool = False  # any other proof would be rejected too
    axioms: list[str] = []
    rests_on: list[str] = []  # declarations with a `sorry`, which make the proof conditional
    concealed: str | None = None  # advice, if one of them is an `admit` or its like
    took: list[str] = []  # the section variables that the proof added to an example's statement

    @property
    def section_warning(self) -> str | None:
        if not self.took:
            return None
        names = ", ".join(f"`{name}`" for name in self.took)
        return f"The proof uses {names} from its section, which Lean adds to the statement."


class Refutation(BaseModel):
    """A counterexample to a declaration, whose proof has passed the final check."""

    values: str
    refutation: str
    axioms: list[str]


class Checked(BaseModel):
    text: str  # holds exactly the proofs that were not rejected
    verdicts: dict[int, Verdict]
    with_sorries: str | None = None  # the same with its masks, if a proof stays broken
    error: Diagnostic | None = None  # the first that Lean still reports on the text
    warnings: list[str] = []


class VerifyRequest(Body):
    source: Text
    proof: Text | None = None
    environment: Text | None = None
    allow_axioms: AllowedAxioms = []


class Verification(BaseModel):
    valid: bool
    reason: str | None = None
    axioms: list[str] = []
    diagnostics: list[Diagnostic] = []
    warnings: list[str] = []
    lean: str
    check: Check = "kernel"
    setup: Trust | None = None


Question = Literal[
    "read_steps", "probe", "sources", "scores",
    "outline", "identify", "values",
    "premises", "similar_names", "background", "declaration", "matching",
    "conjecture", "refute",
    "program", "invariants", "contracts", "generalized", "instances",
]  # fmt: skip


class Lean(Protocol):
    """A failed tactic is a value. Broken infrastructure raises `UnavailableError`."""

    async def run(
        self, state: State, tactics: Sequence[str], options: RunOptions
    ) -> list[Step]: ...

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> object:
        """JSON, or None past a tactic's limits. The functions of `questions` give it its type."""


class Verifier(Lean, Protocol):
    async def warm_up(self, source: Source) -> None:
        """Start what a later `check` of this source will need. Returns without waiting for it."""

    async def fetch(self, theorem: Theorem, owner: str) -> Fetched: ...

    async def open(self, source: Source, only: Sequence[int | str] = ()) -> Opened: ...

    async def extract(self, source: Source) -> list[Extracted]: ...

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        *,
        partial: bool = False,
        masked: Mapping[int, BrokenProof] | None = None,
    ) -> Checked:
        """Fill holes, given by their index in `Opened.holes`, and judge the result.

        A `masked` hole stands for a broken proof. Its new proof replaces the whole mask, as it is
        written. If it has none that passes, the result has the broken proof again.

        The proofs count as generated, so they may run no code but that of the proofs they replace.

        `partial` proofs rest on a `sorry` anyway, so the file's other proofs are assumed for them.
        """

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None:
        """Test the declaration that holds the hole, with all that its proof may use."""

    async def verify(self, source: Source, proof: str | None) -> Verification: ...
