"""The command line. Each command imports what it needs, so that `--help` is quick."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bestfirst.apps import credentials
from bestfirst.cli import learn, train, warm
from bestfirst.cli.bench import bench
from bestfirst.cli.fix import fix, undo, upgrade
from bestfirst.cli.options import (
    AllowAxiom,
    Config,
    DataDir,
    EnvironmentName,
    Host,
    Keep,
    Planner,
    Port,
    Repair,
    Url,
    console,
    reported,
)
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.settings import load_settings
from bestfirst.core.settings.roles import Role

app = typer.Typer(
    help="A Lean 4 proof service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (fix, upgrade, undo, warm.status, warm.stop, bench, learn.adapt):
    app.command()(command)
train.app.command()(learn.scores)
app.add_typer(train.app, name="train")


@app.command()
def serve(
    service: Annotated[Role, typer.Argument(help="The part to run.")] = "all",
    host: Host = None,
    port: Port = None,
    data_dir: DataDir = None,
    config: Config = None,
    example: Annotated[bool, typer.Option("--example", help="Prove an example first.")] = False,
) -> None:
    """Run the service."""
    from bestfirst.apps.serve import serve

    with reported():
        settings = load_settings(host=host, port=port, data_dir=data_dir, config=config)
        serve(service, settings, console, example=example)


@app.command()
def prove(
    paths: Annotated[list[Path], typer.Argument(help="Lean files, or folders of them.")],
    only: Annotated[
        list[str] | None, typer.Option(help="A declaration's name or a line. Can be repeated.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Change the files in place.")] = False,
    seconds: Annotated[float | None, typer.Option(help="Seconds of search for a file.")] = None,
    planner: Planner = "auto",
    allow_axiom: AllowAxiom = None,
    seconds_each: Annotated[
        float | None, typer.Option(help="Seconds of search for each hole, in turn.")
    ] = None,
    build: Annotated[
        bool, typer.Option("--build", help="Build what each file imports, earlier results too.")
    ] = False,
    repair: Repair = False,
    keep: Keep = None,
    url: Url = None,
    environment: EnvironmentName = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Fill the sorrys of Lean files. Exits 0 proved, 1 not proved, 2 invalid, 3 our fault."""
    from bestfirst.apps.fix import commands
    from bestfirst.apps.fix.plan import Plan
    from bestfirst.apps.provers import Where

    with reported(project_faults=True):
        settings = load_settings(data_dir=data_dir, config=config)
        chosen = [int(choice) if choice.isdecimal() else choice for choice in only or ()]
        budget = {"seconds": seconds} | ({"seconds_each": seconds_each} if seconds_each else {})
        fields: dict[str, object] = {"only": chosen, "budget": budget, "planner": planner}
        fields |= {"allow_axioms": allow_axiom} if allow_axiom else {}
        fields |= {"repair": True} if repair else {}
        request = ProveRequest.model_validate({"source": "", "environment": environment, **fields})
        if build and (url or environment):
            raise BadRequestError("--build works on your own project: no --url or --environment.")
        where = url or (Where.WARM if build else Where.IN_PROCESS)
        plan = Plan(request, where, write=write, build=build, keep=keep)
        code = commands.prove(paths, plan, settings, console)
    raise typer.Exit(code)


@app.command()
def mcp(
    project: Annotated[
        Path, typer.Option(help="The folder that paths and texts belong to.", file_okay=False)
    ] = Path(),
    url: Url = None,
    environment: EnvironmentName = None,
    config: Config = None,
) -> None:
    """Serve a coding agent over standard input and output."""
    from bestfirst.apps.mcp.stdio import serve_stdio

    with reported():
        config = config and config.resolve()
        settings = load_settings(url=url, environment=environment, config=config)
        os.chdir(project)
        serve_stdio(settings)


@app.command()
def stack(
    host: Host = None, port: Port = None, data_dir: DataDir = None, config: Config = None
) -> None:
    """Run the services as separate processes, with their own Postgres and Redis."""
    from bestfirst.apps.stack.run import stack

    with reported():
        stack(load_settings(host=host, port=port, data_dir=data_dir, config=config), console)


@app.command()
def migrate(data_dir: DataDir = None, config: Config = None) -> None:
    """Bring the database up to date. The API does this too, when it starts."""
    from bestfirst.core.store.database import Database

    with reported():
        Database(load_settings(data_dir=data_dir, config=config)).migrate()


@app.command()
def key(name: Annotated[str, typer.Argument(help="Its owner, who keeps their jobs.")]) -> None:
    """Make an API key, and print the setting that holds its hash."""
    print(credentials.key_as_toml(name))


@app.command()
def secrets() -> None:
    """Print new secrets for a deployment, as an env file for Compose or Kubernetes."""
    print(credentials.deployment_as_env())


@app.command()
def setup(config: Config = None) -> None:
    """Install Lean, build the worker and index lemmas. Other commands do so when needed."""
    from bestfirst.apps.setup import setup

    with reported():
        setup(load_settings(config=config), console)


@app.command()
def doctor(
    rules: Annotated[
        bool, typer.Option("--rules", help="Try each rule that needs a library, in this project.")
    ] = False,
    config: Config = None,
) -> None:
    """Say what is missing, and how to mend it."""
    from bestfirst.apps.doctor import doctor
    from bestfirst.apps.rule_trials import try_rules

    with reported():
        healthy = (try_rules if rules else doctor)(load_settings(config=config), console)
    raise typer.Exit(0 if healthy else 1)


if __name__ == "__main__":
    app()
