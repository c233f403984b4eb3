"""A job's owner can stop its search and keep what it has found."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("stop_requested", sa.Boolean))
