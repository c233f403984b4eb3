"""What Lean computes about a node. Each question is asked once, however many agents want it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.outline import Outline, Premise, Premises
from bestfirst.core.contracts.verifier import Lean, State
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node

T = TypeVar("T")


class Answers:
    def __init__(self, context: HoleContext) -> None:
        self._verifier = context.lean
        self._named = [Premise(name=n, relevance=1, simp=False) for n in context.parameters.lemmas]
        self._asking: defaultdict[tuple[Node, object], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def outline(self, node: Node) -> Outline | None:
        return await self._once(node, questions.outline_for_search)

    async def identity(self, node: Node) -> questions.Identity | None:
        return await self._once(node, questions.identity)

    async def premises(self, node: Node) -> Premises:
        """An answer that is not complete is not kept."""
        found = await self._once(node, questions.premises, lambda found: found.complete)
        return found.model_copy(update={"related": self._named + found.related})

    async def _once(
        self,
        node: Node,
        question: Callable[[Lean, State], Awaitable[T]],
        keep: Callable[[T], bool] = lambda _: True,
    ) -> T:
        async with self._asking[node, question]:
            known: dict[object, Any] = node.answers
            found: T = (
                known[question] if question in known else await question(self._verifier, node.state)
            )
            if keep(found):
                known[question] = found
            return found
