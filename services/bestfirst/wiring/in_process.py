"""A local prover with the calls of the Python client, for a command that starts no server."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from anyio.from_thread import BlockingPortal, start_blocking_portal

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import Job, JobStatus, ProveRequest
from bestfirst.core.contracts.verifier import Source, Verification, Verifier
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.settings.limits import budget_seconds
from bestfirst.search.context import Services
from bestfirst.search.jobs.job import JobWork
from bestfirst.verifier.environments.registry import Environments
from bestfirst.wiring.local import open_local

_CANCEL_SECONDS = 5


class _Jobs(Protocol):
    """The part of `JobStore` that a command needs."""

    async def submit(self, request: ProveRequest) -> Job: ...

    async def get(self, job_id: str) -> Job: ...

    async def wait(self, job: Job, owner: str, seconds: float) -> Job: ...

    async def cancel(self, job_id: str, *, keep: bool = False) -> None: ...


class _UnstoredJobs:
    """Runs jobs with no database, which would take longer to import than an easy proof takes."""

    def __init__(self, settings: Settings, services: Services, stack: AsyncExitStack) -> None:
        self._settings = settings
        self._services = services
        self._stack = stack
        self._room = asyncio.Semaphore(settings.max_running_jobs)
        self._running: dict[str, tuple[JobWork, asyncio.Task[JobStatus], datetime]] = {}
        self._finished: dict[str, Job] = {}  # their searches' graphs are let go

    async def submit(self, request: ProveRequest) -> Job:
        if request.search.checkpoint:
            raise BadRequestError("A checkpoint needs the `data_dir` of its run (--data-dir).")
        seconds = budget_seconds(self._settings, "", request)
        work, job_id = JobWork(self._settings, self._services, request, seconds), uuid.uuid4().hex
        task = await self._stack.enter_async_context(background(self._in_turn(work)))
        self._running[job_id] = work, task, datetime.now(UTC)
        return await self.get(job_id)

    async def _in_turn(self, work: JobWork) -> JobStatus:
        async with self._room:
            return await work.run()

    async def get(self, job_id: str) -> Job:
        if job_id in self._finished:
            return self._finished[job_id]
        work, task, created = self._running[job_id]
        status = JobStatus.RUNNING
        if task.cancelled():
            status = JobStatus.CANCELLED
            work.abandon("The job was cancelled.")
        elif task.done():
            status = task.result()
        job = Job(**work.report.model_dump(), id=job_id, status=status, created_at=created)
        if task.done():
            del self._running[job_id]
            self._finished[job_id] = job
        return job

    async def wait(self, job: Job, owner: str, seconds: float) -> Job:
        if running := self._running.get(job.id):
            await asyncio.wait([running[1]], timeout=seconds)
        return await self.get(job.id)

    async def cancel(self, job_id: str, *, keep: bool = False) -> None:
        if running := self._running.get(job_id):
            (running[0].stop if keep else running[1].cancel)()


class InProcess:
    """It can be shared between threads."""

    def __init__(self, portal: BlockingPortal, jobs: _Jobs, verifier: Verifier) -> None:
        self._call = portal.call
        self._jobs = jobs
        self._verifier = verifier

    def submit(self, request: ProveRequest) -> Job:
        return self._call(self._jobs.submit, request)

    def job(self, job_id: str, wait: float = 0) -> Job:
        return self._call(self._jobs.wait, self._call(self._jobs.get, job_id), "", wait)

    def stop(self, job_id: str) -> Job:
        self._call(partial(self._jobs.cancel, job_id, keep=True))
        return self.job(job_id)

    def cancel(self, job_id: str) -> Job:
        self._call(self._jobs.cancel, job_id)
        return self.job(job_id, _CANCEL_SECONDS)

    def verify(
        self, source: str, *, environment: str | None = None, allow_axioms: Sequence[str] = ()
    ) -> Verification:
        text = Source(source, environment, allow_axioms=tuple(allow_axioms))
        return self._call(self._verifier.verify, text, None)


@contextmanager
def in_process(settings: Settings, environments: Environments) -> Iterator[InProcess]:
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(_open(settings, environments)) as (jobs, verifier),
    ):
        yield InProcess(portal, jobs, verifier)


@asynccontextmanager
async def _open(
    settings: Settings, environments: Environments
) -> AsyncIterator[tuple[_Jobs, Verifier]]:
    """Jobs are stored only in a `data_dir` that the user has named.

    A server may own the default folder, and this process would take jobs from its queue.
    """
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if "data_dir" in settings.model_fields_set:
            from bestfirst.wiring.stored import open_stored

            own = settings.model_copy(update={"api_keys": {}, "database_url": None})
            prover = await enter(open_stored(own, environments))
            yield prover.store, prover.verifier
        else:
            own = settings.model_copy(update={"follow_run": None})  # runs are in the store
            services, verifier = await enter(open_local(own, environments))
            yield _UnstoredJobs(settings, services, stack), verifier
