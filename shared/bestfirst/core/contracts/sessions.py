"""The requests and replies of `/sessions`."""

from typing import Literal

from pydantic import BaseModel, Field

from bestfirst.core.contracts.wire import Body, Text


class SessionRequest(Body):
    source: Text
    environment: Text | None = None
    only: list[int | Text] = Field([], max_length=1000)


class SessionHole(BaseModel):
    state: int
    goal: str
    name: str
    line: int


class Session(BaseModel):
    id: str
    holes: list[SessionHole]


class RunRequest(Body):
    state: int
    tactics: list[Text] = Field(max_length=1024)
    errors: bool = False


class RunResult(BaseModel):
    outcome: Literal["open", "closed", "error", "timeout"]
    state: int | None = None
    goal: str | None = None
    tactic: str | None = Field(None, description="What `exact?` or its kin found.")
    error: str | None = None


class RunReply(BaseModel):
    results: list[RunResult]


class LemmaRequest(Body):
    state: int
    like: Text | None = Field(None, max_length=200)


class Lemmas(BaseModel):
    lemmas: list[str] = Field(description="Their statements.")
