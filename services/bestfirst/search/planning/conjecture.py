"""Lemmas without a model: conjectures are drawn from stuck goals and proved as a plan's steps."""

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.planner import PlanQuery, RankedConjecture
from bestfirst.search.best_first.goals import BestFirst, GoalSearch
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.planning.consulting import Consulting
from bestfirst.search.planning.decompose import Decompose
from bestfirst.search.planning.plan import Failure, Plan, Plans
from bestfirst.search.shares import Allowance

# How many of a search's stuck goals are generalised, and how many of those are also explored for
# laws of their functions. The main goal's search gets more than a step's.
_OF_MAIN_GOAL = (8, 2)
_OF_STEP = (4, 1)
# Making conjectures gets so many seconds, and then this share of the strategy's work.
_FIRST_SECONDS, _DRAWING = 1.0, 0.08
_ROUTINE = ("intro", "rfl", "simp", "simp_all", "simp_with_facts", "simp_folded", "omega")  # rules


class Conjecture(Decompose):
    turn = (1.4, 0.05)
    conjectures = True

    def __init__(
        self,
        context: HoleContext,
        plans: Plans,
        search: GoalSearch,
        best_first: BestFirst,
        consulting: Consulting,
    ) -> None:
        super().__init__(context, plans, search, best_first, consulting)
        self._drawing = 0.0  # the seconds that it has spent on making conjectures
        self._seen: set[Failure | Node] = set()
        self._found: dict[Plan, dict[str, RankedConjecture]] = {}

    async def _query(self, plan: Plan, allowance: Allowance) -> PlanQuery:
        query, found = await super()._query(plan, allowance), self._found.setdefault(plan, {})
        for failure in list(plan.failures.values()):
            if failure not in self._seen:
                self._seen.add(failure)
                await self._draw(failure, found, allowance)
        query.outline = await self._best_first.answers.outline(plan.root)
        query.conjectures = list(found.values())
        return query

    async def _draw(
        self, failure: Failure, found: dict[str, RankedConjecture], allowance: Allowance
    ) -> None:
        context = self._context
        generalised, explored = _OF_STEP if failure.step else _OF_MAIN_GOAL
        fresh = [node for node in failure.stuck if node not in self._seen]
        for rank, node in enumerate(fresh[:generalised]):
            before = allowance.share.spent
            seconds = _FIRST_SECONDS + _DRAWING * before - self._drawing
            if seconds <= 0:
                return
            self._seen.add(node)
            asked = questions.conjectures(
                context.lean, node.state, seconds, explore=rank < explored
            )
            for each in await asked:
                found.setdefault(each.statement, RankedConjecture(**each.model_dump(), rank=rank))
            self._drawing += allowance.share.spent - before

    def _why_useless(self, proven: Node) -> str | None:
        """Such a conjecture would only slow every later `simp_all`."""
        routine = all(edge.candidate.rule in _ROUTINE for edge in proven.proof_edges())
        return "`simp` or `omega` knows it already." if routine else None
