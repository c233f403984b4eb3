"""Lemmas without a model: conjectures are drawn from stuck goals and proved as a plan's steps."""

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.planner import PlanQuery, RankedConjecture
from bestfirst.search import schedule
from bestfirst.search.answers import Answers
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.decompose import Decompose
from bestfirst.search.strategies.plan import Failure, Plan

# How many of a search's stuck goals are generalised, and how many of those are also explored for
# laws of their functions. The main goal's search gets more than a step's.
_OF_MAIN_GOAL = (8, 2)
_OF_STEP = (4, 1)
_ROUTINE = ("intro", "rfl", "simp", "simp_all", "simp_with_facts", "simp_folded", "omega")  # rules


class Conjecture(Decompose):
    step_share = schedule.CONJECTURE_STEP
    conjectures = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._seen: set[Failure | Node] = set()
        self._found: dict[Plan, dict[str, RankedConjecture]] = {}

    async def _query(self, plan: Plan, budget: TimeBudget) -> PlanQuery:
        query, found = await super()._query(plan, budget), self._found.setdefault(plan, {})
        for failure in list(plan.failures.values()):
            if failure not in self._seen:
                self._seen.add(failure)
                await self._draw(failure, found, budget)
        query.outline = await self._context.use(Answers).outline(plan.root)
        query.conjectures = list(found.values())
        return query

    async def _draw(
        self, failure: Failure, found: dict[str, RankedConjecture], budget: TimeBudget
    ) -> None:
        context = self._context
        generalised, explored = _OF_STEP if failure.step else _OF_MAIN_GOAL
        fresh = [node for node in failure.stuck if node not in self._seen]
        for rank, node in enumerate(fresh[:generalised]):
            seconds = context.allowance("conjectures", schedule.CONJECTURING, budget.seconds)
            if seconds <= 0:
                return
            self._seen.add(node)
            asked = questions.conjectures(
                context.verifier, node.state, seconds, explore=rank < explored
            )
            for each in await asked:
                found.setdefault(each.statement, RankedConjecture(**each.model_dump(), rank=rank))

    def _searched_meanwhile(self, plan: Plan) -> Node:
        return plan.root

    def _why_useless(self, proven: Node) -> str | None:
        """Such a conjecture would only slow every later `simp_all`."""
        routine = all(edge.candidate.rule in _ROUTINE for edge in proven.proof_edges())
        return "`simp` or `omega` knows it already." if routine else None
