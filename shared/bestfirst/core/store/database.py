"""The connection: migrations, the database's clock, and transactions off the event loop."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from bestfirst.core.errors import SetupError, UnavailableError

T = TypeVar("T")
_UNIX_EPOCH_JULIAN_DAY = 2440587.5


def migrations_folder() -> Path:
    """A wheel has them inside this package, a checkout at its top."""
    core = Path(__file__).parents[1]
    packaged = core / "migrations"
    return packaged if packaged.is_dir() else core.parents[2] / "migrations"


class Database:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(path))
        self.engine = sa.create_engine(url, connect_args={"timeout": 30})
        self.now = (sa.func.julianday("now", type_=sa.Double) - _UNIX_EPOCH_JULIAN_DAY) * 86400
        sa.event.listen(self.engine, "connect", _configure_sqlite)

    def migrate(self) -> None:
        def upgrade(connection: sa.Connection) -> None:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
            command.upgrade(config, "head")

        try:
            self._transact(upgrade, write=True)
        except CommandError as error:
            raise SetupError(f"A newer bestfirst wrote this database; upgrade. ({error})") from None

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        return await asyncio.to_thread(self._transact, work, write=False)

    async def write(self, work: Callable[[sa.Connection], T]) -> T:
        return await asyncio.to_thread(self._transact, work, write=True)

    def _transact(self, work: Callable[[sa.Connection], T], *, write: bool) -> T:
        try:
            with self.engine.begin() as connection:
                # Under WAL, a transaction that reads first can fail at once when it comes to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                return work(connection)
        except sa.exc.DatabaseError as error:
            raise UnavailableError(f"The database failed: {error.orig}") from error


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
