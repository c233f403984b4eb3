"""The rule and the duration of each tried tactic. Earlier rows have neither."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("steps", sa.Column("rule", sa.Text))
    op.add_column("steps", sa.Column("seconds", sa.Double))
