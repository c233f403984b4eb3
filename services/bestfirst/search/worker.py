"""The Celery tasks of a search worker. Each has an event loop of its own, in a forked process."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import aclosing, closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bestfirst.core.errors import UnavailableError
from bestfirst.core.logs import current_job
from bestfirst.core.redis_cache import RedisCache
from bestfirst.core.remote.cluster import Cluster
from bestfirst.core.settings import Settings
from bestfirst.core.store.claims import Claims
from bestfirst.core.store.database import Database
from bestfirst.core.store.signals import Signals
from bestfirst.core.tasks import race
from bestfirst.core.tickets import HELP, Tickets
from bestfirst.search.crew import answer_call
from bestfirst.search.job import Services
from bestfirst.search.runner import JobRun

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25


class SearchTasks:
    def __init__(self, settings: Settings, stop_file: Path) -> None:
        """Once `stop_file` exists, jobs go back to the queue."""
        self._settings = settings
        self._stop_file = stop_file

    @cached_property
    def _claims(self) -> Claims:
        """Made on first use, so that no connection crosses a fork."""
        return Claims(Database(self._settings), self._settings, Signals())

    def job(self, _job_id: str) -> None:
        """A ticket is good for whichever job is next in turn, since Redis knows no fairness."""
        self._run(self._job())

    def help(self, job_id: str, call_id: str, number: int) -> None:
        self._run(self._help(job_id, call_id, number))

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        async def stop() -> bool:
            while not self._stop_file.exists():  # noqa: ASYNC110 (another process makes it)
                await asyncio.sleep(_POLL_SECONDS)
            return True

        try:
            asyncio.run(race(work, stop()))
        except UnavailableError as error:
            log.warning("%s", error)

    async def _job(self) -> None:
        settings, claims = self._settings, self._claims
        async with aclosing(Cluster(settings)) as cluster, aclosing(self._cache()) as cache:
            # During an outage, jobs stay in the queue and lose no attempt.
            await cluster.connect()
            planners = await cluster.planners()
            if claim := await claims.claim():
                summon = partial(self._summon, claim.id)
                parts = (cluster.verifier, cluster.policy, planners, cache)
                services = Services(settings, claims, *parts, summon, cluster.outage_seconds)
                await JobRun(services, claim).run()

    async def _help(self, job_id: str, call_id: str, number: int) -> None:
        async def jobs_wait() -> bool:
            return bool(await self._claims.due(1))

        current_job.set(job_id)
        log.info("Helper %d joins", number)
        cluster = Cluster(self._settings, lane=str(number))
        async with aclosing(cluster), aclosing(self._cache()) as cache:
            await cluster.connect()
            await answer_call(cache, cluster.verifier, cluster.policy, call_id, number, jobs_wait)

    async def _summon(self, job_id: str, call_id: str, number: int) -> None:
        with closing(Tickets(self._settings)) as tickets:
            await tickets.send(HELP, job_id, call_id, number)

    def _cache(self) -> RedisCache:
        assert self._settings.redis_url
        url = self._settings.redis_url.get_secret_value()
        return RedisCache(url, self._settings.subgoal_seconds)
