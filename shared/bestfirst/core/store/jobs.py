"""The job rows. A row is the job: claim, lease, attempt and cancellation are its columns."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bestfirst.core.errors import NotFoundError, OverLimitError
from bestfirst.core.jobs import Job, JobPage, JobStatus, JobSummary, ProveRequest, Report, Tree
from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.core.store.findings import Findings, read_proofs, read_tree, write_findings
from bestfirst.core.store.schema import events, jobs
from bestfirst.core.store.signals import Signals

QUEUE = "queue"  # the topic of new work; a job's topic is its id
POLL_SECONDS = 0.5
_SUMMARY = (jobs.c.id, jobs.c.status, jobs.c.created_at, jobs.c.finished_at)


class LeaseLostError(Exception):
    """Another runner has the job now."""


@dataclass(frozen=True)
class Claim:
    id: str
    attempt: int
    request: ProveRequest


@dataclass(frozen=True)
class Event:
    kind: str
    data: dict[str, Any]


class JobStore:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self.signals = Signals()

    async def submit(self, request: ProveRequest) -> str:
        job_id = uuid.uuid4().hex
        limit = self._settings.max_queued_jobs

        def insert(connection: sa.Connection) -> None:
            queued = sa.select(sa.func.count()).where(jobs.c.status == JobStatus.QUEUED)
            if connection.execute(queued).scalar_one() >= limit:
                raise OverLimitError(f"{limit} jobs are queued (max_queued_jobs). Try again later.")
            row: dict[str, Any] = {"id": job_id, "status": JobStatus.QUEUED}
            row |= {"created_at": self._database.now}
            row |= {"attempt": 0, "lapses": 0, "cancel_requested": False, "report": {}}
            connection.execute(jobs.insert().values(**row, request=request.model_dump(mode="json")))
            _announce(connection, job_id, JobStatus.QUEUED)

        await self._database.write(insert)
        self.signals.send(QUEUE)
        return job_id

    async def get(self, job_id: str) -> Job:
        query = sa.select(*_SUMMARY, jobs.c.report).where(jobs.c.id == job_id)
        row = await self._database.read(lambda connection: connection.execute(query).first())
        if row is None:
            raise NotFoundError("There is no such job.")
        return Job.model_validate({**row._mapping, **row.report})

    async def wait(self, job_id: str, seconds: float) -> Job:
        """The job once it has finished, or as it stands after `seconds`."""
        deadline = time.monotonic() + seconds
        with self.signals.watch(job_id) as watch:
            while True:
                job = await self.get(job_id)
                left = deadline - time.monotonic()
                if job.status.finished or left <= 0:
                    return job
                await watch.changed(min(left, POLL_SECONDS))

    async def page(self, limit: int, before: int | None, status: JobStatus | None) -> JobPage:
        query = sa.select(*_SUMMARY, jobs.c.number).order_by(jobs.c.number.desc()).limit(limit + 1)
        if before is not None:
            query = query.where(jobs.c.number < before)
        if status is not None:
            query = query.where(jobs.c.status == status)
        rows = await self._database.read(lambda connection: connection.execute(query).all())
        return JobPage(
            jobs=[JobSummary.model_validate(row._mapping) for row in rows[:limit]],
            next=rows[limit - 1].number if len(rows) > limit else None,
        )

    async def events(self, job_id: str, after: int) -> list[tuple[int, Event]]:
        query = events.select().where(events.c.job_id == job_id, events.c.number > after)
        query = query.order_by(events.c.number)
        rows = await self._database.read(lambda connection: connection.execute(query).all())
        return [(row.number, Event(row.kind, row.data)) for row in rows]

    async def tree(self, job_id: str) -> Tree:
        return await self._database.read(lambda connection: read_tree(connection, job_id))

    async def proofs(self, source_key: str) -> dict[int, str]:
        return await self._database.read(lambda connection: read_proofs(connection, source_key))

    async def cancel(self, job_id: str) -> None:
        """A queued job ends here. A running one is ended by its runner."""

        def mark(connection: sa.Connection) -> None:
            update = jobs.update().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
            marked = update.values(cancel_requested=True).returning(jobs.c.status)
            if connection.scalar(marked) == JobStatus.QUEUED:
                self._end(connection, job_id, JobStatus.CANCELLED, Report())

        await self._database.write(mark)
        self.signals.send(job_id)

    async def claim(self) -> Claim | None:
        """Take the oldest job whose lease has run out, or else the oldest that is queued."""
        now = self._database.now
        lapsed = sa.and_(jobs.c.status == JobStatus.RUNNING, jobs.c.lease_until < now)

        def take(connection: sa.Connection, which: sa.ColumnElement[bool]) -> sa.Row[Any] | None:
            oldest = sa.select(jobs.c.number).where(which).order_by(jobs.c.number).limit(1)
            update = jobs.update().where(jobs.c.number == oldest.scalar_subquery(), which)
            update = update.values(
                status=JobStatus.RUNNING,
                attempt=jobs.c.attempt + 1,
                lapses=jobs.c.lapses + int(which is lapsed),
                lease_until=now + self._settings.lease_seconds,
            )
            return connection.execute(update.returning(jobs)).first()

        def next_job(connection: sa.Connection) -> Claim | None:
            queued = jobs.c.status == JobStatus.QUEUED
            while row := take(connection, lapsed) or take(connection, queued):
                if row.cancel_requested:
                    self._end(connection, row.id, JobStatus.CANCELLED, Report())
                elif row.lapses >= self._settings.max_attempts:
                    detail = f"The job's runner was lost {row.lapses} times (max_attempts)."
                    self._end(connection, row.id, JobStatus.ERROR, Report(detail=detail))
                else:
                    _announce(connection, row.id, JobStatus.RUNNING)
                    return Claim(row.id, row.attempt, ProveRequest.model_validate(row.request))
            return None

        return await self._database.write(next_job)

    async def renew(self, claim: Claim, report: Report, news: Sequence[Event]) -> bool:
        """Extend the lease and publish progress. True if the job is to be cancelled."""
        lease_until = self._database.now + self._settings.lease_seconds
        stored = report.model_dump(mode="json")

        def update(connection: sa.Connection) -> bool:
            cancelled = _update_own(connection, claim, lease_until=lease_until, report=stored)
            _append(connection, claim.id, news)
            return cancelled

        cancelled = await self._database.write(update)
        if news:
            self.signals.send(claim.id)
        return cancelled

    async def release(self, claim: Claim) -> None:
        """Put a job back, for a runner that is shutting down."""

        def requeue(connection: sa.Connection) -> None:
            _update_own(connection, claim, status=JobStatus.QUEUED, lease_until=None, report={})
            _announce(connection, claim.id, JobStatus.QUEUED)

        await self._database.write(requeue)

    async def finish(
        self,
        claim: Claim,
        status: JobStatus,
        report: Report,
        news: Sequence[Event] = (),
        findings: Findings | None = None,
    ) -> None:
        """Result, proofs and traces, in one transaction."""

        def end(connection: sa.Connection) -> None:
            _update_own(connection, claim, lease_until=None)
            _append(connection, claim.id, news)
            self._end(connection, claim.id, status, report)
            if findings:
                write_findings(connection, claim.id, findings)

        await self._database.write(end)
        self.signals.send(claim.id)

    def _end(
        self, connection: sa.Connection, job_id: str, status: JobStatus, report: Report
    ) -> None:
        ended = {"status": status, "finished_at": self._database.now, "lease_until": None}
        update = jobs.update().where(jobs.c.id == job_id)
        connection.execute(update.values(**ended, report=report.model_dump(mode="json")))
        _announce(connection, job_id, status)


def _update_own(connection: sa.Connection, claim: Claim, **values: Any) -> bool:
    """Write to a job only as its current runner. Returns whether it is to be cancelled."""
    own = (jobs.c.id == claim.id, jobs.c.attempt == claim.attempt)
    update = jobs.update().where(*own, jobs.c.status == JobStatus.RUNNING).values(**values)
    cancelled = connection.scalar(update.returning(jobs.c.cancel_requested))
    if cancelled is None:
        raise LeaseLostError
    return bool(cancelled)


def _announce(connection: sa.Connection, job_id: str, status: JobStatus) -> None:
    _append(connection, job_id, [Event("status", {"status": status})])


def _append(connection: sa.Connection, job_id: str, news: Sequence[Event]) -> None:
    """The caller holds the job's row, so numbers have no gaps and commit in order."""
    if not news:
        return
    last = sa.select(sa.func.max(events.c.number)).where(events.c.job_id == job_id)
    rows = [
        {"job_id": job_id, "number": number, "kind": event.kind, "data": event.data}
        for number, event in enumerate(news, (connection.scalar(last) or 0) + 1)
    ]
    connection.execute(events.insert(), rows)
