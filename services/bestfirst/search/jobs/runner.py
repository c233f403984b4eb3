"""Claims jobs, keeps their leases alive while they run, and writes their ends."""

import asyncio
import logging
import time
from contextlib import suppress

from bestfirst.core.contracts.errors import (
    OutageError,
    UnavailableError,
)
from bestfirst.core.contracts.jobs import HoleStatus, JobStatus, Report
from bestfirst.core.runtime import metrics
from bestfirst.core.runtime.logs import current_job
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.claims import Claim, Claims, LeaseLostError
from bestfirst.core.store.events import Event
from bestfirst.core.store.signals import QUEUE, runner_topic
from bestfirst.search.context import Services
from bestfirst.search.jobs.job import JobWork
from bestfirst.search.jobs.trace import record_of

log = logging.getLogger(__name__)

_BEAT_SECONDS = 0.5
_SNAPSHOTS = 0.05  # of a job's time, for copies of its tree
_CLAIM_SECONDS = 5  # between looks for lapsed jobs, and for those that another process queued


async def run_queue(settings: Settings, claims: Claims, services: Services) -> None:
    """Work through the store's jobs until cancelled. Jobs under way then go back to the queue."""
    free = asyncio.Semaphore(settings.max_running_jobs)
    async with asyncio.TaskGroup() as group:
        with claims.signals.watch(QUEUE) as watch:
            while True:
                await free.acquire()
                while (claim := await _claim(claims)) is None:
                    await watch.changed(min(_CLAIM_SECONDS, settings.lease_seconds))
                task = group.create_task(JobRun(settings, claims, services, claim).run())
                task.add_done_callback(lambda _: free.release())
                task.add_done_callback(lambda _: watch.event.set())  # its key may have room now


async def _claim(claims: Claims) -> Claim | None:
    try:
        return await claims.claim()
    except UnavailableError as error:
        log.warning("Cannot claim a job: %s", error)
        return None


class JobRun:
    def __init__(
        self, settings: Settings, claims: Claims, services: Services, claim: Claim
    ) -> None:
        self._settings, self._claims = settings, claims
        self._claim = claim
        self._work = JobWork(
            settings, services, claim.request, claim.seconds, claim.owner, claims.proofs
        )
        self._told: list[Event] = []

    async def run(self) -> None:
        current_job.set(self._claim.id)
        log.info("Attempt %d starts", self._claim.attempt)
        try:
            async with background(self._work.run()) as task:
                await self._keep_lease(task)
            if task.cancelled():
                self._work.abandon("The job was cancelled.")
            async with background(self._claims.hold(self._claim)):
                await self._finish(JobStatus.CANCELLED if task.cancelled() else task.result())
        except (LeaseLostError, UnavailableError) as error:
            log.warning("The job is left to its next runner: %r", error)
            await self._release(lapsed=True)
        except asyncio.CancelledError:
            await self._release(lapsed=False)
            raise

    async def _keep_lease(self, task: asyncio.Task[JobStatus]) -> None:
        """Returns when the work is done, or is to be cancelled."""
        beat = min(_BEAT_SECONDS, self._settings.lease_seconds / 4)
        tree_wanted, tree_due = False, 0.0
        with self._claims.signals.watch(runner_topic(self._claim.id)) as watch:
            task.add_done_callback(lambda _: watch.event.set())
            while True:
                await watch.changed(beat)
                if task.done():
                    return
                tree, start = None, time.monotonic()
                if tree_wanted and start > tree_due:
                    tree = record_of(self._work).tree
                    tree_due = start + (time.monotonic() - start) / _SNAPSHOTS
                report, state = self._report_so_far(), self._state()
                with suppress(OutageError):  # if the job passes to another, a later beat says so
                    requests = await self._claims.renew(
                        self._claim, report, self._news(state), tree
                    )
                    self._told, tree_wanted = state, requests.tree
                    if requests.stop:
                        self._work.stop()
                    if requests.cancel:
                        return

    def _report_so_far(self) -> Report:
        """It has a `result` once that holds a checked proof."""
        report = self._work.report
        is_proved = any(hole.status is HoleStatus.PROVED for hole in report.holes)
        return report.model_copy(update={} if is_proved else {"result": None})

    async def _finish(self, status: JobStatus) -> None:
        report, news = self._work.report, self._news(self._state())
        record = await asyncio.to_thread(record_of, self._work)
        deadline = time.monotonic() + self._settings.service_seconds
        while True:
            try:
                await self._claims.finish(self._claim, status, report, news, record)
                break
            except OutageError:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(_BEAT_SECONDS)
        metrics.CACHE_HITS.inc(report.usage.cache_hits)
        for source in (source for hole in report.holes if hole.proof for source in hole.found_by):
            metrics.PROOFS.labels(source).inc()
        if report.usage.bottleneck:
            metrics.BOTTLENECKS.labels(report.usage.bottleneck).inc()
        log.info("The job ended as %s, after %.1f s of search", status, report.usage.seconds)

    async def _release(self, *, lapsed: bool) -> None:
        with suppress(LeaseLostError, UnavailableError):
            await self._claims.release(self._claim, lapsed=lapsed)

    def _state(self) -> list[Event]:
        """The events that would tell a new listener everything."""
        report = self._work.report
        holes = [
            Event("hole", {"index": index, **hole.model_dump(mode="json")})
            for index, hole in enumerate(report.holes)
        ]
        return [Event("usage", report.usage.model_dump()), *holes]

    def _news(self, state: list[Event]) -> list[Event]:
        return [event for at, event in enumerate(state) if self._told[at : at + 1] != [event]]
