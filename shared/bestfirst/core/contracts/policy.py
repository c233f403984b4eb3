"""The interface of whatever proposes tactics."""

from dataclasses import dataclass, replace
from typing import Protocol

from pydantic import BaseModel

from bestfirst.core.contracts.outline import Outline, Premises

SEPARATOR = ":::"  # between a state and its tactic, for a step model


class PolicyProfile(BaseModel):
    """A policy's name, and the search settings that suit it."""

    name: str
    width: int
    temperature: float
    alpha: float
    reads_outline: bool
    samples: bool = True  # temperature is where its variety comes from


def model_profile(name: str) -> PolicyProfile:
    """The paper's settings."""
    return PolicyProfile(name=name, width=3, temperature=1.3, alpha=2.0, reads_outline=False)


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
    checkpoint: str | None = None  # asks that one of the registry, in place of what is configured


@dataclass(frozen=True)
class Candidate:
    tactic: str
    score: float  # a log-probability, or on that scale
    policy: str
    costly: bool = False  # a first try with a small share of the limits would be wasted
    rule: str | None = None  # of the built-in policy
    brief: bool = False  # if it takes long it is looping, so its first try is shorter
    leaves_goals: float = 0  # added to the score of the goals that it leaves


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


@dataclass(frozen=True)
class CheckpointPolicy:
    _policy: Policy
    _name: str

    @property
    def profile(self) -> PolicyProfile:
        return model_profile(self._name)

    async def propose(self, query: Query) -> Proposal:
        return await self._policy.propose(replace(query, checkpoint=self._name))
