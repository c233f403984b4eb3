"""The interface of whatever proposes tactics."""

from dataclasses import dataclass, replace
from typing import Literal, Protocol

from pydantic import BaseModel

from bestfirst.core.contracts.outline import Outline, Premises

SEPARATOR = ":::"  # between a state and its tactic, for a step model

Part = Literal["rules", "model"]


class PolicyProfile(BaseModel):
    """A policy's name, and the search settings that suit it."""

    name: str
    width: int
    temperature: float
    alpha: float
    reads_outline: bool
    samples: bool = True  # temperature is where its variety comes from
    concurrency: int = 1  # the requests that its model takes at once
    # A search asks these apart, and only an editor gets their merged list.
    rules: "PolicyProfile | None" = None
    model: "PolicyProfile | None" = None


def model_profile(name: str, concurrency: int) -> PolicyProfile:
    """The paper's settings."""
    return PolicyProfile(
        name=name, width=3, temperature=1.3, alpha=2.0, reads_outline=False, concurrency=concurrency
    )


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
    part: Part | None = None  # asks only that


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


class OnePolicy:
    """The rules, the model or a checkpoint of a policy that has several."""

    def __init__(
        self, whole: Policy, profile: PolicyProfile, part: Part, checkpoint: str | None = None
    ) -> None:
        self.profile = profile
        self._whole = whole
        self._part = part
        self._checkpoint = checkpoint

    async def propose(self, query: Query) -> Proposal:
        asked = replace(query, part=self._part, checkpoint=self._checkpoint)
        return await self._whole.propose(asked)
