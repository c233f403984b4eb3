"""The command's options."""

from pathlib import Path
from typing import Annotated

import typer

from bestfirst.cli.options import (
    Config,
    DataDir,
    EnvironmentName,
    Planner,
    Repair,
    Url,
    console,
    reported,
)
from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.settings import load_settings


def bench(
    file: Annotated[Path, typer.Argument(help="JSONL or JSON, or a folder of Lean files.")],
    out: Annotated[Path, typer.Option(help="Gets the rows. A second run resumes.")] = Path(
        "bench.out.jsonl"
    ),
    split: Annotated[str | None, typer.Option(help="Only the rows of this split.")] = None,
    header: Annotated[str, typer.Option(help="For rows without one.")] = "",
    plans: Annotated[Path | None, typer.Option(help="A JSON file of plans by name.")] = None,
    attempts: Annotated[int, typer.Option(min=1, help="At each problem: the k of pass@k.")] = 1,
    jobs: Annotated[int, typer.Option(min=1, max=100, help="Attempts at once.")] = 1,
    seconds: Annotated[float | None, typer.Option(help="Of search, for an attempt.")] = None,
    policy: Annotated[
        str | None, typer.Option(help="rules, model or both. Default: as the settings say.")
    ] = None,
    passes: Annotated[int | None, typer.Option(help="K.")] = None,
    width: Annotated[int | None, typer.Option(help="W.")] = None,
    expansions: Annotated[int, typer.Option(help="N.")] = 600,
    temperature: float | None = None,
    alpha: float | None = None,
    agents: int | None = None,
    seed: int = 0,
    checkpoint: Annotated[str | None, typer.Option(help="A trained model, used alone.")] = None,
    planner: Planner = "auto",
    repair: Repair = False,
    url: Url = None,
    environment: EnvironmentName = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Run a file of problems, and report the score with its budget."""
    from bestfirst.apps.bench.run import Bench

    with reported():
        search = {"width": width, "temperature": temperature, "alpha": alpha, "agents": agents}
        template = ProveRequest.model_validate(
            {
                "source": "",
                "environment": environment,
                "planner": planner,
                "budget": {"seconds": seconds, "passes": passes, "expansions": expansions},
                "search": {
                    **search,
                    "policy": policy,
                    "seed": seed,
                    "checkpoint": checkpoint,
                    "reuse": False,
                },
            }
            | ({"repair": True} if repair else {})
        )
        header = header.replace("\\n", "\n")
        work = Bench(file, out, template, split, header, plans, attempts, jobs, console)
        sound = work.run(load_settings(data_dir=data_dir, config=config), url)
    raise typer.Exit(0 if sound else 3)
