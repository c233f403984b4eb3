"""What an API process does for the store between requests."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable

import sqlalchemy as sa

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.runtime import metrics
from bestfirst.core.settings import Settings
from bestfirst.core.store.admission import DAY_SECONDS
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.schema import charges, events, jobs, states, steps
from bestfirst.core.store.signals import QUEUE

log = logging.getLogger(__name__)

_FOLLOW_SECONDS = 0.1
_MEASURE_SECONDS = 2
_IDLE_MEASURE_SECONDS = 10
_PRUNE_SECONDS = 3600
_PRUNED_AT_ONCE = 200
_TRACE_DAYS = 30
_DELETED = -1  # in place of a job's last event


async def upkeep(store: JobStore, settings: Settings) -> None:
    database = store.database
    await asyncio.gather(
        _every(_FOLLOW_SECONDS, lambda: follow(store)),
        _every(_MEASURE_SECONDS, lambda: _measure_and_rest(store)),
        _every(_PRUNE_SECONDS, lambda: prune(database, settings)),
    )


async def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await work()
        except UnavailableError as error:
            log.warning("%s", error)
            await asyncio.sleep(1)
        await asyncio.sleep(seconds)


async def follow(store: JobStore) -> None:
    """One query finds the news of every job that somebody here waits for."""
    await store.signals.watched.wait()
    if watches := store.signals.of_jobs():
        query = sa.select(jobs.c.id, jobs.c.last_event).where(jobs.c.id.in_(watches))
        found = dict(await store.database.rows(query))
        for job_id, waiting in watches.items():
            last = found.get(job_id, _DELETED)
            for watch in waiting:
                if watch.last_event != last:
                    watch.last_event = last
                    watch.event.set()


async def _measure_and_rest(store: JobStore) -> None:
    with store.signals.watch(QUEUE) as watch:
        if not await measure(store.database):
            await watch.changed(_IDLE_MEASURE_SECONDS)


async def measure(database: Database) -> bool:
    """Sets the queue's metrics, and says whether any job is unfinished."""
    unfinished = (JobStatus.QUEUED, JobStatus.RUNNING)
    age = database.now - sa.func.min(jobs.c.created_at)
    query = sa.select(jobs.c.status, sa.func.count(), age).where(jobs.c.status.in_(unfinished))
    found = {row[0]: row[1:] for row in await database.rows(query.group_by(jobs.c.status))}
    for status in unfinished:
        metrics.JOBS.labels(status).set(found.get(status, (0, 0))[0])
    metrics.QUEUE_AGE.set(found.get(JobStatus.QUEUED, (0, 0))[1])
    return bool(found)


async def prune(database: Database, settings: Settings) -> None:
    """A job's row and result are kept until its owner deletes them.

    Unless the operator has set `keep_trace_days`, two kinds of trace never expire: a training
    run's, and those that were written when traces were kept for ever.
    """
    stale = charges.delete().where(charges.c.created_at < database.now - DAY_SECONDS)
    await database.write(lambda connection: connection.execute(stale))
    if settings.keep_event_days:
        await _prune(database, settings.keep_event_days, [events])
    if settings.keep_trace_days is None:
        await _prune(database, _TRACE_DAYS, [states, steps], jobs.c.trace_expires)
    elif math.isfinite(settings.keep_trace_days):
        await _prune(database, settings.keep_trace_days, [states, steps])


async def _prune(
    database: Database, days: float, tables: list[sa.Table], *which: sa.ColumnElement[bool]
) -> None:
    old = sa.select(jobs.c.number, jobs.c.id).order_by(jobs.c.number).limit(_PRUNED_AT_ONCE)
    old = old.where(jobs.c.finished_at < database.now - days * DAY_SECONDS, *which)
    old = old.where(sa.exists().where(tables[0].c.job_id == jobs.c.id))
    after = 0

    def batch(connection: sa.Connection) -> int:
        rows = connection.execute(old.where(jobs.c.number > after)).all()
        for table in tables:
            connection.execute(table.delete().where(table.c.job_id.in_([row.id for row in rows])))
        return int(rows[-1].number) if rows else 0

    while after := await database.write(batch):
        pass
