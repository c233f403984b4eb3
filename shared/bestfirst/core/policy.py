"""The interface of whatever proposes tactics."""

from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from bestfirst.core.outline import Outline, Premises


class PolicyProfile(BaseModel):
    """A policy's name, and the search settings that suit it."""

    name: str
    width: int
    temperature: float
    alpha: float
    reads_outline: bool
    samples: bool = True  # temperature is where its variety comes from


@dataclass(frozen=True)
class Query:
    goal: str
    width: int
    temperature: float = 0
    seed: int = 0
    outline: Outline | None = None
    prefix: str = ""  # every candidate starts with this
    premises: Premises | None = None  # asks for the tactics that use these, and for no others
    urgent: bool = False  # somebody waits at an editor


@dataclass(frozen=True)
class Candidate:
    tactic: str
    score: float  # a log-probability, or on that scale
    policy: str
    costly: bool = False  # a first try with a small share of the limits would be wasted


@dataclass(frozen=True)
class Proposal:
    candidates: list[Candidate]  # best first, without duplicates
    model_calls: int = 0
    tokens: int = 0
    warning: str | None = None


class Policy(Protocol):
    @property
    def profile(self) -> PolicyProfile: ...

    async def propose(self, query: Query) -> Proposal: ...
