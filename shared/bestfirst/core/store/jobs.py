"""The owners' side of the job rows. A job of another owner does not exist."""

import re
import time
import uuid
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from bestfirst.core.contracts.errors import ConflictError, NotFoundError, OutageError
from bestfirst.core.contracts.jobs import (
    Job,
    JobPage,
    JobStatus,
    JobSummary,
    ProveRequest,
    Report,
    Tree,
)
from bestfirst.core.settings import Settings
from bestfirst.core.settings.limits import budget_seconds
from bestfirst.core.settings.secrets import sha256
from bestfirst.core.store import admission
from bestfirst.core.store.claims import Claims
from bestfirst.core.store.database import Database, Lock
from bestfirst.core.store.events import Event, announce, end
from bestfirst.core.store.records import read_request, read_tree
from bestfirst.core.store.schema import charges, events, jobs, proofs, snapshots
from bestfirst.core.store.signals import QUEUE, Signals, runner_topic

_SUMMARY = (
    *(jobs.c.id, jobs.c.status, jobs.c.name, jobs.c.created_at, jobs.c.finished_at),
    sa.func.coalesce(jobs.c.refuted, sa.false()).label("refuted"),
)
_DECLARED = re.compile(r"\b(theorem|lemma|def) +(«[^»\n]{1,200}»|[^\s:({\[]{1,200})")
_MOST_NAMES = 1000
_NO_JOB = "There is no such job."


