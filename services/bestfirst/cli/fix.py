"""`bestfirst fix`, `bestfirst upgrade` and `bestfirst undo`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from bestfirst.cli.options import AllowAxiom, Config, Keep, Lemmas, Planner, console, reported
from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.runtime.projects import locate
from bestfirst.core.settings import load_settings

_FIX = "Fill every sorry and repair every broken proof of a Lake project, in place."
_UPGRADE = (
    "Make a project build on its new toolchain: repair its proofs, and edit what is outdated."
)
_EXITS = (
    "Exits 0 if nothing is left, 1 if something is, 2 for a fault outside the proofs, 3 for ours."
)


def _project_command(*, upgrade: bool) -> Callable[..., None]:
    def command(
        paths: Annotated[
            list[Path] | None, typer.Argument(help="Files or folders. Default: the whole project.")
        ] = None,
        seconds: Annotated[float, typer.Option(help="Seconds of search for each hole.")] = 30,
        only: Annotated[
            list[str] | None, typer.Option(help="Work on this declaration alone. Can be repeated.")
        ] = None,
        check: Annotated[
            bool, typer.Option("--check", help="Build, but change no source.")
        ] = False,
        diff: Annotated[bool, typer.Option("--diff", help="Print the changes instead.")] = False,
        as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
        summary: Annotated[
            Path | None, typer.Option(help="Write the outcome to this file, in Markdown.")
        ] = None,
        tokens: Annotated[
            int | None,
            typer.Option(min=0, help="Tokens for the reasoning model, in the whole run."),
        ] = None,
        planner: Planner = "auto",
        lemmas: Lemmas = "above",
        allow_axiom: AllowAxiom = None,
        keep: Keep = None,
        config: Config = None,
    ) -> None:
        from bestfirst.apps.fix import commands
        from bestfirst.apps.fix.plan import Plan
        from bestfirst.apps.provers import Where

        with reported(project_faults=True):
            settings = load_settings(config=config)
            fields: dict[str, object] = {
                "budget": {"seconds_each": seconds},
                "allow_axioms": allow_axiom or [],
            }
            fields |= {"planner": planner, "lemmas": lemmas} | (
                {"upgrade": True} if upgrade else {}
            )
            plan = Plan(
                ProveRequest.model_validate({"source": "", "repair": True, **fields}),
                Where.WARM,
                write=not (check or diff),
                build=True,
                keep=keep,
                declarations=only or (),
                tokens=tokens,
                remembers=True,
            )
            code = commands.fix(
                paths or [], plan, settings, console, diff=diff, json=as_json, summary=summary
            )
        raise typer.Exit(code)

    command.__name__ = "upgrade" if upgrade else "fix"
    command.__doc__ = f"{_UPGRADE if upgrade else _FIX}\n\n{_EXITS}"
    return command


fix, upgrade = _project_command(upgrade=False), _project_command(upgrade=True)


def undo(
    path: Annotated[Path, typer.Argument(help="A project, or a place outside any.")] = Path(),
) -> None:
    """Take back the last run that wrote here, in the files that have not changed since.

    Exits 1 if a file has changed, or if there is nothing to take back.
    """
    from bestfirst.apps import report
    from bestfirst.apps.writing import journal

    with reported():
        results = journal.undo(*locate(path))
    for each in results:
        name = os.path.relpath(each.file)
        if each.refusal:
            console.print(each.refusal, style="red")
        else:
            console.print(report.diff(name, each.removed, each.restored), end="")
            console.print(f"{name}: restored", style="green")
    if not results:
        console.print("There is nothing to undo.")
    raise typer.Exit(int(not results or any(each.refusal for each in results)))
