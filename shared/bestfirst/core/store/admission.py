"""Whether a job may join the queue, and where in it. The caller holds `Lock.SUBMIT`."""

import sqlalchemy as sa

from bestfirst.core.contracts.errors import OverLimitError
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.settings import Settings
from bestfirst.core.store.schema import charges, jobs

DAY_SECONDS = 86400


def require_allowance(
    connection: sa.Connection,
    now: sa.ColumnElement[float],
    settings: Settings,
    owner: str,
    seconds: float,
) -> None:
    if allowed := settings.limits(owner).seconds_per_day:
        recent = sa.union_all(
            *(
                sa.select(rows.seconds).where(
                    rows.owner == owner, rows.created_at > now - DAY_SECONDS
                )
                for rows in (jobs.c, charges.c)
            )
        ).subquery()
        used = connection.scalar(sa.select(sa.func.sum(recent.c.seconds))) or 0
        if used + seconds > allowed:
            left = f"{max(allowed - used, 0):.0f} s"
            raise OverLimitError(f"This key has {left} of search left today (seconds_per_day).")


def next_turn(connection: sa.Connection, settings: Settings, owner: str, low: bool) -> int:
    """After the owner's own jobs, or else level with the head of the queue."""
    kinds = (jobs.c.owner, jobs.c.low_priority)
    figures = sa.func.count(), sa.func.min(jobs.c.turn), sa.func.max(jobs.c.turn)
    query = sa.select(*kinds, *figures).where(jobs.c.status == JobStatus.QUEUED).group_by(*kinds)
    total, own, heads, after = 0, 0, [], None
    for name, is_low, count, first, last in connection.execute(query):
        total, own = total + count, own + count * (name == owner)
        if is_low == low:
            heads.append(first)
            after = last + 1 if name == owner else after
    if total >= settings.max_queued_jobs:
        raise OverLimitError(f"{total} jobs are queued (max_queued_jobs). Try again later.")
    if own >= (settings.limits(owner).queued_jobs or settings.max_queued_jobs):
        raise OverLimitError(f"This key has {own} jobs queued (queued_jobs). Try again later.")
    return int(after or min(heads, default=0))
