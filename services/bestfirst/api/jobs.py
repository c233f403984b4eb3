"""`/prove` and `/jobs`."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from bestfirst.core.errors import BadRequestError
from bestfirst.core.jobs import Job, JobPage, JobStatus, ProveRequest, Tree
from bestfirst.core.settings import Settings
from bestfirst.core.store.jobs import POLL_SECONDS, JobStore
from bestfirst.core.wire import Text

_CANCEL_WAIT_SECONDS = 5
_LARGEST_NUMBER = 2**31 - 1


def job_routes(settings: Settings, store: JobStore) -> APIRouter:
    router = APIRouter(tags=["jobs"])

    async def existing(job_id: Annotated[Text, Path()]) -> Job:
        return await store.get(job_id)

    Existing = Annotated[Job, Depends(existing)]

    @router.post("/prove", responses={202: {"model": Job, "description": "Not finished yet"}})
    async def prove(request: ProveRequest, response: Response) -> Job:
        """Fill the `sorry`s of a statement or a file."""
        if (request.budget.seconds or 0) > settings.max_seconds:
            raise BadRequestError(f"budget.seconds: at most {settings.max_seconds:g} (max_seconds)")
        job = await store.wait(await store.submit(request), request.wait)
        if not job.status.finished:
            response.status_code = 202
            response.headers["Location"] = f"/jobs/{job.id}"
        return job

    @router.get("/jobs")
    async def list_jobs(
        limit: Annotated[int, Query(ge=1, le=200)] = 50,
        before: Annotated[int | None, Query(ge=0, le=_LARGEST_NUMBER)] = None,
        status: JobStatus | None = None,
    ) -> JobPage:
        """Newest first."""
        return await store.page(limit, before, status)

    @router.get("/jobs/{job_id}")
    async def get_job(job: Existing, wait: Annotated[float, Query(ge=0, le=3600)] = 0) -> Job:
        """`wait` holds the request open until the job has finished, for that many seconds."""
        return await store.wait(job.id, wait) if wait and not job.status.finished else job

    @router.delete("/jobs/{job_id}")
    async def cancel_job(job: Existing) -> Job:
        """A job that has finished stays as it is."""
        await store.cancel(job.id)
        return await store.wait(job.id, _CANCEL_WAIT_SECONDS)

    @router.get("/jobs/{job_id}/tree")
    async def get_tree(job: Existing) -> Tree:
        """Every goal that a finished job met, and each tactic that it tried there."""
        return await store.tree(job.id)

    @router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
    async def get_events(
        job: Existing, last_event_id: Annotated[int, Header(ge=0, le=_LARGEST_NUMBER)] = 0
    ) -> AsyncIterator[ServerSentEvent]:
        """`status`, `hole` and `usage` events, until the job has finished."""
        finished = job.status.finished
        with store.signals.watch(job.id) as watch:
            while True:
                for last_event_id, event in await store.events(job.id, last_event_id):  # noqa: B020
                    yield ServerSentEvent(id=str(last_event_id), event=event.kind, data=event.data)
                    finished |= event.kind == "status" and JobStatus(event.data["status"]).finished
                if finished:
                    return
                await watch.changed(POLL_SECONDS)

    return router
