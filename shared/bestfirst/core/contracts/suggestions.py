"""The request and the reply of `/tactic`."""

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
