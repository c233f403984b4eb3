"""Runs a command's jobs on a service, or directly, without starting a store and a server."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

from bestfirst.cli.local import open_local
from bestfirst.core.contracts.jobs import JobStatus, ProveRequest, Report
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.settings.limits import budget_seconds
from bestfirst.search.context import Context
from bestfirst.search.jobs.job import JobWork
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier.environments import Environments

if TYPE_CHECKING:
    from bestfirst.client import Client

Progress = Callable[[JobStatus, Report], None]
Runner = Callable[[ProveRequest, Progress], tuple[JobStatus, Report]]
_REFRESH_SECONDS = 0.5


@contextmanager
def open_runner(
    settings: Settings, service: str | Environments, stopping: Event
) -> Iterator[Runner]:
    """Once `stopping` is set, a job ends with the proofs that it has."""
    needs_store = "data_dir" in settings.model_fields_set or settings.follow_run
    if isinstance(service, str) or needs_store:
        from bestfirst.cli.connect import connect

        with connect(settings, service) as client:
            yield partial(on_service, client, stopping=stopping)
        return
    with asyncio.Runner() as loop:
        stack = AsyncExitStack()
        try:
            context = loop.run(_open_context(stack, settings, service))
            yield lambda request, show: loop.run(
                _directly(settings, context, request, show, stopping)
            )
        finally:
            loop.run(stack.aclose())


def on_service(
    client: "Client", request: ProveRequest, show: Progress, stopping: Event
) -> tuple[JobStatus, Report]:
    job = client.submit(request)
    try:
        while not job.status.finished:
            is_stopping = stopping.is_set()
            job = client.stop(job.id) if is_stopping else client.job(job.id, _REFRESH_SECONDS)
            show(job.status, job)
    except KeyboardInterrupt:
        client.cancel(job.id)
        raise
    return job.status, job


async def _open_context(
    stack: AsyncExitStack, settings: Settings, service: Environments
) -> Context:
    policy: Policy = BuiltinPolicy()
    if settings.chosen_backend != "builtin":
        from bestfirst.tactic.factory import open_policy  # it is slow to import

        policy = await stack.enter_async_context(open_policy(settings))
    context, _ = await stack.enter_async_context(open_local(settings, service, policy))
    return context


async def _directly(
    settings: Settings, context: Context, request: ProveRequest, show: Progress, stopping: Event
) -> tuple[JobStatus, Report]:
    work = JobWork(settings, context, request, budget_seconds(settings, "", request))
    async with background(work.run()) as task:
        while not task.done():
            await asyncio.wait([task], timeout=_REFRESH_SECONDS)
            show(JobStatus.RUNNING, work.report)
            if stopping.is_set():
                work.stop()
    return task.result(), work.report
