"""A job's events, and its end. The caller holds the job's row, so numbers commit in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bestfirst.core.contracts.jobs import HoleStatus, JobStatus, Report
from bestfirst.core.runtime import metrics
from bestfirst.core.store.schema import events, jobs, snapshots


@dataclass(frozen=True)
class Event:
    kind: str
    data: dict[str, Any]


def append(connection: sa.Connection, job_id: str, news: Sequence[Event]) -> None:
    if not news:
        return
    update = jobs.update().where(jobs.c.id == job_id)
    update = update.values(last_event=jobs.c.last_event + len(news))
    last = connection.execute(update.returning(jobs.c.last_event)).scalar_one()
    rows = [
        {"job_id": job_id, "number": number, "kind": event.kind, "data": event.data}
        for number, event in enumerate(news, last - len(news) + 1)
    ]
    connection.execute(events.insert(), rows)


def announce(connection: sa.Connection, job_id: str, status: JobStatus) -> None:
    append(connection, job_id, [Event("status", {"status": status})])


def report_columns(report: Report) -> dict[str, Any]:
    """Until a job has holes, it keeps the name that its source has given it."""
    holes = [hole for hole in report.holes if hole.status is not HoleStatus.SKIPPED]
    columns: dict[str, Any] = {"report": report.model_dump(mode="json")}
    if not holes:
        return columns
    refuted = all(hole.status is HoleStatus.REFUTED for hole in holes)
    return columns | {"name": holes[0].name.replace("\0", "")[:200] or None, "refuted": refuted}


def end(
    connection: sa.Connection,
    now: sa.ColumnElement[float],
    job_id: str,
    status: JobStatus,
    report: Report,
) -> None:
    spent = report.usage.seconds * (report.setup.search.workers if report.setup else 1)
    ended = {"status": status, "finished_at": now, "lease_until": None, "seconds": spent}
    connection.execute(
        jobs.update().where(jobs.c.id == job_id).values(ended | report_columns(report))
    )
    connection.execute(snapshots.delete().where(snapshots.c.job_id == job_id))
    announce(connection, job_id, status)
    metrics.JOBS_FINISHED.labels(status).inc()
