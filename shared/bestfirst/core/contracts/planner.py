"""The interface of whatever splits a goal into `have` steps, or drafts its proof."""

from typing import Protocol

from pydantic import BaseModel

from bestfirst.core.contracts.outline import Outline
from bestfirst.core.contracts.probe import Message
from bestfirst.core.contracts.questions import Background, Conjecture, Declaration


class PlannerProfile(BaseModel):
    name: str
    rounds: int  # requests for one goal, with those for its steps and gaps
    # Its steps are lemmas that stand alone, chosen from `outline` and `conjectures`. One that fails
    # leaves the rest as they are, where it would break a model's chain of reasoning.
    conjectures: bool
    plans: bool = True
    drafts: bool = False  # and it would rather do that
    depth: int = 0  # to which stuck steps and gaps are put to it as goals of their own


class FailedStep(BaseModel):
    """A step, or the main goal, that did not work out."""

    statement: str | None  # None for the main goal
    reason: str
    retry: bool = False  # it was only too hard, and more has been proven since
    stuck: list[str] = []
    errors: list[str] = []


class RankedConjecture(Conjecture):
    rank: int  # of the stuck goal that it came from, among those of its search


class OpenGap(BaseModel):
    goal: str
    counterexample: str | None
    stuck: str | None  # the most promising goal that its search was left with


class Turn(BaseModel):
    """A draft, and what came of it."""

    reply: str
    proof: str  # as Lean ran it
    errors: list[Message]
    real_names: dict[str, list[Declaration]] = {}  # for each name that does not exist
    refusal: str | None = None
    sketch: str | None = None  # after repair and search, with a `sorry` for each gap
    gaps: list[OpenGap] = []


class PlanQuery(BaseModel):
    lean: str
    mathlib: bool
    context: str  # the file up to the hole, or of a long one its scope and last lines
    background: Background = Background()
    draft: bool = False  # asks for a proof, in place of a plan
    turns: list[Turn] = []  # the earlier drafts
    goal: str
    proven: list[str] = []
    failed: list[FailedStep] = []  # oldest first
    remaining: list[str] = []  # what the last plan had not got to
    outline: Outline | None = None
    conjectures: list[RankedConjecture] = []
    tokens_left: int  # for the prompt and the reply


class Draft(BaseModel):
    reply: str  # without its thinking
    proof: str  # a tactic block


class Plan(BaseModel):
    steps: list[str] = []  # each begins with `have`; Lean finds where its statement ends
    drafts: list[Draft] = []
    tokens: int = 0
    error: str | None = None  # why the planner failed, after it had spent those tokens


class Planner(Protocol):
    @property
    def profile(self) -> PlannerProfile: ...

    async def plan(self, query: PlanQuery) -> Plan:
        """A planner that cannot answer raises `UnavailableError`."""
