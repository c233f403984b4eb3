"""The plan loop: prove steps one by one, try the main goal, and plan again when either is stuck.

It follows the request's own plan, and then those of a reasoning model.
"""

import asyncio
from contextlib import suppress

from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.planner import FailedStep, Planner, PlanQuery
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.runtime.tasks import race
from bestfirst.search import schedule
from bestfirst.search.consulting import Consulting
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.best_first import BestFirst
from bestfirst.search.strategies.cached import CachedSearch
from bestfirst.search.strategies.plan import Failure, Plan, Plans

EMPTY_REPLIES = 3  # in a row, after which a planner is not asked again
_SHOWN = 3  # stuck goals, and errors, that a model is told of
_LONGEST_ERROR = 600
_NO_PROOF = "The search found no proof."


class Decompose:
    step_share = schedule.PLAN_STEP
    conjectures = False  # which planners it asks; see `PlannerProfile`

    def __init__(self, context: Context) -> None:
        self._context = context
        self._search = context.use(CachedSearch)
        self._consulting = context.use(Consulting)
        self._given = [] if self.conjectures else list(context.parameters.plan)
        self._taken_over: set[tuple[Node, str]] = set()

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        plan = self._context.use(Plans).of(node)
        planners = [planner for planner in self._context.planners if self.asks(planner, node)]
        is_first = not (plan.proven or plan.failures or self._consulting.is_nested(node))
        with suppress(TimeoutError):
            async with asyncio.timeout_at(budget.deadline):
                if self._given and is_first:
                    await plan.replace_queue(self._given, "user")
                if plan.queue and not self.conjectures:
                    replans = any(self._consulting.may_ask(each, node) for each in planners)
                    await self._follow(plan, budget, replans=replans)
                for planner in planners:
                    await self._consult(planner, plan, budget)
        return node.proved

    def asks(self, planner: Planner, node: Node) -> bool:
        """One that could draft is asked for plans where there is a plan already."""
        profile = planner.profile
        planned = bool(self._given) or (node, profile.name) in self._taken_over
        suits = profile.plans and profile.conjectures == self.conjectures
        return suits and (planned or not profile.drafts)

    async def take_over(self, planner: Planner, node: Node, steps: list[str]) -> None:
        """It was asked for a draft, and has answered with a plan."""
        self._taken_over.add((node, planner.profile.name))
        await self._context.use(Plans).of(node).replace_queue(steps, planner.profile.name)

    async def _consult(self, planner: Planner, plan: Plan, budget: TimeBudget) -> None:
        empty = 0
        while empty < EMPTY_REPLIES and self._consulting.may_ask(planner, plan.root):
            if plan.root.proved or not budget.left:
                return
            await self._replan(planner, plan, budget)
            empty = 0 if plan.queue else empty + 1
            replans = not self.conjectures and self._consulting.may_ask(planner, plan.root)
            await self._follow(plan, budget, replans=replans)

    async def _replan(self, planner: Planner, plan: Plan, budget: TimeBudget) -> None:
        """Ask for the next plan. Search goes on meanwhile, since the planner leaves cores idle."""
        texts: list[str] = []

        async def ask() -> None:
            query = await self._query(plan, budget)
            texts.extend((await self._consulting.ask(planner, plan.root, query)).steps)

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
        elif not await self._solve_step(node := edge.children[1], plan, budget):
            step.status, step.reason = StepStatus.STUCK, _NO_PROOF
            plan.note_failure(step, self._stuck(node))
        elif reason := self._why_useless(node):
            step.status, step.reason = StepStatus.DROPPED, reason
            plan.note_failure(step, [])
        else:
            plan.extend(step, edge)
        return step.status is StepStatus.PROVEN

    async def _solve_step(self, node: Node, plan: Plan, budget: TimeBudget) -> bool:
        if await self._search.solve(node, self._turn(budget)):
            return True
        return not self.conjectures and await self._consulting.descend(node, plan.root, budget)

    async def _query(self, plan: Plan, budget: TimeBudget) -> PlanQuery:
        query = await self._consulting.query(plan.root, for_model=not self.conjectures)
        query.proven = plan.proven
        query.failed = [
            await self._describe(plan, failure)
            for failure in list(plan.failures.values())
            if not (failure.step and failure.step.status is StepStatus.PROVEN)
        ]
        query.remaining = [step.statement for step in plan.queue]
        return query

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
