"""The list of jobs finds one by any name in its source, and says which are refuted."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_JOBS = sa.table(
    "jobs",
    *map(sa.column, ("id", "search_names")),
    sa.column("refuted", sa.Boolean),
    sa.column("report", sa.JSON),
)


def upgrade() -> None:
    op.add_column("jobs", sa.Column("search_names", sa.Text))
    op.add_column("jobs", sa.Column("refuted", sa.Boolean))
    connection, rows = op.get_bind(), []
    reports = sa.select(_JOBS.c.id, _JOBS.c.report).execution_options(yield_per=200)
    for job in connection.execute(reports):
        holes = [hole for hole in job.report.get("holes", ()) if hole["status"] != "skipped"]
        names = "\n".join(hole["name"] for hole in holes).replace("\0", "").casefold()
        refuted = {hole["status"] for hole in holes} == {"refuted"}
        rows.append({"job": job.id, "search_names": names, "refuted": refuted})
    if rows:
        connection.execute(_JOBS.update().where(_JOBS.c.id == sa.bindparam("job")), rows)
