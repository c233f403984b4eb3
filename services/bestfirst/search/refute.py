"""Tests a goal on small values. Lean confirms each counterexample with a proof of the negation."""

from collections.abc import Sequence

from bestfirst.core.contracts import questions
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.shares import Allowance

QUICK_CASES = 300
THOROUGH_CASES = 20_000
_QUICK_SECONDS = 0.3
_THOROUGH_SECONDS = (0.4, 1.5, 6)


class Refute:
    def __init__(self, context: HoleContext) -> None:
        self._context = context
        self.cases: dict[Node, int] = {}  # of the largest test that each node has had

    async def solve(self, node: Node, allowance: Allowance) -> None:
        """A quick test, and then a thorough one, with more time whenever it has run out."""
        await self.test(node)
        for seconds in _THOROUGH_SECONDS:
            turn = allowance.next(seconds)
            if await self._test(node, THOROUGH_CASES, seconds) or turn.left:
                return

    async def test(self, node: Node, ignored: Sequence[str] = ()) -> bool:
        """The `ignored` hypotheses follow from the others."""
        if node not in self.cases:
            await self._test(node, QUICK_CASES, _QUICK_SECONDS, ignored)
        return node.counterexample is not None

    async def _test(
        self, node: Node, cases: int, seconds: float, ignored: Sequence[str] = ()
    ) -> bool:
        if node.counterexample is None:
            lean = self._context.lean
            found = await questions.counterexample(
                lean, node.state, cases, seconds, ignored=ignored
            )
            if node.counterexample is None:
                self.cases[node], node.counterexample = cases, found.values if found else None
        return node.counterexample is not None
