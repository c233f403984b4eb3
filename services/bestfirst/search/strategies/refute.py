"""Tests a goal on small values. Lean confirms each counterexample with a proof of the negation."""

import asyncio
from collections.abc import Sequence

from bestfirst.core.contracts import questions
from bestfirst.search import schedule
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import TimeBudget

QUICK_CASES = 300
THOROUGH_CASES = 20_000
_TEST_AFTER_SECONDS = 0.2  # most holes are closed sooner than they could be tested
_LEAST_SECONDS = 0.05  # for a quick test, once testing has used its share


class Refute:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.cases: dict[Node, int] = {}  # of the largest test that each node has had

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        """A quick test soon, and a thorough one once plain search has had its first turn."""
        await asyncio.sleep(min(_TEST_AFTER_SECONDS, budget.left))
        if await self.test(node, budget):
            return True
        await asyncio.sleep(budget.share(schedule.OPENING_TURN).left)
        return bool(budget.left) and await self.test(node, budget, THOROUGH_CASES)

    async def test(
        self, node: Node, budget: TimeBudget, cases: int = QUICK_CASES, ignored: Sequence[str] = ()
    ) -> bool:
        """The `ignored` hypotheses follow from the others."""
        context = self._context
        if node.counterexample is None and cases > self.cases.get(node, 0):
            seconds = context.allowance("testing", schedule.TESTING, budget.seconds)
            found = await questions.counterexample(
                context.verifier, node.state, cases, max(seconds, _LEAST_SECONDS), ignored=ignored
            )
            self.cases[node], node.counterexample = cases, found.values if found else None
        return node.counterexample is not None
