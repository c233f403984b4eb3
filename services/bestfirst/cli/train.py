"""`bestfirst train`."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bestfirst.cli.options import Config, DataDir, console, reported
from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.settings import load_settings

if TYPE_CHECKING:
    from bestfirst.core.store.database import Database

app = typer.Typer(help="Train a better step model.", no_args_is_help=True)

RecipeName = Annotated[str, typer.Argument(help="A TOML file, or one of ours such as `cpu`.")]
RunName = Annotated[str | None, typer.Option(help="Of the run. Default: the recipe's.")]


@app.command()
def run(
    recipe: RecipeName, name: RunName = None, data_dir: DataDir = None, config: Config = None
) -> None:
    """Train in this process, or resume."""
    from bestfirst.apps.training import train

    with reported():
        train(recipe, name, load_settings(data_dir=data_dir, config=config), console)


@app.command()
def extract(
    recipe: RecipeName, name: RunName = None, data_dir: DataDir = None, config: Config = None
) -> None:
    """Only extract the recipe's modules. A run of the same name goes on from there."""
    from bestfirst.apps.training import train

    with reported():
        settings = load_settings(data_dir=data_dir, config=config)
        train(recipe, name, settings, console, only_extract=True)


@app.command()
def submit(recipe: RecipeName, name: RunName = None, config: Config = None) -> None:
    """Leave a run for the trainer service."""
    from bestfirst.apps import training

    with _database(None, config, shared=True) as database:
        training.submit(recipe, name, database)


@app.command("list")
def list_all(data_dir: DataDir = None, config: Config = None) -> None:
    """Print the submitted runs, and every checkpoint with its parent and score."""
    from bestfirst.core.store.checkpoints import Registry
    from bestfirst.core.store.runs import Runs

    with _database(data_dir, config) as database:
        for name, outcome in asyncio.run(Runs(database).outcomes()).items():
            print(f"{name}: {outcome or 'under way, or waiting'}")
        found = asyncio.run(Registry(database).all())
    served = {each.run: each.name for each in found if each.promoted}.values()
    for each in found:
        score = "-" if each.score is None else f"{each.score:.1%}"
        mark = "served" if each.name in served else "-"
        print(each.name, each.parent or "-", score, mark, each.path, sep="\t")


@app.command()
def rollback(run: str, data_dir: DataDir = None, config: Config = None) -> None:
    """Serve the checkpoint that the run promoted before its last one."""
    from bestfirst.core.store.checkpoints import Registry

    with _database(data_dir, config) as database:
        served = asyncio.run(Registry(database).roll_back(run))
    print(served.name if served else "None is left, so the configured policy is served.")


@app.command()
def export(checkpoint: str, data_dir: DataDir = None, config: Config = None) -> None:
    """Print a checkpoint's training data as JSONL."""
    from bestfirst.core.store.checkpoints import Registry

    with _database(data_dir, config) as database:
        for path in asyncio.run(Registry(database).get(checkpoint)).data:
            sys.stdout.buffer.write(Path(path).read_bytes())


@contextmanager
def _database(
    data_dir: Path | None, config: Path | None, *, shared: bool = False
) -> Iterator["Database"]:
    from bestfirst.core.store.database import Database

    with reported():
        settings = load_settings(data_dir=data_dir, config=config)
        if shared and not settings.database_url:
            raise SetupError("The trainer service is reached through database_url.")
        with closing(Database(settings)) as database:
            database.migrate()
            yield database
