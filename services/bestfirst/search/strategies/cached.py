"""Best-first search behind the subgoal cache: use a proof, wait for one, or search and share it."""

import asyncio
import uuid
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.runtime.tasks import race
from bestfirst.core.settings.secrets import sha256
from bestfirst.search import schedule
from bestfirst.search.answers import Answers
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node, unscored
from bestfirst.search.graph.proof import Proof
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.sharing.helpers import call_helpers
from bestfirst.search.sharing.shared_proof import SharedProof
from bestfirst.search.strategies.best_first import BestFirst

LEASE_SECONDS = 3
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Entry:
    """A node's place in the cache."""

    cache: SubgoalCache
    key: str
    names: list[str]  # of its variables


class CachedSearch:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._search = context.use(BestFirst)
        self._holder = uuid.uuid4().hex
        self._tried: dict[Node, str] = {}  # the cached proof that did not replay at a node

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        if node.proved or not budget.left:
            return node.proved
        if (entry := await self._entry(node)) is None:
            return await self._search.solve(node, budget)
        # The holder of the lease gets a head start. After that, our own samples may be luckier.
        patience = budget.next(budget.left * schedule.WAIT_FOR_LEASE)
        try:
            while not await self._adopt(node, entry):
                if await self._lease(entry) or not patience.left:
                    rivals = [self._watch(node, entry)]
                    if self._context.parameters.workers > 1:
                        rivals.append(call_helpers(self._context, node, entry.key, entry.names))
                    await race(self._search.solve(node, budget), *rivals)
                    break
                await asyncio.sleep(_POLL_SECONDS)
            if node.proved:
                await self.share(node, node.proof)
        finally:
            await entry.cache.release(entry.key, self._holder)
        return node.proved

    async def share(self, node: Node, proof: Proof) -> None:
        if entry := await self._entry(node):
            stored = SharedProof(names=entry.names, proof=proof)
            await entry.cache.publish(entry.key, stored.model_dump_json())

    async def _entry(self, node: Node) -> _Entry | None:
        context = self._context
        if context.cache and (identity := await context.use(Answers).identity(node)):
            key = sha256(f"{context.cache_scope} {identity.key}")
            return _Entry(context.cache, key, identity.names)
        return None

    async def _lease(self, entry: _Entry) -> bool:
        return await entry.cache.lease(entry.key, self._holder, LEASE_SECONDS)

    async def _watch(self, node: Node, entry: _Entry) -> bool:
        """Keep the lease, until another search has published a proof that works here."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._lease(entry)
            if await self._adopt(node, entry):
                return True

    async def _adopt(self, node: Node, entry: _Entry) -> bool:
        text = (await entry.cache.look(entry.key)).proof
        if text and text != self._tried.get(node) and not node.proved:
            with suppress(ValidationError):
                await self._replay(node, SharedProof.model_validate_json(text).renamed(entry.names))
            self._context.usage.cache_hits += node.proved
            self._tried[node] = text
        return node.proved

    async def _replay(self, node: Node, proof: Proof) -> None:
        if node.proved:
            return
        tactic = proof.tactic
        edge = node.edges.get(tactic)
        if edge is None or edge.outcome is Outcome.TIMEOUT:
            (step,) = await self._context.verifier.run(node.state, [tactic], RunOptions())
            edge = self._context.graph.record(node, unscored(tactic, "cache"), step)
        for child, part in zip(edge.children, proof.parts, strict=False):
            await self._replay(child, part)
