"""The tables. Every change here needs a migration; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()

# Times are seconds since the epoch, on the database's clock.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String(32), nullable=False, unique=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double),
    sa.Column("attempt", sa.Integer, nullable=False),  # fences off a runner that lost its lease
    sa.Column("lapses", sa.Integer, nullable=False),  # leases that ran out
    sa.Column("lease_until", sa.Double),
    sa.Column("cancel_requested", sa.Boolean, nullable=False),
    sa.Column("tree_requested", sa.Boolean, nullable=False),
    sa.Column("owner", sa.String(64), nullable=False),  # the API key's name
    sa.Column("idempotency", sa.String(64), unique=True),  # a hash of the owner and their key
    sa.Column("low_priority", sa.Boolean, nullable=False),
    sa.Column("turn", sa.Integer, nullable=False),  # owners' queued jobs interleave by it
    sa.Column("seconds", sa.Double, nullable=False),  # its budget, and at its end what it spent
    sa.Column("last_event", sa.Integer, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("report", sa.JSON, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("stop_requested", sa.Boolean),  # the search is to end, and what it has is checked
    sa.Column("trace_expires", sa.Boolean),  # even where `keep_trace_days` is not set
    sa.Column("search_names", sa.Text),  # its source's declarations in folded case, a line each
    sa.Column("refuted", sa.Boolean),
    sa.Index("jobs_by_status", "status", "number"),
    sa.Index("jobs_by_owner", "owner", "number"),
    sa.Index("jobs_by_owner_and_status", "owner", "status", "number"),
    sa.Index("jobs_by_owner_and_age", "owner", "created_at"),
    sqlite_autoincrement=True,
)


def _job_key() -> sa.Column[str]:
    return sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


events = sa.Table(
    "events",
    metadata,
    _job_key(),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
)

# A running job's tree, as it was when somebody last asked for it.
snapshots = sa.Table("snapshots", metadata, _job_key(), sa.Column("tree", sa.Text, nullable=False))

proofs = sa.Table(
    "proofs",
    metadata,
    sa.Column("source_key", sa.String(64), primary_key=True),  # of owner, environment and text
    sa.Column("hole", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("proof", sa.Text, nullable=False),
    sa.Column("job_id", sa.String(32)),  # the last job that wrote it, with which it is deleted
    sa.Index("proofs_by_job", "job_id"),
)

# What deleted jobs have spent, for as long as that counts towards `seconds_per_day`.
charges = sa.Table(
    "charges",
    metadata,
    sa.Column("owner", sa.String(64), nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)

states = sa.Table(
    "states",
    metadata,
    _job_key(),
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("hole", sa.Integer, nullable=False),
    sa.Column("goal", sa.Text, nullable=False),
)

steps = sa.Table(
    "steps",
    metadata,
    _job_key(),
    sa.Column("state", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("tactic", sa.Text, nullable=False),
    sa.Column("score", sa.Double),
    sa.Column("policy", sa.Text, nullable=False),
    sa.Column("outcome", sa.String(16), nullable=False),
    sa.Column("children", sa.JSON, nullable=False),
    sa.Column("in_proof", sa.Boolean, nullable=False),
    sa.Column("rule", sa.Text),
    sa.Column("seconds", sa.Double),
)

checkpoints = sa.Table(
    "checkpoints",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", sa.String(128), nullable=False, unique=True),
    sa.Column("run", sa.String(64), nullable=False),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("score", sa.Double),
    sa.Column("promoted", sa.Boolean, nullable=False),  # a run's last such one is served
)

# Training runs that were submitted to the trainer service.
runs = sa.Table(
    "runs",
    metadata,
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("recipe", sa.JSON, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("lease_until", sa.Double, nullable=False),
    sa.Column("outcome", sa.Text),
)
