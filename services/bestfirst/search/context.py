"""All that a strategy works with, in one object.

A service makes one. A job narrows it with `dataclasses.replace`, and a hole with `for_hole`.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.contracts.jobs import PlanStep, Usage
from bestfirst.core.contracts.planner import Planner
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.contracts.verifier import BrokenProof, Verifier
from bestfirst.core.scores import Scores
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.tokens import TokenBudget

T = TypeVar("T")

# Asks another search worker to answer the call with this id, as the helper with this number.
Summon = Callable[[str, int], Awaitable[None]]


@dataclass(frozen=True)
class Parameters:
    """A request's search settings, with its defaults filled in."""

    width: int
    temperature: float
    alpha: float
    agents: int = 1
    seed: int = 0
    passes: int | None = None
    expansions: int = 600
    workers: int = 1
    step_seconds: float | None = None
    planner: Literal["auto", "always", "off"] = "off"
    plan: tuple[str, ...] = ()
    lemmas: tuple[str, ...] = ()  # that the user has named
    neighbours: bool = True

    @classmethod
    def for_policy(cls, policy: Policy, **given: Any) -> "Parameters":
        defaults = policy.profile.model_dump(include={"width", "temperature", "alpha"})
        return cls(**defaults | given)


@dataclass(frozen=True)
class Context:
    # The service's.
    verifier: Verifier
    policy: Policy
    planners: Sequence[Planner] = ()
    cache: SubgoalCache | None = None
    summon: Summon | None = None
    outage_seconds: Callable[[], float] = float  # for which a service has been out of reach
    # The job's.
    parameters: Parameters = field(default=Parameters(width=1, temperature=0, alpha=0))
    lean: str = ""  # its version
    scores: Scores | None = None
    cache_scope: str = ""  # goals are shared among the jobs that have the same
    usage: Usage = field(default_factory=Usage)
    tokens: TokenBudget = field(default_factory=TokenBudget)
    warnings: list[str] = field(default_factory=list)
    # The hole's.
    graph: Graph = field(default_factory=Graph)
    line: int = 0
    broken: BrokenProof | None = None  # the proof that it stands for
    steps: list[PlanStep] = field(default_factory=list)  # of its plans, as the job shows them
    spent_before: dict[str, float] = field(default_factory=dict)  # by the job, when its turn began
    _shared: dict[object, Any] = field(default_factory=dict)

    @property
    def recalls(self) -> bool:
        """Whether it learns from its neighbours. A step model that is used alone stays alone."""
        return bool(self.parameters.neighbours and self.line and self.policy.profile.reads_outline)

    def for_job(self) -> "Context":
        return replace(self, usage=Usage(), warnings=[])

    def for_hole(self, graph: Graph, line: int = 0, broken: BrokenProof | None = None) -> "Context":
        return replace(
            self, graph=graph, line=line, broken=broken, steps=[], spent_before={}, _shared={}
        )

    def use(self, kind: Callable[["Context"], T]) -> T:
        """The hole's one instance of a strategy, or of anything else made from a context."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        found: T = self._shared[kind]
        return found

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)

    def allowance(self, kind: str, share: float, seconds: float) -> float:
        """The seconds in Lean that this kind of work has left of its share of a budget."""
        spent = self.usage.lean_seconds.get(kind, 0) - self.spent_before.get(kind, 0)
        return share * seconds * self.parameters.agents - spent
