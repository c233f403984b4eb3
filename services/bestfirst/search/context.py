"""What a search works with, in one record for each lifetime: a service, a job and a hole."""

import copy
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import PlanStep, SearchOptions, Usage
from bestfirst.core.contracts.planner import Planner
from bestfirst.core.contracts.policy import OnePolicy, Policy, model_profile
from bestfirst.core.contracts.verifier import BrokenProof, Lean, OpenHole, Verifier
from bestfirst.core.scores import Scores
from bestfirst.search.best_first.sampling import Sampling
from bestfirst.search.cores import Cores, ScheduledLean
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.planning.tokens import TokenBudget

# Asks another search worker to answer the call with this id, as the helper with this number.
Summon = Callable[[str, int], Awaitable[None]]


@dataclass(frozen=True)
class Services:
    verifier: Verifier
    policy: Policy
    planners: Sequence[Planner] = ()
    cache: SubgoalCache | None = None
    summon: Summon | None = None
    outage_seconds: Callable[[], float] = float  # for which a service has been out of reach
    # The share that is done of a worker's first build. Until it ends, only basic steps are on.
    build_progress: Callable[[], float | None] = lambda: None

    def sources(self, choice: str | None, checkpoint: str | None) -> "Sources":
        """With no `choice`, a checkpoint is used alone, and otherwise the settings decide."""
        policy, whole = self.policy, self.policy.profile
        rules = OnePolicy(policy, whole.rules, "rules") if whole.rules else policy
        model = OnePolicy(policy, whole.model, "model") if whole.model else None
        if checkpoint:
            profile = model_profile(checkpoint, whole.concurrency)
            model = OnePolicy(policy, profile, "model", checkpoint)
        if choice is None and model:
            choice = "both" if whole.reads_outline and not checkpoint else "model"
        if choice in ("model", "both") and not model:
            raise BadRequestError(
                f"search.policy is `{choice}`, and there is no model (model_url)."
            )
        return Sources(None if choice == "model" else rules, None if choice == "rules" else model)


@dataclass(frozen=True)
class Sources:
    """Where a job's steps come from."""

    rules: Policy | None
    model: Policy | None

    @property
    def name(self) -> str:
        return "+".join(each.profile.name for each in (self.model, self.rules) if each)

    @property
    def first(self) -> Policy:
        found = self.rules or self.model
        assert found
        return found

    def with_defaults(self, search: SearchOptions, agents: int) -> SearchOptions:
        """With both, the width and the temperature are the model's, and alpha is the rules'."""
        sampled = (self.model or self.first).profile
        choice = "both" if self.rules and self.model else "rules" if self.rules else "model"
        defaults = {"width": sampled.width, "temperature": sampled.temperature, "policy": choice}
        defaults |= {"alpha": self.first.profile.alpha, "agents": agents}
        return search.model_copy(update=defaults | search.model_dump(exclude_none=True))


@dataclass(frozen=True)
class Parameters:
    """A request's search settings, with its defaults filled in."""

    width: int
    temperature: float
    alpha: float
    policy: str | None = None
    checkpoint: str | None = None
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
    lemmas_above: bool = False

    @classmethod
    def default(cls, services: Services, agents: int) -> "Parameters":
        search = services.sources(None, None).with_defaults(SearchOptions(), agents)
        return cls(**search.model_dump(exclude={"reuse", "scores"}))


def planners_for(services: Services, choice: str, tokens: int | None) -> list[Planner]:
    """With no tokens, only those that need none."""
    planners = () if choice == "off" else services.planners
    return [each for each in planners if tokens != 0 or each.profile.conjectures]


class JobContext:
    def __init__(
        self,
        services: Services,
        parameters: Parameters,
        *,
        version: str = "",
        scores: Scores | None = None,
        cache_scope: str = "",
        usage: Usage | None = None,
        tokens: int | None = None,
        warnings: list[str] | None = None,
    ) -> None:
        """Goals are shared among the jobs that have the same `cache_scope`."""
        self.services = services
        self.parameters = parameters
        self.version = version  # of Lean
        self.scores = scores
        self.cache_scope = cache_scope
        self.usage = usage or Usage()
        self.tokens = TokenBudget(tokens or 0)
        self.warnings = [] if warnings is None else warnings
        self.planners = planners_for(services, parameters.planner, tokens)
        self.sources = services.sources(parameters.policy, parameters.checkpoint)
        self.remedies: Counter[str] = Counter()  # the edits that have mended broken steps
        self.toolless: set[str] = set()  # the planners that have turned out to call no tools
        self.added_names: dict[str, OpenHole] = {}  # of models' declarations, with their holes
        self.cores = Cores(parameters.agents)
        self.lean: Lean = ScheduledLean(services.verifier, self.cores)
        model = self.sources.model
        self.sampling = Sampling(model, self.usage, self.warn) if model else None

    def without_models(self) -> "JobContext":
        """The same job, cores and accounts, for the goals that a reasoning model has set."""
        other = copy.copy(self)
        other.planners = [each for each in self.planners if each.profile.conjectures]
        other.parameters = replace(self.parameters, planner="auto", plan=())
        return other

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.warnings:
            self.warnings.append(warning)


@dataclass(frozen=True)
class HoleContext:
    job: JobContext
    graph: Graph = field(default_factory=Graph)
    line: int = 0
    broken: BrokenProof | None = None  # the proof that it stands for
    refusal: str | None = None  # why the final check refused an earlier search's proof
    steps: list[PlanStep] = field(default_factory=list)  # of its plans, as the job shows them
    model_steps: list[str] = field(default_factory=list)  # the same for a model's tool calls

    @property
    def lean(self) -> Lean:
        return self.job.lean

    @property
    def parameters(self) -> Parameters:
        return self.job.parameters

    @property
    def usage(self) -> Usage:
        return self.job.usage

    @property
    def recalls(self) -> bool:
        """Whether it learns from its neighbours. A step model that is used alone stays alone."""
        reads_outline = self.job.sources.first.profile.reads_outline
        return bool(self.parameters.neighbours and self.line and reads_outline)
