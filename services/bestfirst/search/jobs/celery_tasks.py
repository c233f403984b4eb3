"""The Celery tasks of a search worker."""

import logging
from contextlib import aclosing, closing
from functools import cached_property, partial

from bestfirst.core.remote.cluster import Cluster
from bestfirst.core.remote.redis_cache import RedisCache
from bestfirst.core.remote.tickets import HELP, Tickets
from bestfirst.core.runtime.logs import current_job
from bestfirst.core.settings import Settings
from bestfirst.core.store.claims import Claims
from bestfirst.core.store.database import Database
from bestfirst.core.store.signals import Signals
from bestfirst.search.context import Services
from bestfirst.search.jobs.runner import JobRun
from bestfirst.search.sharing.helpers import answer_call

log = logging.getLogger(__name__)


class SearchTasks:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _claims(self) -> Claims:
        """Made on first use, so that no connection crosses a fork."""
        return Claims(Database(self._settings), self._settings, Signals())

    async def job(self, _job_id: str) -> None:
        """A ticket is good for whichever job is next in turn, since Redis knows no fairness."""
        settings, claims = self._settings, self._claims
        async with aclosing(Cluster(settings)) as cluster, aclosing(self._cache()) as cache:
            # During an outage, jobs stay in the queue and lose no attempt.
            await cluster.connect()
            planners = await cluster.planners()
            if claim := await claims.claim():
                summon = partial(self._summon, claim.id)
                parts = (cluster.verifier, cluster.policy, planners, cache)
                services = Services(*parts, summon, cluster.outage_seconds)
                await JobRun(settings, claims, services, claim).run()

    async def help(self, job_id: str, call_id: str, number: int) -> None:
        async def jobs_wait() -> bool:
            return bool(await self._claims.due(1))

        current_job.set(job_id)
        log.info("Helper %d joins", number)
        cluster = Cluster(self._settings, lane=str(number))
        async with aclosing(cluster), aclosing(self._cache()) as cache:
            await cluster.connect()
            services = Services(cluster.verifier, cluster.policy, cache=cache)
            await answer_call(services, call_id, number, jobs_wait)

    async def _summon(self, job_id: str, call_id: str, number: int) -> None:
        with closing(Tickets(self._settings)) as tickets:
            await tickets.send(HELP, job_id, call_id, number)

    def _cache(self) -> RedisCache:
        assert self._settings.redis_url
        url = self._settings.redis_url.get_secret_value()
        return RedisCache(url, self._settings.subgoal_seconds)
