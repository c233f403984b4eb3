"""`bestfirst adapt` and `bestfirst train scores`."""

from pathlib import Path
from typing import Annotated

import typer

from bestfirst.cli.options import Config, DataDir, console, reported
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.runtime.projects import project_around
from bestfirst.core.settings import load_settings

Rounds = Annotated[int, typer.Option(min=1, help="Of practice, fitting and scoring.")]
Theorems = Annotated[int, typer.Option(min=1, help="To practise on in a round.")]
Seconds = Annotated[float, typer.Option(min=0.1, help="Of search for a theorem, on one core.")]
Chars = Annotated[int, typer.Option(min=1, help="Leave out theorems further into their file.")]


def adapt(
    project: Annotated[Path, typer.Argument(help="A built Lake project.")] = Path(),
    rounds: Rounds = 1,
    theorems: Theorems = 300,
    seconds: Seconds = 4,
    context_chars: Chars = 50_000,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Practise on a project's theorems, and keep what is learned if it helps. It can be resumed."""
    from bestfirst.apps import learning

    with reported():
        if (root := project_around(project)) is None:
            raise BadRequestError(f"{project.resolve()} is in no Lake project.")
        settings = load_settings(data_dir=data_dir, config=config, project=root)
        plan = {"rounds": rounds, "theorems": theorems, "seconds": seconds}
        learning.adapt(root, context_chars, plan, settings, console)


def scores(
    out: Annotated[Path, typer.Argument(help="The file to write.")],
    sources: Annotated[
        list[str], typer.Argument(help="Folders of Lean files, and ROWS.jsonl[@PROJECT].")
    ],
    rounds: Rounds = 1,
    theorems: Theorems = 440,
    seconds: Seconds = 3,
    context_chars: Chars = 15_000,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Learn scores from nothing, as for the default ones. It can be resumed."""
    from bestfirst.apps import learning

    with reported():
        problems, projects = learning.problems_of(sources, context_chars)
        settings = load_settings(data_dir=data_dir, config=config, environments=projects)
        plan = {"rounds": rounds, "theorems": theorems, "seconds": seconds}
        learning.learn_from_nothing(out, problems, plan, settings, console)
