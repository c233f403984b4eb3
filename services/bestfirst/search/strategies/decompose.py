"""The plan loop: prove steps one by one, try the main goal, and plan again when either is stuck.

It follows the request's own plan, and then those of a reasoning model.
"""

import asyncio
from collections import Counter
from contextlib import suppress

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.planner import FailedStep, Planner, PlanQuery
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.runtime.tasks import race
from bestfirst.search import schedule
from bestfirst.search.answers import Answers
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.best_first import BestFirst
from bestfirst.search.strategies.cached import CachedSearch
from bestfirst.search.strategies.plan import Failure, Plan, Plans

_EMPTY_PLANS = 3  # in a row, after which a planner is not asked again
_CONTEXT_CHARS = 12_000
_SHOWN = 3  # stuck goals, and errors, that a model is told of
_LONGEST_ERROR = 600
_NO_PROOF = "The search found no proof."


class Decompose:
    step_share = schedule.PLAN_STEP
    conjectures = False  # which planners it asks; see `PlannerProfile`

    def __init__(self, context: Context) -> None:
        self._context = context
        self._search = context.use(CachedSearch)
        self._planners = [p for p in context.planners if p.profile.conjectures == self.conjectures]
        self._given = [] if self.conjectures else list(context.parameters.plan)
        self._rounds: Counter[tuple[Node, str]] = Counter()

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        plan = self._context.use(Plans).of(node)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(budget.deadline):
                if self._given and not plan.proven and not plan.failures:
                    await plan.replace_queue(self._given, "user")
                    await self._follow(plan, budget, replans=bool(self._planners))
                for planner in self._planners:
                    await self._consult(planner, plan, budget)
        return node.proved

    async def _consult(self, planner: Planner, plan: Plan, budget: TimeBudget) -> None:
        profile, empty = planner.profile, 0
        key = plan.root, profile.name
        while self._rounds[key] < profile.rounds and empty < _EMPTY_PLANS:
            if plan.root.proved or not budget.left:
                return
            self._rounds[key] += 1
            try:
                await self._replan(planner, plan, budget)
            except _PlannerFailedError as error:
                self._context.warn(f"The job went on without the planner {profile.name}. {error}")
                self._rounds[key] = profile.rounds
            empty = 0 if plan.queue else empty + 1
            replans = not self.conjectures and self._rounds[key] < profile.rounds
            await self._follow(plan, budget, replans=replans)

    async def _replan(self, planner: Planner, plan: Plan, budget: TimeBudget) -> None:
        """Ask for the next plan. Search goes on meanwhile, since the planner leaves cores idle."""
        texts: list[str] = []

        async def ask() -> None:
            query, usage = await self._query(plan, budget), self._context.usage
            try:
                if query.tokens_left <= 0 and not self.conjectures:
                    raise UnavailableError("It has used the job's tokens (planner_job_tokens).")
                usage.planner_calls += 1
                reply = await planner.plan(query)
            except UnavailableError as error:
                raise _PlannerFailedError(str(error)) from None
            usage.planner_tokens += reply.tokens
            usage.tokens += reply.tokens
            texts.extend(reply.steps)

        await race(ask(), self._search.solve(self._searched_meanwhile(plan), budget))
        if texts:
            await plan.replace_queue(texts, planner.profile.name)

    async def _follow(self, plan: Plan, budget: TimeBudget, *, replans: bool) -> None:
        """Work through the queue, then on the main goal. With `replans`, stop at a failure."""
        while plan.queue and not plan.root.proved:
            if not await self._prove(plan, plan.queue.pop(0), budget) and replans:
                return
        if not plan.root.proved and not await self._search.solve(plan.main, self._turn(budget)):
            plan.note_failure(None, self._stuck(plan.main))

    async def _prove(self, plan: Plan, step: PlanStep, budget: TimeBudget) -> bool:
        if (edge := await plan.open(step, budget)) is None:
            plan.note_failure(step, [])
        elif not await self._search.solve(node := edge.children[1], self._turn(budget)):
            step.status, step.reason = StepStatus.STUCK, _NO_PROOF
            plan.note_failure(step, self._stuck(node))
        elif reason := self._why_useless(node):
            step.status, step.reason = StepStatus.DROPPED, reason
            plan.note_failure(step, [])
        else:
            plan.extend(step, edge)
        return step.status is StepStatus.PROVEN

    async def _query(self, plan: Plan, budget: TimeBudget) -> PlanQuery:
        context, root = self._context, plan.root
        outline = await context.use(Answers).outline(root)
        before = "\n".join(root.state.source.text.split("\n")[: context.line])
        return PlanQuery(
            lean=context.lean,
            mathlib=bool(outline and "linarith" in outline.tactics),
            context=before[-_CONTEXT_CHARS:],
            goal=root.goal,
            proven=plan.proven,
            failed=[
                await self._describe(plan, failure)
                for failure in list(plan.failures.values())
                if not (failure.step and failure.step.status is StepStatus.PROVEN)
            ],
            remaining=[step.statement for step in plan.queue],
            tokens_left=context.parameters.planner_tokens - context.usage.planner_tokens,
        )

    async def _describe(self, plan: Plan, failure: Failure) -> FailedStep:
        step = failure.step
        if failure.errors is None and failure.stuck and not self.conjectures:
            failure.errors = await self._errors(failure.stuck[0])
        return FailedStep(
            statement=step.statement if step else None,
            reason=(step and step.reason) or _NO_PROOF,
            retry=bool(failure.stuck) and failure.proven < len(plan.proven),
            stuck=[node.goal for node in failure.stuck[:_SHOWN]],
            errors=failure.errors or [],
        )

    async def _errors(self, node: Node) -> list[str]:
        """The search does not have errors formatted, so the best failed tactics run again."""
        failed = [edge.tactic for edge in node.edges.values() if edge.outcome is Outcome.ERROR]
        options = RunOptions(effort=schedule.ERROR_TEXT, errors=True)
        steps = await self._context.verifier.run(node.state, failed[:_SHOWN], options)
        return [f"{step.tactic}: {step.error[:_LONGEST_ERROR]}" for step in steps if step.error]

    def _searched_meanwhile(self, plan: Plan) -> Node:
        return plan.main

    def _why_useless(self, proven: Node) -> str | None:
        """Why a proven step is to be left out of the context."""
        return None

    def _turn(self, budget: TimeBudget) -> TimeBudget:
        seconds = self._context.parameters.step_seconds
        share = max(budget.seconds * self.step_share, schedule.LEAST_STEP_SECONDS)
        return budget.next(seconds or share)

    def _stuck(self, node: Node) -> list[Node]:
        return self._context.use(BestFirst).search_of(node).stuck()


class _PlannerFailedError(UnavailableError):
    """The job goes on without that planner. Any other service's failure ends it."""
