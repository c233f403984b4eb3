"""Agents on other search workers. They meet a job's own only in the subgoal cache.

The job leaves a call there, and holds the goal's lease. A helper searches that goal with other
seeds for as long as the lease lasts, and publishes its proof like any other.
"""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from bestfirst.core.contracts.cache import GoalStatus, SubgoalCache
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import Usage
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.contracts.verifier import State, Verifier
from bestfirst.core.runtime.tasks import race
from bestfirst.search.context import Context, Parameters
from bestfirst.search.graph import Graph, Node
from bestfirst.search.search import Search
from bestfirst.search.shared_proof import SharedProof

_CALL_AFTER_SECONDS = 1  # most goals are settled before a helper could have opened the file
_POLL_SECONDS = 0.25
_KEEP_SECONDS = 600
_COUNTED = ("passes", "expansions", "tactics", "model_calls", "tokens")

# Asks a worker to answer the call with this id, as the helper with this number.
Summon = Callable[[str, int], Awaitable[None]]


class _Call(BaseModel):
    key: str
    names: list[str]
    goal: str
    state: State
    parameters: Parameters


@dataclass(frozen=True)
class Crew:
    cache: SubgoalCache
    summon: Summon
    helpers: int

    async def call(self, context: Context, node: Node, key: str, names: list[str]) -> bool:
        """Runs until it is cancelled, and then adds what the helpers have spent to the job."""
        await asyncio.sleep(_CALL_AFTER_SECONDS)
        call_id, numbers = uuid.uuid4().hex, range(1, self.helpers + 1)
        call = _Call(
            key=key, names=names, goal=node.goal, state=node.state, parameters=context.parameters
        )
        await self.cache.publish(call_id, call.model_dump_json(), _KEEP_SECONDS)
        try:
            with suppress(UnavailableError):
                for number in numbers:
                    await self.summon(call_id, number)
            return await asyncio.Event().wait()
        finally:
            for number in numbers:
                if text := (await self.cache.look(f"{call_id} {number}")).proof:
                    spent, usage = Usage.model_validate_json(text), context.usage
                    for name in _COUNTED:
                        setattr(usage, name, getattr(usage, name) + getattr(spent, name))


async def answer_call(
    cache: SubgoalCache,
    verifier: Verifier,
    policy: Policy,
    call_id: str,
    number: int,
    needed_elsewhere: Callable[[], Awaitable[bool]],
) -> None:
    if (text := (await cache.look(call_id)).proof) is None:
        return
    call, usage, graph = _Call.model_validate_json(text), Usage(), Graph()
    parameters = replace(call.parameters, seed=int(call_id[:12], 16) + number)
    node = graph.node(call.goal, call.state)

    async def report() -> None:
        await cache.publish(f"{call_id} {number}", usage.model_dump_json(), _KEEP_SECONDS)

    async def wanted() -> bool:
        status = (await cache.look(call.key)).status
        return status is GoalStatus.PROVING and not await needed_elsewhere()

    async def dismissal() -> bool:
        while await wanted():
            await report()
            await asyncio.sleep(_POLL_SECONDS)
        return True

    if await wanted():
        search = Search(Context(verifier, policy, parameters, usage), graph, node)
        await race(search.run(float("inf")), dismissal())
        await report()
        if node.proved:
            shared = SharedProof(names=call.names, proof=node.proof)
            await cache.publish(call.key, shared.model_dump_json())
