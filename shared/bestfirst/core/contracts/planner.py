"""The interface of whatever splits a goal into `have` steps, or drafts its proof."""

import json
from typing import Any, Protocol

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
    turns: int = 0  # requests for one goal in a loop with tools, if it would rather have those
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


class Tokens(BaseModel):
    input: int = 0  # with the cached ones
    cached: int = 0
    output: int = 0  # with hidden reasoning

    @property
    def counted(self) -> int:
        """Against a limit. A cached token counts a tenth, as providers price it."""
        return self.input - self.cached + self.cached // 10 + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: count + getattr(other, name) for name, count in self})


class ToolSpec(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


class ToolCall(BaseModel):
    id: str
    name: str = ""
    arguments: str = ""  # JSON, unless the model has erred
    native: dict[str, Any] = {}  # what its provider wants back with it

    @property
    def valid_arguments(self) -> str:
        """Providers refuse a conversation that has malformed ones."""
        try:
            return self.arguments if isinstance(json.loads(self.arguments), dict) else "{}"
        except (ValueError, RecursionError):
            return "{}"


class Exchange(BaseModel):
    """One reply of a model with tools, and what it was told in return."""

    text: str = ""
    calls: list[ToolCall] = []
    native: list[dict[str, Any]] = []  # its thinking, as its provider wants it back
    results: list[str] = []
    note: str = ""


class PlanQuery(BaseModel):
    lean: str
    mathlib: bool
    context: str  # the file up to the hole, or of a long one its scope and last lines
    background: Background = Background()
    draft: bool = False  # asks for a proof, in place of a plan
    turns: list[Turn] = []  # the earlier drafts
    tools: list[ToolSpec] = []  # asks for calls of these, in place of a draft
    may_define: bool = False  # with tools: its lemmas and definitions stay above the theorem
    broken: str | None = None  # with tools: the proof that the theorem had
    summary: str = ""  # of the exchanges that are no longer shown
    exchanges: list[Exchange] = []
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
    exchange: Exchange | None = None
    used: Tokens = Tokens()
    error: str | None = None  # why the planner failed, after it had spent those tokens


class Planner(Protocol):
    @property
    def profile(self) -> PlannerProfile: ...

    async def plan(self, query: PlanQuery) -> Plan:
        """A planner that cannot answer raises `UnavailableError`."""
