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
from bestfirst.search.best_first.goals import BestFirst
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node, unscored
from bestfirst.search.graph.proof import Proof
from bestfirst.search.shares import Allowance
from bestfirst.search.sharing.helpers import calling_helpers
from bestfirst.search.sharing.shared_proof import SharedProof

LEASE_SECONDS = 3
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 3  # on the clock, for another search that is at work on the same goal


@dataclass(frozen=True)
class _Entry:
    """A node's place in the cache."""

    cache: SubgoalCache
    key: str
    names: list[str]  # of its variables


class CachedSearch:
    def __init__(self, context: HoleContext, search: BestFirst) -> None:
        self._context = context
        self._search = search
        self._searched: set[Node] = set()  # at this moment
        self._holder = uuid.uuid4().hex
        self._tried: dict[Node, str] = {}  # the cached proof that did not replay at a node

    async def solve(self, node: Node, allowance: Allowance) -> bool:
        if node.proved or not allowance.left:
            return node.proved
        if node in self._searched or (entry := await self._entry(node)) is None:
            return await self._search.solve(node, allowance)
        # The holder of the lease gets a head start. After that, our own samples may be luckier.
        patience = allowance.on_clock(min(allowance.left / 2, _PATIENCE_SECONDS))
        self._searched.add(node)
        try:
            while not await self._adopt(node, entry):
                if await self._lease(entry) or not patience.left:
                    await race(self._with_helpers(node, allowance, entry), self._watch(node, entry))
                    break
                await asyncio.sleep(_POLL_SECONDS)
            if node.proved:
                await self.share(node, node.proof)
        finally:
            self._searched.remove(node)
            await entry.cache.release(entry.key, self._holder)
        return node.proved

    async def _with_helpers(self, node: Node, allowance: Allowance, entry: _Entry) -> None:
        if self._context.parameters.workers == 1:
            await self._search.solve(node, allowance)
            return
        search = self._search.search_of(node)
        async with calling_helpers(self._context.job, search, node, entry.key, entry.names) as call:
            if not await self._search.solve(node, allowance) and search.exhausted:
                async with allowance.limit():
                    await call.until_helpers_end()
                await self._adopt(node, entry)

    async def share(self, node: Node, proof: Proof) -> None:
        if entry := await self._entry(node):
            stored = SharedProof(names=entry.names, proof=proof)
            await entry.cache.publish(entry.key, stored.model_dump_json())

    async def _entry(self, node: Node) -> _Entry | None:
        job, cache = self._context.job, self._context.job.services.cache
        if cache and (identity := await self._search.answers.identity(node)):
            return _Entry(cache, sha256(f"{job.cache_scope} {identity.key}"), identity.names)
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
            options = RunOptions(split=len(proof.parts) > 1)
            (step,) = await self._context.lean.run(node.state, [tactic], options)
            edge = self._context.graph.record(node, unscored(tactic, "cache"), step)
        for child, part in zip(edge.children, proof.parts, strict=False):
            await self._replay(child, part)
