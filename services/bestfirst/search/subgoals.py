"""A goal's way through the subgoal cache: use a proof, wait for one, or search and share it."""

import asyncio
import hashlib
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from bestfirst.core import questions
from bestfirst.core.cache import SubgoalCache
from bestfirst.core.verifier import Outcome, RunOptions
from bestfirst.search.context import Context
from bestfirst.search.graph import Graph, Node, unscored
from bestfirst.search.proof import Proof
from bestfirst.search.race import race
from bestfirst.search.search import Search

LEASE_SECONDS = 3
_POLL_SECONDS = 0.1
_NAME = re.compile(r"(?<![\w.'])[^\W\d][\w']*")


@dataclass(frozen=True)
class Sharing:
    cache: SubgoalCache
    scope: str  # goals are shared among the jobs that have the same


class _Stored(BaseModel):
    names: list[str]
    proof: Proof


class Subgoal:
    """`attack` may be called again, and goes on where it stopped."""

    def __init__(self, context: Context, sharing: Sharing, graph: Graph, node: Node) -> None:
        self._context = context
        self._cache, self._scope = sharing.cache, sharing.scope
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
                    await race(self.search.run(deadline - clock()), self._watch(key))
                    break
                await asyncio.sleep(_POLL_SECONDS)
            if self.node.proved:
                stored = _Stored(names=self._names, proof=self.node.proof)
                await self._cache.publish(key, stored.model_dump_json())
        finally:
            await self._cache.release(key, self._holder)
        return self.node.proved

    async def _identify(self) -> str | None:
        if not self._key and (
            identity := await questions.identity(self._context.verifier, self.node.state)
        ):
            self._key = hashlib.sha256(f"{self._scope} {identity.key}".encode()).hexdigest()
            self._names = identity.names
        return self._key

    async def _lease(self, key: str) -> bool:
        return await self._cache.lease(key, self._holder, LEASE_SECONDS)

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
                stored = _Stored.model_validate_json(text)
                await self._replay(self.node, stored.proof, _renaming(stored.names, self._names))
            self._context.usage.cache_hits += self.node.proved
            self._useless = text
        return self.node.proved

    async def _replay(self, node: Node, proof: Proof, names: dict[str, str]) -> None:
        if node.proved:
            return
        tactic = _NAME.sub(lambda word: names.get(word[0], word[0]), proof.tactic)
        edge = node.edges.get(tactic)
        if edge is None or edge.outcome is Outcome.TIMEOUT:
            (step,) = await self._context.verifier.run(node.state, [tactic], RunOptions())
            edge = self._graph.record(node, unscored(tactic, "cache"), step)
        for child, part in zip(edge.children, proof.parts, strict=False):
            await self._replay(child, part, names)


def _renaming(old: list[str], new: list[str]) -> dict[str, str]:
    """A permutation, so that a name that the proof introduces never captures one of the goal."""
    forward = dict(zip(old, new, strict=False))
    freed = [name for name in forward if name not in forward.values()]
    claimed = [name for name in forward.values() if name not in forward]
    return forward | dict(zip(claimed, freed, strict=False))
