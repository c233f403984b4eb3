"""A goal's way through the subgoal cache: use a proof, wait for one, or search and share it."""

import asyncio
import uuid
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.runtime.tasks import race
from bestfirst.core.settings.secrets import sha256
from bestfirst.search.context import Context
from bestfirst.search.crew import Crew
from bestfirst.search.graph import Graph, Node, unscored
from bestfirst.search.proof import Proof
from bestfirst.search.search import Search
from bestfirst.search.shared_proof import SharedProof

LEASE_SECONDS = 3
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Sharing:
    cache: SubgoalCache
    scope: str  # goals are shared among the jobs that have the same
    crew: Crew | None = None


class Subgoal:
    """`attack` may be called again, and goes on where it stopped."""

    def __init__(self, context: Context, sharing: Sharing, graph: Graph, node: Node) -> None:
        self._context = context
        self._cache, self._scope, self._crew = sharing.cache, sharing.scope, sharing.crew
        self._graph = graph
        self._holder = uuid.uuid4().hex
        self._key: str | None = None
        self._names: list[str] = []
        self._useless: str | None = None  # the cached proof that did not replay here
        self.node = node
        self.search = Search(context, graph, node)

    async def attack(self, seconds: float) -> bool:
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        if self.node.proved or seconds <= 0:
            return self.node.proved
        if (key := await self._identify()) is None:
            return await self.search.run(seconds)
        try:
            # The holder of the lease gets a head start. After that, our own samples may be luckier.
            while not await self._adopt(key):
                if await self._lease(key) or clock() > deadline - seconds / 2:
                    await race(self.search.run(deadline - clock()), *self._rivals(key))
                    break
                await asyncio.sleep(_POLL_SECONDS)
            if self.node.proved:
                await self.share(self.node.proof)
        finally:
            await self._cache.release(key, self._holder)
        return self.node.proved

    async def share(self, proof: Proof) -> None:
        if key := await self._identify():
            stored = SharedProof(names=self._names, proof=proof)
            await self._cache.publish(key, stored.model_dump_json())

    async def _identify(self) -> str | None:
        if not self._key and (
            identity := await questions.identity(self._context.verifier, self.node.state)
        ):
            self._key = sha256(f"{self._scope} {identity.key}")
            self._names = identity.names
        return self._key

    async def _lease(self, key: str) -> bool:
        return await self._cache.lease(key, self._holder, LEASE_SECONDS)

    def _rivals(self, key: str) -> Iterator[Coroutine[Any, Any, bool]]:
        yield self._watch(key)
        if self._crew:
            yield self._crew.call(self._context, self.node, key, self._names)

    async def _watch(self, key: str) -> bool:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._lease(key)
            if await self._adopt(key):
                return True

    async def _adopt(self, key: str) -> bool:
        text = (await self._cache.look(key)).proof
        if text and text != self._useless and not self.node.proved:
            with suppress(ValidationError):
                stored = SharedProof.model_validate_json(text)
                await self._replay(self.node, stored.renamed(self._names))
            self._context.usage.cache_hits += self.node.proved
            self._useless = text
        return self.node.proved

    async def _replay(self, node: Node, proof: Proof) -> None:
        if node.proved:
            return
        tactic = proof.tactic
        edge = node.edges.get(tactic)
        if edge is None or edge.outcome is Outcome.TIMEOUT:
            (step,) = await self._context.verifier.run(node.state, [tactic], RunOptions())
            edge = self._graph.record(node, unscored(tactic, "cache"), step)
        for child, part in zip(edge.children, proof.parts, strict=False):
            await self._replay(child, part)
