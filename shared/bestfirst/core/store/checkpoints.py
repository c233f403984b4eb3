"""The registry of trained models: where each is, where it came from, and which one is served."""

from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.store.database import Database, Lock
from bestfirst.core.store.schema import checkpoints


class Checkpoint(BaseModel):
    name: str
    run: str
    path: str  # a folder, or a Hugging Face name
    adapter: bool = False
    tactic_tokens: int = 512
    parent: str | None = None
    data: list[str] = []  # the datasets that it was trained on, after its parent
    settings: dict[str, Any] = {}
    score: float | None = None  # the share of its run's held-out theorems that it proves
    promoted: bool = False


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, checkpoint: Checkpoint) -> None:
        """Adding a name again changes nothing, so that a run can resume."""
        row = checkpoint.model_dump(include={"name", "run", "score", "promoted"})
        record = checkpoint.model_dump(mode="json", exclude=set(row))

        def insert(connection: sa.Connection) -> None:
            if not _select(connection, checkpoints.c.name == checkpoint.name):
                connection.execute(checkpoints.insert().values(**row, record=record))

        await self._database.write(insert, Lock.PROMOTE)

    async def get(self, name: str) -> Checkpoint:
        if found := await self._database.read(lambda c: _select(c, checkpoints.c.name == name)):
            return found[0]
        raise BadRequestError(f"There is no checkpoint named `{name}`.")

    async def all(self, run: str | None = None) -> list[Checkpoint]:
        which = checkpoints.c.run == run if run else sa.true()
        return await self._database.read(lambda connection: _select(connection, which))

    async def served(self, run: str) -> Checkpoint | None:
        return await self._database.read(lambda connection: _served(connection, run))

    async def score(self, name: str, score: float, *, eligible: bool = True) -> bool:
        """Promotes it unless it scores worse than the one that is served. Says whether it did."""

        def update(connection: sa.Connection) -> bool:
            (own,) = _select(connection, checkpoints.c.name == name)
            served = _served(connection, own.run)
            promoted = eligible and score >= ((served and served.score) or 0)
            same = checkpoints.update().where(checkpoints.c.name == name)
            connection.execute(same.values(score=score, promoted=promoted))
            return promoted

        return await self._database.write(update, Lock.PROMOTE)

    async def roll_back(self, run: str) -> Checkpoint | None:
        """Returns the one that is served from now on."""

        def demote(connection: sa.Connection) -> Checkpoint | None:
            if (served := _served(connection, run)) is None:
                raise BadRequestError(f"The run `{run}` has no promoted checkpoint.")
            same = checkpoints.update().where(checkpoints.c.name == served.name)
            connection.execute(same.values(promoted=False))
            return _served(connection, run)

        return await self._database.write(demote, Lock.PROMOTE)


def _select(connection: sa.Connection, *which: sa.ColumnElement[bool]) -> list[Checkpoint]:
    rows = connection.execute(checkpoints.select().where(*which).order_by(checkpoints.c.number))
    return [Checkpoint.model_validate({**row.record, **row._mapping}) for row in rows]


def _served(connection: sa.Connection, run: str) -> Checkpoint | None:
    promoted = _select(connection, checkpoints.c.run == run, checkpoints.c.promoted)
    return promoted[-1] if promoted else None
