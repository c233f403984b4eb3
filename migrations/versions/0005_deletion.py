"""A job can be deleted with its proofs, and new traces expire. Earlier traces do not."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_JOBS = sa.table(
    "jobs", sa.column("number"), sa.column("id"), sa.column("owner"), sa.column("report", sa.JSON)
)
_PROOFS = sa.table("proofs", *map(sa.column, ("source_key", "hole", "proof", "job_id")))


def upgrade() -> None:
    op.add_column("jobs", sa.Column("trace_expires", sa.Boolean))
    op.add_column("proofs", sa.Column("job_id", sa.String(32)))
    op.create_index("proofs_by_job", "proofs", ["job_id"])
    op.create_table(
        "charges",
        sa.Column("owner", sa.String(64), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
    )
    _link_proofs(op.get_bind())


def _link_proofs(connection: sa.Connection) -> None:
    """Gives each stored proof to the last job whose result has the same text at the same hole.

    A text that the jobs of several owners have, such as `omega`, is given to none of them.
    """
    last: defaultdict[tuple[int, str], dict[str, str]] = defaultdict(dict)  # job, by owner
    reports = _JOBS.select().order_by(_JOBS.c.number).execution_options(yield_per=200)
    for job in connection.execute(reports):
        for at, hole in enumerate(job.report.get("holes", ())):
            if hole["status"] == "proved" and hole["proof"]:
                last[at, hole["proof"]][job.owner] = job.id
    links = [
        {"key": row.source_key, "at": row.hole, "job": job_id}
        for row in connection.execute(_PROOFS.select())
        if len(holders := last[row.hole, row.proof]) == 1
        for job_id in holders.values()
    ]
    same = _PROOFS.c.source_key == sa.bindparam("key"), _PROOFS.c.hole == sa.bindparam("at")
    if links:
        connection.execute(_PROOFS.update().where(*same).values(job_id=sa.bindparam("job")), links)
