"""The Celery task of the trainer service."""

import asyncio
import logging
from contextlib import aclosing, closing, suppress
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import OutageError
from bestfirst.core.remote.cluster import Cluster
from bestfirst.core.runtime.tasks import background, race
from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.runs import Runs
from bestfirst.core.store.upkeep import upkeep
from bestfirst.trainer.recipe import Recipe
from bestfirst.trainer.training import Trainer

log = logging.getLogger(__name__)


async def train_submitted(settings: Settings, library: Path, name: str) -> None:
    """A run that is interrupted, or meets an outage, resumes when its lease has run out."""
    with closing(Database(settings)) as database:
        runs, store, seconds = Runs(database), JobStore(database, settings), settings.lease_seconds
        if (claimed := await runs.claim(name, seconds)) is None:
            return
        attempt, recipe = claimed

        async def lease_lost() -> bool:
            while True:
                await asyncio.sleep(seconds / 4)
                with suppress(OutageError):
                    if not await runs.renew(name, attempt, seconds):
                        return True

        outcome = "done"
        try:
            async with aclosing(Cluster(settings)) as cluster, background(upkeep(store, settings)):
                console = Console(stderr=True, markup=False, soft_wrap=True)
                trainer = Trainer(settings.data_dir, library, store, cluster.verifier, console)
                stored = Recipe.model_validate(recipe, extra="ignore")
                await race(trainer.train(name, stored), lease_lost())
        except OutageError:
            raise
        except Exception as error:
            log.exception("The run %s failed", name)
            outcome = f"failed: {error}"
        await runs.renew(name, attempt, 0, outcome)
