"""Agents on other search workers. They meet a job's own only in the subgoal cache.

The job leaves a call there, and holds the goal's lease. A helper searches that goal with other
seeds for as long as the lease lasts, and publishes its proof like any other. In the paper's search,
each of the K passes is made by whoever claims its number first.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from bestfirst.core.contracts.cache import GoalStatus, SubgoalCache
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import Usage
from bestfirst.core.contracts.verifier import State
from bestfirst.core.runtime import meter
from bestfirst.core.runtime.tasks import background, race
from bestfirst.search.best_first.goals import BestFirst, WithModel
from bestfirst.search.best_first.paper import PaperSearch
from bestfirst.search.best_first.rules import RuleSearch
from bestfirst.search.context import HoleContext, JobContext, Parameters, Services
from bestfirst.search.graph.nodes import Node
from bestfirst.search.shares import Share
from bestfirst.search.sharing.shared_proof import SharedProof

_CALL_AFTER_SECONDS = 1  # most goals are settled before a helper could have opened the file
_POLL_SECONDS = 0.25
_KEEP_SECONDS = 600
_AT_WORK_SECONDS = 3  # a helper that has not said so for this long has gone
_CLAIM_SECONDS = 86400
_COUNTED = ("passes", "expansions", "tactics", "model_calls", "tokens")


class _Call(BaseModel):
    key: str
    names: list[str]
    goal: str
    state: State
    parameters: Parameters
    first_pass: int = 0  # the earlier ones were made before this call


@dataclass(frozen=True)
class Meeting:
    """The entries of one call in the cache. The caller has the number 0."""

    cache: SubgoalCache
    call_id: str
    number: int
    workers: int

    async def claim(self, pass_number: int) -> bool:
        key = f"{self.call_id} pass {pass_number}"
        return await self.cache.lease(key, str(self.number), _CLAIM_SECONDS)

    async def report(self, usage: Usage, *, is_at_work: bool) -> None:
        own = f"{self.call_id} {self.number}"
        await self.cache.publish(own, usage.model_dump_json(), _KEEP_SECONDS)
        if is_at_work:
            await self.cache.lease(f"{own} works", own, _AT_WORK_SECONDS)
        else:
            await self.cache.release(f"{own} works", own)

    async def until_helpers_end(self) -> None:
        keys = [f"{self.call_id} {number} works" for number in range(1, self.workers)]
        while keys:
            if (await self.cache.look(keys[-1])).status is GoalStatus.PROVING:
                await asyncio.sleep(_POLL_SECONDS)
            else:
                keys.pop()

    async def add_reports(self, usage: Usage) -> None:
        for number in range(1, self.workers):
            if text := (await self.cache.look(f"{self.call_id} {number}")).proof:
                spent = Usage.model_validate_json(text)
                for name in _COUNTED:
                    setattr(usage, name, getattr(usage, name) + getattr(spent, name))
                for kind, seconds in spent.lean_seconds.items():
                    meter.record(kind, seconds)


@asynccontextmanager
async def calling_helpers(
    job: JobContext, search: RuleSearch | PaperSearch, node: Node, key: str, names: list[str]
) -> AsyncIterator[Meeting]:
    """At its end, what the helpers have spent is added to the job."""
    cache, summon = job.services.cache, job.services.summon
    assert cache and summon
    meeting = Meeting(cache, uuid.uuid4().hex, 0, job.parameters.workers)
    call = _Call(
        key=key, names=names, goal=node.printed, state=node.state, parameters=job.parameters
    )
    if isinstance(search, PaperSearch):
        search.claim, call.first_pass = meeting.claim, search.begun

    async def call_them() -> None:
        await asyncio.sleep(_CALL_AFTER_SECONDS)
        await cache.publish(meeting.call_id, call.model_dump_json(), _KEEP_SECONDS)
        with suppress(UnavailableError):
            for number in range(1, meeting.workers):
                await summon(meeting.call_id, number)

    try:
        async with background(call_them()):
            yield meeting
    finally:
        await meeting.add_reports(job.usage)


async def answer_call(
    services: Services, call_id: str, number: int, needed_elsewhere: Callable[[], Awaitable[bool]]
) -> None:
    cache = services.cache
    assert cache
    if (text := (await cache.look(call_id)).proof) is None:
        return
    call = _Call.model_validate_json(text)
    meeting, parameters = Meeting(cache, call_id, number, call.parameters.workers), call.parameters
    if parameters.policy != "model":  # there, a pass has the same seed wherever it is made
        parameters = replace(parameters, seed=int(call_id[:12], 16) + number)
    context = HoleContext(JobContext(services, parameters))
    node, usage = context.graph.node(call.goal, call.state), context.usage

    async def wanted() -> bool:
        status = (await cache.look(call.key)).status
        return status is GoalStatus.PROVING and not await needed_elsewhere()

    async def dismissal() -> bool:
        while await wanted():
            await meeting.report(usage, is_at_work=True)
            await asyncio.sleep(_POLL_SECONDS)
        return True

    if not await wanted():
        return
    await meeting.report(usage, is_at_work=True)
    async with aclosing(BestFirst(context)) as best:
        if isinstance(paper := best.search_of(node), PaperSearch):
            paper.claim, paper.begun = meeting.claim, call.first_pass
        search = WithModel(best, best.guided) if best.guided else best
        with meter.metering(usage.lean_seconds), Share().paying() as allowance:
            await race(search.solve(node, allowance), dismissal())
    if node.proved:
        shared = SharedProof(names=call.names, proof=node.proof)
        await cache.publish(call.key, shared.model_dump_json())
    await meeting.report(usage, is_at_work=False)
