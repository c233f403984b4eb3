"""`bestfirst train run`, `extract` and `submit`."""

import asyncio
from pathlib import Path

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.core.store.runs import Runs
from bestfirst.trainer.recipe import read_recipe
from bestfirst.trainer.training import Trainer, require_name
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.wiring.stored import open_stored


def train(
    recipe_name: str,
    name: str | None,
    settings: Settings,
    console: Console,
    *,
    only_extract: bool = False,
) -> None:
    recipe, environments = read_recipe(recipe_name), prepare_environments(settings, console)

    async def work() -> None:
        async with open_stored(settings, environments) as prover:
            library = environments.default.toolchain.sources
            trainer = Trainer(settings.data_dir, library, prover.store, prover.verifier, console)
            stages = trainer.extract if only_extract else trainer.train
            await stages(name or Path(recipe_name).stem, recipe)

    asyncio.run(work())


def submit(recipe_name: str, name: str | None, database: Database) -> None:
    require_name(name := name or Path(recipe_name).stem)
    asyncio.run(Runs(database).submit(name, read_recipe(recipe_name).model_dump(mode="json")))
