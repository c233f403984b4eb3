"""Agents on other search workers. They meet a job's own only in the subgoal cache.

The job leaves a call there, and holds the goal's lease. A helper searches that goal with other
seeds for as long as the lease lasts, and publishes its proof like any other.
"""

import asyncio
import math
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from bestfirst.core.contracts.cache import GoalStatus
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import Usage
from bestfirst.core.contracts.verifier import State
from bestfirst.core.runtime import meter
from bestfirst.core.runtime.tasks import race
from bestfirst.search.context import Context, Parameters
from bestfirst.search.graph.nodes import Node
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.sharing.shared_proof import SharedProof
from bestfirst.search.strategies.best_first import BestFirst

_CALL_AFTER_SECONDS = 1  # most goals are settled before a helper could have opened the file
_POLL_SECONDS = 0.25
_KEEP_SECONDS = 600
_COUNTED = ("passes", "expansions", "tactics", "model_calls", "tokens")


class _Call(BaseModel):
    key: str
    names: list[str]
    goal: str
    state: State
    parameters: Parameters


async def call_helpers(context: Context, node: Node, key: str, names: list[str]) -> bool:
    """Runs until it is cancelled, and then adds what the helpers have spent to the job."""
    cache, summon, usage = context.cache, context.summon, context.usage
    assert cache and summon
    await asyncio.sleep(_CALL_AFTER_SECONDS)
    call_id, numbers = uuid.uuid4().hex, range(1, context.parameters.workers)
    call = _Call(
        key=key, names=names, goal=node.goal, state=node.state, parameters=context.parameters
    )
    await cache.publish(call_id, call.model_dump_json(), _KEEP_SECONDS)
    try:
        with suppress(UnavailableError):
            for number in numbers:
                await summon(call_id, number)
        return await asyncio.Event().wait()
    finally:
        for number in numbers:
            if text := (await cache.look(f"{call_id} {number}")).proof:
                spent = Usage.model_validate_json(text)
                for name in _COUNTED:
                    setattr(usage, name, getattr(usage, name) + getattr(spent, name))
                for kind, seconds in spent.lean_seconds.items():
                    meter.record(kind, seconds)


async def answer_call(
    context: Context, call_id: str, number: int, needed_elsewhere: Callable[[], Awaitable[bool]]
) -> None:
    cache, usage = context.cache, context.usage
    assert cache
    if (text := (await cache.look(call_id)).proof) is None:
        return
    call = _Call.model_validate_json(text)
    seed = int(call_id[:12], 16) + number
    context = replace(context, parameters=replace(call.parameters, seed=seed))
    node = context.graph.node(call.goal, call.state)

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
        with meter.metering(usage.lean_seconds):
            await race(context.use(BestFirst).solve(node, TimeBudget.of(math.inf)), dismissal())
        await report()
        if node.proved:
            shared = SharedProof(names=call.names, proof=node.proof)
            await cache.publish(call.key, shared.model_dump_json())
