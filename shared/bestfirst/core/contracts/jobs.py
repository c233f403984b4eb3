"""The request and the reply of `/prove`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from bestfirst.core.contracts.wire import (
    AllowedAxioms,
    Body,
    Diagnostic,
    RequestedTheorem,
    Text,
    Trust,
    echoed,
)

NO_HOLES = "There is no `sorry` and no statement without a proof."
NOT_SELECTED = "Not selected by `only`."
MOST_AGENTS = 1024


class Budget(Body):
    seconds: float | None = Field(None, gt=0, description="Of search, for the whole job.")
    hole_seconds: float | None = Field(None, gt=0, description="Of search, for one hole.")
    seconds_each: float | None = Field(None, gt=0, description="For each hole, in its own turn.")
    passes: int | None = Field(None, ge=1, description="K. By default, as many as time allows.")
    step_seconds: float | None = Field(None, gt=0, description="Of search, for one plan step.")
    tokens: int | None = Field(None, ge=0, description="For reasoning models. 0 asks none.")
    expansions: int = Field(600, ge=1, description="N: the goals that one pass expands.")


class SearchOptions(Body):
    """What is left out takes the value that suits the configured policy."""

    policy: Literal["rules", "model", "both"] | None = Field(
        None, description="Where steps come from. The default follows the settings."
    )
    width: int | None = Field(None, ge=1, le=256, description="W: tactics asked for at a goal.")
    temperature: float | None = Field(None, ge=0, le=2)
    alpha: float | None = Field(None, ge=0, le=8, description="Higher favours deeper goals.")
    agents: int | None = Field(None, ge=1, le=MOST_AGENTS, description="Cores that it may use.")
    workers: int = Field(1, ge=1, description="Search workers that may each run `agents`.")
    seed: int = Field(0, ge=0, lt=2**63)
    checkpoint: Text | None = Field(None, description="A trained model, to be used alone.")
    reuse: bool = Field(True, description="False ignores what other jobs have proved.")
    neighbours: bool = Field(True, description="Learn from the proofs above a hole and in imports.")
    scores: str = Field(
        "auto",
        pattern=r"^\w[\w.-]{0,99}$",
        description="Learned scores: `auto`, `default`, `off`, or those of a training run.",
    )


class ProveRequest(Body):
    source: Text | None = None
    theorem: RequestedTheorem | None = Field(None, description="Instead of `source`.")
    only: list[int | Text] = Field([], max_length=1000)
    environment: Text | None = None
    allow_axioms: AllowedAxioms = []
    avoid: list[Text] = Field([], max_length=10_000, description="Theorems that no proof may use.")
    repair: bool = Field(False, description="A proof that Lean rejects is a hole too.")
    upgrade: bool = Field(
        False, description="Repair, and also edit outside proofs for a newer Lean."
    )
    renamed: dict[Text, Text] = Field(
        {}, max_length=10_000, description="With `upgrade`: imported theorems' old and new names."
    )
    lemmas: Literal["inline", "above"] = Field(
        "inline", description="`above` lets a proof's lemmas become theorems above its own."
    )
    budget: Budget = Budget()
    search: SearchOptions = SearchOptions()
    planner: Literal["auto", "always", "off"] = "auto"
    plan: list[Text] = Field([], max_length=200, description="`have` steps to prove first.")
    priority: Literal["normal", "low"] = "normal"
    wait: float = Field(30, ge=0, le=3600)

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.source is None) == (self.theorem is None):
            raise ValueError("give either `source` or `theorem`")
        if self.theorem and (self.only or self.environment):
            raise ValueError("`only` and `environment` go with `source`")
        if self.theorem and self.upgrade:
            raise ValueError("`upgrade` goes with `source`")
        if self.upgrade:
            self.repair = True
        return self


class JobStatus(StrEnum):
    """queued -> running or cancelled; running -> queued (its runner stopped) or any end."""

    QUEUED = "queued"
    RUNNING = "running"
    PROVED = "proved"
    NOT_PROVED = "not_proved"
    INVALID = "invalid"
    CANCELLED = "cancelled"
    ERROR = "error"

    @property
    def finished(self) -> bool:
        return self not in (JobStatus.QUEUED, JobStatus.RUNNING)


class HoleStatus(StrEnum):
    """searching -> found -> proved, conditional or not_proved; searching -> not_proved or refuted.

    A found proof that the final check refuses leads back to searching, while there is time.
    `skipped` never changes. A finished job has no hole that is searching or found.
    """

    SEARCHING = "searching"
    FOUND = "found"
    PROVED = "proved"
    CONDITIONAL = "conditional"
    NOT_PROVED = "not_proved"
    REFUTED = "refuted"
    SKIPPED = "skipped"


class StepStatus(StrEnum):
    """pending -> proving, rejected, false or dropped; proving -> proven, stuck or dropped.

    A planner may propose a stuck step again, and then it is proving once more.
    """

    PENDING = "pending"
    PROVING = "proving"
    PROVEN = "proven"
    STUCK = "stuck"
    REJECTED = "rejected"
    FALSE = "false"
    DROPPED = "dropped"


class PlanStep(BaseModel):
    statement: str
    planner: str
    status: StepStatus = StepStatus.PENDING
    reason: str | None = None
    proof: str | None = None
    used: bool = Field(False, description="The hole's proof holds it.")


class Repair(BaseModel):
    original: str = Field(description="The proof that was there.")
    error: str | None = Field(description="Lean's first one. None if the proof only gave up.")
    replacement: str | None = Field(None, description="What stands in its place in the result.")


EditKind = Literal[
    "import",
    "deprecation",
    "removed name",
    "syntax",
    "duplicate",
    "use",
    "ambiguity",
    "attribute",
    "option",
]


class Edit(BaseModel):
    """A change that an upgrade has made, apart from the repair of a proof."""

    kind: EditKind
    line: int
    old: str
    new: str
    reason: str
    declaration: str | None = None
    changes_statement: bool = Field(False, description="Or the text of a definition.")
    renames: tuple[str, str] | None = Field(None, description="The old and the new full name.")


class Hole(BaseModel):
    name: str
    line: int
    column: int
    end_line: int
    end_column: int
    goal: str
    status: HoleStatus
    reason: str | None = None
    proof: str | None = None
    found_by: list[str] = Field([], description="The policies and planners whose steps it has.")
    axioms: list[str] = []
    rests_on: list[str] = []
    lemmas: list[str] = Field([], description="The theorems that were added above its own.")
    open_goals: list[str] = []
    open_steps: list[list[str]] = Field([], description="The steps to each of the `open_goals`.")
    plan: list[PlanStep] = []
    model_steps: list[str] = Field([], description="A reasoning model's last calls, a line each.")
    partial_proof: str | None = Field(None, description="What is proven, with `sorry`s.")
    counterexample: str | None = None
    refutation: str | None = None
    repair: Repair | None = None


class Usage(BaseModel):
    seconds: float = 0
    load_seconds: float = 0
    check_seconds: float = 0
    passes: int = 0
    expansions: int = 0
    tactics: int = 0
    model_calls: int = 0
    tokens: int = 0
    planner_calls: int = 0
    planner_tokens: int = Field(0, description="As the limits count them: a cached one is a tenth.")
    planner_tokens_in: int = Field(0, description="With the cached ones.")
    planner_tokens_cached: int = 0
    planner_tokens_out: int = Field(0, description="With hidden reasoning.")
    cache_hits: int = 0
    lean_seconds: dict[str, float] = Field({}, description="The time in Lean, by kind of work.")
    lean_busy: float = Field(0, description="The share of its cores' time that the search used.")
    bottleneck: Literal["lean", "model"] | None = Field(None, description="With a step model.")


class Setup(Trust):
    """What a result was obtained with, every default filled in."""

    policy: str
    planners: list[str] = []
    refutes: bool = Field(True, description="False if goals are not tested for counterexamples.")
    budget: Annotated[Budget, echoed(Budget)]
    search: Annotated[SearchOptions, echoed(SearchOptions)]


class Report(BaseModel):
    """What a runner writes about a job."""

    detail: str | None = None
    result: str | None = None
    result_with_sorries: str | None = Field(
        None, description="The result with a `sorry` for each proof that stays broken, if any does."
    )
    edits: list[Edit] = Field([], description="Those of an upgrade.")
    edited: str | None = Field(None, description="The source with them. Lines refer to this text.")
    holes: list[Hole] = []
    diagnostics: list[Diagnostic] = []
    warnings: list[str] = []
    usage: Usage = Field(default_factory=Usage)
    setup: Setup | None = None


class JobSummary(BaseModel):
    id: str
    status: JobStatus
    name: str | None = Field(None, description="Of the first declaration that it works on.")
    refuted: bool = Field(False, description="It is not proved, and every hole is refuted.")
    created_at: datetime
    finished_at: datetime | None = None


class Job(Report, JobSummary):
    pass


class JobPage(BaseModel):
    jobs: list[JobSummary]
    next: int | None = Field(description="Pass this as `before` to get the next page.")


class TriedTactic(BaseModel):
    tactic: str
    score: float | None = Field(description="None for a step that no policy scored.")
    policy: str
    rule: str | None = Field(None, description="Of the built-in policy, which offered it.")
    seconds: float | None = Field(None, description="That it took in Lean.")
    outcome: str
    children: list[int]
    in_proof: bool = Field(description="Part of a proof that passed the final check.")


class TreeNode(BaseModel):
    id: int
    hole: int
    goal: str
    tried: list[TriedTactic]


class Tree(BaseModel):
    nodes: list[TreeNode]
