"""The interface of whatever splits a goal into `have` steps."""

from typing import Protocol

from pydantic import BaseModel

from bestfirst.core.contracts.outline import Outline
from bestfirst.core.contracts.questions import Conjecture


class PlannerProfile(BaseModel):
    name: str
    rounds: int  # plans to ask for, for one goal
    # Its steps are lemmas that stand alone, chosen from `outline` and `conjectures`. One that fails
    # leaves the rest as they are, where it would break a model's chain of reasoning.
    conjectures: bool


class FailedStep(BaseModel):
    """A step, or the main goal, that did not work out."""

    statement: str | None  # None for the main goal
    reason: str
    retry: bool = False  # it was only too hard, and more has been proven since
    stuck: list[str] = []
    errors: list[str] = []


class RankedConjecture(Conjecture):
    rank: int  # of the stuck goal that it came from, among those of its search


class PlanQuery(BaseModel):
    lean: str
    mathlib: bool
    context: str  # the end of the file's text up to the hole
    goal: str
    proven: list[str] = []
    failed: list[FailedStep] = []  # oldest first
    remaining: list[str] = []  # what the last plan had not got to
    outline: Outline | None = None
    conjectures: list[RankedConjecture] = []
    tokens_left: int


class Plan(BaseModel):
    steps: list[str] = []  # each begins with `have`; Lean finds where its statement ends
    tokens: int = 0


class Planner(Protocol):
    @property
    def profile(self) -> PlannerProfile: ...

    async def plan(self, query: PlanQuery) -> Plan:
        """A planner that cannot answer raises `UnavailableError`."""
