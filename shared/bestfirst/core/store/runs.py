"""The rows of submitted training runs. As with jobs, the row is the run, held under a lease."""

from typing import Any

import sqlalchemy as sa

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.store.database import Database, Lock
from bestfirst.core.store.schema import runs


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._due = runs.c.outcome.is_(None), runs.c.lease_until < database.now

    async def submit(self, name: str, recipe: dict[str, Any]) -> None:
        """A run that has ended is taken up again where it stopped."""

        def insert(connection: sa.Connection) -> None:
            same = runs.c.name == name
            connection.execute(runs.delete().where(same, runs.c.outcome.is_not(None)))
            if connection.scalar(sa.select(runs.c.name).where(same)):
                raise BadRequestError(f"The run `{name}` has not ended.")
            connection.execute(
                runs.insert().values(name=name, recipe=recipe, attempt=0, lease_until=0)
            )

        await self._database.write(insert, Lock.SUBMIT)

    async def outcomes(self) -> dict[str, str | None]:
        return dict(await self._database.rows(sa.select(runs.c.name, runs.c.outcome)))

    async def due(self) -> list[str]:
        query = sa.select(runs.c.name).where(*self._due).order_by(runs.c.name)
        return [name for (name,) in await self._database.rows(query)]

    async def claim(self, name: str, seconds: float) -> tuple[int, dict[str, Any]] | None:
        """Gives the attempt's number and the recipe."""
        update = runs.update().where(runs.c.name == name, *self._due)
        update = update.values(attempt=runs.c.attempt + 1, lease_until=self._database.now + seconds)
        claimed = update.returning(runs.c.attempt, runs.c.recipe)
        row = await self._database.write(lambda connection: connection.execute(claimed).first())
        return (row.attempt, row.recipe) if row else None

    async def renew(
        self, name: str, attempt: int, seconds: float, outcome: str | None = None
    ) -> bool:
        """False if the run has passed to another. An `outcome` ends it."""
        update = runs.update().where(runs.c.name == name, runs.c.attempt == attempt)
        update = update.values(lease_until=self._database.now + seconds, outcome=outcome)
        return await self._database.write(
            lambda connection: connection.execute(update).rowcount > 0
        )
