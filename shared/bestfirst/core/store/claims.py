"""The runners' side of the job rows: claim, lease, attempt and cancellation are columns."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from bestfirst.core.contracts.errors import OutageError
from bestfirst.core.contracts.jobs import JobStatus, ProveRequest, Report, Tree
from bestfirst.core.runtime import metrics
from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database, Lock
from bestfirst.core.store.events import Event, announce, append, end, report_columns
from bestfirst.core.store.records import (
    TRAINER,
    JobRecord,
    delete_trace,
    read_proofs,
    read_request,
    trace_batches,
    write_batch,
    write_proofs,
)
from bestfirst.core.store.schema import jobs, snapshots
from bestfirst.core.store.signals import Signals

_BATCHES_AT_ONCE = 2  # so that a small job's states, steps and result are one transaction


class LeaseLostError(Exception):
    """Another runner has the job now, or its owner has deleted it."""


@dataclass(frozen=True)
class Claim:
    id: str
    attempt: int
    owner: str
    seconds: float  # of search
    request: ProveRequest


@dataclass(frozen=True)
class OwnerRequests:
    """What the job's owner has asked for since the last renewal."""

    cancel: bool
    tree: bool
    stop: bool | None


class Claims:
    def __init__(self, database: Database, settings: Settings, signals: Signals) -> None:
        self._database = database
        self._settings = settings
        self.signals = signals
        running = jobs.c.status == JobStatus.RUNNING
        self._lapsed = sa.and_(running, jobs.c.lease_until < database.now)
        self._held = sa.and_(running, jobs.c.lease_until >= database.now)

    async def due(self, most: int) -> list[str]:
        """Jobs that a runner could take now."""
        return await self._database.read(lambda connection: self._due(connection, most))

    async def claim(self) -> Claim | None:
        def take(connection: sa.Connection) -> Claim | None:
            while due := self._due(connection, 1):
                if claim := self._take(connection, due[0]):
                    return claim
            return None

        return await self._database.write(take, Lock.CLAIM)

    async def proofs(self, source_key: str) -> dict[int, str]:
        return await self._database.read(lambda connection: read_proofs(connection, source_key))

    async def renew(
        self, claim: Claim, report: Report, news: Sequence[Event], tree: Tree | None = None
    ) -> OwnerRequests:
        """Extend the lease and publish progress."""
        values = report_columns(report)
        values["lease_until"] = self._database.now + self._settings.lease_seconds

        def update(connection: sa.Connection) -> OwnerRequests:
            answered = {"tree_requested": False} if tree else {}
            requests = _update_own(connection, claim, **values, **answered)
            append(connection, claim.id, news)
            if tree:
                connection.execute(snapshots.delete().where(snapshots.c.job_id == claim.id))
                row = {"job_id": claim.id, "tree": tree.model_dump_json()}
                connection.execute(snapshots.insert(), row)
            return requests

        requests = await self._database.write(update)
        if news:
            self.signals.send(claim.id)
        return requests

    async def release(self, claim: Claim, *, lapsed: bool = False) -> None:
        """Put a job back. Only a `lapsed` attempt counts towards `max_attempts`."""

        def requeue(connection: sa.Connection) -> None:
            back: dict[str, Any] = {"status": JobStatus.QUEUED, "lease_until": None, "report": {}}
            _update_own(connection, claim, **back, lapses=jobs.c.lapses + int(lapsed))
            announce(connection, claim.id, JobStatus.QUEUED)

        await self._database.write(requeue)
        metrics.JOB_RESTARTS.inc(lapsed)

    async def finish(
        self,
        claim: Claim,
        status: JobStatus,
        report: Report,
        news: Sequence[Event] = (),
        record: JobRecord | None = None,
    ) -> None:
        """Result and proofs go in one transaction, after the trace.

        A long trace takes several. Each renews the lease, and lets other jobs renew theirs.
        """
        is_training = claim.owner == TRAINER  # a run reads its traces, even weeks later
        is_traced = self._settings.store_traces or is_training
        tree = record.tree if record and is_traced else Tree(nodes=[])
        batches = await asyncio.to_thread(trace_batches, claim.id, tree)
        lease = self._database.now + self._settings.lease_seconds

        def write(connection: sa.Connection, start: int) -> None:
            _update_own(connection, claim, lease_until=lease, trace_expires=not is_training)
            if start == 0:  # an earlier attempt may have left a part of its own
                delete_trace(connection, claim.id)
            for batch in batches[start : start + _BATCHES_AT_ONCE]:
                write_batch(connection, batch)
            if start + _BATCHES_AT_ONCE < len(batches):
                _update_own(connection, claim, lease_until=lease)
                return
            append(connection, claim.id, news)
            end(connection, self._database.now, claim.id, status, report)
            if record:
                write_proofs(connection, claim.id, record)

        for start in range(0, len(batches) or 1, _BATCHES_AT_ONCE):
            await self._database.write(partial(write, start=start))
        self.signals.send(claim.id)

    async def hold(self, claim: Claim) -> None:
        """Extend the lease until cancelled, or until the job is no longer this runner's."""
        lease = self._database.now + self._settings.lease_seconds
        with suppress(LeaseLostError):
            while True:
                await asyncio.sleep(self._settings.lease_seconds / 4)
                with suppress(OutageError):
                    await self._database.write(lambda c: _update_own(c, claim, lease_until=lease))

    def _due(self, connection: sa.Connection, most: int) -> list[str]:
        """Lapsed jobs first. Then normal before low, the owner with fewest running, and turn."""
        found = list(connection.scalars(sa.select(jobs.c.id).where(self._lapsed).limit(most)))
        running = Counter(connection.scalars(sa.select(jobs.c.owner).where(self._held)))
        limits = {owner: self._settings.limits(owner).running_jobs for owner in running}
        full = [owner for owner, limit in limits.items() if limit and running[owner] >= limit]
        load = [sa.case(running, value=jobs.c.owner, else_=0)] if running else []
        query = sa.select(jobs.c.id).where(jobs.c.status == JobStatus.QUEUED)
        query = query.where(jobs.c.owner.not_in(full)).limit(most - len(found))
        order = (jobs.c.low_priority, *load, jobs.c.turn, jobs.c.number)
        return [*found, *connection.scalars(query.order_by(*order))]

    def _take(self, connection: sa.Connection, job_id: str) -> Claim | None:
        """None if the job has been renewed or cancelled meanwhile, or is ended here."""
        now, update = self._database.now, jobs.update().where(jobs.c.id == job_id)
        update = update.values(
            status=JobStatus.RUNNING,
            attempt=jobs.c.attempt + 1,
            lease_until=now + self._settings.lease_seconds,
        ).returning(jobs)
        row = connection.execute(update.where(jobs.c.status == JobStatus.QUEUED)).first()
        if row is None:
            again = update.where(self._lapsed).values(lapses=jobs.c.lapses + 1)
            if (row := connection.execute(again).first()) is None:
                return None
            metrics.JOB_RESTARTS.inc()
        if row.cancel_requested:
            end(connection, now, job_id, JobStatus.CANCELLED, Report())
        elif row.lapses >= self._settings.max_attempts:
            detail = f"The job lost its runner, or a service, {row.lapses} times (max_attempts)."
            end(connection, now, job_id, JobStatus.ERROR, Report(detail=detail))
        else:
            announce(connection, job_id, JobStatus.RUNNING)
            request = read_request(row.request)
            seconds = row.seconds / request.search.workers
            return Claim(job_id, row.attempt, row.owner, seconds, request)
        return None


def _update_own(connection: sa.Connection, claim: Claim, **values: Any) -> OwnerRequests:
    """Write to a job only as its current runner."""
    own = (jobs.c.id == claim.id, jobs.c.attempt == claim.attempt)
    update = jobs.update().where(*own, jobs.c.status == JobStatus.RUNNING).values(**values)
    asked = connection.execute(
        update.returning(jobs.c.cancel_requested, jobs.c.tree_requested, jobs.c.stop_requested)
    )
    if (row := asked.first()) is None:
        raise LeaseLostError
    return OwnerRequests(*row)
