"""Tells the planners where the search stands, and asks them for the next plan."""

from dataclasses import dataclass

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.planner import (
    FailedStep,
    Planner,
    PlannerProfile,
    PlanQuery,
    RankedConjecture,
)
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.search.chain import Chain
from bestfirst.search.context import Context
from bestfirst.search.graph import Node

_CONTEXT_CHARS = 12_000
_SHOWN = 3  # stuck goals, and errors, that a model is told of
_MINED = 8  # stuck goals of one search that conjectures are drawn from, at a time
_EXPLORED = 2  # those of them whose functions are searched for laws; a step gets half of each


@dataclass(frozen=True)
class Planning:
    planners: list[Planner]  # each takes over when the one before it has no more to give
    lean: str
    job_tokens: int


@dataclass
class _Failure:
    step: PlanStep | None
    stuck: list[Node]
    proven: int
    errors: list[str] | None = None


class Adviser:
    def __init__(self, context: Context, planning: Planning, chain: Chain, before: str) -> None:
        self._context = context
        self._planning = planning
        self._chain = chain
        self._before = before[-_CONTEXT_CHARS:]
        self._planners = list(planning.planners)
        self._rounds = 0
        self._failures: dict[str | None, _Failure] = {}
        self._mined: set[Node] = set()
        self._leads: dict[str, RankedConjecture] = {}
        self._unmined: list[tuple[list[Node], int]] = []

    @property
    def profile(self) -> PlannerProfile | None:
        """Of the planner whose turn it is."""
        return self._planners[0].profile if self._planners else None

    def note(self, step: PlanStep | None, stuck: list[Node]) -> None:
        key = step.statement if step else None
        self._failures.pop(key, None)
        self._failures[key] = _Failure(step, stuck, len(self._chain.proven))
        self._unmined.append((stuck, 2 if step else 1))

    async def ask(self, remaining: list[PlanStep]) -> list[str]:
        planner, usage = self._planners[0], self._context.usage
        profile = planner.profile
        query = await self._query(profile, remaining)
        self._rounds += 1
        steps = []
        try:
            if query.tokens_left <= 0 and not profile.conjectures:
                raise UnavailableError("It has used the job's tokens (planner_job_tokens).")
            usage.planner_calls += 1
            plan = await planner.plan(query)
            steps = plan.steps
            usage.planner_tokens += plan.tokens
            usage.tokens += plan.tokens
        except UnavailableError as error:
            self._context.warn(f"The job went on without the planner {profile.name}. {error}")
            self._rounds = profile.rounds
        if self._rounds >= profile.rounds:
            self._planners, self._rounds = self._planners[1:], 0
        return steps

    async def _query(self, profile: PlannerProfile, remaining: list[PlanStep]) -> PlanQuery:
        root = self._chain.root.node
        root.outline = root.outline or await questions.outline(self._context.verifier, root.state)
        query = PlanQuery(
            lean=self._planning.lean,
            mathlib=bool(root.outline and "linarith" in root.outline.tactics),
            context=self._before,
            goal=root.goal,
            proven=self._chain.proven,
            remaining=[step.statement for step in remaining],
            tokens_left=self._planning.job_tokens - self._context.usage.planner_tokens,
        )
        for failure in self._failures.values():
            if not (failure.step and failure.step.status is StepStatus.PROVEN):
                query.failed.append(await self._setback(failure, not profile.conjectures))
        if profile.conjectures:
            await self._mine()
            query.outline, query.conjectures = root.outline, list(self._leads.values())
        return query

    async def _setback(self, failure: _Failure, explained: bool) -> FailedStep:
        step = failure.step
        if explained and failure.errors is None and failure.stuck:
            failure.errors = await self._errors(failure.stuck[0])
        return FailedStep(
            statement=step.statement if step else None,
            reason=(step and step.reason) or "The search found no proof.",
            retry=bool(failure.stuck) and failure.proven < len(self._chain.proven),
            stuck=[node.goal for node in failure.stuck[:_SHOWN]],
            errors=failure.errors or [],
        )

    async def _errors(self, node: Node) -> list[str]:
        """The search does not have errors formatted, so the best failed tactics run again."""
        failed = [edge.tactic for edge in node.edges.values() if edge.outcome is Outcome.ERROR]
        options = RunOptions(effort=0.1, errors=True)
        steps = await self._context.verifier.run(node.state, failed[:_SHOWN], options)
        return [f"{step.tactic}: {step.error[:600]}" for step in steps if step.error]

    async def _mine(self) -> None:
        verifier = self._context.verifier
        while self._unmined:
            stuck, divisor = self._unmined.pop(0)
            fresh = [node for node in stuck if node not in self._mined]
            for rank, node in enumerate(fresh[: _MINED // divisor]):
                self._mined.add(node)
                explore = rank < _EXPLORED // divisor
                for found in await questions.conjectures(verifier, node.state, explore=explore):
                    self._leads.setdefault(
                        found.statement, RankedConjecture(**found.model_dump(), rank=rank)
                    )
