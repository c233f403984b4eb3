"""`/prove` and `/jobs`."""

import logging
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from bestfirst.core.contracts.jobs import Job, JobPage, JobStatus, ProveRequest, Tree
from bestfirst.core.contracts.wire import Text
from bestfirst.core.runtime.access import owner_of
from bestfirst.core.runtime.logs import current_job
from bestfirst.core.store.jobs import JobStore

log = logging.getLogger(__name__)

_CANCEL_WAIT_SECONDS = 5
_RECHECK_SECONDS = 60
_LARGEST_NUMBER = 2**31 - 1


def job_routes(store: JobStore) -> APIRouter:
    router = APIRouter(tags=["jobs"])

    async def existing(job_id: Annotated[Text, Path()], request: Request) -> Job:
        return await store.get(job_id, owner_of(request))

    Existing = Annotated[Job, Depends(existing)]

    @router.post("/prove", responses={202: {"model": Job, "description": "Not finished yet"}})
    async def prove(
        body: ProveRequest,
        request: Request,
        response: Response,
        idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
    ) -> Job:
        """Fill the `sorry`s of a statement or a file."""
        job = await store.submit(body, owner_of(request), idempotency_key)
        current_job.set(job.id)
        log.info("Accepted, from the key %r", owner_of(request))
        job = await store.wait(job, owner_of(request), body.wait)
        if not job.status.finished:
            response.status_code = 202
            response.headers["Location"] = f"/jobs/{job.id}"
        return job

    @router.get("/jobs")
    async def list_jobs(
        request: Request,
        limit: Annotated[int, Query(ge=1, le=200)] = 50,
        before: Annotated[int | None, Query(ge=0, le=_LARGEST_NUMBER)] = None,
        status: JobStatus | None = None,
        name: Annotated[Text, Query(max_length=200)] = "",
    ) -> JobPage:
        """Newest first. `name` is any part of a name that a job's source declares."""
        return await store.page(owner_of(request), limit, before, status, name)

    @router.get("/jobs/{job_id}")
    async def get_job(
        job: Existing, request: Request, wait: Annotated[float, Query(ge=0, le=3600)] = 0
    ) -> Job:
        """`wait` holds the request open until the job has finished, for that many seconds."""
        return await store.wait(job, owner_of(request), wait)

    @router.delete("/jobs/{job_id}")
    async def cancel_job(job: Existing, request: Request) -> Job:
        """A job that has finished stays as it is."""
        await store.cancel(job.id)
        return await store.wait(job, owner_of(request), _CANCEL_WAIT_SECONDS)

    @router.delete("/jobs/{job_id}/data", status_code=204)
    async def delete_job(job: Existing, request: Request) -> None:
        """Cancels the job, and deletes its source, result, events, trace and stored proofs."""
        await cancel_job(job, request)  # so that its key is charged only for what it has spent
        await store.delete(job.id, owner_of(request))

    @router.post("/jobs/{job_id}/stop")
    async def stop_job(job: Existing, request: Request) -> Job:
        """Ends the search. The proofs that it has found are checked, and the job then finishes."""
        await store.cancel(job.id, keep=True)
        return await store.wait(job, owner_of(request), _CANCEL_WAIT_SECONDS)

    @router.get("/jobs/{job_id}/tree")
    async def get_tree(job: Existing) -> Tree:
        """Every goal that the job met, and each tactic that it tried there."""
        return await store.tree(job)

    @router.get("/jobs/{job_id}/request")
    async def get_request(job: Existing) -> ProveRequest:
        return await store.request(job.id)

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
                if finished or store.signals.closed or not await store.exists(job.id):
                    return
                await watch.changed(_RECHECK_SECONDS)

    return router
