"""Jobs, their events, proofs and traces."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _job_key() -> sa.Column[str]:
    reference = sa.ForeignKey("jobs.id", ondelete="CASCADE")
    return sa.Column("job_id", sa.String(32), reference, primary_key=True)


def _number_key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, unique=True),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lapses", sa.Integer, nullable=False),
        sa.Column("lease_until", sa.Double),
        sa.Column("cancel_requested", sa.Boolean, nullable=False),
        sa.Column("tree_requested", sa.Boolean, nullable=False),
        sa.Column("owner", sa.String(64), nullable=False),
        sa.Column("idempotency", sa.String(64), unique=True),
        sa.Column("low_priority", sa.Boolean, nullable=False),
        sa.Column("turn", sa.Integer, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("last_event", sa.Integer, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("report", sa.JSON, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_by_status", "jobs", ["status", "number"])
    op.create_index("jobs_by_owner", "jobs", ["owner", "number"])
    op.create_index("jobs_by_owner_and_status", "jobs", ["owner", "status", "number"])
    op.create_index("jobs_by_owner_and_age", "jobs", ["owner", "created_at"])
    op.create_table("snapshots", _job_key(), sa.Column("tree", sa.Text, nullable=False))
    op.create_table(
        "events",
        _job_key(),
        _number_key("number"),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_table(
        "proofs",
        sa.Column("source_key", sa.String(64), primary_key=True),
        _number_key("hole"),
        sa.Column("proof", sa.Text, nullable=False),
    )
    op.create_table(
        "states",
        _job_key(),
        _number_key("id"),
        sa.Column("hole", sa.Integer, nullable=False),
        sa.Column("goal", sa.Text, nullable=False),
    )
    op.create_table(
        "steps",
        _job_key(),
        _number_key("state"),
        _number_key("number"),
        sa.Column("tactic", sa.Text, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("policy", sa.Text, nullable=False),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("children", sa.JSON, nullable=False),
        sa.Column("in_proof", sa.Boolean, nullable=False),
    )
