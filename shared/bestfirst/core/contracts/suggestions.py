"""The requests and replies of `/tactic` and `/goal`."""

from typing import Literal

from pydantic import BaseModel, Field

from bestfirst.core.contracts.wire import Body, Text

MOST_SUGGESTIONS = 64


class TacticRequest(Body):
    state: Text = Field(description="A goal as Lean prints it.")
    n: int = Field(8, ge=1, le=MOST_SUGGESTIONS)
    prefix: Text = ""
    context: Text = Field("", description="The file up to the place of the tactic.")
    environment: Text | None = None


class Suggestion(BaseModel):
    tactic: str
    logprob: float
    outcome: Literal["closed", "open"] | None = Field(None, description="None if it is untried.")


class Suggestions(BaseModel):
    tactics: list[Suggestion]
    warning: str | None = None


class GoalRequest(Body):
    source: Text
    line: int = Field(ge=1, description="Of a `sorry` in the source.")
    column: int = Field(ge=0)
    goal: Text | None = Field(None, description="Which one is meant, where it has several.")
    lemmas: list[Text] = Field([], max_length=64, description="Names that may help.")
    seconds: float | None = Field(None, gt=0)
    environment: Text | None = None


class GoalReply(BaseModel):
    proof: str | None
    replacement: str | None = Field(None, description="The proof, laid out for its place.")
    counterexample: str | None
    reason: str | None
    open_goals: list[str]
    open_steps: list[list[str]] = []
    partial_proof: str | None
    seconds: float = Field(description="Of search.")
    warnings: list[str] = []
    notice: str | None = Field(None, description="Says so if Lean ran without a sandbox.")
