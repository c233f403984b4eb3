"""Claims jobs, keeps their leases alive while they run, and writes their ends."""

import asyncio
import logging
from contextlib import suppress

from bestfirst.core.errors import BadRequestError, BestfirstError, UnavailableError
from bestfirst.core.jobs import JobStatus, Report
from bestfirst.core.store.jobs import POLL_SECONDS, QUEUE, Claim, Event, LeaseLostError
from bestfirst.search.job import JobWork, Services

log = logging.getLogger(__name__)


class News:
    """The events that tell a listener what has changed in a report."""

    def __init__(self) -> None:
        self._told: dict[object, object] = {}

    def since_last(self, report: Report) -> list[Event]:
        now = {
            index: Event("hole", {"index": index, **hole.model_dump(mode="json")})
            for index, hole in enumerate(report.holes)
        }
        now[-1] = Event("usage", report.usage.model_dump())
        news = [event for key, event in now.items() if self._told.get(key) != event]
        self._told = dict(now.items())
        return news


async def run_queue(services: Services) -> None:
    """Work through the store's jobs until cancelled. Jobs under way then go back to the queue."""
    free = asyncio.Semaphore(services.settings.max_running_jobs)
    async with asyncio.TaskGroup() as group:
        with services.store.signals.watch(QUEUE) as watch:
            while True:
                await free.acquire()
                while (claim := await _claim(services)) is None:
                    await watch.changed(POLL_SECONDS * 2)
                task = group.create_task(run_job(services, claim))
                task.add_done_callback(lambda _: free.release())


async def _claim(services: Services) -> Claim | None:
    try:
        return await services.store.claim()
    except UnavailableError as error:
        log.warning("Cannot claim a job: %s", error)
        return None


async def run_job(services: Services, claim: Claim) -> None:
    store, work, news = services.store, JobWork(services, claim.request), News()
    task = asyncio.create_task(_attempt(work, claim))
    task.add_done_callback(lambda _: store.signals.send(claim.id))
    try:
        try:
            await _keep_lease(services, claim, work, task, news)
        finally:
            task.cancel()
            await asyncio.wait([task])
        if task.cancelled():
            work.abandon("The job was cancelled.")
        status = JobStatus.CANCELLED if task.cancelled() else task.result()
        findings = await asyncio.to_thread(work.findings)
        await store.finish(claim, status, work.report, news.since_last(work.report), findings)
    except (LeaseLostError, UnavailableError) as error:
        log.warning("Job %s is left to its next runner: %r", claim.id, error)
    except asyncio.CancelledError:
        with suppress(LeaseLostError, UnavailableError):
            await store.release(claim)
        raise


async def _keep_lease(
    services: Services, claim: Claim, work: JobWork, task: asyncio.Task[JobStatus], news: News
) -> None:
    """Returns when the work is done, or is to be cancelled."""
    beat = min(POLL_SECONDS, services.settings.lease_seconds / 4)
    with services.store.signals.watch(claim.id) as watch:
        while True:
            await watch.changed(beat)
            report = work.report.model_copy(update={"result": None})
            if task.done() or await services.store.renew(claim, report, news.since_last(report)):
                return
            if not task.done():
                watch.event.clear()  # of our own news; a cancellation is seen at the next beat


async def _attempt(work: JobWork, claim: Claim) -> JobStatus:
    try:
        return await work.run()
    except BadRequestError as error:
        work.abandon(str(error))
        return JobStatus.INVALID
    except BestfirstError as error:
        log.warning("Job %s failed: %s", claim.id, error)
        work.abandon(str(error))
    except Exception:
        log.exception("Job %s failed", claim.id)
        work.abandon("An internal error; the service's log has the details.")
    return JobStatus.ERROR
