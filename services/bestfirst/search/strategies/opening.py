"""Plain search until it stalls, before any planner is asked."""

from bestfirst.search import schedule
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.best_first import BestFirst
from bestfirst.search.strategies.cached import CachedSearch
from bestfirst.search.strategies.plan import Plans

# A search with fewer tactics has not stalled. It may have waited for Lean or for the model.
_STALL_TACTICS = 60


class Opening:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        context = self._context
        if context.parameters.planner != "auto" or context.parameters.plan or not context.planners:
            return False
        search = context.use(BestFirst).search_of(node)
        while not await context.use(CachedSearch).solve(node, budget.share(schedule.OPENING_TURN)):
            if context.graph.tactics >= _STALL_TACTICS or search.exhausted or not budget.left:
                context.use(Plans).of(node).note_failure(None, search.stuck())
                return False
        return True
