"""The connection: migrations, the database's clock, and transactions off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import nullcontext
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from bestfirst.core.contracts.errors import OutageError, SetupError, UnavailableError
from bestfirst.core.settings import Settings

T = TypeVar("T")
_UNIX_EPOCH_JULIAN_DAY = 2440587.5
_POSTGRES_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "15000"}
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = NORMAL",
    "foreign_keys = ON",
    "secure_delete = ON",  # a deleted job's text does not stay in the file's free pages
)


class Lock(IntEnum):
    """Kinds of transaction that run one at a time. SQLite runs all writers so."""

    MIGRATE = 0x62660001
    SUBMIT = 0x62660002
    CLAIM = 0x62660003
    PROMOTE = 0x62660004


def migrations_folder() -> Path:
    """A wheel has them inside this package, a checkout at its top."""
    core = Path(__file__).parents[1]
    packaged = core / "migrations"
    return packaged if packaged.is_dir() else core.parents[2] / "migrations"


class Database:
    def __init__(self, settings: Settings) -> None:
        self.now: sa.ColumnElement[float]
        # SQLite's writers poll for their turn, so one that is always busy would starve the others.
        self._writer = nullcontext() if settings.database_url else threading.Lock()
        if settings.database_url:
            self.engine = _postgres(settings.database_url.get_secret_value())
            self.now = sa.cast(sa.extract("epoch", sa.func.statement_timestamp()), sa.Double)
        else:
            self.engine = _sqlite(settings.data_dir / "bestfirst.sqlite")
            self.now = (sa.func.julianday("now", type_=sa.Double) - _UNIX_EPOCH_JULIAN_DAY) * 86400

    def close(self) -> None:
        self.engine.dispose()

    def migrate(self, revision: str = "head") -> None:
        def upgrade(connection: sa.Connection) -> None:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
            command.upgrade(config, revision)

        try:
            self.transact(upgrade, write=True, lock=Lock.MIGRATE)
        except CommandError as error:
            raise SetupError(f"A newer bestfirst wrote this database; upgrade. ({error})") from None

    async def read(self, work: Callable[[sa.Connection], T]) -> T:
        return await asyncio.to_thread(self.transact, work, write=False)

    async def rows(self, query: sa.Executable) -> list[Any]:
        return await self.read(lambda connection: list(connection.execute(query)))

    async def write(self, work: Callable[[sa.Connection], T], lock: Lock | None = None) -> T:
        return await asyncio.to_thread(self.transact, work, write=True, lock=lock)

    async def empty_log(self) -> None:
        """SQLite's write-ahead log keeps copies of deleted rows until it is emptied."""

        def checkpoint() -> None:
            with self._writer, self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

        if self.engine.dialect.name == "sqlite":
            await asyncio.to_thread(checkpoint)

    def transact(
        self, work: Callable[[sa.Connection], T], *, write: bool, lock: Lock | None = None
    ) -> T:
        try:
            with self._writer if write else nullcontext(), self.engine.begin() as connection:
                if connection.dialect.name == "sqlite":
                    # Under WAL, a transaction that reads first can fail when it comes to write.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                elif lock:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int(lock))))
                return work(connection)
        except sa.exc.DatabaseError as error:
            kind = OutageError if isinstance(error, sa.exc.OperationalError) else UnavailableError
            raise kind(f"The database failed: {str(error.orig).splitlines()[0]}") from error


def _postgres(address: str) -> sa.Engine:
    if not address.startswith(("postgresql://", "postgres://")):
        raise SetupError("database_url must begin with postgresql://")
    try:
        url = sa.make_url(address).set(drivername="postgresql+psycopg")
        url = url.set(query={**_POSTGRES_DEFAULTS, **url.query})
        return sa.create_engine(url, pool_pre_ping=True, pool_size=8, max_overflow=0)
    except ValueError:
        raise SetupError("database_url cannot be read. Percent-encode its password.") from None
    except ImportError:
        raise SetupError("Postgres needs the extra: pip install '.[cluster]'") from None


def _sqlite(path: Path) -> sa.Engine:
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    path.parent.mkdir(parents=True, exist_ok=True)
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args={"timeout": 30})
    sa.event.listen(engine, "connect", configure)
    return engine
