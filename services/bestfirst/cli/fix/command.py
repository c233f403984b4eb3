"""The command's options."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bestfirst.cli.options import AllowAxiom, Config, Keep, Planner, console, reported
from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.settings import load_settings

_INTERRUPTED = 130


def fix(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Default: the whole project.")
    ] = None,
    seconds: Annotated[float, typer.Option(help="Of search, for each hole.")] = 30,
    check: Annotated[bool, typer.Option("--check", help="Build, but change no source.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print the changes instead.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
    planner: Planner = "auto",
    allow_axiom: AllowAxiom = None,
    keep: Keep = None,
    config: Config = None,
) -> None:
    """Fill every sorry and repair every broken proof of a Lake project, in place.

    Exits 0 if nothing is left, 1 if something is, 2 for a fault outside the proofs, 3 for ours.
    """
    from bestfirst.cli.explain import explain
    from bestfirst.cli.fix import outcome
    from bestfirst.cli.fix.project_run import ProjectRun, files_by_project

    written, results, interrupted = not (check or diff), [], False
    with reported(project_faults=True):
        settings = load_settings(config=config)
        fields = {"budget": {"seconds_each": seconds}, "allow_axioms": allow_axiom or []}
        template = ProveRequest.model_validate(
            {"source": "", "repair": True, "planner": planner, **fields}
        )
        try:
            for project, files in files_by_project(paths).items():
                run = ProjectRun(project, settings, console, write=written, keep=keep)
                for result in run.results(files, template):
                    results.append(result)
                    explain(outcome.shown(result.file), result.job, console, brief=True)
                    if diff and not as_json:
                        sys.stdout.buffer.write(outcome.diff(result).encode())
        except KeyboardInterrupt:
            interrupted = True
    if as_json:
        sys.stdout.buffer.write(f"{outcome.as_json(results, written=written)}\n".encode())
    if results:
        console.print("", outcome.table(results, written=written), soft_wrap=False)
    if interrupted:
        console.print("Interrupted. A second run goes on from the file that was under way.")
    elif not results:
        console.print("Nothing to do: there is no `sorry` and no broken proof.")
    raise typer.Exit(_INTERRUPTED if interrupted else outcome.exit_code(results, written=written))
