"""The plan loop: prove steps one by one, try the main goal, and plan again when either is stuck.

It follows the request's own plan, and then those of a reasoning model.
"""

from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.planner import FailedStep, Planner, PlanQuery
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.runtime.tasks import race
from bestfirst.search import efforts
from bestfirst.search.best_first.goals import BestFirst, GoalSearch
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.planning.consulting import Consulting
from bestfirst.search.planning.plan import Failure, Plan, Plans
from bestfirst.search.shares import Allowance

EMPTY_REPLIES = 3  # in a row, after which a planner is not asked again
_SHOWN = 3  # stuck goals, and errors, that a model is told of
_LONGEST_ERROR = 600
_NO_PROOF = "The search found no proof."


class Decompose:
    # A step's turn in seconds, and its least share of the strategy's work so far.
    turn = (6.0, 0.4)
    conjectures = False  # which planners it asks; see `PlannerProfile`

    def __init__(
        self,
        context: HoleContext,
        plans: Plans,
        search: GoalSearch,
        best_first: BestFirst,
        consulting: Consulting,
    ) -> None:
        self._context = context
        self._plans = plans
        self._search = search
        self._best_first = best_first
        self._consulting = consulting
        self._given = [] if self.conjectures else list(context.parameters.plan)
        self._taken_over: set[tuple[Node, str]] = set()

    async def solve(self, node: Node, allowance: Allowance) -> bool:
        plan = self._plans.of(node)
        planners = [planner for planner in self._context.job.planners if self.asks(planner, node)]
        is_nested = self._consulting.is_nested(node)
        if self._given and not (plan.proven or plan.failures or is_nested):
            await plan.replace_queue(self._given, "user")
        elif self._context.parameters.planner == "auto" and not (plan.failures or is_nested):
            plan.note_failure(None, self._best_first.stuck(node))
        if plan.queue and not self.conjectures:
            replans = any(self._consulting.may_ask(each, node) for each in planners)
            await self._follow(plan, allowance, replans=replans)
        for planner in planners:
            await self._consult(planner, plan, allowance)
        return node.proved

    async def search_under_steps(self, node: Node, allowance: Allowance) -> bool:
        """Searches the goal with the proven steps of its plan as hypotheses."""
        main = self._plans.of(node).main
        return main is not node and not node.proved and await self._search.solve(main, allowance)

    def asks(self, planner: Planner, node: Node) -> bool:
        """One that could draft is asked for plans where there is a plan already."""
        profile = planner.profile
        planned = bool(self._given) or (node, profile.name) in self._taken_over
        suits = profile.plans and profile.conjectures == self.conjectures
        return suits and (planned or not profile.drafts)

    async def take_over(self, planner: Planner, node: Node, steps: list[str]) -> None:
        """It was asked for a draft, and has answered with a plan."""
        self._taken_over.add((node, planner.profile.name))
        await self._plans.of(node).replace_queue(steps, planner.profile.name)

    async def _consult(self, planner: Planner, plan: Plan, allowance: Allowance) -> None:
        empty = 0
        while empty < EMPTY_REPLIES and self._consulting.may_ask(planner, plan.root):
            if plan.root.proved or not allowance.left:
                return
            await self._replan(planner, plan, allowance)
            empty = 0 if plan.queue else empty + 1
            replans = not self.conjectures and self._consulting.may_ask(planner, plan.root)
            await self._follow(plan, allowance, replans=replans)

    async def _replan(self, planner: Planner, plan: Plan, allowance: Allowance) -> None:
        """Ask for the next plan. While a model thinks, the search goes on under the last one."""
        texts: list[str] = []

        async def ask() -> None:
            query = await self._query(plan, allowance)
            texts.extend((await self._consulting.ask(planner, plan.root, query)).steps)

        beside = [] if self.conjectures else [self.search_under_steps(plan.root, allowance)]
        await race(ask(), *beside)
        if texts:
            await plan.replace_queue(texts, planner.profile.name)

    async def _follow(self, plan: Plan, allowance: Allowance, *, replans: bool) -> None:
        """Work through the queue, then on the main goal. With `replans`, stop at a failure."""
        while plan.queue and not plan.root.proved:
            if not await self._prove(plan, plan.queue.pop(0), allowance) and replans:
                return
        if not plan.root.proved and not await self._search.solve(plan.main, self._turn(allowance)):
            plan.note_failure(None, self._best_first.stuck(plan.main))

    async def _prove(self, plan: Plan, step: PlanStep, allowance: Allowance) -> bool:
        if (edge := await plan.open(step)) is None:
            plan.note_failure(step, [])
        elif not await self._solve_step(node := edge.children[1], plan, allowance):
            step.status, step.reason = StepStatus.STUCK, _NO_PROOF
            plan.note_failure(step, self._best_first.stuck(node))
        elif reason := self._why_useless(node):
            step.status, step.reason = StepStatus.DROPPED, reason
            plan.note_failure(step, [])
        else:
            plan.extend(step, edge)
        return step.status is StepStatus.PROVEN

    async def _solve_step(self, node: Node, plan: Plan, allowance: Allowance) -> bool:
        if await self._search.solve(node, self._turn(allowance)):
            return True
        return not self.conjectures and await self._consulting.descend(node, plan.root, allowance)

    async def _query(self, plan: Plan, allowance: Allowance) -> PlanQuery:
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
        options = RunOptions(effort=efforts.ERROR_TEXT, errors=True)
        steps = await self._context.lean.run(node.state, failed[:_SHOWN], options)
        return [f"{step.tactic}: {step.error[:_LONGEST_ERROR]}" for step in steps if step.error]

    def _why_useless(self, proven: Node) -> str | None:
        """Why a proven step is to be left out of the context."""
        return None

    def _turn(self, allowance: Allowance) -> Allowance:
        if seconds := self._context.parameters.step_seconds:
            return allowance.on_clock(seconds)
        return allowance.next(allowance.growing(*self.turn))
