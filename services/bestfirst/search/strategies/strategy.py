"""The interface of a strategy, and the run through all of them."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Protocol

from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import STAGES, Stage, TimeBudget


class Strategy(Protocol):
    """Made from a `Context`, once for each hole: `context.use(BestFirst)`."""

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        """Work on any node of the hole's graph. True if it is now proved, or refuted.

        Results go into the graph. It returns by the budget's deadline, or earlier if it has nothing
        to try. It may be cancelled, and a later call goes on where it stopped.
        """


class Portfolio:
    """Gives a node to each strategy of the schedule in turn."""

    def __init__(self, context: Context) -> None:
        self._context = context

    async def solve(
        self, node: Node, budget: TimeBudget, stages: Sequence[Stage] | None = None
    ) -> bool:
        for stage in stages or STAGES:
            strategy: Strategy = self._context.use(resolve_name(f"{__package__}.{stage.strategy}"))
            if node.proved or await strategy.solve(node, budget.until(stage.until)):
                return True
        return node.proved
