"""What all commands share: options, the console, and how errors end them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import ValidationError
from rich.console import Console

from bestfirst.core.contracts.errors import BadRequestError, BestfirstError, ProjectError
from bestfirst.core.contracts.wire import explain

# Lean's brackets are not markup, and its lines must not be wrapped.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

Host = Annotated[str | None, typer.Option(help="Default: 127.0.0.1.")]
Port = Annotated[int | None, typer.Option(help="Default: 8000.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings.")]
Planner = Annotated[Literal["auto", "always", "off"], typer.Option(help="When to plan.")]
Lemmas = Annotated[
    Literal["inline", "above"], typer.Option(help="Where the lemmas of a proof are written.")
]
Repair = Annotated[bool, typer.Option("--repair", help="Also mend proofs that Lean rejects.")]
Keep = Annotated[
    bool | None,
    typer.Option(help="Let Ctrl-C keep the proofs found so far. Default: in a terminal."),
]
AllowAxiom = Annotated[
    list[str] | None, typer.Option(help="A further axiom, or `native`. Can be repeated.")
]
Url = Annotated[str | None, typer.Option(help="Use a running service.")]
EnvironmentName = Annotated[str | None, typer.Option(help="One that the service lists.")]
DataDir = Annotated[Path | None, typer.Option(help="Where jobs, proofs and traces are kept.")]


@contextmanager
def reported(*, project_faults: bool = False) -> Iterator[None]:
    """Exit 2 for bad input, with `project_faults` also for those, and 3 for anything else."""
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    try:
        yield
    except ValidationError as error:
        console.print(explain(error.errors()), style="red")
        raise typer.Exit(2) from None
    except (BestfirstError, OSError) as error:
        console.print(str(error), style="red")
        theirs = (BadRequestError, ProjectError) if project_faults else BadRequestError
        raise typer.Exit(2 if isinstance(error, theirs) else 3) from None