class JobStore:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self._settings = settings
        self.signals = Signals()
        self.claims = Claims(database, settings, self.signals)

    async def submit(self, request: ProveRequest, owner: str = "", key: str | None = None) -> Job:
        """The same idempotency `key` gives the same job again."""
        settings, now = self._settings, self.database.now
        seconds = budget_seconds(settings, owner, request) * request.search.workers
        stored = _as_stored(request)
        idempotency = sha256(f"{owner} {key}") if key else None
        declared = _DECLARED.findall(request.source or "")[:_MOST_NAMES]
        names = [name for _, name in sorted(declared, key=lambda each: each[0] == "def")]

        def insert(connection: sa.Connection) -> Job:
            same = sa.select(jobs.c.id, jobs.c.request).where(jobs.c.idempotency == idempotency)
            if idempotency and (earlier := connection.execute(same).first()):
                if _as_stored(read_request(earlier.request)) != stored:
                    raise ConflictError("That Idempotency-Key was used for a different request.")
                return _read(connection, earlier.id, owner)
            admission.require_allowance(connection, now, settings, owner, seconds)
            low = request.priority == "low"
            row: dict[str, Any] = {"id": uuid.uuid4().hex, "status": JobStatus.QUEUED}
            row |= {"owner": owner, "idempotency": idempotency, "created_at": now}
            row |= {"low_priority": low, "seconds": seconds, "request": stored, "report": {}}
            row |= {"name": next(iter(names), None), "search_names": "\n".join(names).casefold()}
            row |= {"turn": admission.next_turn(connection, settings, owner, low)}
            row |= dict.fromkeys(("attempt", "lapses", "last_event"), 0)
            row |= dict.fromkeys(("cancel_requested", "tree_requested"), False)
            made = connection.execute(jobs.insert().values(row).returning(*_SUMMARY)).one()
            announce(connection, made.id, JobStatus.QUEUED)
            return Job.model_validate(made._mapping)

        job = await self.database.write(insert, Lock.SUBMIT)
        self.signals.send(QUEUE)
        return job

    async def get(self, job_id: str, owner: str = "") -> Job:
        return await self.database.read(lambda connection: _read(connection, job_id, owner))

    async def request(self, job_id: str) -> ProveRequest:
        for row in await self.database.rows(sa.select(jobs.c.request).where(jobs.c.id == job_id)):
            return read_request(row.request)
        raise NotFoundError(_NO_JOB)

    async def exists(self, job_id: str) -> bool:
        return bool(await self.database.rows(sa.select(jobs.c.id).where(jobs.c.id == job_id)))

    async def wait(self, job: Job, owner: str, seconds: float) -> Job:
        """The job once it has finished, or as it was last seen after `seconds`."""
        deadline = time.monotonic() + seconds
        with self.signals.watch(job.id) as watch:
            while not job.status.finished and (left := deadline - time.monotonic()) > 0:
                if self.signals.closed:
                    break
                await watch.changed(left)
                with suppress(OutageError):  # the caller must still learn the job's id
                    job = await self.get(job.id, owner)
        return job

    async def page(
        self,
        owner: str,
        limit: int,
        before: int | None = None,
        status: JobStatus | None = None,
        name: str = "",
    ) -> JobPage:
        query = sa.select(*_SUMMARY, jobs.c.number).where(jobs.c.owner == owner)
        if before is not None:
            query = query.where(jobs.c.number < before)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if name:
            declares = jobs.c.search_names.contains(name.casefold(), autoescape=True)
            query = query.where(declares | jobs.c.name.icontains(name, autoescape=True))
        rows = await self.database.rows(query.order_by(jobs.c.number.desc()).limit(limit + 1))
        return JobPage(
            jobs=[JobSummary.model_validate(row._mapping) for row in rows[:limit]],
            next=rows[limit - 1].number if len(rows) > limit else None,
        )

    async def events(self, job_id: str, after: int) -> list[tuple[int, Event]]:
        query = events.select().where(events.c.job_id == job_id, events.c.number > after)
        rows = await self.database.rows(query.order_by(events.c.number))
        return [(row.number, Event(row.kind, row.data)) for row in rows]

    async def tree(self, job: Job) -> Tree:
        """Of a running job, the last snapshot. Its runner then takes another."""

        def latest(connection: sa.Connection) -> Tree:
            connection.execute(jobs.update().where(jobs.c.id == job.id).values(tree_requested=True))
            text = connection.scalar(
                sa.select(snapshots.c.tree).where(snapshots.c.job_id == job.id)
            )
            return Tree.model_validate_json(text) if text else read_tree(connection, job.id)

        if job.status.finished:
            return await self.database.read(lambda connection: read_tree(connection, job.id))
        return await self.database.write(latest)

    async def cancel(self, job_id: str, *, keep: bool = False) -> None:
        """A queued job ends here. A running one is ended by its runner.

        With `keep`, the runner first checks the proofs that it has found.
        """
        request = "stop_requested" if keep else "cancel_requested"

        def mark(connection: sa.Connection) -> None:
            update = jobs.update().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
            marked = update.values({request: True}).returning(jobs.c.status)
            if connection.scalar(marked) == JobStatus.QUEUED:
                end(connection, self.database.now, job_id, JobStatus.CANCELLED, Report())

        await self.database.write(mark)
        self.signals.send(job_id)
        self.signals.send(runner_topic(job_id))

    async def delete(self, job_id: str, owner: str = "") -> None:
        """Deletes all that is stored of a job. A runner that still has it loses its lease."""

        def remove(connection: sa.Connection) -> None:
            own = jobs.delete().where(jobs.c.id == job_id, jobs.c.owner == owner)
            spent = own.returning(jobs.c.owner, jobs.c.created_at, jobs.c.seconds)
            if (row := connection.execute(spent).first()) is None:
                raise NotFoundError(_NO_JOB)
            connection.execute(proofs.delete().where(proofs.c.job_id == job_id))
            connection.execute(charges.insert(), row._asdict())

        await self.database.write(remove)
        self.signals.send(job_id)
        self.signals.send(runner_topic(job_id))
        await self.database.empty_log()


def _as_stored(request: ProveRequest) -> dict[str, Any]:
    return request.model_dump(mode="json", exclude={"wait"}, exclude_defaults=True)


def _read(connection: sa.Connection, job_id: str, owner: str) -> Job:
    query = sa.select(*_SUMMARY, jobs.c.report).where(jobs.c.id == job_id, jobs.c.owner == owner)
    if (row := connection.execute(query).first()) is None:
        raise NotFoundError(_NO_JOB)
    return Job.model_validate({**row.report, **row._mapping})
